"""Giving phases and boxes their ids, which people see, and their keys, which the State section stores."""

import re
import zlib
from itertools import chain, count

from clew.base.text import some
from clew.plan import lists
from clew.plan.model import Box, Outline, Problem
from clew.plan.spans import path_span, span_path, whole_span

_OWN_ID = re.compile(r"\W*([A-Z]{1,8}[-_]?\d{1,6}(?:[.-]\d{1,6}){0,6}[a-z]?(?:-[A-Z]{1,4})?)(?![\w-]|\.\d)")


def identify(outline: Outline) -> None:
    """Set the id and key of every phase and box, and resolve each phase's `Needs`."""
    _number_phases(outline)
    _identify_boxes(outline)


def _number_phases(outline: Outline) -> None:
    written = [phase.written_number for phase in outline.phases if phase.written_number is not None]
    # Phases without a number may come last, as boxes added at the end of the file do. That changes no id.
    leading = all(phase.written_number is not None for phase in outline.phases[: len(written)])
    numbers = written if leading and len(set(written)) == len(written) else []
    taken: set[str] = set()
    for phase, number in zip(outline.phases, chain(numbers, count(max(numbers, default=0) + 1)), strict=False):
        phase.number = number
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
                fix = f"Its phases are {some([each.id for each in outline.phases[:21]], 20)}."
                outline.problems.append(Problem(phase.fields.lines["needs"], cause, fix, fatal=True))


def _identify_boxes(outline: Outline) -> None:
    taken: set[str] = set()
    for box in outline.boxes:
        parent, phase = box.parent, box.phase
        item = lists.read_box(box.text) if parent and parent.fields.has_list else None
        words = path_span(item.name) if item else box.text  # An item stays the same when a value in its row changes.
        box.key = _key(f"{parent.key if parent else ''} {words}", phase.title if phase else "", taken)
        box.skip = box.fields.skip or (parent.skip if parent else phase.fields.skip if phase else None)
        if parent and parent.fields.for_each and (code := whole_span(box.text)):
            item = lists.Item(span_path(code))
        if parent and item:
            box.item, box.columns = item.name, item.columns
            filled = box.fill(parent.text)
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
    """Set the ids of a box and its children. A child with no id in its text gets its parent's and its position."""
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
