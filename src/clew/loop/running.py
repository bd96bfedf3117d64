"""A run from start to end: open the session, drive it, and say how it ended."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from clew import live, notify
from clew.errors import ClewError
from clew.events import Events
from clew.git import Repo
from clew.loop import elsewhere, ending, engine, pool
from clew.loop.attempt import Place
from clew.loop.bench import Bench
from clew.loop.decide import Stop
from clew.loop.halting import Brake, Halt
from clew.loop.options import Options
from clew.loop.preflight import preflight
from clew.loop.session import Session, open_session
from clew.loop.status import Status, evidence_counts, status_of
from clew.plan import Plan
from clew.plan.state import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE

_SUBJECTS = {
    TASK_COMPLETE: "Finish {}",
    BLOCKED_NEED_HUMAN: "Stop {} for a person",
    AGENT_UNAVAILABLE: "Stop {} until an agent is available",
    CONTINUE: "Pause {}",
}
_MANY_COMMITS = 100

Publish = Callable[[str], str]
"""Takes the branch once its last commit is made, and returns what to tell the person."""
OpenPlace = Callable[[Session], contextlib.AbstractContextManager[Place]]


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    signal: str
    reason: str
    exit_code: int
    iterations: int
    """In this run."""
    status: Status


def locate(path: Path) -> tuple[Repo, str]:
    """A plan's repository, and its path within that."""
    if not path.resolve().parent.is_dir():
        Plan.read(path)
    repo = Repo.open(path.resolve().parent)
    return repo, repo.relative(path)


def run_plan(
    path: Path, options: Options, emit: Events, places: OpenPlace | None = None, publish: Publish | None = None
) -> Outcome:
    """`places` says where attempts run, if that is neither here nor in this machine's worktrees."""
    origin, name = locate(path)
    repo, brake = elsewhere.enter(origin, name, emit) if options.worktree else origin, Brake(options.deadline)

    def work(session: Session) -> Stop:
        if options.worktree:
            _set_up(session, origin)
        pool.remove_worktrees(session.bench)
        pool.adopt_results(session)
        preflight(session)
        opener = places or (pool.open_pool if options.jobs > 1 else None)
        with opener(session) if opener else contextlib.nullcontext() as place:
            stop = engine.drive(session, place)
        if options.worktree and stop.signal == TASK_COMPLETE:
            elsewhere.rescue_ignored(repo, emit)
        return stop

    outcome = None
    try:
        with (
            brake.listening(),
            open_session(repo, name, options, emit, brake) as session,
            observed(session.bench, name),
        ):
            outcome = conclude(session, work, publish)
            return outcome
    finally:
        if options.worktree:
            elsewhere.leave(origin, repo, name, finished=bool(outcome and outcome.signal == TASK_COMPLETE))


@contextlib.contextmanager
def observed(bench: Bench, plan: str) -> Iterator[None]:
    """Let the board follow the run, and tell people when it ends or waits."""
    listeners = bench.emit.listeners
    with live.recorder(bench.repo, plan) as recorder:
        # The notifier is first, so that a warning of its own comes before the signal, which must be the last line.
        bench.emit.listeners = [notify.notifier(bench.config, plan, bench.emit), recorder, *listeners]
        try:
            yield
        finally:
            bench.emit.listeners = listeners


def _set_up(session: Session, origin: Repo) -> None:
    bench, fields = session.bench, session.plan.outline.fields
    session.begin()
    elsewhere.set_up(origin, bench.repo, fields, bench.checks, bench.timeout(fields.timeout))
    bench.workspace.tidy("Setting up")
    bench.workspace.ignored.accept()
    bench.workspace.land()


def conclude(session: Session, work: Callable[[Session], Stop], publish: Publish | None = None) -> Outcome:
    """Do the work, and record how it ended. A refusal before anything was done is raised."""
    bench = session.bench
    try:
        try:
            stop = work(session)
        except Halt as halt:
            stop = Stop(halt.signal, halt.reason)
        reason = "" if stop.signal == CONTINUE else stop.reason
        session.save(_SUBJECTS[stop.signal].format(session.path), signal=stop.signal, reason=reason, event="end")
        plan = session.plan
        if session.history.iterations >= _MANY_COMMITS:
            # `git commit` would have done this along the way. Each version of a long plan is stored whole until then.
            bench.repo.attempt("gc", "--auto", "--quiet")
    except (ClewError, OSError) as error:
        with contextlib.suppress(ClewError, OSError):  # On a full disk this fails too, and the next run does it.
            session.start_over()
        stop, plan = ending.stop_for(error, begun=session.history.begun), session.committed_plan()
    if publish and plan.state.iteration and not bench.brake.signal_number:
        try:
            session.emit("notice", publish(bench.workspace.branch.short))
        except ClewError as error:  # The work is committed all the same, and the signal is about the work.
            session.emit("warning", str(error))
    status, iterations = status_of(plan), session.history.iterations
    boxes = [box for box in (*status.actions, *status.criteria) if box.state != "skipped"]
    exit_code = ending.finish(
        *(bench, session.path, stop, iterations),
        done=sum(box.state == "done" for box in boxes),
        total=len(boxes),
        evidence=evidence_counts(plan),
        follow_ups=len(plan.ledger.entries("follow-ups")),
        blockers=[asdict(blocker) for blocker in status.blockers],
    )
    return Outcome(stop.signal, stop.reason, exit_code, iterations, status)
