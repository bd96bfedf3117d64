"""Boxes that are not an agent's work: those for a person, and those that only sum up a phase further down."""

import re
from collections.abc import Iterator, Sequence

from clew.base.markdown import Block
from clew.plan.model import Box, Outline
from clew.plan.sections import Section
from clew.plan.spans import plain

SUMS_UP = "it only sums up a phase that is set out below"
NOT_SET_OUT = "it only sums up a phase below, which has no boxes yet"
_FOR_A_PERSON = re.compile(
    r"(?:(?:manual|human|operator) "
    r"(?:verifications?|validation|testing|tests?|checks?|checklist|qa|review|steps|tasks|actions)"
    r"|user (?:acceptance(?: test\w*)?|verification)|manual|uat)(?: (?:steps|checklist|required|only))?",
    re.I,
)
_WHO = r"(?:human|manual|operator|for (?:a person|the user|you)|user action|action required)"
_ADDRESSED = re.compile(
    rf"(?:(?:task |step )?[\w.-]*\d[\w.-]*[:.]? |[\w.-]+: (?=for a person))?(?:\[\w+\] )*?(?:"
    rf"[\[(](?:{_WHO}|user|you)[\])]|(?:{_WHO}|(?-i:USER)|you|me)(?: \w+)?(?:: | [–—-] )|@(?:user|me|human)\b"
    r"|(?:ask|have|wait for) the user (?:to )?(?:confirm|approve|verify|check|review|test|sign)"
    r"|manually (?:check|verify|test|confirm|review|inspect)\b|task: conductor - user manual verification)",
    re.I,
)
_MARKED_AT_THE_END = re.compile(
    rf"\((?:{_WHO}|by (?:a person|hand|the user))(?: (?:step|only|check|task))?\)\.?$", re.I
)
_PHASE_NAMED = re.compile(r"\W*phase\s*(\d{1,6})(?:\.\d{1,3})?\b\s*[:.)–—-]", re.I)


def mark_boxes_for_people(boxes: Sequence[Box], section: Section) -> None:
    """`boxes` are all of this section's. One that has a command of its own, or an `Approval`, is left as it is."""
    under_heading = any(_names_a_person(each.title) for each in _with_parents(section))
    labelled = set(_lines_under_a_label(section.blocks))
    for box in boxes:
        text = plain(box.text[:300]).lstrip("\ufe0f ⚠👤🧑✋")
        is_addressed = bool(_ADDRESSED.match(text) or _MARKED_AT_THE_END.search(text))
        is_inside = bool(box.parent and (box.parent.for_a_person or _names_a_person(box.parent.text)))
        has_own_way = box.fields.run or any(check.kind == "command" for check in box.fields.checks)
        is_decided = any(each.fields.approval is not None for each in filter(None, (box, *box.ancestors, box.phase)))
        box.for_a_person = (under_heading or is_addressed or is_inside or box.line in labelled) and not (
            has_own_way or is_decided
        )


def _with_parents(section: Section | None) -> Iterator[Section]:
    while section and section.level > 1:
        yield section
        section = section.parent


def _names_a_person(label: str) -> bool:
    bare = re.sub(r"^[\W\d]+|\s*\(.*|\W+$", "", plain(label[:200]))
    return bool(_FOR_A_PERSON.fullmatch(bare))


def _lines_under_a_label(blocks: Sequence[Block]) -> Iterator[int]:
    """A label is a line such as `**Manual Verification:**`. It holds for its bullets, or to the next paragraph."""
    holds = False
    for block in blocks:
        if block.kind == "paragraph":
            holds = _names_a_person(block.text.rpartition("\n")[2])
        elif holds or (block.lead and not block.is_box and _names_a_person(block.lead.text)):
            yield from range(block.start, block.end)


def skip_summaries(outline: Outline, sections: Sequence[Section]) -> None:
    """A roadmap lists its phases as boxes, and then sets each out. The list is work only if none of them has boxes."""
    last_lines = {section.number: section.start for section in sections}
    set_out = {phase.written_number for phase in outline.phases}
    for phase in (phase for phase in outline.phases if phase.written_number is None):
        plain_boxes = (box for box in phase.boxes if not (box.children or box.fields.checks or box.fields.run))
        named = {box: int(found[1]) for box in plain_boxes if (found := _PHASE_NAMED.match(box.text))}
        summaries = {box: number for box, number in named.items() if last_lines.get(number, 0) > box.line}
        for box, number in summaries.items() if set_out.intersection(summaries.values()) else ():
            box.fields.skip = box.fields.skip or (SUMS_UP if number in set_out else NOT_SET_OUT)
