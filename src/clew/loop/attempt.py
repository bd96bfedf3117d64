"""The part of an iteration that can happen anywhere: here, in a worktree, or on another machine."""

import time
from dataclasses import dataclass, field
from typing import Protocol

from clew.agents import Reply
from clew.checks import Checks, Result
from clew.git.history import AGENT_IDENTITY
from clew.loop.calls import Call, Caller
from clew.loop.halting import Brake, Halt
from clew.process import Guardian
from clew.workspace.tree import Workspace
from clew.workspace.work import Work


@dataclass
class Assignment:
    keys: list[str]
    """Of the boxes that it takes, or of its phase."""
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
    assignment: Assignment
    agent: str = ""
    reply: Reply | None = None
    ran: Result | None = None
    halt: Halt | None = None
    """It was cut off."""
    ref: str | None = None
    """Where its work is, if it was done elsewhere. Otherwise it is in the run's own files."""
    work: Work = field(default_factory=Work)
    """What was found when work done elsewhere was gathered."""


class Place(Protocol):
    """Where attempts run."""

    def takes(self, assignment: Assignment) -> bool:
        """If not, the attempt runs in the run's own folder, while nothing else is committed."""

    def start(self, assignment: Assignment) -> None: ...

    def wait(self) -> Attempt | None:
        """An attempt that has ended, or None if none has for a moment."""

    def done(self, attempt: Attempt) -> None:
        """Its result is now in the branch or under another ref, so the place's own copy can go."""


def bring_back(assignment: Assignment, workspace: Workspace) -> None:
    """Put the last attempt's saved work in the files, if this one is to start from it."""
    if assignment.resume:
        workspace.apply(f"{assignment.resume}^", assignment.resume)
        workspace.index.publish()


def perform(
    assignment: Assignment, workspace: Workspace, guardian: Guardian, checks: Checks, caller: Caller, brake: Brake
) -> Attempt:
    attempt = Attempt(assignment)
    bring_back(assignment, workspace)
    workspace.ignored.release(assignment.may_edit)
    checks.forget()
    try:
        if assignment.call:
            agent, attempt.reply = caller.call(assignment.call, guardian, workspace.root)
            attempt.agent = agent.name
        elif assignment.command:
            attempt.ran = checks.run_once(assignment.command, assignment.timeout, "run", AGENT_IDENTITY)
            brake.check()
    except Halt as halt:
        attempt.halt = halt
    return attempt
