"""Which of a plan's work a run may take: what `--only` names, and what `--jobs` may do side by side."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from clew.base.errors import ClewError
from clew.base.text import some
from clew.engine.jobs.plan import source_notes
from clew.engine.jobs.plan.task import Task, approval_holder, is_own_action, task_for
from clew.plan import Box, Phase, PlanFile

_MARKED_PARALLEL = re.compile(r"(?:\S+\s+){0,3}?[*_`]*\\?\[P\\?\](?!\()")


def keys_of(plan: PlanFile, ids: Sequence[str]) -> frozenset[str]:
    """Keys follow their boxes when the plan is edited during the run, which ids do not."""
    parts = [plan.find(name) for name in ids]
    for part in parts:
        if isinstance(part, Box) and not part.phase:
            cause = f"{part.id} is a success criterion, and those are settled only after every action."
            raise ClewError(cause, "Give --only the ids of actions or phases.")
    return frozenset(part.key for part in parts)


def covers(only: Collection[str], part: Box | Phase) -> bool:
    """Whether this is among the chosen work, or inside it. With no choice made, everything is."""
    if not only or part.key in only:
        return True
    holder = (part.parent or part.phase) if isinstance(part, Box) else None
    return holder is not None and covers(only, holder)


def task_within(plan: PlanFile, part: Box | Phase, only: Collection[str], busy: Collection[str] = ()) -> Task:
    """The task that starts with this, without the boxes of its batch that are not chosen, or are under way."""
    task = task_for(plan, part)
    free = [box for box in task.boxes if box is part or (covers(only, box) and box.key not in busy)]
    return task if len(free) == len(task.boxes) else task_for(plan, part, free)


def passed_over(plan: PlanFile, only: Collection[str]) -> list[str]:
    """The ids of the open work that would have come before the chosen work, and that it may need."""
    found: dict[str, None] = {}
    for part in (part for key, part in plan.keyed.items() if key in only and has_work(plan, part)):
        phase = part if isinstance(part, Phase) else part.phase
        earlier: list[Box | Phase] = [*_needed_by(phase)] if phase else []
        for box in (*part.ancestors, part) if isinstance(part, Box) else ():
            earlier += _waited_for_by(box)
        found |= {each.id: None for each in earlier if has_work(plan, each) and not covers(only, each)}
    return list(found)


def _waited_for_by(box: Box) -> Iterator[Box]:
    siblings = box.parent.children if box.parent else box.phase.boxes if box.phase else []
    if not are_independent(box.parent or box.phase):
        before = siblings[: siblings.index(box)]
        while before and side_by_side(before[-1], box):
            box = before.pop()
        yield from before


def are_independent(holder: Box | Phase | None) -> bool:
    """Whether the boxes directly inside this may be done in any order."""
    if isinstance(holder, Box):
        return holder.fields.repeats or source_notes.is_group(holder)
    return bool(holder and holder.fields.parallel)


def side_by_side(first: Box, second: Box) -> bool:
    """Whether two neighbours are both marked `[P]`. A heading between them, as after "Tests first", parts them."""
    return first.heading == second.heading and all(_MARKED_PARALLEL.match(box.text[:200]) for box in (first, second))


def why_one_at_a_time(plan: PlanFile, only: Collection[str] = ()) -> str:
    """Sentences for a person, if no two actions that are left can be under way at once."""
    left = [box for box in plan.outline.actions if box.open and covers(only, box)]
    phases = [phase for phase in plan.outline.phases if has_work(plan, phase)]
    phases = [phase for phase in phases if covers(only, phase) or any(box.phase is phase for box in left)]
    if any(box.fields.repeats and not box.children for box in left):
        return ""
    if any(phase.fields.context == "map-reduce" for phase in phases):
        return ""
    if sum(not box.children for box in left) + sum(not phase.boxes for phase in phases) < 2:
        return "Fewer than two actions are left."
    groups = list(_independent_groups(plan, phases, set(left)))
    if not groups:
        return (
            "Each action waits for the one before it. To say that some need not, mark neighbouring boxes `[P]`, "
            "or give their phase `Parallel: yes`, or give a phase `Needs: none`."
        )
    if any(sum(map(_may_go_to_a_worker, group)) > 1 for group in groups):
        return ""
    here = dict.fromkeys(part.id for group in groups for part in group if not _may_go_to_a_worker(part))
    return f"A `Run` command or an approved action could not be redone safely, so it runs alone: {some(list(here))}."


def _independent_groups(plan: PlanFile, phases: list[Phase], left: set[Box]) -> Iterator[Sequence[Box | Phase]]:
    needed = {phase: set(_needed_by(phase)) for phase in phases}
    for number, phase in enumerate(phases):
        others = (other for other in phases[:number] if other not in needed[phase] and phase not in needed[other])
        if other := next(others, None):
            yield [other, phase]
    for holder in plan.keyed.values():
        inside = holder.boxes if isinstance(holder, Phase) else holder.children
        groups: list[list[Box]] = [inside[:1]]
        for before, box in pairwise(inside):
            if are_independent(holder) or side_by_side(before, box):
                groups[-1].append(box)
            else:
                groups.append([box])
        yield from (found for group in groups if len(found := [box for box in group if box in left]) > 1)


def _may_go_to_a_worker(part: Box | Phase) -> bool:
    actions = [box for box in part.walk() if box.open and not box.children]
    return not actions or any(not (box.run or approval_holder(box)) for box in actions)


def _needed_by(phase: Phase) -> list[Phase]:
    """All that it waits for, directly or not."""
    found, waiting = dict[Phase, None](), list(phase.needs)
    while waiting:
        if (needed := waiting.pop()) not in found:
            found[needed] = None
            waiting += needed.needs
    return sorted(found, key=lambda each: each.line)


def has_work(plan: PlanFile, part: Box | Phase) -> bool:
    if isinstance(part, Box):
        return part.open
    return not part.fields.skip and (is_own_action(plan, part) or any(box.open for box in part.walk()))
