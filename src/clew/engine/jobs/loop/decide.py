"""When a loop stops. Nothing here reads a file, runs a process or looks at the clock."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile

from clew.base.options import Options
from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import some
from clew.engine.steps import RunState, Stop, run_limit
from clew.repo.journal import Iteration

_FAILED = ("failed", "refused", "timeout", "unverified")
_MOST_FAILURES, _MOST_IDLE = 3, 2


@dataclass
class LoopRunState(RunState):
    rounds: list[Iteration] = field(default_factory=list)
    verified: bool = False
    verifier_said: str = ""
    missing: str | None = None
    """A program that a check needs, and that is not installed."""


def decide(state: LoopRunState, never_green: Collection[str], limits: Options, now: float) -> Stop | None:
    """None means another round. `never_green` are the gates that have not passed yet."""
    latest = state.rounds[::-1]
    if state.missing:
        return Stop(BLOCKED_NEED_HUMAN, f"`{state.missing}` is not installed, so a check cannot run. Install it.")
    if state.verified and never_green:
        return Stop(BLOCKED_NEED_HUMAN, f"The verifier passes, but a gate never has: {some(sorted(never_green))}")
    if state.verified:
        return Stop(TASK_COMPLETE, "The verifier passes." if latest else "The verifier passes already.")
    if latest and latest[0].result == "blocked":
        return Stop(BLOCKED_NEED_HUMAN, f"The agent asks: {latest[0].note}")
    if len(list(takewhile(lambda entry: entry.result in _FAILED, latest))) >= _MOST_FAILURES:
        return Stop(BLOCKED_NEED_HUMAN, f"Verification failed in {_MOST_FAILURES} rounds in a row.")
    if len(list(takewhile(lambda entry: not (entry.files or entry.saved), latest))) >= _MOST_IDLE:
        return Stop(BLOCKED_NEED_HUMAN, f"{_MOST_IDLE} rounds in a row changed nothing.")
    if state.stopping:
        return Stop(CONTINUE, state.stopping)
    return run_limit(state, limits, now)
