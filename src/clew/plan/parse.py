"""From a plan's sections to its outline."""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise

from clew.plan.blocks import front_matter_length
from clew.plan.fields import FIELDS, split_field
from clew.plan.inline import plain, span, span_path, whole_span
from clew.plan.model import Box, Outline, Phase, Problem, fill
from clew.plan.reader import Place, Reader
from clew.plan.sections import KEPT, Section

_OWN_ID = re.compile(r"\W*([A-Z]{1,8}[-_]?\d{1,6}(?:[.-]\d+)*[a-z]?)(?![\w-])")


def read_outline(lines: Sequence[str], sections: Sequence[Section]) -> Outline:
    outline, reader = Outline(), Reader(lines)
    _front_matter(reader, outline)
    outline.title = next((section.title for section in sections if section.level == 1), "")
    groups: list[list[Section]] = []
    for section in sections:
        if section.within and groups[-1][0] is section.within:
            groups[-1].append(section)
        else:
            groups.append([section])
    texts: dict[str, list[str]] = {"objective": [], "constraints": [], "prose": []}
    for group in groups:
        if text := _read_group(group, reader, outline):
            texts.get(group[0].role, texts["prose"]).append(text)
    outline.objective, outline.constraints, outline.prose = map("\n\n".join, texts.values())
    outline.actions = [box for box in reader.boxes if box.phase]
    outline.criteria = [box for box in reader.boxes if not box.phase]
    outline.problems = reader.problems
    _number_phases(outline)
    _identify_boxes(outline)
    return outline


def _front_matter(reader: Reader, outline: Outline) -> None:
    length = front_matter_length(reader.lines)
    for number, line in enumerate(reader.lines[:length]):
        name, value = split_field(line) or ("", "")
        value = value[1:-1] if value[:1] in "\"'" and value[-1:] == value[:1] else value
        if name in FIELDS and "plan" in FIELDS[name].scopes and line[0].isalpha() and value not in ("", "|", ">"):
            # YAML has no code spans, so here a command needs none.
            read = FIELDS[name].read(span(value) if name in ("gate", "setup") and "`" not in value else value)
            if read is not None and read is not True:
                outline.fields.set(name, read, number)
                reader.used.add(number)


def _read_group(group: list[Section], reader: Reader, outline: Outline) -> str:
    """Read a section with its sub-sections, and return its prose unless a phase has taken that."""
    first = group[0]
    if first.role in KEPT:
        _read_stray_boxes(first, reader, outline)
        return ""
    phase = Phase(first.title, first.start, first.number, end=group[-1].end)
    if first.role == "criteria":
        place = Place(outline.fields, "plan", None)
    elif first.role == "phase" or (first.role == "prose" and first.level > 1 and first.has_boxes):
        place = Place(phase.fields, "phase", phase)
    elif first.has_boxes:
        place = Place(phase.fields, "phase", phase, outer=outline.fields)
    else:
        place = Place(outline.fields, "plan", phase)
    for section in group:
        known = len(reader.boxes)
        reader.read(section.blocks, place)
        if section.role == "gates":
            reader.read_gates(section.blocks, place.outer or place.fields)
        outermost = [box for box in reader.boxes[known:] if not box.parent]
        _take_surroundings(outermost, section, section is not first, reader)
    body = reader.text(first.body, phase.end)
    if phase.boxes or (first.role == "phase" and (phase.fields.outcome or phase.fields.checks)):
        outline.phases.append(phase)
        if not place.outer and first.role not in ("objective", "constraints"):
            phase.prose = body
            return ""
    titled = first.role not in ("objective", "constraints") and first.level > 1
    return reader.text(first.start, phase.end) if body and titled else body


def _read_stray_boxes(section: Section, reader: Reader, outline: Outline) -> None:
    """Boxes that a person put in one of the runner's sections, most often by adding them at the end of the file."""
    phase = Phase("Follow-ups" if section.role == "follow-ups" else "Added", section.start, end=section.end)
    reader.read(
        [block for block in section.blocks if any(b.is_box for b in block.walk())], Place(phase.fields, "phase", phase)
    )
    if section.role == "follow-ups":
        phase.fields.skip = "Follow-ups are never scheduled. Move it into a phase to have it done."
    if phase.boxes:
        outline.phases.append(phase)


