"""From a plan's sections to its outline."""

import re
from collections.abc import Sequence

from clew.plan import metadata, slips
from clew.plan.blocks import front_matter_length
from clew.plan.fields import FIELDS, Fields, split_field
from clew.plan.identity import identify
from clew.plan.inline import plain
from clew.plan.model import Box, Outline, Phase
from clew.plan.reader import Place, Reader
from clew.plan.sections import KEPT, Section

_MAX_SHARED = 4_000
"""Prose up to this length is handed to each box or phase that it introduces. Longer prose stays where it is."""
_SAYS_NOTHING = re.compile(r"\W*(?:implementation )?(?:tasks?|steps|plan|phases|to-?dos?|checklist|task list)\W*", re.I)
_LABEL = re.compile(r"\*\*.*\*\*:?|[^\s|].{0,200}[:：]")
_SERIAL = re.compile(r"[*_]*(\d{1,4}(?:\.\d{1,4}){0,5})\.?[*_]*\s")


def read_outline(lines: Sequence[str], sections: Sequence[Section]) -> Outline:
    outline, reader = Outline(), Reader(lines)
    task = _front_matter(reader, outline)
    outline.title = next((section.title for section in sections if section.level == 1), "")
    groups: list[list[Section]] = []
    for section in sections:
        if section.within and groups[-1][0] is section.within:
            groups[-1].append(section)
        else:
            groups.append([section])
    prose = {group[0]: _read_group(group, reader, outline) for group in groups}
    _hand_down(prose, outline.phases)
    texts: dict[str, list[str]] = {"objective": [], "constraints": [], "prose": []}
    for section, text in prose.items():
        if text:
            texts.get(section.role, texts["prose"]).append(text)
    outline.objective, outline.constraints, outline.prose = map("\n\n".join, texts.values())
    outline.objective = "\n\n".join(filter(None, (task, outline.objective)))
    outline.actions = [box for box in reader.boxes if box.phase]
    outline.criteria = [box for box in reader.boxes if not box.phase]
    outline.problems = reader.problems
    identify(outline)
    return outline


def _front_matter(reader: Reader, outline: Outline) -> str:
    """Read its fields, and return its task."""
    length, task = front_matter_length(reader.lines), ""
    for name, value, rows in metadata.in_front_matter(reader.lines[:length]):
        if name == "task":
            task = value
            reader.used.update(rows)
        elif value:
            script = None if "\n" not in value else (value,) if name == "gate" else value if name == "setup" else None
            reader.set(name, value, rows, Place(outline.fields, "plan", None), script)
    reader.used.update((0, length - 1) if length else ())
    return task


def _read_group(group: list[Section], reader: Reader, outline: Outline) -> str:
    """Read a section with its sub-sections, and return its prose unless a phase has taken that."""
    first = group[0]
    if first.role in KEPT:
        _read_kept(first, reader, outline)
        return ""
    phase = Phase(first.title, first.start, first.number, end=group[-1].end, body=first.body)
    place = _place(group, phase, outline)
    for section in group:
        known = len(reader.boxes)
        reader.read(section.blocks, place)
        if section.role == "gates":
            reader.read_gates(section.blocks, place.outer or place.fields)
        outermost = [box for box in reader.boxes[known:] if not box.parent]
        _take_surroundings(outermost, section, reader)
        _nest_by_number(outermost)
    phase.boxes = [box for box in phase.boxes if not box.parent]
    body = reader.text(first.body, phase.end)
    if phase.boxes or (first.role == "phase" and (phase.fields.outcome or phase.fields.checks)):
        outline.phases.append(phase)
        if not place.outer and first.role not in ("objective", "constraints"):
            phase.prose = body
            return ""
    elif phase.fields != Fields() or (first.number is not None and first.parent and first.parent.role == "phases"):
        cause = "This phase has no box and no `Outcome`, so nothing is done for it."
        reader.warn(first.start, (cause, "Give it an action, as `- [ ] Do this`."))
    titled = first.role not in ("objective", "constraints") and first.level > 1
    return reader.text(first.start, phase.end) if body and titled else body


def _place(group: list[Section], phase: Phase, outline: Outline) -> Place:
    first = group[0]
    is_title = first.level == 0 or (first.level == 1 and first.title == outline.title)
    if first.role == "criteria":
        return Place(outline.fields, "plan", None)
    if first.role == "phase" or (first.role == "prose" and first.has_boxes and not is_title):
        return Place(phase.fields, "phase", phase)
    if any(section.has_boxes for section in group):
        return Place(phase.fields, "phase", phase, outer=outline.fields)
    return Place(outline.fields, "plan", phase, aside=first.role == "prose" and bool(first.parent))


def _read_kept(section: Section, reader: Reader, outline: Outline) -> None:
    """What a person has put in one of the runner's sections, most often by adding it at the end of the file."""
    title = "Follow-ups" if section.role == "follow-ups" else "Added"
    phase = Phase(title, section.start, end=section.end, body=section.body)
    reader.read([block for block in section.blocks if block.has_box], Place(phase.fields, "phase", phase))
    for number in range(section.body, section.end):
        name, value = split_field(reader.lines[number]) or ("", "")
        is_setting = name in FIELDS and "plan" in FIELDS[name].scopes and FIELDS[name].read is not str
        if is_setting and number not in reader.used and FIELDS[name].read(value) is not None:
            cause = f"{slips.label(name)} has no effect in {KEPT[section.role]}, which is the runner's section."
            reader.warn(number, (cause, "Move it under the title."))
    if section.role == "follow-ups":
        phase.fields.skip = "Follow-ups are never scheduled. Move it into a phase to have it done."
    if phase.boxes:
        outline.phases.append(phase)


def _hand_down(prose: dict[Section, str], phases: list[Phase]) -> None:
    """A heading above several phases says what they are about, and only they need its prose."""
    by_line = {phase.line: phase for phase in phases}
    handed = set()
    for section in prose:
        phase, outer = by_line.get(section.start) if section.level else None, section.parent
        while phase and outer and outer.level > 1 and outer.role == "prose" and outer in prose:
            if not _SAYS_NOTHING.fullmatch(outer.title[:200]):
                moves = len(prose[outer]) <= _MAX_SHARED
                body = prose[outer].partition("\n")[2].strip("\n") if moves else ""
                phase.prose = "\n\n".join(filter(None, (f"Part of: {outer.title[:200]}", body, phase.prose)))
                handed |= {outer} if moves else set()
            outer = outer.parent
    prose.update(dict.fromkeys(handed, ""))


def _take_surroundings(boxes: list[Box], section: Section, reader: Reader) -> None:
    """Some plans put a box's instructions after it without indenting them, and labels between groups of boxes."""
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
        above += [(serial, box)] if serial else []
