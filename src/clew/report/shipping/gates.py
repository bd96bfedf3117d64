"""Running a plan's gates on the shipped commit, away from the person's own files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from clew.base import config
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.options import Options
from clew.checks import CheckResult, Checks
from clew.checks.foreign import ForeignFiles
from clew.engine import setting_up
from clew.engine.processes import new_guardian
from clew.plan import Fields
from clew.repo import copies, worktrees
from clew.repo.git import Repo


def run(repo: Repo, commit: str, fields: Fields, emit: Events, *, in_worktree: bool) -> list[CheckResult]:
    """As the run had them: in a new worktree after `Setup`, or else beside the ignored files of the person's folder."""
    if not fields.gates:
        return []
    timeout = config.timeout_for(Options(), config.load(repo.root), fields.timeout)
    is_fresh = in_worktree or bool(fields.setup)

    def refuse(fault: ClewError) -> None:
        raise fault

    with (
        _worktree(repo, commit) if is_fresh else copies.copy_at(repo, commit) as there,
        new_guardian(repo, os.urandom(8).hex(), None) as guardian,
    ):
        checks = Checks(guardian, there.root, emit, lambda: False)
        if is_fresh:
            terms = setting_up.WorkerSetUp(fields.setup, fields.copy, fields.gates, timeout)
            setting_up.set_up(repo, there, terms, checks)
            checks.foreign = ForeignFiles(repo, there, refuse)
        return [checks.run_once(gate, timeout, "gate") for gate in fields.gates]


@contextmanager
def _worktree(repo: Repo, commit: str) -> Iterator[Repo]:
    """The caller has this work tree's lock. So the name is free, and what a killed `clew ship` left is replaced."""
    name = f"ship-{repo.store.worker_prefix}"
    try:
        yield worktrees.add(repo, name, "--detach", commit)
    finally:
        worktrees.remove(repo, name)
