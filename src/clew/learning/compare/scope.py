"""The part of a plan that both arms are asked to do: all that needs no approval, and waits for nothing that does."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clew.base import globs
from clew.engine.jobs.plan import listing, status
from clew.engine.jobs.plan.frontier import Blocker, Frontier
from clew.engine.jobs.plan.task import Task, approval_holder, task_for
from clew.plan import Box, Phase, PlanFile
from clew.plan.lists import Item


class ScoredCheck(NamedTuple):
    """A command check. With `each`, it is for files that the work has yet to make, and all of them must pass."""

    command: str
    timeout: float | None = None
    each: Box | None = None


@dataclass
class Scope:
    """The work that both arms get, and the checks that score it."""

    plan: PlanFile
    """As the loop gets it: whole, with no approval given."""
    text: str
    """As the long session gets it: without what is held back."""
    tasks: list[Task]
    held: list[Box | Phase]
    """What is held back, because a person must act first."""
    measures: list[ScoredCheck]
    items: int
    """The boxes that `For each` and `Items` will add for what is there already."""

    def protects(self, path: str) -> bool:
        """Whether no action may change this file."""
        return path.startswith(".clew/") or all(
            globs.covers(task.gathered("protect"), path) and not globs.covers(task.gathered("may_edit"), path)
            for task in self.tasks
        )


def scope_of(root: Path, plan: PlanFile, files: Sequence[str]) -> Scope:
    """`files` are those of the commit that the arms start from. Any approval in `plan` is withdrawn."""
    if any(record.approved for record in plan.state.records.values()):
        for record in plan.state.records.values():
            record.approved = ""
        plan.write_state(status.summary(plan, status.next_action(plan)))
    outline, reached = plan.outline, _reachable(PlanFile.decode(plan.encode(), plan.name))
    parts: list[Box | Phase] = [*outline.phases, *outline.actions]
    held = [part for part in parts if _is_work(plan, part) and part.key not in reached]
    work = [part for part in parts if _is_work(plan, part) and part.key in reached]
    # The loop settles criteria only when every phase is finished. One of them may be the approved action's own result.
    criteria = [box for box in outline.criteria if not box.skip]
    held_criteria = [box for box in criteria if held or any(approval_holder(each) for each in box.walk())]
    held += [box for box in held_criteria if box.open]
    work += [box for box in criteria if box.open and box not in held_criteria and not work]
    unfinished = {*held, *held_criteria}
    for box in (part for part in held if isinstance(part, Box)):
        unfinished.update([*box.ancestors, *filter(None, [box.phase])])
    scored = [part for part in (*parts, *criteria) if part not in unfinished and not approval_holder(part)]
    tasks = [task_for(plan, part, [part] if isinstance(part, Box) else None) for part in work]
    measures = [measure for part in scored for measure in _scored_checks(root, plan, part, files)]
    measures += [ScoredCheck(gate, outline.fields.timeout) for task in tasks for gate in task.gates]
    distinct = {(measure.command, measure.each): measure for measure in measures}
    unlisted = (box for box in work if isinstance(box, Box) and not box.children)
    items = sum(len(listing.stand_ins(root, plan, box, files)) for box in unlisted)
    return Scope(plan, _text_without(plan, held, set(work)), tasks, held, list(distinct.values()), items)


def _is_work(plan: PlanFile, part: Box | Phase) -> bool:
    """Whether an agent would be given this part itself, and not only its children."""
    if isinstance(part, Box):
        return part.open and not any(child.open for child in part.children)
    spent = plan.state.phases.get(part.key)
    return not (part.boxes or part.fields.skip or (spent and spent.closed))


def _reachable(plan: PlanFile) -> set[str]:
    """The keys of all that the loop would get to with no person, if every attempt passed. It ticks `plan`."""
    reached: set[str] = set()
    while parts := [m.part for m in Frontier(plan) if not isinstance(m, Blocker) and m.part.key not in reached]:
        for part in parts:
            reached.add(part.key)
            plan.state.records.pop(part.key, None)
            if any(check.kind == "human" for check in (part.checks if isinstance(part, Box) else part.fields.checks)):
                plan.state.record(part.key).awaiting = True
            elif isinstance(part, Box):
                plan.tick(part, None)
                if part.phase:
                    plan.state.spent(part.phase.key)
            else:
                plan.state.spent(part.key).closed = True
    return reached


def commands_of(item: Box) -> list[str]:
    """What a box that repeats checks for one of its items."""
    return [check.text for check in item.checks if check.kind == "command" and not check.once]


def _scored_checks(root: Path, plan: PlanFile, part: Box | Phase, files: Sequence[str]) -> list[ScoredCheck]:
    if part.skip if isinstance(part, Box) else part.fields.skip:
        return []
    timeout = task_for(plan, part, [part] if isinstance(part, Box) else None).setting("timeout")
    checks = part.checks if isinstance(part, Box) else part.fields.checks
    found = [ScoredCheck(check.text, timeout) for check in checks if check.kind == "command" and not check.once]
    if isinstance(part, Box) and part.fields.repeats and not part.children:
        items = listing.stand_ins(root, plan, part, files)
        found += [ScoredCheck(command, timeout) for item in items for command in commands_of(item)]
        if not items and (templates := commands_of(part.stand_in(Item("FILE" if part.fields.for_each else "ITEM")))):
            listed = ", ".join(part.fields.for_each) or part.fields.items_from
            found.append(ScoredCheck(f"for each of {listed}: {'; '.join(templates)}", timeout, part))
    return found


def _text_without(plan: PlanFile, held: Sequence[Box | Phase], work: set[Box | Phase]) -> str:
    """The plan's text without what is held back, so that the long session cannot be tempted to do it."""
    gone: set[int] = set()
    starts = sorted(box.line for box in plan.outline.boxes)
    for part in held:
        around: list[Box | Phase] = [part]
        if isinstance(part, Box):
            around += [*part.ancestors, *filter(None, [part.phase])]
        for each in around:
            if each is part or not (each in work or any(box in work for box in each.walk())):
                gone.update(range(each.line, _end(each, starts)))
    kept = "".join(line for number, line in enumerate(plan.lines) if number not in gone)
    return _without_state(kept, plan.name)


def _end(part: Box | Phase, starts: Sequence[int]) -> int:
    """The line after its last. An action's details may follow it as loose text, up to the next box."""
    if isinstance(part, Phase) or not part.phase:
        return part.end
    later = starts[bisect_left(starts, part.end) :][:1]
    return max(part.end, min([*later, part.phase.end]))


def _without_state(text: str, name: str) -> str:
    """Empty the State section. It names the next action, which may be one that is held back."""
    plan = PlanFile(text, name)
    plan.ledger.sections["state"] = [""] if plan.ledger.sections["state"] else []
    return plan.encode().decode()
