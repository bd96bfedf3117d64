"""A run of any job from start to end: take its steps, confirm the result, and record how it ended."""

import contextlib
import time
from collections.abc import Callable

from clew.agents.caller import OverBudget
from clew.base import errors
from clew.base.errors import ClewError
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.stopping import Halt
from clew.engine import iteration
from clew.engine.attempt import Executor
from clew.engine.job import Job
from clew.engine.steps import Start, Stop, Wait
from clew.repo.workspace.branch import BranchMoved

_EXIT_CODES = {
    TASK_COMPLETE: errors.DONE,
    BLOCKED_NEED_HUMAN: errors.BLOCKED,
    CONTINUE: errors.CONTINUE,
    AGENT_UNAVAILABLE: errors.UNAVAILABLE,
}


def drive(job: Job, executor: Executor | None = None) -> Stop:
    """Take steps until the job says to stop. With no executor, every attempt runs in the run's own folder."""
    context, state = job.context, job.state
    halted: Halt | None = None  # Attempts that are under way are still collected after a halt.
    while True:
        try:
            job.take_messages()
            job.record.catch_up()
            if objection := context.committer.guard.objection:
                halted = halted or Halt(BLOCKED_NEED_HUMAN, objection)
            state.stopping = halted.reason if halted else context.stop_switch.soon()
            state.usage = context.caller.spent
            match job.next_step():
                case Start(key):
                    iteration.start(job, key, executor)
                case Wait() if executor:
                    iteration.collect(job, executor)
                case Stop() as stop if not halted:
                    return stop
                case Stop() if halted:
                    limit = job.explain_budget() if isinstance(halted, OverBudget) else None
                    return limit or Stop(halted.signal, halted.reason)
        except Halt as halt:
            halted = halted or halt
        except BranchMoved:
            _start_over(job)


def run_to_end(job: Job, work: Callable[[], Stop]) -> Stop:
    """Do the work, which usually ends in `drive`, and commit how it ended.

    An error is raised if it refuses the run before any attempt has started. After that it is a reason to stop.
    """
    try:
        stop = _record_end(job, work)
        if stop.signal == TASK_COMPLETE and job.context.committer.commits and job.gates.green:
            stop = _record_end(job, lambda: _confirm(job, stop))
        return stop
    except (ClewError, OSError) as error:
        job.state.failed = True
        with contextlib.suppress(ClewError, OSError):  # On a full disk this fails too, and the next run does it.
            _start_over(job)
        failure = error if isinstance(error, ClewError) else ClewError(errors.describe(error))
        if failure.exit_code == errors.REFUSED and not job.state.begun:
            raise failure from None
        return Stop(AGENT_UNAVAILABLE if failure.exit_code == errors.UNAVAILABLE else BLOCKED_NEED_HUMAN, str(failure))


def announce_end(job: Job, stop: Stop, **facts: object) -> int:
    """Send the run's last event, with these further facts in it. Returns the exit code."""
    context = job.context
    exit_code = context.stop_switch.exit_code(stop.signal == TASK_COMPLETE) or _EXIT_CODES[stop.signal]
    context.emit(
        "finished",
        stop.reason,
        signal=stop.signal,
        exit_code=exit_code,
        plan=job.path,
        branch=context.workspace.branch.short,
        iterations=job.state.iterations,
        seconds=round(time.monotonic() - context.began, 2),
        tokens=context.caller.spent.tokens,
        cost_usd=context.caller.spent.cost_usd,
        **facts,
    )
    return exit_code


def _record_end(job: Job, work: Callable[[], Stop]) -> Stop:
    try:
        stop = work()
    except Halt as halt:
        stop = Stop(halt.signal, halt.reason)
    job.record_end(stop)
    return stop


def _confirm(job: Job, stop: Stop) -> Stop:
    """The gates have passed on the work. They must also pass on the last commit, with all that clew wrote in it."""
    job.context.checks.forget()
    with job.context.workspace.in_flight():
        job.final_gates()
    return stop


def _start_over(job: Job) -> None:
    """A commit was not made, so the record in memory says more than git does. Recover as from a crash."""
    job.context.recover()
    job.record.load()
