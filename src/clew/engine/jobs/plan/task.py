"""What one iteration is asked to do, with every setting that applies to it worked out."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from clew.base.text import count, without_id
from clew.engine.jobs.plan import additions, inspection, source_notes
from clew.plan import Box, Check, Fields, Phase, PlanFile, texts_of
from clew.plan.state import digest_of
from clew.repo.sources import NOTE_LINES

ATTEMPTS = 3
PATIENCE = 5


@dataclass
class Task:
    id: str
    text: str
    scopes: list[Fields]
    """Outermost first."""
    key: str = ""
    boxes: list[Box] = field(default_factory=list)
    """Those that it closes. None, for a phase's own action."""
    phase: Phase | None = None
    checks: dict[str, tuple[Check, ...]] = field(default_factory=dict)
    """By the key of the box or phase that each proves."""
    run: str | None = None
    items: list[str] = field(default_factory=list)
    note: source_notes.SourceNote | None = None
    is_step: bool = False
    repairs: str | None = None
    """The command of a `Run` action that has succeeded, if an agent is to repair what it broke."""

    def setting(self, name: str) -> Any:
        """The innermost setting wins."""
        return next((value for scope in reversed(self.scopes) if (value := getattr(scope, name)) is not None), None)

    def gathered(self, name: str) -> list[str]:
        """Gates and protections all apply."""
        return list(dict.fromkeys(value for scope in self.scopes for value in getattr(scope, name)))

    def all_checks(self, kind: str) -> list[str]:
        return texts_of(kind, *self.checks.values())

    @property
    def gates(self) -> list[str]:
        return [] if self.defers else self.gathered("gates")

    @property
    def defers(self) -> bool:
        return bool(self.boxes) and any(box.fields.defer for box in (*self.boxes[-1].ancestors, self.boxes[-1]))

    @property
    def may_leave_red(self) -> bool:
        """What is to pay for owed tests cannot owe more, and neither can a criterion, which comes after that."""
        around = (each for box in self.boxes for each in (*box.ancestors, box))
        return not (self.is_criterion or any(map(additions.is_payer, around)))

    @property
    def is_criterion(self) -> bool:
        return bool(self.boxes) and not self.phase and not self.is_step

    @property
    def max_attempts(self) -> int:
        return int(self.setting("attempts") or ATTEMPTS)

    @property
    def patience(self) -> int:
        return int(self.setting("patience") or PATIENCE)

    @property
    def label(self) -> str:
        return f"{self.id} {without_id(self.id, self.text)}"


def task_for(plan: PlanFile, part: Box | Phase, boxes: Sequence[Box] | None = None) -> Task:
    """`boxes` is what the iteration takes. By default, that is what `Batch` and `Unit` allow."""
    if isinstance(part, Phase):
        text = None if has_actions(part) else part.fields.outcome
        text = text or f"Make the checks of {part.label} pass"
        scopes = [*_above(plan, part), part.fields]
        return Task(part.id, text, scopes, part.key, phase=part, checks={part.key: part.fields.checks})
    taken = list(boxes or _together(plan, part))
    around = [*_above(plan, part.phase), *(each.fields for each in filter(None, (part.phase, *part.ancestors)))]
    task = Task(part.id, part.text, [*around, *(box.fields for box in taken)], part.key, taken, part.phase)
    task.checks = {box.key: checks_of(box) for box in taken}
    task.run, task.note, task.is_step = part.run, source_notes.note_of(part), is_step(plan, part)
    task.items = [each.item for box in taken for each in (*box.ancestors, box) if each.item is not None]
    if task.note and task.note.kind == "map":
        task.items = [task.note.inputs[0]]
    if task.is_step or additions.is_found(part.phase):
        task.text = additions.step_text(part)
    if task.run and plan.state.peek(part.key).has_run:
        task.run, task.repairs = None, task.run
    if len(taken) > 1:
        task.id = f"{part.id}–{taken[-1].id}"
        task.text = "; ".join(box.text for box in taken)
        if part.parent and part.item is None and all(part.ancestors[0] in box.ancestors for box in taken):
            task.text = f"{part.ancestors[0].text}: {task.text}"
        elif part.item is not None and part.parent:
            each = f"each of {count(len(taken), 'file' if part.is_file else 'item')}"
            task.text = part.parent.text.replace("{item}", each)
    return task


def _above(plan: PlanFile, phase: Phase | None) -> list[Fields]:
    return [plan.outline.fields, *([inspection.strictest(plan)] if additions.is_found(phase) else [])]


def open_task(plan: PlanFile, keys: Sequence[str]) -> Task | None:
    """The task for those of an assignment's keys that are still open. None if none is."""
    parts = [plan.keyed.get(key) for key in keys]
    if isinstance(parts[0], Phase):
        return task_for(plan, parts[0])
    boxes = [part for part in parts if isinstance(part, Box) and part.open]
    return task_for(plan, boxes[0], boxes) if boxes else None


