"""Changing one field of a plan, or one box's text, and nothing else.

A field can be written in many ways, so several edits are tried. One counts only if the plan then reads as intended.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.markdown import front_matter_length, margin
from clew.base.text import without_id
from clew.plan.document import PlanFile
from clew.plan.escaping import escaped
from clew.plan.field_typos import expected, label
from clew.plan.fields import FIELDS, Fields, Scope, attribute_of, split_field
from clew.plan.model import Box, Phase

PLAN = "plan"
TEXT = "text"
_ADDED_TO = ("may_edit", "allow_secrets")
"""These grant something, and taking back what they granted before is never what is meant."""
_UP_TO_THE_VALUE = re.compile(r"[^:：|]*[:：][*_`]*(?!\S)")

Edit = dict[int, list[str]]
"""The lines that take the place of each of these lines."""


class Amendment(NamedTuple):
    key: str
    """Of a box or a phase, or `PLAN`."""
    name: str
    """A field's, or `TEXT`."""
    value: str
    """As it is to be written. `none` removes a field for which that is no value of its own."""

    def __str__(self) -> str:
        return f"{self.key} {self.name.capitalize()}: {self.value}"

    @classmethod
    def read(cls, stored: str) -> "Amendment":
        key, _, rest = stored.partition(" ")
        name, _, value = rest.partition(": ")
        return cls(key, name.lower(), value)


class Amended(NamedTuple):
    plan: PlanFile
    """It has a state of its own, as it was last written."""
    diff: str
    new_keys: dict[str, str]
    """Of the boxes whose key has changed with their text or their parent's."""


def amend(plan: PlanFile, amendments: Sequence[Amendment]) -> Amended:
    """Raises ClewError, with a cause that suits an agent, if they cannot all be made. The plan is left as it is."""
    parts, edited, hunks = list(plan.keyed), plan.with_lines({}), []
    # Several values for one field make one list. Texts go last, and the innermost first, since they change keys.
    in_order = sorted(amendments, key=lambda each: (each.name == TEXT, -_position(parts, each), each.name))
    for (key, name), group in groupby(in_order, key=lambda each: (each.key, each.name)):
        part, values = None if key == PLAN else edited.keyed[key], [each.value for each in group]
        before, edited = edited, _reword(edited, part, values[-1]) if name == TEXT else _set(edited, part, name, values)
        if lines := _changed_lines(before, edited):
            where = "the whole plan" if not part else part.label if isinstance(part, Phase) else part.id
            hunks.append("\n".join([f"@@ {where} @@", *lines]))
    new_keys = {old: new for old, new in zip(parts, edited.keyed, strict=True) if old != new}
    return Amended(edited, "\n".join(reversed(hunks)), new_keys)


def scope_of(part: Box | Phase | None) -> Scope:
    return "plan" if part is None else "box" if isinstance(part, Box) else "phase"


def _position(keys: list[str], amendment: Amendment) -> int:
    if amendment.key != PLAN and amendment.key not in keys:
        raise ClewError("What it is about is no longer in the plan.")
    return -1 if amendment.key == PLAN else keys.index(amendment.key)


def _changed_lines(before: PlanFile, after: PlanFile) -> list[str]:
    old, new = ([line.rstrip("\r\n") for line in plan.lines] for plan in (before, after))
    return [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]


def _reword(plan: PlanFile, part: Box | Phase | None, value: str) -> PlanFile:
    if not isinstance(part, Box) or part.item is not None:
        raise ClewError("Only a box has a `Text`, and not one that stands for a file.")
    has_own_id = part.id[0].isalpha() and part.id in part.text
    text = escaped(f"{part.id} {without_id(part.id, value)}" if has_own_id else value, 600)
    line = f"{plan.lines[part.line][: part.column]}[{'x' if part.done else ' '}] {text}"
    edit: Edit = {row: [] for row in range(part.line, part.body)} | {part.line: [line]}
    return _first_that_reads(plan, [edit], part, TEXT, text)


