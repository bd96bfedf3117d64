"""Building a plan's outline from its sections."""

import re
from collections.abc import Sequence

from clew.base.markdown import front_matter_length
from clew.plan import audience, field_typos, metadata
from clew.plan.fields import FIELDS, Fields, read_code, split_field
from clew.plan.identity import identify
from clew.plan.model import Box, Outline, Phase
from clew.plan.reader import BlockReader, FieldOwner
from clew.plan.sections import RUNNER_SECTIONS, Section
from clew.plan.spans import plain

_MAX_SHARED = 4_000
"""Prose up to this length is handed to each box or phase that it introduces. Longer prose stays where it is."""
_GENERIC_TITLE = re.compile(
    r"\W*(?:implementation )?(?:tasks?|steps|plan|phases|to-?dos?|checklist|task list)\W*", re.I
)
_LABEL = re.compile(r"\*\*.*\*\*:?|[^\s|].{0,200}[:：]")
_SERIAL = re.compile(r"[*_]*(\d{1,4}(?:\.\d{1,4}){0,5})\.?[*_]*\s")


def read_outline(lines: Sequence[str], sections: Sequence[Section]) -> Outline:
    """The plan's title, prose, fields, phases and boxes, with their ids."""
    outline, reader = Outline(), BlockReader(lines)
    task = _front_matter(reader, outline)
    outline.title = next((section.title for section in sections if section.level == 1), "")
    groups: list[list[Section]] = []
    for section in sections:
        if section.within and groups[-1][0] is section.within:
            groups[-1].append(section)
        else:
            groups.append([section])
    prose = {group[0]: _read_group(group, reader, outline) for group in groups}
    _give_prose_to_phases(prose, outline.phases)
    texts: dict[str, list[str]] = {"objective": [], "constraints": [], "prose": []}
    for section, text in prose.items():
        if text:
            texts.get(section.role, texts["prose"]).append(text)
    outline.objective, outline.constraints, outline.prose = map("\n\n".join, texts.values())
    outline.objective = "\n\n".join(filter(None, (task, outline.objective)))
    outline.actions = [box for box in reader.boxes if box.phase]
    outline.criteria = [box for box in reader.boxes if not box.phase]
    outline.problems = reader.problems
    audience.skip_summaries(outline, sections)
    identify(outline)
    return outline


def _front_matter(reader: BlockReader, outline: Outline) -> str:
    """Read the fields in the front matter, and return its `task`, which counts as the objective."""
    length, task = front_matter_length(reader.lines), ""
    for name, value, rows in metadata.in_front_matter(reader.lines[:length]):
        if name == "task":
            task = value
            reader.used.update(rows)
        elif value:
            script = read_code(name, value, value) if "\n" in value and name in metadata.COMMANDS else None
            reader.set(name, value, rows, FieldOwner(outline.fields, "plan", None), script)
    reader.used.update((0, length - 1) if length else ())
    return task


def _read_group(group: list[Section], reader: BlockReader, outline: Outline) -> str:
    """Read a section with its sub-sections, and return its prose unless a phase has taken that."""
    first = group[0]
    if first.role in RUNNER_SECTIONS:
        _read_runner_section(first, reader, outline)
        return ""
    phase = Phase(first.title, first.start, first.number, end=group[-1].end, body=first.body)
    owner = _owner_of(group, phase, outline)
    for section in group:
        known = len(reader.boxes)
        reader.read(section.blocks, owner)
        if section.role == "gates":
            reader.read_gates(section.blocks, owner.outer or owner.fields)
        outermost = [box for box in reader.boxes[known:] if not box.parent]
        _attach_nearby_prose(outermost, section, reader)
        _nest_by_number(outermost)
        audience.mark_boxes_for_people(reader.boxes[known:], section)
    phase.boxes = [box for box in phase.boxes if not box.parent]
    body = reader.text(first.body, phase.end)
    if phase.boxes or (first.role == "phase" and (phase.fields.outcome or phase.fields.checks)):
        outline.phases.append(phase)
        if not owner.outer and first.role not in ("objective", "constraints"):
            phase.prose = body
            return ""
    elif phase.fields != Fields() or (first.number is not None and first.parent and first.parent.role == "phases"):
        cause = "This phase has no box and no `Outcome`, so nothing is done for it."
        reader.warn(first.start, (cause, "Give it an action, as `- [ ] Do this`."))
    titled = first.role not in ("objective", "constraints") and first.level > 1
    return reader.text(first.start, phase.end) if body and titled else body


