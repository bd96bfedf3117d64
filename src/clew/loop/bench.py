"""A locked, clean work tree, with all that an iteration needs to work in it."""

import math
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from clew import config, memory
from clew.checks import Checks
from clew.config import Config
from clew.errors import ClewError
from clew.events import Events
from clew.files import write_atomic
from clew.git import Repo, history
from clew.loop.calls import Caller
from clew.loop.halting import Brake, stop_file
from clew.loop.options import Options
from clew.process import Confine, Excerpt, Guardian
from clew.text import some
from clew.workspace import flight, guard, lock, recovery
from clew.workspace.tree import Workspace

TIMEOUT = 1800.0
RUN_MARK = "CLEW_RUN"
"""Set for everything that a run starts, so that the commands that steer can refuse its own agent."""
TEMPORAL_KEYS = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH", "TEMPORAL_GRPC_META_")
"""Whoever has these can order workers about, so in a run that uses workers no agent or check inherits them."""


@dataclass
class Bench:
    repo: Repo
    workspace: Workspace
    guardian: Guardian
    checks: Checks
    caller: Caller
    brake: Brake
    emit: Events
    options: Options
    config: Config
    family: str
    confine: Confine | None
    began: float = field(default_factory=time.monotonic)

    def timeout(self, planned: float | None) -> float:
        return self.options.timeout or planned or self.config.timeout or TIMEOUT

    def announce(self, plan: str, title: str, agent: str, progress: tuple[int, int]) -> None:
        """Start a run, once it is sure that the repository will take its commits."""
        self.message("Check that commit messages are accepted", "", {"Event": "plan"})
        folder, branch = str(self.repo.root), self.workspace.branch.short
        text = f"This run owns {folder} until it ends, and commits to {branch}. To steer it: clew tell, edit or stop."
        done, total = progress
        self.emit(
            "started", text, plan=plan, title=title, folder=folder, branch=branch, agent=agent, done=done, total=total
        )

    def recover(self) -> None:
        """Save whatever is in flight, and put the files back as the branch has them."""
        if mark := flight.read(self.repo):
            recovery.recover(self.repo, self.emit, self.family, mark, ended=math.inf)
            self.workspace = Workspace(self.repo, self.emit, self.family)
            self.workspace.ignored.paths.update(mark.ignored)
            self.checks.forget()

    def commit(self, files: Mapping[str, bytes], subject: str, body: str, trailers: Mapping[str, object]) -> str:
        return self.workspace.commit(files, self.message(subject, body, trailers))

    def message(self, subject: str, body: str, trailers: Mapping[str, object]) -> str:
        """A commit message, as the repository's own commit-msg hook leaves it."""
        message = history.message(self.config.commit_prefix + subject, body, trailers)
        if not (hook := guard.hook(self.repo, "commit-msg")):
            return message
        with tempfile.NamedTemporaryFile("w+", prefix="clew-message-", errors="replace") as file:
            file.write(message)
            file.flush()
            said = Excerpt(500, 1_500)
            ended = self.guardian.run(
                [str(hook), file.name], cwd=self.repo.root, timeout=120, stdout=said.write, writable=[Path(file.name)]
            )
            if ended.code:
                cause = f"The commit-msg hook refuses clew's commit messages:\n{said.text()}"
                raise ClewError(
                    cause.strip(), f'If it wants a prefix, set commit_prefix = "chore: " in {config.PROJECT_FILE}'
                )
            edited = Path(file.name).read_text(errors="replace")
        return edited if message.rpartition("\n\n")[2].strip() in edited else message


@contextmanager
def open_bench(
    repo: Repo, options: Options, emit: Events, brake: Brake, *, own: str, resume: bool = False
) -> Iterator[Bench]:
    """`own` is the plan or prompt, whose edits are committed first. With `resume`, `clew next`'s iteration goes on."""
    with ExitStack() as stack:
        ended = stack.enter_context(lock.hold(repo))
        brake.request = stop_file(repo.store, os.getpid())
        stack.callback(brake.request.unlink, missing_ok=True)
        family, mark = os.urandom(8).hex(), flight.read(repo)
        by_hand = bool(mark and mark.by_hand)
        if mark and not by_hand:
            recovery.recover(repo, emit, family, mark, ended)
        workspace = recovery.resume(repo, emit, family, mark) if mark and by_hand and resume else None
        settings = config.load(repo.root)
        confine = open_sandbox(repo, stack) if options.sandbox or settings.sandbox else None
        guardian = stack.enter_context(new_guardian(repo, family, confine, options))
        bench = Bench(
            repo=repo,
            workspace=workspace or Workspace(repo, emit, family),
            guardian=guardian,
            checks=Checks(guardian, repo.root, emit, brake.now),
            caller=Caller(options, settings, emit, brake),
            brake=brake,
            emit=emit,
            options=options,
            config=settings,
            family=family,
            confine=confine,
        )
        bench.checks.tidy = lambda: bench.workspace.tidy("A check")
        if not workspace:
            _require_clean(bench, own, by_hand)
        yield bench


def new_guardian(repo: Repo, family: str, confine: Confine | None, options: Options | None = None) -> Guardian:
    env = {RUN_MARK: str(repo.common_dir)} | history.marking(repo)
    if options and (options.agent or options.agent_cmd):
        env[config.RUN_AGENT] = f"agent={options.agent}" if options.agent else f"agent_cmd={options.agent_cmd}"
    hidden = TEMPORAL_KEYS if options and options.temporal else ()
    if not shutil.which("clew"):
        # Checks may call `clew check`. Only clew is added to their PATH, and not the Python that it is installed in.
        script = repo.store / "bin" / "clew"
        write_atomic(script, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m clew "$@"\n'.encode())
        script.chmod(0o755)
        env["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{script.parent}"
    return Guardian(lock=repo.lock, family=family, confine=confine, env=env, hidden=hidden)


def open_sandbox(repo: Repo, stack: ExitStack) -> Confine:
    from clew.process.sandbox import sandbox

    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="clew-sandbox-", ignore_cleanup_errors=True))
    return sandbox(Path(scratch), read_only=[repo.common_dir])


def _require_clean(bench: Bench, own: str, by_hand: bool) -> None:
    workspace, root = bench.workspace, bench.repo.root
    workspace.branch.refuse_unfinished()
    if workspace.branch.name == "HEAD":
        raise ClewError("HEAD is detached, so there is no branch to commit to.", "Run: git switch -c NAME")
    workspace.require_identity()
    scan = workspace.look()
    if not workspace.ignored.may_commit(own):
        raise ClewError(
            f"git ignores {own}, and clew keeps its progress in git.", f"Run: git add -f {shlex.quote(own)}"
        )
    dirty = sorted({*scan.changed, *scan.staged})
    if theirs := [path for path in dirty if not _is_for_clew(root, own, path)]:
        fix = "To have them judged: clew done" if by_hand else "Commit them first, or run elsewhere with --worktree."
        raise ClewError(f"There are uncommitted changes in {some(theirs, 10)}.", fix)
    workspace.land()
    if dirty:
        workspace.commit_for_person(scan.changed, bench.message(f"Update {some(dirty, 3)}", "", {}))
        bench.emit("notice", f"Committed your changes to {some(dirty)}.")


def _is_for_clew(root: Path, own: str, path: str) -> bool:
    return path == own or path.startswith(".clew/") or memory.is_memory_file(root, path)
