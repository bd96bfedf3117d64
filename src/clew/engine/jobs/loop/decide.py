"""When a loop stops. Nothing here reads a file, runs a process or looks at the clock."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile

from clew.base.options import Options
from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import some
from clew.checks.measures import shown
from clew.engine.jobs.loop.spec import Spec
from clew.engine.steps import RunState, Stop, run_limit
from clew.repo.journal import Iteration

_FAILED = ("failed", "refused", "timeout", "unverified")
_MOST_FAILURES, _MOST_IDLE = 3, 2


@dataclass
class LoopRunState(RunState):
    rounds: list[Iteration] = field(default_factory=list)
    verified: bool = False
    verifier_said: str = ""
    first_score: float | None = None
    best_score: float | None = None
    """With the one before it, the measure at the start of this run and on the last commit."""
    missing: str | None = None
    """A program that a check needs, and that is not installed."""


def goal_met(state: LoopRunState, spec: Spec) -> str:
    """A sentence on how the goal is met, if it is. With both a verifier and a target, it takes both."""
    if not spec.aim or spec.aim.target is None:
        return "The verifier passes" if state.verified else ""
    if state.best_score is not None and spec.aim.is_reached(state.best_score) and (state.verified or not spec.verifier):
        return f"The score, {shown(state.best_score)}, meets the target"
    return ""


def failures_in_a_row(state: LoopRunState) -> int:
    """Most ideas for a better number come to nothing, and that is no sign of a fault."""
    latest = reversed(state.rounds)
    return len(list(takewhile(lambda one: one.result in _FAILED and (one.score is None or not one.saved), latest)))


def decide(state: LoopRunState, spec: Spec, never_green: Collection[str], limits: Options, now: float) -> Stop | None:
    """None means another round. `never_green` are the gates that have not passed yet."""
    latest, met = state.rounds[::-1], goal_met(state, spec)
    if state.missing:
        return Stop(BLOCKED_NEED_HUMAN, f"`{state.missing}` is not installed, so a check cannot run. Install it.")
    if met and never_green:
        return Stop(BLOCKED_NEED_HUMAN, f"{met}, but a gate has never passed: {some(sorted(never_green))}")
    if met:
        return Stop(TASK_COMPLETE, f"{met}." if latest else f"{met} already.")
    if latest and latest[0].result == "blocked":
        return Stop(BLOCKED_NEED_HUMAN, f"The agent asks: {latest[0].note}")
    if failures_in_a_row(state) >= _MOST_FAILURES:
        return Stop(BLOCKED_NEED_HUMAN, f"Verification failed in {_MOST_FAILURES} rounds in a row.")
    if len(list(takewhile(lambda entry: not (entry.files or entry.saved), latest))) >= _MOST_IDLE:
        return Stop(BLOCKED_NEED_HUMAN, f"{_MOST_IDLE} rounds in a row changed nothing.")
    if state.stopping:
        return Stop(CONTINUE, state.stopping)
    return run_limit(state, limits, now)
