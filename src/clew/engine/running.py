"""`clew run` and `clew loop`: open the job, choose where its attempts run, and hand both to the engine."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.files import read_text
from clew.base.options import Options
from clew.base.process.awake import staying_awake
from clew.base.signals import TASK_COMPLETE
from clew.base.stopping import StopSwitch
from clew.checks.foreign import ForeignFiles
from clew.engine import engine, setting_up, waiting
from clew.engine.attempt import Executor
from clew.engine.context import RunContext, open_context
from clew.engine.executors import pool
from clew.engine.jobs.loop.scores import Aim
from clew.engine.jobs.plan import saved_work, worktree_run
from clew.engine.jobs.plan.ending import Outcome, sum_up
from clew.engine.jobs.plan.job import PlanJob, open_plan
from clew.engine.jobs.plan.location import in_repository
from clew.engine.observers import live, notify
from clew.engine.steps import Stop
from clew.repo.git import Repo

Publish = Callable[[str], str]
"""Takes the branch once its last commit is made, and returns what to tell the person."""


def run_plan(path: Path, options: Options, emit: Events, publish: Publish | None = None) -> Outcome:
    origin, name = in_repository(path)
    if not options.worktree:
        return _run_plan_in(origin, None, name, options, emit, publish)
    if options.temporal and origin.ignores(name):
        cause = f"git ignores {name}, and --temporal would push it to the workers' remote."
        raise ClewError(cause, "Use --jobs instead, or have git track the plan.")
    with worktree_run.undone_if_refused(origin, name):
        there = worktree_run.enter(origin, name, emit)
        outcome = _run_plan_in(there, origin, name, options, emit, publish)
    worktree_run.leave(origin, there, name, finished=outcome.signal == TASK_COMPLETE)
    return outcome


def run_loop(
    path: Path,
    options: Options,
    emit: Events,
    *,
    name: str | None,
    until: str | None,
    gates: Sequence[str],
    aim: Aim | None = None,
) -> int:
    """Returns the exit code."""
    from clew.engine.jobs.loop.job import LoopJob
    from clew.engine.jobs.loop.spec import read_spec

    text = read_text(path)
    repo, file = in_repository(path)
    spec = read_spec(text, file, name, until, aim)
    options = spec.limiting(options)
    stop_switch = StopSwitch(options.deadline)
    with stop_switch.listening(), open_context(repo, file, options, emit, stop_switch, is_plan=False) as context:
        job = LoopJob(context, file, spec, gates)
        if not name:
            job.record.require_own()

        def work() -> Stop:
            job.preflight()
            return engine.drive(job)

        with _observed(context, file, spec.name):
            stop = engine.run_to_end(job, work)
            return engine.announce_end(job, stop, done=0, total=0, blockers=[], proof=dict(job.proof(stop)))


def _run_plan_in(
    repo: Repo, origin: Repo | None, name: str, options: Options, emit: Events, publish: Publish | None
) -> Outcome:
    """`origin` is the person's own folder, if `repo` is a worktree that was made for the run."""

    def work() -> Stop:
        if origin:
            _set_up_worktree(job, origin)
        pool.remove_worktrees(job.context)
        saved_work.adopt_results(repo, job.record, emit)
        job.preflight()
        with _executor(job) as executor:
            drive = partial(engine.drive, job, executor)
            return waiting.patiently(job, drive) if options.wait else drive()

    stop_switch = StopSwitch(options.deadline)
    with (
        stop_switch.listening(),
        open_plan(repo, name, options, emit, stop_switch) as job,
        _observed(job.context, name),
    ):
        stop = engine.run_to_end(job, work)
        if origin and stop.signal == TASK_COMPLETE:
            setting_up.rescue_ignored(job.context.workspace)
        if publish and job.plan_to_report.state.iteration and not stop_switch.signal_number:
            try:
                emit("notice", publish(job.context.workspace.branch.short))
            except ClewError as error:  # The work is committed all the same, and the signal is about the work.
                emit("warning", str(error))
        return sum_up(job, stop, origin)


def _executor(job: PlanJob) -> contextlib.AbstractContextManager[Executor | None]:
    if job.context.options.temporal:
        from clew.engine.executors.temporal.coordinator import open_coordinator

        return open_coordinator(job)
    return pool.open_pool(job) if job.context.options.jobs > 1 else contextlib.nullcontext()


@contextlib.contextmanager
def _observed(context: RunContext, job: str, loop: str = "") -> Iterator[None]:
    """Keep the machine awake, let the board follow the run, and tell people when it ends or waits."""
    emit, listeners = context.emit, context.emit.listeners
    awake = staying_awake() if context.config.keep_awake else contextlib.nullcontext()
    with awake, live.recorder(context.repo, job, loop) as recorder:
        # The notifier is first, so that a warning of its own comes before the signal, which must be the last line.
        emit.listeners = [notify.notifier(context.config, job, emit), recorder, *listeners]
        try:
            yield
        finally:
            emit.listeners = listeners


def _set_up_worktree(job: PlanJob, origin: Repo) -> None:
    workspace, checks = job.context.workspace, job.context.checks

    def refuse(fault: ClewError) -> None:
        raise fault

    with workspace.in_flight():
        setting_up.bring_hooks(origin, workspace.repo)
        setting_up.set_up(origin, workspace.repo, job.worker_set_up(), checks)
        workspace.repo.forget_settings()  # `Setup` may have installed hooks.
        checks.foreign = ForeignFiles(origin, workspace.repo, refuse)
        workspace.tidy("Setting up")
        workspace.ignored.accept()
