"""What goes into an agent call, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from clew.agents.report import Report
from clew.usage import Price, Usage

Ending = Literal["finished", "timeout", "budget", "stopped", "overflow", "crashed"]
OutageKind = Literal["missing", "login", "setup", "limit", "overload", "network", "overage"]


class Session(NamedTuple):
    """Asks the CLI to keep its session, and with an id to resume one. Only `clew compare` wants either."""

    id: str | None = None


@dataclass(frozen=True)
class Request:
    prompt: str
    role: str
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    access: str = "workspace"
    """`read`, `workspace` or `full`."""
    tools: str | None = None
    """The CLI's own allow-list, in place of a lean set for shell and files."""
    model: str | None = None
    timeout: float = 1800.0
    max_cost: float | None = None
    max_tokens: int | None = None
    """With `max_cost`, what is left for this call."""
    price: Price | None = None
    """Turns tokens into a cost where the CLI reports none."""
    allow_overage: bool = False
    session: Session | None = None


class Outage(NamedTuple):
    """Why the agent could not work, when the cause is not the work."""

    kind: OutageKind
    message: str
    resets_at: float | None = None


class Quota(NamedTuple):
    """The fullest of a subscription's windows: the share of it that is used, and when it empties."""

    used: float
    resets_at: float | None = None


class Activity(NamedTuple):
    """What the agent is doing now, in one line that is safe to show, and what the call has used so far."""

    text: str
    usage: Usage


class Probe(NamedTuple):
    """None where the CLI does not say."""

    version: str | None
    logged_in: bool | None


@dataclass(frozen=True)
class Reply:
    text: str
    """The final message."""
    report: Report
    usage: Usage
    ending: Ending
    """`crashed` whenever there is an outage."""
    detail: str
    """Why it did not finish, in one line."""
    exit_code: int
    seconds: float
    transcript: str
    outage: Outage | None = None
    quota: Quota | None = None
    peak_context: int | None = None
    """The tokens in its largest request, where the CLI says."""
    session_id: str | None = None