def _owner_of(group: list[Section], phase: Phase, outline: Outline) -> FieldOwner:
    first = group[0]
    is_title = first.level == 0 or (first.level == 1 and first.title == outline.title)
    if first.role == "criteria":
        return FieldOwner(outline.fields, "plan", None)
    if first.role == "phase" or (first.role == "prose" and first.has_boxes and not is_title):
        return FieldOwner(phase.fields, "phase", phase)
    if any(section.has_boxes for section in group):
        return FieldOwner(phase.fields, "phase", phase, outer=outline.fields)
    return FieldOwner(outline.fields, "plan", phase, aside=first.role == "prose" and bool(first.parent))


def _read_runner_section(section: Section, reader: BlockReader, outline: Outline) -> None:
    """Read the boxes that a person put in one of the runner's sections, usually at the end of the file."""
    title = "Follow-ups" if section.role == "follow-ups" else "Added"
    phase = Phase(title, section.start, end=section.end, body=section.body)
    reader.read([block for block in section.blocks if block.has_box], FieldOwner(phase.fields, "phase", phase))
    for number in range(section.body, section.end):
        name, value = split_field(reader.lines[number]) or ("", "")
        is_setting = name in FIELDS and "plan" in FIELDS[name].scopes and FIELDS[name].read is not str
        if is_setting and number not in reader.used and FIELDS[name].read(value) is not None:
            heading = RUNNER_SECTIONS[section.role]
            cause = f"{field_typos.label(name)} has no effect in {heading}, which is the runner's section."
            reader.warn(number, (cause, "Move it under the title."))
    if section.role == "follow-ups":
        phase.fields.skip = "Follow-ups are never scheduled. Move it into a phase to have it done."
    if phase.boxes:
        outline.phases.append(phase)


def _give_prose_to_phases(prose: dict[Section, str], phases: list[Phase]) -> None:
    """Move the prose under a heading that groups several phases into those phases, since only they need it."""
    by_line = {phase.line: phase for phase in phases}
    handed = set()
    for section in prose:
        phase, outer = by_line.get(section.start) if section.level else None, section.parent
        while phase and outer and outer.level > 1 and outer.role == "prose" and outer in prose:
            if not _GENERIC_TITLE.fullmatch(outer.title[:200]):
                moves = len(prose[outer]) <= _MAX_SHARED
                body = prose[outer].partition("\n")[2].strip("\n") if moves else ""
                phase.prose = "\n\n".join(filter(None, (f"Part of: {outer.title[:200]}", body, phase.prose)))
                if moves:
                    handed.add(outer)
            outer = outer.parent
    prose.update(dict.fromkeys(handed, ""))


def _attach_nearby_prose(boxes: list[Box], section: Section, reader: BlockReader) -> None:
    """Give each box the unindented instructions that follow it, and the label of the group of boxes that it is in."""
    if not boxes:
        return
    heading, label, opening = section.title if section.within else "", "", reader.text(section.body, boxes[0].line)
    if section.within and len(opening) <= _MAX_SHARED:
        reader.used.update(range(section.start, boxes[0].line))
    else:
        opening = ""
    ends = [*(box.line for box in boxes[1:]), section.end]
    gaps = [reader.text(box.end, end) for box, end in zip(boxes, ends, strict=True)]
    # Code between boxes belongs to the one before it. Other prose may be for any of them, so the phase keeps it too.
    interleaved = any("```" in gap for gap in gaps[:-1])
    for box, end, gap in zip(boxes, ends, gaps, strict=True):
        box.heading = " / ".join(filter(None, (heading, label)))
        before, _, last = gap.rpartition("\n")
        if box is not boxes[-1] and _LABEL.fullmatch(last):
            label, gap = plain(last[:200]).rstrip(":："), before.strip("\n")
        own = gap if interleaved or box is not boxes[-1] else ""
        box.details = "\n\n".join(filter(None, (opening, box.details, own)))
        if interleaved or not gap:
            reader.used.update(range(box.end, end))


def _nest_by_number(boxes: list[Box]) -> None:
    """`2.1` and `2.2` straight after `2.` are its parts, even when they are not indented."""
    above: list[tuple[str, Box]] = []
    for box in boxes:
        serial = match[1] if (match := _SERIAL.match(box.text)) else ""
        above = [(number, outer) for number, outer in above if serial.startswith(f"{number}.")]
        if above:
            box.parent = above[-1][1]
            box.parent.children.append(box)
        if serial:
            above.append((serial, box))
