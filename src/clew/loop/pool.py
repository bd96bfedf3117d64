"""`--jobs N`: attempts side by side, each worker in a worktree that it keeps for the whole run."""

import math
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from clew.checks import Checks
from clew.errors import ClewError
from clew.git import Repo, history
from clew.loop import elsewhere
from clew.loop.attempt import Assignment, Attempt, perform
from clew.loop.bench import Bench, new_guardian
from clew.loop.halting import Halt
from clew.loop.outcomes import attempts_of
from clew.loop.session import Session
from clew.plan import Box
from clew.process import end_strays
from clew.text import one_line, tail
from clew.workspace import flight, recovery, worktrees
from clew.workspace.lock import lock_path
from clew.workspace.tree import Workspace, way_back


def _prefix(repo: Repo) -> str:
    """Tells this work tree's workers from those of a run in another."""
    return lock_path(repo).name.replace("lock", "job")


def _results(repo: Repo) -> str:
    return f"refs/clew/results/{_prefix(repo)}"


class Pool:
    """A worker's result stays under a ref until the integrator has put it in the branch or under another."""

    def __init__(self, session: Session) -> None:
        self._session, self._bench = session, session.bench
        self._work: queue.SimpleQueue[Assignment | None] = queue.SimpleQueue()
        self._ended: queue.SimpleQueue[Attempt | Exception] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._refs: dict[int, str] = {}
        self._one_at_a_time = threading.Lock()
        self._gates_passed = False

    def start(self, assignment: Assignment) -> None:
        branch = self._bench.workspace.branch
        if assignment.base != branch.head:
            assignment.base = branch.snapshot(assignment.base, "The files that an attempt starts from\n")
        if len(self._threads) < len(self._session.history.under_way):
            self._threads.append(threading.Thread(target=self._serve, args=[len(self._threads) + 1], daemon=True))
            self._threads[-1].start()
        self._work.put(assignment)

    def takes(self, assignment: Assignment) -> bool:
        return may_run_twice(self._session, assignment)

    def wait(self) -> Attempt | None:
        try:
            ended = self._ended.get(timeout=0.2)
        except queue.Empty:
            return None
        if isinstance(ended, Exception):
            raise ended
        return ended

    def done(self, attempt: Attempt) -> None:
        if ref := self._refs.pop(id(attempt), None):
            self._bench.repo.git("update-ref", "-d", ref)

    def close(self) -> None:
        if self._session.history.under_way:
            self._bench.brake.press("The run has failed.")
        for _ in self._threads:
            self._work.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, number: int) -> None:
        bench = self._bench
        try:
            with new_guardian(bench.repo, bench.family, bench.confine, bench.options) as guardian:
                workspace = None
                while assignment := self._work.get():
                    workspace = workspace or self._new_worktree(number, assignment.base)
                    checks = Checks(guardian, workspace.root, bench.emit, bench.brake.now)
                    workspace.move_to(assignment.base)
                    try:
                        self._set_up(workspace, checks)
                    except Halt as halt:
                        self._ended.put(Attempt(assignment, halt=halt))
                        continue
                    attempt = perform(assignment, workspace, guardian, checks, bench.caller, bench.brake)
                    ref = f"{_results(bench.repo)}/{assignment.keys[0]}-{os.urandom(4).hex()}"
                    self._refs[id(attempt)] = hand_in(attempt, workspace, ref)
                    self._ended.put(attempt)
        except Exception as error:
            self._ended.put(error)

    def _new_worktree(self, number: int, base: str) -> Workspace:
        bench = self._bench
        with self._one_at_a_time:
            repo = worktrees.add(bench.repo, f"{_prefix(bench.repo)}-{number}", "--detach", base)
        repo.lock = bench.repo.lock
        return Workspace(repo, bench.emit, bench.family)

    def _set_up(self, workspace: Workspace, checks: Checks) -> None:
        bench, plan = self._bench, self._session.plan
        fields = plan.outline.fields
        try:
            elsewhere.set_up(bench.repo, workspace.repo, fields, checks, bench.timeout(fields.timeout))
            with self._one_at_a_time:  # All are set up alike, so one worktree's gates speak for the rest.
                if not self._gates_passed and not plan.state.deferred:
                    gates = [gate for gate in fields.gates if gate not in self._session.red_gates]
                    require_gates(gates, checks, bench.timeout(fields.timeout))
                self._gates_passed = True
        finally:
            bench.brake.check()  # A command that was cut off has not failed.
        workspace.tidy("Setting up")
        workspace.ignored.accept()


def may_run_twice(session: Session, assignment: Assignment) -> bool:
    """Work done elsewhere can be overtaken and redone. What may reach outside the repository must not be."""
    return not (assignment.approval or assignment.command) and assignment.keys[0] not in session.history.overtaken


def require_gates(gates: Sequence[str], checks: Checks, timeout: float) -> None:
    for gate in gates:
        if not (result := checks.run_once(gate, timeout, "gate")).passed:
            cause = f"The gate `{one_line(gate, 120)}` fails in a new worktree.\n\n{tail(result.describe(), 3_000)}\n"
            raise ClewError(cause, "Give the plan a `Setup` command, or a `Copy` of the ignored files that it needs.")


def hand_in(attempt: Attempt, workspace: Workspace, ref: str) -> str:
    """Put an attempt's work under a ref, and clear the worktree for the next."""
    attempt.work = workspace.collect(attempt.assignment.allow_secrets)
    ref = workspace.save(ref, history.message("An attempt's work, not judged yet", "", {}))
    attempt.ref = workspace.repo.resolve(ref)
    workspace.restore()
    workspace.land()
    return ref


@contextmanager
def open_pool(session: Session) -> Iterator[Pool]:
    pool = Pool(session)
    try:
        yield pool
    finally:
        pool.close()
        remove_worktrees(session.bench)


def remove_worktrees(bench: Bench) -> None:
    """Remove workers' worktrees, this run's or a crashed one's, after saving what is in them."""
    repo = bench.repo
    for name in worktrees.names(repo, f"{_prefix(repo)}-"):
        if (there := worktrees.existing(repo, name)) and (mark := flight.read(there)):
            if mark.family != bench.family:
                end_strays(mark.family)
            recovery.recover(there, bench.emit, bench.family, mark, ended=math.inf)  # No person works in there.
        worktrees.remove(repo, name)


def adopt_results(session: Session) -> None:
    """Work that a crashed run's workers had finished becomes the start of each action's next attempt."""
    repo, plan = session.bench.repo, session.plan
    for ref in repo.git("for-each-ref", "--format=%(refname)", _results(repo)).split():
        name = ref.rpartition("/")[2]
        part, saved = plan.keyed.get(name.partition("-")[0]), f"{attempts_of(session.path)}/unjudged-{name}"
        if not (isinstance(part, Box) and part.done):
            repo.git("update-ref", saved, ref)
            session.emit("notice", f"A worker of the last run had finished work that was not judged. {way_back(saved)}")
            if part:
                record = plan.state.record(part.key)
                record.saved, record.failure = saved, "The run ended before that work could be judged."
                session.remark(f"Save the unjudged work on {part.id}")
        repo.git("update-ref", "-d", ref)
