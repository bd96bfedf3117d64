"""A plan's `Minimize` and `Maximize` fields: the bars that they set for an action, and the values that are kept."""

from collections.abc import Iterable, Sequence

from clew.base.errors import ClewError
from clew.base.text import one_line, tail
from clew.checks.measures import Bar
from clew.engine.context import RunContext
from clew.engine.jobs.plan.task import Task
from clew.engine.judging.model import Facts
from clew.plan import Box, Fields, PlanFile, Tolerance
from clew.plan.state import State, digest_of


def bars_of(plan: PlanFile, task: Task) -> list[Bar]:
    """Those of its plan and phase may not get worse, and those of its own boxes must get better."""
    around = [plan.outline.fields, *([task.phase.fields] if task.phase else [])]
    bars = [
        Bar(measure, _tolerance(around[: depth + 1]), best=plan.state.best.get(digest_of(measure.command)))
        for depth, fields in enumerate(around)
        for measure in fields.measures
    ]
    for box in task.boxes:
        tolerance = _tolerance([*around, *(each.fields for each in (*box.ancestors, box))])
        started_at = plan.state.peek(box.key).started_at
        bars += [Bar(each, tolerance, box.key, started_at.get(digest_of(each.command))) for each in box.fields.measures]
    return bars


def _tolerance(scopes: Sequence[Fields]) -> Tolerance:
    return next((fields.tolerance for fields in reversed(scopes) if fields.tolerance is not None), Tolerance())


def require_numbers(context: RunContext, fields: Fields, timeout: float) -> None:
    """A measure of the whole plan that prints no number would guard nothing, all night."""
    for command, _ in fields.measures:
        result = context.baseline.number(command, timeout)
        context.stop_switch.check()
        if result.number is None and not context.options.allow_red:
            cause = f"The measure `{one_line(command, 120)}` prints no number on the last commit."
            fix = "Fix it first. If the job is to make it work, use --allow-red: it then counts once it prints one."
            raise ClewError(f"{cause}\n\n{tail(result.describe(), 2_000)}\n", fix)


def note_start(context: RunContext, plan: PlanFile, boxes: Iterable[Box], timeout: float) -> None:
    """A parent or a criterion takes many iterations, and is compared with how things stood before the first."""
    for box in (box for box in boxes if box.open):
        for command, _ in box.fields.measures:
            started_at, key = plan.state.record(box.key).started_at, digest_of(command)
            if key not in started_at and (number := context.baseline.number(command, timeout).number) is not None:
                started_at[key] = number


def note_best(state: State, bars: Sequence[Bar], facts: Facts) -> None:
    """With no tolerance the last commit has the best value, so nothing needs keeping."""
    for bar in (bar for bar in bars if bar.tolerance and not bar.key):
        command = bar.measure.command
        before, now = facts.numbers_before[command].number, facts.numbers[command].number
        if now is not None:
            old = now if before is None else bar.reference(before)
            state.best[digest_of(command)] = now if bar.gain(old, now) > 0 else old