def _take_surroundings(boxes: list[Box], section: Section, is_subsection: bool, reader: Reader) -> None:
    """Some plans put a box's instructions after it without indenting them, and labels between groups of boxes."""
    heading, label, spaced = section.title if is_subsection else "", "", False
    for box, following in pairwise([*boxes, None]):
        assert box
        box.heading = " / ".join(filter(None, (heading, label)))
        end = following.line if following else section.end
        between = reader.text(box.end, end) if end > box.end else ""
        last = between.rpartition("\n")[2]
        if following and re.fullmatch(r"\*\*.*\*\*:?|[^`]{1,80}:", last):
            label, between = plain(last).rstrip(":"), between.rpartition("\n")[0].strip()
        if between and (following or spaced):
            spaced = True
            box.details = f"{box.details}\n\n{between}".strip("\n")
            reader.used.update(range(box.end, end))


def _number_phases(outline: Outline) -> None:
    written = {phase.written_number for phase in outline.phases}
    own_numbers = None not in written and len(written) == len(outline.phases)
    taken: set[str] = set()
    for position, phase in enumerate(outline.phases, 1):
        phase.number = phase.written_number or 0 if own_numbers else position
        phase.key = _key(f"phase {phase.title}", "", taken)
    by_number = {phase.number: phase for phase in outline.phases}
    by_number |= {phase.written_number: phase for phase in reversed(outline.phases) if phase.written_number is not None}
    for before, phase in zip([None, *outline.phases], outline.phases, strict=False):
        if phase.fields.needs is None:
            phase.needs = [before] if before else []
        for number in phase.fields.needs or ():
            if number in by_number:
                phase.needs.append(by_number[number])
            else:
                cause = f"`Needs` names phase {number}, which this plan does not have."
                fix = f"Its phases are {', '.join(map(str, sorted(by_number)))}."
                outline.problems.append(Problem(phase.fields.lines["needs"], cause, fix, fatal=True))


def _identify_boxes(outline: Outline) -> None:
    taken: set[str] = set()
    for box in outline.boxes:
        parent, phase = box.parent, box.phase
        box.key = _key(f"{parent.key if parent else ''} {box.text}", phase.title if phase else "", taken)
        box.skip = box.fields.skip or (parent.skip if parent else phase.fields.skip if phase else None)
        if parent and parent.fields.for_each and (code := whole_span(box.text)):
            box.item = span_path(code)
            filled = fill(parent.text, box.item)
            box.text = filled if filled != parent.text else f"{parent.text}: {box.item}"
    for number, box in enumerate(outline.criteria, 1):
        box.id = f"C{number}"
    own = {box: match[1] for box in outline.actions if not box.parent and (match := _OWN_ID.match(box.text))}
    distinct = set(own.values()) - {box.id for box in outline.criteria}
    if len(distinct) != sum(len(phase.boxes) for phase in outline.phases):
        own = {}
    for phase in outline.phases:
        for position, box in enumerate(phase.boxes, 1):
            _number_box(box, own.get(box, f"{phase.number}.{position}"), distinct if own else None)


def _number_box(box: Box, name: str, own_ids: set[str] | None) -> None:
    """Boxes that the runner nests have no id of the author's, so they take their parent's and a position."""
    box.id = name
    for position, child in enumerate(box.children, 1):
        written = _OWN_ID.match(child.text)
        if own_ids is not None and written and written[1] not in own_ids:
            own_ids.add(written[1])
            _number_box(child, written[1], own_ids)
        else:
            _number_box(child, f"{name}.{position}", own_ids)


def _key(text: str, tie_breaker: str, taken: set[str]) -> str:
    key, repeats = f"{zlib.crc32(text.encode()):08x}", 0
    while key in taken:
        repeats = repeats * 2 + 1 if repeats < 64 else len(taken) + repeats
        key = f"{zlib.crc32(f'{text} {tie_breaker} {repeats}'.encode()):08x}"
    taken.add(key)
    return key
