"""`--jobs N`: attempts side by side, each worker in a worktree that it keeps for the whole run."""

import math
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from clew.base.errors import ClewError
from clew.base.process import Guardian, end_strays
from clew.base.stopping import Halt
from clew.base.text import some
from clew.checks import Checks
from clew.checks.foreign import ForeignFiles
from clew.engine import setting_up
from clew.engine.attempt import Assignment, Attempt, perform
from clew.engine.context import RunContext
from clew.engine.jobs.plan.job import PlanJob
from clew.engine.processes import new_guardian
from clew.engine.steps import RunState
from clew.repo import crash_marker, worktrees
from clew.repo.git import Repo, filters, history
from clew.repo.workspace import aside, recovery, submodules
from clew.repo.workspace.tree import Workspace

_MOST_IGNORED_BYTES = 5_000_000
"""More than this, written where git ignores it, is a build and not an agent's own writing."""


class Pool:
    """A worker's result stays under a ref until the engine has put it in the branch or under another ref."""

    def __init__(self, job: PlanJob) -> None:
        self._job, self._context = job, job.context
        self._work: queue.SimpleQueue[Assignment | None] = queue.SimpleQueue()
        self._ended: queue.SimpleQueue[Attempt | Exception] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._refs: dict[int, str] = {}
        self._one_at_a_time = threading.Lock()
        self._gates_passed = False

    def start(self, assignment: Assignment) -> None:
        assignment.base = self._context.workspace.branch.starting_point()
        if len(self._threads) < len(self._job.state.under_way):
            self._threads.append(threading.Thread(target=self._serve, args=[len(self._threads) + 1], daemon=True))
            self._threads[-1].start()
        self._work.put(assignment)

    def takes(self, assignment: Assignment) -> bool:
        return may_run_twice(self._job.state, assignment)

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
            self._context.repo.git("update-ref", "-d", ref)

    def close(self) -> None:
        if self._job.state.under_way:
            self._context.stop_switch.press("The run has failed.")
        for _ in self._threads:
            self._work.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, number: int) -> None:
        context = self._context
        try:
            with new_guardian(context.repo, context.workspace.family, context.confine, context.options) as guardian:
                workspace = None
                while assignment := self._work.get():
                    workspace = workspace or self._new_worktree(number, assignment.base)
                    try:
                        self._ended.put(self._attempt(assignment, workspace, guardian))
                    except Halt as halt:
                        self._ended.put(Attempt(assignment, halt=halt))
        except Exception as error:
            self._ended.put(error)

    def _attempt(self, assignment: Assignment, workspace: Workspace, guardian: Guardian) -> Attempt:
        context = self._context
        checks = Checks(guardian, workspace.root, context.emit, context.stop_switch.now)
        ref = f"{context.repo.store.worker_results}/{assignment.keys[0]}-{os.urandom(4).hex()}"
        with workspace.in_flight_on(assignment.base):
            self._set_up(workspace, checks)
            attempt = perform(assignment, workspace, guardian, checks, context.caller, context.stop_switch)
            self._refs[id(attempt)] = hand_in(attempt, workspace, ref, context.repo)
        return attempt

    def _new_worktree(self, number: int, base: str) -> Workspace:
        context = self._context
        with self._one_at_a_time:
            repo = worktrees.add(context.repo, f"{context.repo.store.worker_prefix}-{number}", "--detach", base)
        return Workspace(repo, context.emit, context.workspace.family)

    def _set_up(self, workspace: Workspace, checks: Checks) -> None:
        context, fields = self._context, self._job.worker_set_up()
        try:
            setting_up.set_up(context.repo, workspace.repo, fields, checks)
            checks.prepare = lambda: setting_up.set_up_again(workspace, checks, fields)
            checks.foreign = ForeignFiles(context.repo, workspace.repo, self._warn)
            with self._one_at_a_time:  # All are set up alike, so one worktree's gates speak for the rest.
                if not self._gates_passed:
                    setting_up.require_gates(fields.gates, checks, fields.timeout)
                self._gates_passed = True
        finally:
            context.stop_switch.check()  # A command that was cut off has not failed.
        workspace.tidy("Setting up")
        workspace.ignored.accept()

    def _warn(self, fault: ClewError) -> None:
        """Work is judged in the run's own folder, so the verdict is sound. It is the agents that are misled."""
        self._context.emit("warning", f"A worker's agent cannot trust its own test runs. {fault}")


def may_run_twice(state: RunState, assignment: Assignment) -> bool:
    """Work done elsewhere can be overtaken and redone. What may reach outside the repository must not be."""
    return not (assignment.approval or assignment.command) and assignment.keys[0] not in state.overtaken


def hand_in(attempt: Attempt, workspace: Workspace, ref: str, owner: Repo | None) -> str:
    """Put an attempt's work under a ref, and clear the worktree for the next.

    `owner` is the repository that the worktree belongs to. With none, the work will be pushed to another machine.
    """
    repo = workspace.repo
    work = attempt.work = workspace.collect(attempt.assignment.allow_secrets)
    workspace.screening.find_conflicts(work)
    if not owner and (written := [path for path, how in work.changes.items() if how != "D"]):
        # Without the filter, a file that should be encrypted would be pushed as plain text.
        filtered = list(filters.named_for(repo, written))
        aside.copy_out(repo, filtered)
        work.stranded = [*filtered, *work.unpublished]
        workspace.revert(work.stranded)
    work.ignored = workspace.ignored.written_since(attempt.began)
    if work.ignored and sum((repo.root / path).lstat().st_size for path in work.ignored) <= _MOST_IGNORED_BYTES:
        folder = aside.copy_out(repo, work.ignored)
        work.rescued.append(f"The worker's copy of {some(work.ignored, 3)} is in {folder}")
    ref = workspace.save(ref, history.message("An attempt's work, not judged yet", "", {}))
    attempt.ref = repo.resolve(ref)
    for path, kept in submodules.hand_over(repo, owner or repo, bumped=work.changes).items():
        work.rescued.append(submodules.restore_hint(owner or repo, path, kept))
        submodules.discard_edits(Repo.open(repo.root / path))
    workspace.restore()
    return ref


@contextmanager
def open_pool(job: PlanJob) -> Iterator[Pool]:
    pool = Pool(job)
    try:
        yield pool
    finally:
        pool.close()
        remove_worktrees(job.context)


def remove_worktrees(context: RunContext) -> None:
    """Remove workers' worktrees, this run's or a crashed one's, after saving what is in them."""
    repo = context.repo
    for name in worktrees.names(repo, f"{repo.store.worker_prefix}-"):
        if there := worktrees.existing(repo, name):
            there.lock = repo.lock
            _save_what_is_in(there, context)
        worktrees.remove(repo, name)


def _save_what_is_in(worktree: Repo, context: RunContext) -> None:
    workspace = Workspace(worktree, context.emit, context.workspace.family)
    if marker := crash_marker.read(worktree):
        if marker.family != workspace.family:
            end_strays(marker.family)
        recovery.recover(workspace, marker, ended=math.inf)  # No person works in there.
    workspace.checkout.unfiltered.set_all_aside()