def checks_of(box: Box) -> tuple[Check, ...]:
    if note := source_notes.note_of(box):
        path = shlex.quote(note.output)
        return (Check("command", f'test -s {path} && test "$(wc -l < {path})" -lt {NOTE_LINES}', once=True),)
    return box.checks


def has_failed(plan: PlanFile, key: str, checks: Sequence[Check]) -> bool:
    """Whether one of these commands, as it is written now, has been seen to fail."""
    red = plan.state.peek(key).red
    return bool(red) and red in map(digest_of, texts_of("command", checks))


def needs_reviewer(task: Task) -> bool:
    unchecked = task.is_criterion and not any(task.checks.values()) and not additions.parts_of(task.boxes[0])
    return bool(task.all_checks("prose")) or (unchecked and not task.boxes[0].fields.measures)


def has_actions(phase: Phase) -> bool:
    """If not, its outcome is its action. Neither taking notes nor a missing step is an action of its own."""
    return not all(source_notes.is_preparation(box) or additions.is_missing_step(box) for box in phase.boxes)


def is_own_action(plan: PlanFile, phase: Phase) -> bool:
    """Whether the phase's outcome is still to be done as an action."""
    spent = plan.state.phases.get(phase.key)
    return not has_actions(phase) and not (spent and spent.closed)


def is_step(plan: PlanFile, box: Box) -> bool:
    """Whether an agent has added it, by a split or as a missing step."""
    return additions.is_missing_step(box) or (box.parent is not None and plan.state.peek(box.parent.key).split)


def approval_holder(part: Box | Phase) -> Box | Phase | None:
    """The box or phase whose `Approval: required` covers this one."""
    around: list[Box | Phase] = [part]
    if isinstance(part, Box):
        around += [*reversed(part.ancestors), *([part.phase] if part.phase else [])]
    holder = next((each for each in around if each.fields.approval is not None), None)
    return holder if holder and holder.fields.approval else None


def asks_for_approval(part: Box | Phase) -> bool:
    """Whether `clew approve` already has a meaning for it."""
    checks = part.checks if isinstance(part, Box) else part.fields.checks
    return bool(approval_holder(part)) or any(check.kind == "human" for check in checks)


def approval_terms(holder: Box | Phase) -> list[str]:
    """The text and commands that an approval is given for."""
    terms = [holder.label, *(check.text for check in holder.fields.checks)] if isinstance(holder, Phase) else []
    for box in (box for box in holder.walk() if not additions.answers_a_note(box)):
        terms += [box.text, box.details, *([f"Run: {box.run}"] if box.run else [])]
        terms += [f"Verify: {check.text}" for check in box.checks]
        terms += [f"Measure: {measure.command}" for measure in box.fields.measures]
        terms += [f"Access: {box.fields.access}"] if box.fields.access else []
    return [term for term in terms if term]


def approval_digest(holder: Box | Phase) -> str:
    from hashlib import sha256

    return sha256("\0".join(approval_terms(holder)).encode(errors="replace")).hexdigest()[:24]


def _together(plan: PlanFile, first: Box) -> Iterator[Box]:
    """The first box, and those after it that the same iteration may take."""
    yield first
    if not first.phase or not _joins(plan, first):
        return
    unit = first.phase.fields.unit or plan.outline.fields.unit
    if first.item is not None and first.parent:
        later = first.parent.children[first.parent.children.index(first) + 1 :]
        fit = (box for box in later if box.open and _joins(plan, box) and not plan.state.peek(box.key).attempts)
        yield from (box for box, _ in zip(fit, range((first.parent.fields.batch or 1) - 1), strict=False))
    elif unit in ("parent", "phase"):
        within = list((first.phase if unit == "phase" else (*first.ancestors, first)[0]).walk())
        for box in within[within.index(first) + 1 :]:
            if box.open and (box.fields.repeats or box.run or approval_holder(box) is not approval_holder(first)):
                return
            if box.open and not box.children:
                if not _joins(plan, box) or first.fields.defer:
                    return
                yield box


def _joins(plan: PlanFile, box: Box) -> bool:
    record = plan.state.peek(box.key)
    special = box.run or box.children or source_notes.note_of(box) or is_step(plan, box)
    waits = record.parked or record.awaiting or record.amendment or is_held(plan, box)
    return not (special or record.alone or waits or any(check.kind == "human" for check in box.checks))


def is_held(plan: PlanFile, box: Box) -> bool:
    """Whether the first box of its batch has asked something for them all, and has had no answer yet."""
    if not (key := plan.state.peek(box.key).held_by):
        return False
    first, record = plan.keyed.get(key), plan.state.peek(key)
    return isinstance(first, Box) and first.open and bool(record.parked or record.amendment)
