"""What each heading of a plan stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from clew.plan.blocks import Block
from clew.plan.fields import split_field
from clew.plan.inline import plain

KEPT = {
    "state": "State",
    "handoffs": "Phase Handoffs",
    "learnings": "Running Learnings",
    "follow-ups": "Follow-ups",
    "log": "Iteration Log",
}
"""The runner's own sections, by role, in the order in which it adds them."""

_KEPT_TITLES = {
    "state": r"state",
    "handoffs": r"phase hand-?offs?",
    "learnings": r"running learnings",
    "follow-ups": r"follow[- ]?ups",
    "log": r"iteration log",
}
_TITLES = {
    "gates": r"(?:validation|verification|gate) commands?|gates",
    "criteria": r"(?:(?!verif|check|meet)\w+ ){0,2}(?:success|acceptance|completion|exit) criteria|definition of done",
    "objective": r"(?:objective|goal|overview|purpose|mission)s?",
    "constraints": r"(?:\w+ )?(?:constraints?|guardrails)(?: (?:and|&) .*)?|non-goals|out of scope",
    "phases": r"phases",
}
_NUMBERED = re.compile(
    r"(phase|task|step|stage|milestone|iteration)\s*(\d{1,6})(?:\.\d+|[a-z]\b)?\s*[:.)–—-]*\s*", re.I
)


@dataclass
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
    """`phase`, a role of `KEPT` or of `_TITLES`, or `prose`."""
    within: "Section | None" = None
    """The phase, criteria, objective or constraints that this is a sub-section of."""
    number: int | None = None

    @property
    def has_boxes(self) -> bool:
        return any(inner.is_box for block in self.blocks for inner in block.walk())


def read_sections(blocks: Sequence[Block], line_count: int) -> list[Section]:
    sections = [Section("", 0, 0, 0)]
    for block in blocks:
        if block.kind == "heading":
            sections[-1].end = block.start
            sections.append(Section(plain(block.text), block.level, block.start, block.end))
        else:
            sections[-1].blocks.append(block)
    sections[-1].end = line_count
    _find_kept(sections)
    above: list[Section] = []
    for section in sections[1:]:
        above = [outer for outer in above if outer.level < section.level]
        if section.role not in KEPT:
            _classify(section, above[-1] if above else None)
        above.append(section)
    return sections


def _bare(title: str) -> str:
    """A title without numbering, emoji or a remark in brackets."""
    return re.sub(r"^[\W\d]+|\s*\(.*|\W+$", "", title.lower())


def _find_kept(sections: list[Section]) -> None:
    for role, title in _KEPT_TITLES.items():
        named = [section for section in sections if section.level == 2 and re.fullmatch(title, _bare(section.title))]
        # A checklist may have a heading called "State" of its own. Then the runner's is another one.
        usable = [s for s in named if role != "state" or not s.blocks or not s.blocks[0].is_box]
        if usable:
            usable[-1].role = role


def _classify(section: Section, parent: Section | None) -> None:
    outer = parent and (parent.within or parent)
    named = next((role for role, title in _TITLES.items() if re.fullmatch(title, _bare(section.title))), None)
    numbered = _NUMBERED.match(re.sub(r"^\W+", "", section.title))
    if outer and outer.role == "phase":
        section.within, section.role = outer, "gates" if named == "gates" else "prose"
    elif outer and outer.role == "criteria" and outer.level > 1:
        section.within = outer
    elif numbered or (parent and parent.role == "phases" and not named) or _has_outcome(section):
        section.role = "phase"
        if numbered:
            section.number, section.title = int(numbered[2]), numbered.string[numbered.end() :]
    elif named:
        section.role = named
    elif outer and outer.role in ("objective", "constraints") and outer.level > 1:
        section.within = outer


def _has_outcome(section: Section) -> bool:
    """Under a title of any kind, an `Outcome` bullet makes a phase."""
    leads = (block.lead for block in section.blocks)
    return section.level > 1 and any(lead and (split_field(lead.text) or "_")[0] == "outcome" for lead in leads)
