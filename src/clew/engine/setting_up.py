"""A plan's `Setup` and `Copy`: making a new worktree ready, and installing again when a manifest has changed."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from clew.base import filetypes
from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.text import one_line, some, tail
from clew.checks import CheckResult, Checks
from clew.repo import hooks, worktrees
from clew.repo.git import Repo
from clew.repo.workspace import aside
from clew.repo.workspace.tree import Workspace


class WorkerSetUp(NamedTuple):
    """What a plan says about making a new worktree or clone ready for work."""

    setup: str | None
    copy: tuple[str, ...]
    gates: Sequence[str]
    """Those that must pass there before any agent starts."""
    timeout: float


def set_up(origin: Repo, there: Repo, fields: WorkerSetUp, checks: Checks) -> None:
    """Bring the files that `Copy` names to a new worktree, and run `Setup` in it. Once is enough."""
    timeout = fields.timeout
    ready = there.store.set_up_done
    terms = repr((fields.setup, tuple(fields.copy))).encode()
    if ready.exists() and ready.read_bytes() == terms:
        return
    if not ready.exists():
        head = there.git("rev-parse", "HEAD")
        hook = run_hook(there, checks, timeout, "post-checkout", "0" * len(head), head, "1")
        if hook and not hook.passed:  # Git goes on as well, since the checkout is made by then.
            said = one_line(hook.output, 300)
            checks.emit("warning", f"The post-checkout hook fails in a new worktree. {said}".strip())
    if absent := worktrees.copy_ignored(origin, there, fields.copy):
        raise ClewError(f"`Copy` names {', '.join(absent)}, but {origin.root} has no such ignored file.")
    if fields.setup and not (result := checks.run_once(fields.setup, timeout, "setup")).passed:
        raise ClewError(
            f"`Setup: {one_line(fields.setup, 80)}` fails in a new worktree.\n\n{tail(result.describe(), 3_000)}"
        )
    there.store.set_up_is_stale.unlink(missing_ok=True)
    write_atomic(there.store.ignored_after_set_up, os.fsencode("\0".join(there.ignored_files(whole_folders=True))))
    write_atomic(ready, terms)


def set_up_again(workspace: Workspace, checks: Checks, fields: WorkerSetUp) -> None:
    """If clew has rewritten a manifest, what is installed belongs to files that are no longer there."""
    stale = workspace.repo.store.set_up_is_stale
    if not stale.exists():
        return
    if fields.setup:
        result = checks.run_once(fields.setup, fields.timeout, "setup")
        workspace.tidy("Setting up")
        checks.forget()
        if checks.is_stopping():
            return  # It was cut off, and is left to the next run.
        if not result.passed:
            said = tail(result.describe(), 1_000)
            workspace.emit("warning", f"A manifest has changed, and `Setup` fails on it.\n{said}")
    stale.unlink(missing_ok=True)


def run_hook(repo: Repo, checks: Checks, timeout: float, name: str, *arguments: str) -> CheckResult | None:
    """None if the repository has no such hook."""
    if not (command := hooks.command(repo, name, *arguments)):
        return None
    result = checks.run_once(command, timeout, "hook", hooks.variables(repo, checks.path))
    return result._replace(command=hook_label(name))


def hook_label(name: str) -> str:
    """What stands for the command in a hook's result."""
    return f"the {name} hook"


def bring_hooks(origin: Repo, there: Repo) -> None:
    """Husky keeps its hooks in an ignored folder. Git would find none in a new worktree, and say nothing."""
    source, target = hooks.folder(origin), hooks.folder(there)
    if source != target and source.is_relative_to(origin.root) and source.is_dir() and not target.exists():
        worktrees.copy_ignored(origin, there, [f"/{source.relative_to(origin.root).as_posix()}/**"])


def require_gates(gates: Sequence[str], checks: Checks, timeout: float) -> None:
    for gate in gates:
        if not (result := checks.run_once(gate, timeout, "gate")).passed:
            cause = f"The gate `{one_line(gate, 120)}` fails in a new worktree.\n\n{tail(result.describe(), 3_000)}\n"
            raise ClewError(cause, "Give the plan a `Setup` command, or a `Copy` of the ignored files that it needs.")


def rescue_ignored(workspace: Workspace) -> None:
    """The worktree is about to go. Ignored files that its actions made, such as a build, are in no commit."""
    there = workspace.repo
    listed = there.store.ignored_after_set_up
    before = set(listed.read_text(errors="surrogateescape").split("\0")) if listed.exists() else set()
    new = (path for path in there.ignored_files(whole_folders=True) if path not in before)
    if made := [path for path in new if not (filetypes.is_cache(path) or filetypes.is_installed(path))]:
        folder = aside.move_out(there, [path.rstrip("/") for path in made])
        text = f"The run made ignored files, which are not on the branch: {some(made)}. They are in {folder}"
        workspace.emit("notice", text)
    workspace.checkout.unfiltered.set_all_aside()
