"""What to do next. Nothing here reads a file, runs a process or looks at the clock."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clew import units
from clew.loop.frontier import Act, Blocker, Close, Frontier, Prepare
from clew.loop.options import Options
from clew.loop.task import is_own_action, is_step
from clew.plan import Box, Fields, Phase, Plan
from clew.plan.state import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE, Spent
from clew.text import count
from clew.usage import Usage


@dataclass
class History:
    """What has happened in this run. What happened before it is in the plan."""

    begun: bool = False
    iterations: int = 0
    usage: Usage = field(default_factory=Usage)
    parked_in_a_row: int = 0
    """Actions that failed their way to being parked since a box last closed."""
    prepared: set[str] = field(default_factory=set)
    settled: bool = False
    """The final checks have run, and nothing has changed since."""
    under_way: list[list[str]] = field(default_factory=list)
    """The keys that each unfinished attempt has taken."""
    overtaken: set[str] = field(default_factory=set)
    """Actions whose last attempt had to be dropped because the branch moved under it."""
    reopened: dict[str, int] = field(default_factory=dict)
    stop: str = ""
    """Why the run has been asked to stop."""


class Stop(NamedTuple):
    signal: str
    reason: str


class Settle:
    """Run the final checks, and settle the criteria."""


class Collect:
    """Wait for an attempt that is under way."""


Step = Act | Prepare | Close | Settle | Collect | Stop


def decide(plan: Plan, history: History, limits: Options, now: float) -> Step:
    step = _next(plan, history, limits, now)
    if history.under_way and (isinstance(step, Stop | Settle) or len(history.under_way) >= limits.jobs):
        return Collect()
    return step


def _next(plan: Plan, history: History, limits: Options, now: float) -> Step:
    if history.stop:
        return Stop(CONTINUE, history.stop)
    busy = {key for keys in history.under_way for key in keys}
    blockers: dict[str, Blocker] = {}
    for move in Frontier(plan, history.prepared):
        if move.part.key in busy:
            continue
        if isinstance(move, Act):
            move = _within_phase_limits(plan, move, history) or move
        if isinstance(move, Blocker):
            blockers[move.part.key] = move
        else:
            return (isinstance(move, Act) and limit_reached(plan, history, limits, now)) or move
    if not history.settled and all(isinstance(b.part, Box) and not b.part.phase for b in blockers.values()):
        return Settle()
    if blockers:
        first, *others = blockers.values()
        return Stop(BLOCKED_NEED_HUMAN, first.describe() + (f" ({len(others)} more wait.)" if others else ""))
    return Stop(TASK_COMPLETE, "Every box is closed, and every check passes.")


def limit_reached(plan: Plan, history: History, limits: Options, now: float) -> Stop | None:
    state, begun = plan.state, len(history.under_way)
    for key, record in state.records.items():
        if record.missing and key in plan.keyed:  # Other actions would only find the same, at a cost.
            return Stop(BLOCKED_NEED_HUMAN, f"{plan.keyed[key].id}: {record.parked}")
    if history.parked_in_a_row >= 2:
        return Stop(BLOCKED_NEED_HUMAN, "Two actions in a row were parked, so the cause may be one that all share.")
    whole = Spent(state.iteration + begun, state.usage.tokens, state.usage.cost_usd or 0)
    if reached := _over(plan.outline.fields, whole, max_iterations(plan)):
        return Stop(BLOCKED_NEED_HUMAN, f"The plan has reached {reached}. To go on, raise that in the plan.")
    return run_limit(history, limits, now)


def run_limit(history: History, limits: Options, now: float) -> Stop | None:
    if limits.max_iterations is not None and history.iterations + len(history.under_way) >= limits.max_iterations:
        return Stop(CONTINUE, f"This run has had its {count(limits.max_iterations, 'iteration')}.")
    if limits.max_cost is not None and (history.usage.cost_usd or 0) >= limits.max_cost:
        return Stop(CONTINUE, f"This run has spent its {units.dollars(limits.max_cost)}.")
    if limits.max_tokens is not None and history.usage.tokens >= limits.max_tokens:
        return Stop(CONTINUE, f"This run has used its {limits.max_tokens:,} tokens.")
    if limits.deadline is not None and now >= limits.deadline:
        return Stop(CONTINUE, "This run's time is up.")
    return None


def _within_phase_limits(plan: Plan, move: Act, history: History) -> Blocker | None:
    phase = phase_of(move.part)
    if not phase:
        return None
    spent = plan.state.phases.get(phase.key) or Spent()
    begun = sum(keys[0] in plan.keyed and phase_of(plan.keyed[keys[0]]) is phase for keys in history.under_way)
    reached = _over(
        phase.fields, Spent(spent.iterations + begun, spent.tokens, spent.cost), phase.fields.max_iterations
    )
    return (
        Blocker(phase, "limit", f"The phase has reached {reached}. To go on, raise that in the plan.")
        if reached
        else None
    )


def _over(fields: Fields, spent: Spent, iterations: int | None) -> str | None:
    if iterations is not None and spent.iterations >= iterations:
        return f"`Max iterations: {iterations}`" + (
            " (the default for its size)" if fields.max_iterations is None else ""
        )
    if fields.max_cost is not None and spent.cost >= fields.max_cost:
        return f"`Max cost: {units.dollars(fields.max_cost)}`"
    if fields.max_tokens is not None and spent.tokens >= fields.max_tokens:
        return f"`Max tokens: {fields.max_tokens:,}`"
    return None


def phase_of(part: Box | Phase) -> Phase | None:
    return part if isinstance(part, Phase) else part.phase


def open_actions(plan: Plan) -> int:
    """What may each take iterations. The steps of a split do not count, or failure would raise its own allowance."""
    outline = plan.outline
    boxes = sum(box.open and not is_step(plan, box) for box in outline.actions or outline.criteria)
    return boxes + sum(is_own_action(plan, phase) for phase in outline.phases)


def allowance(plan: Plan) -> int:
    """Twice the open actions and ten more, and two for each box that has been added since the last commit."""
    state = plan.state
    return (state.allowance or state.iteration + 10) + 2 * max(0, open_actions(plan) - state.open)


def max_iterations(plan: Plan) -> int:
    written = plan.outline.fields.max_iterations
    return written if written is not None else plan.state.allowance or allowance(plan)


def blockers_of(plan: Plan) -> list[Blocker]:
    """All that waits for a person, whether or not other work can go on."""
    found: dict[str, Blocker] = {}
    for move in Frontier(plan):
        blocker = _within_phase_limits(plan, move, History()) if isinstance(move, Act) else move
        if isinstance(blocker, Blocker):
            found[blocker.part.key] = blocker
    return list(found.values())
