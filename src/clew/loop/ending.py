"""How a plan's run and a loop end: the signal for a failure, the exit code, and the last event."""

import time

from clew import errors
from clew.errors import ClewError
from clew.loop.bench import Bench
from clew.loop.decide import Stop
from clew.plan.state import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE

_EXIT_CODES = {
    TASK_COMPLETE: errors.DONE,
    BLOCKED_NEED_HUMAN: errors.BLOCKED,
    CONTINUE: errors.CONTINUE,
    AGENT_UNAVAILABLE: errors.UNAVAILABLE,
}


def stop_for(error: ClewError | OSError, *, begun: bool) -> Stop:
    """A refusal before any work has begun is raised. After that it is a reason to stop, with a summary."""
    failure = error if isinstance(error, ClewError) else ClewError(errors.describe(error))
    if failure.exit_code == errors.REFUSED and not begun:
        raise failure from None
    return Stop(AGENT_UNAVAILABLE if failure.exit_code == errors.UNAVAILABLE else BLOCKED_NEED_HUMAN, str(failure))


def finish(bench: Bench, plan: str, stop: Stop, iterations: int, **facts: object) -> int:
    """Say how it ended, and return the exit code."""
    exit_code = bench.brake.exit_code(stop.signal == TASK_COMPLETE) or _EXIT_CODES[stop.signal]
    bench.emit(
        "finished",
        stop.reason,
        signal=stop.signal,
        exit_code=exit_code,
        plan=plan,
        branch=bench.workspace.branch.short,
        iterations=iterations,
        seconds=round(time.monotonic() - bench.began, 2),
        tokens=bench.caller.spent.tokens,
        cost_usd=bench.caller.spent.cost_usd,
        **facts,
    )
    return exit_code