def _set(plan: PlanFile, part: Box | Phase | None, name: str, values: list[str]) -> PlanFile:
    if name not in FIELDS:
        raise ClewError(f"There is no field called {label(name)}.")
    kind, fields = FIELDS[name], part.fields if part else plan.outline.fields
    if scope_of(part) not in kind.scopes:
        raise ClewError(f"{label(name)} belongs to a {' or a '.join(kind.scopes)}, and not to a {scope_of(part)}.")
    if [value.lower().strip("`. ") for value in values] == ["none"] and name not in ("needs", "suite", "approval"):
        values = []
    read = [kind.read(value) for value in values]
    if None in read:
        raise ClewError(f"That value does not fit {label(name)}. {expected(name)}".strip())
    attribute = attribute_of(name, read[0] if read else None)
    keeps = bool(values) and attribute in _ADDED_TO
    wanted = replace(Fields(), **{attribute: getattr(fields, attribute)}) if keeps else Fields()
    for value in read:
        wanted.set(name, value, 0)
    if keeps and set(getattr(wanted, attribute)) == set(getattr(fields, attribute)):
        return plan
    if getattr(wanted, attribute) == getattr(fields, attribute):
        return plan
    old_rows = sorted(set(fields.rows.get(attribute, ())))
    edits = _ways(plan, part, name, values, [] if keeps else old_rows, after=old_rows[-1] if old_rows else None)
    return _first_that_reads(plan, edits, part, attribute, getattr(wanted, attribute))


def _ways(
    plan: PlanFile, part: Box | Phase | None, name: str, values: list[str], old_rows: list[int], after: int | None
) -> Iterator[Edit]:
    """The edits to try, those that look most like the author's own lines first."""
    lines, removal = [line.rstrip("\r\n") for line in plan.lines], {row: list[str]() for row in old_rows}
    written = [f"{name.capitalize()}: {value}" for value in values]

    def below(row: int, new: list[str]) -> Edit:
        return removal | {row: [*removal.get(row, [lines[row]]), *new]}

    if not values:
        yield removal
        return
    if old_rows and (start := _UP_TO_THE_VALUE.match(lines[old_rows[0]])) and split_field(lines[old_rows[0]]):
        yield removal | {old_rows[0]: [f"{start[0]} {value}" for value in values]}
    if after is not None:
        yield below(after, [f"{margin(lines[after])}- {field}" for field in written])
    if isinstance(part, Box):
        indent, row = re.sub(r"[^ \t>]", " ", lines[part.line][: part.column]), part.body - 1
        yield below(row, [f"{indent}- {field}" for field in written])
        yield below(row, [*(f"{indent}- {field}" for field in written), indent.rstrip()])
        return
    bullets = [f"- {field}" for field in written]
    title = next((n for n in range(front_matter_length(plan.lines), len(lines)) if lines[n].startswith("# ")), None)
    if (heading := part.body - 1 if part else title) is not None and heading >= 0:
        follows_a_gap = not "".join(lines[heading + 1 : heading + 2]).strip()
        yield below(heading, ["", *bullets] if follows_a_gap else bullets)
        yield below(heading, ["", *bullets, ""])
    if not part:
        row = front_matter_length(plan.lines)
        yield removal | {row: [*bullets, "", *removal.get(row, [lines[row]])]}


def _first_that_reads(
    plan: PlanFile, edits: Iterator[Edit] | list[Edit], part: Box | Phase | None, attribute: str, value: object
) -> PlanFile:
    wanted = _meaning(plan)
    wanted[list(plan.keyed).index(part.key) + 1 if part else 0][attribute] = value
    for edit in edits:
        try:
            edited = plan.with_lines(edit)
        except ClewError:
            continue
        if _meaning(edited) == wanted:
            return edited
    raise ClewError("clew cannot write that into this plan without changing more.")


def _meaning(plan: PlanFile) -> list[dict[str, object]]:
    """All that the plan and each of its parts say to clew, without where they say it."""

    def settings(fields: Fields) -> dict[str, object]:
        return {name: getattr(fields, name) for name in Fields.__slots__ if name not in ("lines", "rows")}

    def words(part: Box | Phase) -> dict[str, object]:
        if isinstance(part, Phase):
            return {TEXT: part.title, "id": part.id, "boxes": len(part.boxes)}
        return {TEXT: part.item or part.text, "id": part.id, "boxes": len(part.children), "done": part.done}

    return [settings(plan.outline.fields), *(settings(part.fields) | words(part) for part in plan.keyed.values())]
