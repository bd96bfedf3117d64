"""What a repeated box stands for now: the files of its `For each`, or the items of its list."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clew.base import globs
from clew.base.errors import ClewError
from clew.base.text import one_line, some, stem
from clew.plan import Box, PlanFile, lists
from clew.plan.items import OWN_NAMES, unfilled
from clew.plan.lists import Item
from clew.repo import extracting

if TYPE_CHECKING:
    from clew.repo.tables import Table

_USUAL_HEADERS = {"name", "item", "title", "id", "topic", "key", "page", "list", "value", "label", "subject"}


def files_of(plan: PlanFile, box: Box, files: Sequence[str]) -> list[str]:
    """Those that the plan's own later work has made are left out, as they would be in a run that never stopped."""
    own = {plan.name, *plan.state.outputs, *plan.state.made_later.get(box.key, ())}
    listed = {child.item for child in box.children}
    matching = globs.select(files, box.fields.for_each)
    return [path for path in matching if path in listed or not (path in own or _is_no_item(path))]


def _is_no_item(path: str) -> bool:
    return path.startswith(".clew/") or extracting.is_lock_file(path)


def items_of(root: Path, box: Box) -> "Table":
    """Raises ClewError if the list cannot be read, or cannot fill in what the box asks for."""
    from clew.repo import tables

    fields, named = box.fields, {lists.column_key(name): name for name in box.placeholders()}
    wanted = {*named.keys() - OWN_NAMES, "slug"}
    table = tables.read(root, fields.items_from, wanted) if fields.items_from else tables.Table([])
    items, remarks = [*map(Item, fields.items), *table.items], [*table.remarks]
    if not items:
        under = " under its header" if table.header else ""
        raise ClewError(f"{fields.items_from} has no items{under}.", "Put one on each line.")
    lists.require_distinct(items)
    columns = set(map(lists.column_key, table.header))
    absent = unfilled(box.templates(), columns | OWN_NAMES)
    if meant := [name for name in absent if table.header and not name[0].islower()]:
        cause = f"Nothing fills in `{{{meant[0]}}}`, since {fields.items_from} has no such column."
        raise ClewError(cause, f"Its columns are {one_line(some(table.header, 20), 400)}.")
    remarks += [f"Nothing fills in `{{{name}}}`, so it stays as it is." for name in absent if fields.items_from]
    for key in (key for key in named.keys() & columns - OWN_NAMES):
        if empty := [item.name for item in items if not item.columns.get(key)]:
            remarks.append(f"`{{{named[key]}}}` is empty for {one_line(some(empty), 200)}.")
    if table.header and not named.keys() & columns and _may_be_an_item(table.header[0], box):
        remarks.append(
            f"“{one_line(table.header[0], 60)}” is taken for the header of {fields.items_from}, and not for an item."
        )
    return tables.Table(items, table.header, remarks)


def stand_ins(root: Path, plan: PlanFile, box: Box, files: Sequence[str]) -> list[Box]:
    """The boxes that it would get if the run reached it now. It gets none while its list cannot be read."""
    if box.fields.for_each:
        return [box.stand_in(Item(path)) for path in files_of(plan, box, files)]
    with suppress(ClewError):
        return [*map(box.stand_in, items_of(root, box).items)] if box.fields.has_list else []
    return []


def is_settled(root: Path, box: Box) -> bool:
    """Whether it is done, and the file that had its list has since been cleared away."""
    return bool(box.done and box.fields.items_from and box.children) and not (root / file_of(box)).exists()


def require_persons_consent(plan: PlanFile, box: Box, wanted: Sequence[Item]) -> None:
    """An agent may not add to its own work, or take from it. Raises ClewError, once, if the plan's own work has."""
    if not plan.state.made_later.pop(box.key, None):
        return
    old = {child.item: child.columns for child in box.children if child.item is not None and not child.skip}
    new, known = {item.name: item.columns for item in wanted}, {child.item for child in box.children}
    differences = {
        "adds": [name for name in new if name not in known],
        "drops": [name for name in old if name not in new],
        "changes": [name for name in old if new.get(name, old[name]) != old[name]],
    }
    if said := "; ".join(f"{how} {one_line(some(names), 120)}" for how, names in differences.items() if names):
        cause = f"{file_of(box)} was changed during an action. It {said}."
        raise ClewError(cause, "Any answer takes the list as it is. If that is wrong, correct the file and commit it.")


def _may_be_an_item(heading: str, box: Box) -> bool:
    """Nothing in a file says whether it has a header. A word that the box or the file's name has too is one."""
    around = lists.slug_of(f"{box.fields.items_from} {box.text[:60]}").split("-")
    words = {stem(word) for word in lists.slug_of(heading).split("-")}
    return words.isdisjoint({*map(stem, around), *map(stem, _USUAL_HEADERS)})


def note_changes(plan: PlanFile, changes: dict[str, str], now_in: str) -> None:
    """Remember what an accepted action has done to a list, or to a phase's sources, that has been read already.

    `now_in` is the key of the action's phase.
    """
    state, added = plan.state, [path for path, how in changes.items() if how == "A"]
    found: dict[str, list[str]] = {}
    for box in (box for box in plan.outline.actions if box.children and box.fields.repeats):
        if paths := [*globs.select(added, box.fields.for_each), *changes.keys() & {file_of(box)}]:
            found[box.key] = paths
    for phase in (phase for phase in plan.outline.phases if phase.fields.sources):
        has_begun = phase.key == now_in or (phase.key in state.phases and state.phases[phase.key].iterations)
        if has_begun and any(box.open for box in phase.walk()) and globs.select(changes, phase.fields.sources):
            found[phase.key] = globs.select(added, phase.fields.sources)
    for key, paths in found.items():
        known = state.made_later.setdefault(key, [])
        known += [path for path in paths if path not in state.outputs and path not in known]


def outdated_by(plan: PlanFile, changes: dict[str, str]) -> set[str]:
    """The keys of the boxes whose list these changes edit, or for which they delete a file that is still to do."""
    gone = {path for path, how in changes.items() if how == "D"}
    left = (box for box in plan.outline.actions if box.item in gone and box.open and box.is_file) if gone else ()
    edited = (box for box in plan.outline.actions if box.fields.items_from and file_of(box) in changes)
    return {box.parent.key for box in left if box.parent} | {box.key for box in edited}


def note_edits_by_people(plan: PlanFile, touched: Collection[str]) -> None:
    """A list that a person has edited counts as it is now, whatever the plan's own work did to it before."""
    for key in list(plan.state.made_later):
        if isinstance(box := plan.keyed.get(key), Box) and box.fields.has_list and file_of(box) in touched:
            del plan.state.made_later[key]


def file_of(box: Box) -> str:
    """The file that has a box's list, if one does."""
    return lists.file_and_sheet(box.fields.items_from or "")[0].removeprefix("./")
