"""Splitting a plan at its headings, and deciding what each section is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from clew.base.markdown import Block
from clew.plan.fields import split_field
from clew.plan.spans import plain

RUNNER_SECTIONS = {
    "state": "State",
    "handoffs": "Phase Handoffs",
    "learnings": "Running Learnings",
    "follow-ups": "Follow-ups",
    "log": "Iteration Log",
}
"""The runner's own sections, by role, in the order in which it adds them."""

STATE_OPENING = "<!-- clew:state"

_RUNNER_TITLES = {
    "state": r"state",
    "handoffs": r"phase hand-?offs?",
    "learnings": r"running learnings",
    "follow-ups": r"follow[- ]?ups",
    "log": r"iteration log",
}
_TITLES = {
    "gates": r"(?:validation|verification|gate) commands?|(?:quality )?gates",
    "criteria": r"(?:(?!verif|check|meet)\w+ ){0,2}(?:success|acceptance|completion|exit) criteria|definition of done",
    "objective": r"(?:objective|goal|overview|purpose|mission)s?",
    "constraints": r"(?:\w+ )?(?:constraints?|guardrails)(?: (?:and|&) .*)?|non-goals|out of scope",
    "phases": r"phases",
    "settings": r"escape hatch(?:es)?|metadata|(?:plan |run |clew )?(?:settings|limits|budgets?|fields)",
}
_NUMBERED = re.compile(
    r"(phase|task|step|stage|milestone|iteration)\s*(\d{1,6})(?:\.\d+|[a-z]\b)?\s*[:.)–—-]*\s*", re.I
)


@dataclass(eq=False)
class Section:
    """A heading and what stands between it and the next heading of any level."""

    title: str
    level: int
    start: int
    body: int
    """The first line after the heading."""
    end: int = 0
    blocks: list[Block] = field(default_factory=list)
    role: str = "prose"
    """`phase`, `prose`, or a key of `RUNNER_SECTIONS` or of `_TITLES`."""
    within: "Section | None" = None
    """The phase, criteria, objective or constraints that this is a sub-section of."""
    number: int | None = None
    parent: "Section | None" = None

    @cached_property
    def has_boxes(self) -> bool:
        return any(block.has_box for block in self.blocks)


def read_sections(blocks: Sequence[Block], line_count: int) -> list[Section]:
    sections = [Section("", 0, 0, 0)]
    for block in blocks:
        if block.kind == "heading":
            sections[-1].end = block.start
            sections.append(Section(plain(block.text), block.level, block.start, block.end))
        else:
            sections[-1].blocks.append(block)
    sections[-1].end = line_count
    _mark_runner_sections(sections)
    above: list[Section] = []
    for section in sections[1:]:
        above = [outer for outer in above if outer.level < section.level]
        section.parent = above[-1] if above else None
        above.append(section)
    # Where several features each have their own criteria, those are its work, and not the whole plan's.
    features = {s.parent for s in sections if s.has_boxes and _role_by_title(s) == "criteria" and _is_topic(s.parent)}
    titles = [section for section in sections if section.level == 1]
    for section in sections[1:]:
        if section.role not in RUNNER_SECTIONS and not (titles == [section] and _is_only_a_title(section)):
            _classify(section, section.parent, is_feature=len(features) > 1 and section in features)
    return sections


def _bare_title(title: str) -> str:
    """A title without numbering, emoji or a remark in brackets."""
    return re.sub(r"^[\W\d]+|\s*\(.*|\W+$", "", " ".join(title[:200].lower().split()))


def _role_by_title(section: Section) -> str | None:
    bare = _bare_title(section.title)
    return next((role for role, title in _TITLES.items() if re.fullmatch(title, bare)), None)


def _is_topic(section: Section | None) -> bool:
    return bool(section and section.level > 1 and not _role_by_title(section))


def _is_only_a_title(section: Section) -> bool:
    """Whether the only top heading is just the plan's title, even if it reads like `# Phase 2: Billing`."""
    return not section.has_boxes and not _has_outcome(section.blocks) and _role_by_title(section) != "objective"


def _mark_runner_sections(sections: list[Section]) -> None:
    for role, title in _RUNNER_TITLES.items():
        named = [
            section for section in sections if section.level == 2 and re.fullmatch(title, _bare_title(section.title))
        ]
        # A checklist may have a heading called "State" of its own. Then the runner's is another one.
        usable = [s for s in named if role != "state" or not s.blocks or not s.blocks[0].is_box]
        marked = [s for s in named if any(STATE_OPENING in block.text for top in s.blocks for block in top.walk())]
        if marked or usable:
            (marked or usable)[-1].role = role


def _classify(section: Section, parent: Section | None, is_feature: bool) -> None:
    outer, named = parent and (parent.within or parent), _role_by_title(section)
    numbered = _NUMBERED.match(re.sub(r"^\W+", "", section.title))
    under_phases = parent and parent.role == "phases"
    # Under a phase that is also the title, an objective, criteria and limits are still the plan's.
    if outer and outer.role == "phase" and not (named and section.level == 2):
        section.within, section.role = outer, "gates" if named == "gates" else "prose"
    elif outer and outer.role == "criteria" and outer.level > 1:
        section.within = outer
    elif numbered or is_feature or (under_phases and not named) or (section.level > 1 and _has_outcome(section.blocks)):
        section.role = "phase"
        if numbered:
            section.number, section.title = int(numbered[2]), numbered.string[numbered.end() :]
    elif named:
        section.role = named
    elif outer and outer.role in ("objective", "constraints") and outer.level > 1:
        section.within = outer
    elif parent and parent.role == "gates" and not section.has_boxes:
        section.role = "gates"


def _has_outcome(blocks: Sequence[Block]) -> bool:
    """Whether there is an `Outcome` bullet, which makes a section a phase whatever its title."""
    leads = (block.lead for block in blocks)
    return any(lead and (split_field(lead.text) or "_")[0] == "outcome" for lead in leads)
