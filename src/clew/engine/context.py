"""The tools of one run: a locked and clean work tree, and the means to check, call agents and commit in it."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from clew.agents.caller import Caller
from clew.agents.sandboxing import open_sandbox
from clew.base import config
from clew.base.config import Config
from clew.base.events import Events
from clew.base.options import Options
from clew.base.process import Confine, Guardian
from clew.base.stopping import StopSwitch
from clew.base.text import count
from clew.checks import Checks
from clew.checks.recorder import ResultRecorder
from clew.engine.baseline import Baseline
from clew.engine.clean_start import require_clean
from clew.engine.committing.committer import Committer
from clew.engine.committing.message_hooks import MessageWriter
from clew.engine.processes import new_guardian
from clew.engine.prompts.settling import SettledStart
from clew.memory.job_memory import JobMemory
from clew.repo import crash_marker, lock
from clew.repo.git import Repo
from clew.repo.git.history import Commit
from clew.repo.git.waiting import WaitLimit
from clew.repo.workspace import recovery
from clew.repo.workspace.tree import Workspace


@dataclass
class RunContext:
    """It knows nothing of the job, whose state is in `RunState` and in the job's record."""

    repo: Repo
    workspace: Workspace
    memory: JobMemory
    guardian: Guardian
    checks: Checks
    baseline: Baseline
    caller: Caller
    committer: Committer
    stop_switch: StopSwitch
    emit: Events
    options: Options
    config: Config
    confine: Confine | None
    began: float = field(default_factory=time.monotonic)
    named_ignored: set[str] = field(default_factory=set)
    """The ignored places in which the person has been told that an agent wrote."""
    prompt_start: SettledStart = field(default_factory=SettledStart)

    def timeout(self, planned: float | None) -> float:
        return config.timeout_for(self.options, self.config, planned)

    @property
    def always_review(self) -> bool:
        return self.options.review or self.config.review

    def take_others_commits(self) -> list[Commit]:
        """The commits that people have made on the branch since this was last called."""
        branch = self.workspace.branch
        others, branch.others = branch.others, []
        if others:
            self.emit("notice", f"Building on {count(len(others), 'commit')} that someone made during the run.")
            self.checks.forget()
        return others

    def recover(self) -> None:
        """Save whatever is in flight, and put the files back as the branch has them."""
        if marker := crash_marker.read(self.repo):
            recovery.recover(self.workspace, marker, ended=math.inf)
            self.workspace.ignored.paths.update(marker.ignored)
            self.workspace.checkout.hidden_edits.hide(marker.hidden_edits)


@contextmanager
def open_context(
    repo: Repo,
    job: str,
    options: Options,
    emit: Events,
    stop_switch: StopSwitch,
    *,
    resume: bool = False,
    is_plan: bool = True,
) -> Iterator[RunContext]:
    """Take the lock, recover from any crash, and make sure of a clean start.

    `job` is the path of the plan or the prompt. With `resume`, the iteration that `clew next` began goes on instead.
    """
    with ExitStack() as stack:
        last_run_ended = stack.enter_context(lock.hold(repo))
        stop_switch.request = repo.store.stop_request(os.getpid())
        stack.callback(stop_switch.request.unlink, missing_ok=True)
        repo.patience = WaitLimit(
            seconds=options.timeout or config.DEFAULT_TIMEOUT,
            hurry=lambda: stop_switch.now() or bool(stop_switch.signal_number),
            say=lambda text: emit("notice", text),
        )
        workspace, marker = Workspace(repo, emit, family=os.urandom(8).hex()), crash_marker.read(repo)
        resumed = False
        if marker and not marker.by_hand:
            recovery.recover(workspace, marker, last_run_ended)
        elif marker and resume:
            recovery.resume_by_hand(workspace, marker)
            resumed = True
        settings = config.load(repo.root)
        repo.patience.seconds = timeout = config.timeout_for(options, settings)
        confine = stack.enter_context(open_sandbox(options, settings, repo))
        guardian = stack.enter_context(new_guardian(repo, workspace.family, confine, options))
        memory = JobMemory(repo.root, job, lambda text: emit("notice", text))
        memory.is_private = not options.temporal  # Its prompts travel in commits, through the remote.
        checks = Checks(guardian, repo.root, emit, stop_switch.now)
        checks.reads.watched.update([job, *memory.files_in_use()])
        checks.recorder = ResultRecorder(repo.root, repo.store.shims, guardian.path)
        checks.tidy = workspace.tidy_after_check
        workspace.on_rewrite = checks.forget
        messages = MessageWriter(repo, guardian, emit, settings.commit_prefix, sandboxed=bool(confine))
        if not resumed:
            require_clean(workspace, messages, memory, job, in_worktree=options.worktree, is_plan=is_plan)
        workspace.job = job
        yield RunContext(
            repo=repo,
            workspace=workspace,
            memory=memory,
            guardian=guardian,
            checks=checks,
            baseline=Baseline(workspace, checks, memory),
            caller=Caller(options, settings, emit, stop_switch),
            committer=Committer(workspace, checks, messages, timeout),
            stop_switch=stop_switch,
            emit=emit,
            options=options,
            config=settings,
            confine=confine,
        )
