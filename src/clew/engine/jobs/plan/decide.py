"""What to do next. Nothing here reads a file, runs a process or looks at the clock."""

from collections.abc import Collection
from dataclasses import dataclass, field

from clew.base import units
from clew.base.options import Options
from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import some
from clew.engine.jobs.plan import additions, choosing, inspection
from clew.engine.jobs.plan.frontier import Act, Blocker, Close, Frontier, Prepare
from clew.engine.jobs.plan.task import is_own_action, is_step
from clew.engine.steps import RunState, Stop, Wait, run_limit
from clew.plan import Box, Fields, Phase, PlanFile
from clew.plan.state import Spent

CHOSEN_IS_DONE = "The chosen work is done, and other work is left."


@dataclass
class PlanRunState(RunState):
    parked_in_a_row: int = 0
    """Actions that failed their way to being parked since a box last closed."""
    prepared: set[str] = field(default_factory=set)
    """The keys of the lists and phases whose boxes this run has added."""
    sources: dict[str, list[str]] = field(default_factory=dict)
    """The files that each prepared phase reads, by its key."""
    warned_of: set[str] = field(default_factory=set)
    """What this run has said already about its sources and lists."""
    settled: bool = False
    """The final checks have run, and nothing has changed since."""
    reopened: dict[str, int] = field(default_factory=dict)
    """How many times each key has been found not to hold."""
    only: frozenset[str] = frozenset()
    """The keys of what `--only` names."""


class Settle:
    """Run the final checks, and settle the criteria."""


@dataclass
class Inspect:
    """Have an agent try one finished phase, or else the whole job."""

    phase: Phase | None = None


Step = Act | Prepare | Close | Settle | Inspect | Wait | Stop


def decide(plan: PlanFile, run: PlanRunState, limits: Options, now: float) -> Step:
    step = _next(plan, run, limits, now)
    if run.under_way and (isinstance(step, Stop | Settle | Inspect) or len(run.under_way) >= limits.jobs):
        return Wait()
    return step


def _next(plan: PlanFile, run: PlanRunState, limits: Options, now: float) -> Step:
    if run.stopping:
        return Stop(CONTINUE, run.stopping)
    if (phase := inspection.due_phase(plan)) and choosing.covers(run.only, phase):
        return Inspect(phase)
    busy = run.busy
    blockers: dict[str, Blocker] = {}
    for move in Frontier(plan, run.prepared, run.only):
        if move.part.key in busy:
            continue
        if isinstance(move, Act):
            move = _within_phase_limits(plan, move, run) or move
        if isinstance(move, Blocker):
            blockers[move.part.key] = move
        else:
            return (isinstance(move, Act) and limit_reached(plan, run, limits, now)) or move
    if run.only and not blockers and (phase or next(iter(Frontier(plan)), None)):
        return Stop(CONTINUE, CHOSEN_IS_DONE)
    if not blockers and (stop := _for_near_boxes(plan)):
        return stop
    if not run.settled and all(isinstance(b.part, Box) and not b.part.phase for b in blockers.values()):
        return Settle()
    if blockers:
        first, *others = blockers.values()
        return Stop(BLOCKED_NEED_HUMAN, first.describe() + (f" ({len(others)} more wait.)" if others else ""))
    return Inspect() if inspection.is_due_at_the_end(plan) else Stop(TASK_COMPLETE, _what_is_known(plan))


def _for_near_boxes(plan: PlanFile) -> Stop | None:
    """Work that was meant as a box, and never done, keeps a plan from being complete."""
    from clew.plan.unheeded import open_near_boxes

    if not (lines := open_near_boxes(plan)):
        return None
    where = some([f"{plan.name}:{line + 1}" for line in lines])
    cause = f"No action is left, but what is not quite a box has not been done: {where}."
    return Stop(BLOCKED_NEED_HUMAN, f"{cause} Write `- [ ]` to have it done, or `- [x]` if it is done, or delete it.")


