"""What clew must know about an agent CLI. Each CLI is one subclass, in a module of the same name."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar, NamedTuple

from clew.agents.model import Outage, Request
from clew.agents.stream import Stream

PUBLISHING = (
    *("git push", "git send-pack", "git send-email", "git subtree push", "git lfs push"),
    *(f"gh pr {verb}" for verb in ("create", "merge", "close", "comment", "review")),
    *(f"gh issue {verb}" for verb in ("create", "close", "comment", "delete")),
    *(f"gh release {verb}" for verb in ("create", "upload", "edit", "delete")),
    *("gh repo create", "gh repo delete", "gh repo edit", "gh gist create", "gh workflow run"),
    *("glab mr create", "glab mr merge", "glab release create"),
    *(f"{tool} publish" for tool in ("npm", "pnpm", "yarn", "yarn npm", "bun", "deno", "cargo", "dart pub")),
    *(f"{tool} publish" for tool in ("uv", "poetry", "hatch", "flit", "pdm")),
    *(f"{tool} push" for tool in ("docker", "docker image", "podman", "helm", "gem", "dotnet nuget")),
    *("npm unpublish", "twine upload", "python -m twine upload", "python3 -m twine upload", "mvn deploy"),
)
"""The starts of commands that `workspace` access denies."""
PUSH_PATTERNS = ("git -* push", "git -* push *", "*=* git push", "*=* git push *")
"""The same for `git -C dir push` and `NAME=value git push`, as wildcards."""

Run = Callable[[Sequence[str]], tuple[int, str]]
"""Runs the CLI with these arguments, and gives its exit code and output."""


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str] = MappingProxyType({})
    stdin: str | None = None
    """In place of the prompt, for a CLI that needs it escaped."""
    tidy: Callable[[], object] = bool
    """Undoes, after the call, what the CLI itself changes in the work tree."""


class Agent(ABC):
    name: ClassVar[str]
    label: str
    install: ClassVar[str] = ""
    """The command that installs it."""
    login: ClassVar[str] = ""
    """The command that logs in."""
    reports_tokens: ClassVar[bool] = True
    reports_cost: ClassVar[bool] = False
    resumes: ClassVar[bool] = False
    """Whether it can honour `Request.session`."""
    enforces: ClassVar[dict[str, str]]
    """How far it enforces `read`, `workspace` and `tools`, in a sentence each."""

    @abstractmethod
    def launch(self, request: Request, scratch: Path) -> Launch:
        """The command line for a call. `scratch` is an empty folder that lasts as long as the call."""

    @abstractmethod
    def stream(self, scratch: Path) -> Stream:
        """A reader for the output of one call."""

    def folders(self) -> list[Path]:
        """What the CLI writes for itself, which a sandbox must leave writable."""
        return []

    def logged_in(self, run: Run) -> bool | None:
        """Find out without calling a model. None if there is no way."""
        return None

    def remedy(self, outage: Outage) -> str:
        """What a person can do about an outage."""
        if outage.kind == "limit" and outage.resets_at:
            return f"Try again after {time.strftime('%a %H:%M', time.localtime(outage.resets_at))}."
        return {
            "missing": f"Install it: {self.install}" if self.install else "Install it, or correct the command.",
            "login": f"Log in: {self.login}",
            "setup": f"Check the model and the CLI's own settings, or update it: {self.install}",
            "network": "Check the network, then try again.",
            "overage": "Wait for the limit to reset. A run may use paid overage if `allow_overage` is set.",
        }.get(outage.kind, "Try again later, or choose another agent with --agent.")

    def __repr__(self) -> str:
        return f"<{self.label}>"


def folder(variable: str, default: str) -> Path:
    """The folder that a variable names, else the default one under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)
