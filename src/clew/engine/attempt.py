"""The part of an iteration that can happen anywhere: here, in a worktree, or on another machine."""

import time
from dataclasses import dataclass, field
from typing import Protocol

from clew.agents import Reply
from clew.agents.caller import Call, Caller
from clew.base.process import Guardian
from clew.base.stopping import Halt, StopSwitch
from clew.checks import CheckResult, Checks
from clew.repo.git.history import AGENT_IDENTITY
from clew.repo.workspace.ignored import file_time
from clew.repo.workspace.tree import Workspace
from clew.repo.workspace.work import Work


@dataclass
class Assignment:
    """What an attempt is to do. Its fields are stored and sent to workers, so their names may not change."""

    keys: list[str]
    """What the job calls the work: in a plan, the keys of the boxes that it takes, or of its phase."""
    base: str
    """The commit or tree to start from."""
    call: Call | None = None
    command: str | None = None
    """For a `Run` action, in place of a call."""
    timeout: float = 0
    resume: str = ""
    """A commit whose change is made first: the last attempt's saved work."""
    allow_secrets: list[str] = field(default_factory=list)
    may_edit: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    approval: list[str] = field(default_factory=list)
    """The key and digest of the approval that it used up."""
    began: float = field(default_factory=time.time)

    @property
    def role(self) -> str:
        return self.call.role if self.call else "run"


@dataclass
class Attempt:
    """What came of an assignment, before it is judged."""

    assignment: Assignment
    agent: str = ""
    reply: Reply | None = None
    ran: CheckResult | None = None
    halt: Halt | None = None
    """Why it was cut off, if it was."""
    ref: str | None = None
    """Where its work is, if it was done elsewhere. Otherwise it is in the run's own files."""
    work: Work = field(default_factory=Work)
    """What was found when work done elsewhere was gathered."""
    began: float = 0
    """When the agent was started, if clew started it."""

    @property
    def claims_done(self) -> bool:
        return bool(self.reply and self.reply.report.result == "done")


class Executor(Protocol):
    """Runs attempts somewhere other than the run's own folder. They are still judged and committed there."""

    def takes(self, assignment: Assignment) -> bool:
        """If not, the attempt runs in the run's own folder, while nothing else is committed."""

    def start(self, assignment: Assignment) -> None: ...

    def wait(self) -> Attempt | None:
        """An attempt that has ended, or None if none has for a moment."""

    def done(self, attempt: Attempt) -> None:
        """Its result is now in the branch or under another ref, so the executor's own copy can go."""


def resume_saved_work(assignment: Assignment, workspace: Workspace) -> None:
    """Put the last attempt's saved work in the files, if this one is to start from it."""
    if assignment.resume:
        workspace.apply_saved(assignment.resume)
        workspace.index.publish()


def perform(
    assignment: Assignment,
    workspace: Workspace,
    guardian: Guardian,
    checks: Checks,
    caller: Caller,
    stop_switch: StopSwitch,
) -> Attempt:
    """Call the agent, or run the command, in a workspace that is in flight."""
    attempt = Attempt(assignment)
    resume_saved_work(assignment, workspace)
    checks.prepare()
    attempt.began = file_time()
    workspace.ignored.release(assignment.may_edit)
    try:
        if call := assignment.call:
            if call.role == "split":
                agent, attempt.reply = caller.call_in_copy(call, guardian, workspace.repo)
            else:
                agent, attempt.reply = caller.call(call, guardian, workspace.root, workspace.has_changed)
            attempt.agent = agent.name
        elif assignment.command:
            attempt.ran = checks.run_once(assignment.command, assignment.timeout, "run", AGENT_IDENTITY)
            stop_switch.check()
    except Halt as halt:
        attempt.halt = halt
    return attempt