def _what_is_known(plan: PlanFile) -> str:
    """A finished plan's last sentence, which says no more than was checked."""
    state, outline = plan.state, plan.outline
    scopes = [outline.fields, *(phase.fields for phase in outline.phases if not phase.fields.skip)]
    scopes += [box.fields for box in outline.boxes if not box.skip]
    failing = " Some tests still fail, and `clew report` lists them." if state.suite and state.failing_tests else ""
    if state.inspection == "failed":
        failing += " The inspection did not pass the work, and `clew report` says why."
    if untried := [box.id for box in outline.boxes if box.done and _has_an_untried_check(plan, box)]:
        untold = f"Nothing has tried all the checks of {some(untried)}, which a person ticked or edited."
        return f"Every box is closed. {untold}{failing}"
    if any(fields.checks or fields.gates or fields.measures for fields in scopes):
        return f"Every box is closed, and every check passes.{failing}"
    if state.suite:
        return f"Every box is closed.{failing}" if failing else "Every box is closed, and the suite passes."
    return f"Every box is closed. The plan has no check and no suite ran, so nothing has tested the work.{failing}"


def _has_an_untried_check(plan: PlanFile, box: Box) -> bool:
    """The final checks run a ticked box's commands again, and none of its other checks."""
    if box.skip or box.key in plan.state.evidence:
        return False
    return any(check.kind == "prose" or check.once for check in box.checks) or bool(box.fields.measures)


def limit_reached(plan: PlanFile, run: PlanRunState, limits: Options, now: float) -> Stop | None:
    state, begun = plan.state, len(run.under_way)
    for key, record in state.records.items():
        if record.missing and key in plan.keyed:  # Other actions would only find the same, at a cost.
            return Stop(BLOCKED_NEED_HUMAN, f"{plan.keyed[key].id}: {record.parked}")
    if run.parked_in_a_row >= 2:
        return Stop(BLOCKED_NEED_HUMAN, "Two actions in a row were parked, so the cause may be one that all share.")
    whole = Spent(state.iteration + begun, state.usage.tokens, state.usage.cost_usd or 0)
    if reached := _over(plan.outline.fields, whole, max_iterations(plan)):
        return Stop(BLOCKED_NEED_HUMAN, f"The plan has reached {reached}. To continue, raise that in the plan.")
    return run_limit(run, limits, now)


def _within_phase_limits(plan: PlanFile, move: Act, run: PlanRunState) -> Blocker | None:
    phase = phase_of(move.part)
    if not phase:
        return None
    spent = plan.state.phases.get(phase.key) or Spent()
    begun = sum(keys[0] in plan.keyed and phase_of(plan.keyed[keys[0]]) is phase for keys in run.under_way)
    spent = Spent(spent.iterations + begun, spent.tokens, spent.cost)
    if reached := _over(phase.fields, spent, phase.fields.max_iterations):
        return Blocker(phase, "limit", f"The phase has reached {reached}. To continue, raise that in the plan.")
    return None


def _over(fields: Fields, spent: Spent, iterations: int | None) -> str | None:
    if iterations is not None and spent.iterations >= iterations:
        default = " (the default for its size)" if fields.max_iterations is None else ""
        return f"`Max iterations: {iterations}`{default}"
    if fields.max_cost is not None and spent.cost >= fields.max_cost:
        return f"`Max cost: {units.dollars(fields.max_cost)}`"
    if fields.max_tokens is not None and spent.tokens >= fields.max_tokens:
        return f"`Max tokens: {fields.max_tokens:,}`"
    return None


def phase_of(part: Box | Phase) -> Phase | None:
    return part if isinstance(part, Phase) else part.phase


def open_actions(plan: PlanFile) -> int:
    """What may each take iterations. What agents have added does not count, or they could raise their own limit."""
    outline = plan.outline
    still_open = [box for box in outline.actions or outline.criteria if box.open and not is_step(plan, box)]
    return sum(not additions.is_found(box.phase) for box in still_open) + sum(
        is_own_action(plan, phase) for phase in outline.phases
    )


def allowance(plan: PlanFile) -> int:
    """Twice the open actions and ten more, and two for each box that has been added since the last commit."""
    state = plan.state
    return (state.allowance or state.iteration + 10) + 2 * max(0, open_actions(plan) - state.open)


def max_iterations(plan: PlanFile) -> int:
    written = plan.outline.fields.max_iterations
    return written if written is not None else plan.state.allowance or allowance(plan)


def blockers_of(plan: PlanFile, only: Collection[str] = ()) -> list[Blocker]:
    """All that waits for a person, whether or not other work can go on."""
    found: dict[str, Blocker] = {}
    for move in Frontier(plan, only=only):
        blocker = _within_phase_limits(plan, move, PlanRunState()) if isinstance(move, Act) else move
        if isinstance(blocker, Blocker):
            found[blocker.part.key] = blocker
    return list(found.values())
