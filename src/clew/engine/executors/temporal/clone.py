"""A worker's own copy of a repository. It outlasts the worker, so that only what is new is ever fetched again."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clew.base import globs
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.checks import Checks
from clew.engine import setting_up
from clew.engine.executors.temporal.messages import Order
from clew.engine.executors.temporal.remote import Remote
from clew.engine.setting_up import WorkerSetUp
from clew.repo import crash_marker, lock, store
from clew.repo.git import Repo
from clew.repo.workspace import recovery
from clew.repo.workspace.tree import Workspace


class WorkerClone:
    """It holds one attempt at a time, and no remote's URL."""

    def __init__(self, repo: Repo, remote: Remote, emit: Events) -> None:
        self.repo, self.remote = repo, remote
        self.family = os.urandom(8).hex()
        self._emit = emit
        self._workspace: Workspace | None = None
        self._set_up_for: object = None
        self._gates_passed: set[str] = set()

    def recover(self) -> None:
        """Save what a worker that was killed, or an attempt that went wrong, has left in the files."""
        if marker := crash_marker.read(self.repo):
            self._workspace = None
            ended = float("inf") if marker.family == self.family else 0  # No person works in this folder.
            recovery.recover(Workspace(self.repo, self._emit, self.family), marker, ended)

    @contextmanager
    def in_flight_on(self, commit: str) -> Iterator[Workspace]:
        self.recover()
        # A fetch tells the remote what the refs hold, and not what HEAD does. With none, all history comes each time.
        self.repo.git("update-ref", store.FETCHED_REF, commit)
        if not self._workspace:
            if not self.repo.resolve("HEAD"):
                self.repo.git("update-ref", "--no-deref", "HEAD", commit)
            self._workspace = Workspace(self.repo, self._emit, self.family)
            self._workspace.look()  # Learns which files are ignored, before any agent can change the rules.
        with self._workspace.in_flight_on(commit):
            yield self._workspace

    def set_up(self, order: Order, workspace: Workspace, checks: Checks) -> None:
        """Once for each run, as in a new worktree."""
        fields = WorkerSetUp(order.setup, order.copy, order.gates, order.timeout)
        if self._set_up_for != (wanted := (order.run, order.setup, order.copy)):
            self._set_up_for, self._gates_passed = None, set()
            source = self._checkout() if order.copy else self.repo
            self._forget_set_up(order)
            setting_up.set_up(source, self.repo, fields, checks)
        checks.prepare = lambda: setting_up.set_up_again(workspace, checks, fields)
        try:
            untried = [gate for gate in order.gates if gate not in self._gates_passed]
            setting_up.require_gates(untried, checks, order.timeout)
        except ClewError:
            self._set_up_for = None
            raise
        self._set_up_for = wanted
        self._gates_passed.update(order.gates)
        workspace.tidy("Setting up")
        workspace.ignored.accept()

    def _forget_set_up(self, order: Order) -> None:
        self.repo.store.set_up_done.unlink(missing_ok=True)
        if order.copy:  # The last run's copies may be out of date.
            ignored = self.repo.ignored_files()
            for path in globs.select(ignored, order.copy):
                if not path.endswith("/"):
                    (self.repo.root / path).unlink()

    def _checkout(self) -> Repo:
        """Ignored files never travel. They come from this machine, and only from a checkout of the same remote."""
        here = Repo.find(Path.cwd())
        settings = here.settings.items() if here else ()
        urls = [url for name, url in settings if name.startswith("remote.") and name.endswith(".url")]
        if here and any(Remote(url).queue == self.remote.queue for url in urls):
            return here
        cause = "The plan has a `Copy` of ignored files, and those are never sent to a worker."
        raise ClewError(cause, f"Start the worker in a checkout of {self.remote.name} that has them.")


@contextmanager
def open_clone(remote: Remote, emit: Events) -> Iterator[WorkerClone]:
    """The first of this remote's clones that no other worker on this machine is using."""
    with ExitStack() as stack:
        for number in itertools.count(1):
            repo = _repository(store.worker_clone(remote.queue, number))
            try:
                if not lock.holder(repo):
                    stack.enter_context(lock.hold(repo))
                    break
            except lock.Locked:
                continue
        repo.git("init", "--quiet", "--template=")
        if repo.committer() is None:  # No commit made here reaches a branch.
            repo.git("config", "user.name", "clew worker")
            repo.git("config", "user.email", "worker@clew.invalid")
        clone = WorkerClone(repo, remote, emit)
        clone.recover()
        yield clone


def _repository(folder: Path) -> Repo:
    """It is locked before it is made, as two workers may start at the same moment."""
    folder.mkdir(parents=True, exist_ok=True)
    return Repo(folder, folder / ".git", folder / ".git")
