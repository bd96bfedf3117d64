"""What goes into an agent call, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from clew.agents.report import Report
from clew.base import units
from clew.base.config import DEFAULT_TIMEOUT
from clew.base.usage import Price, Usage

MAX_TEXT = 200_000
"""The most bytes that are kept of a final message."""

TURNING_POINT = "# Where things stand"
"""The heading in a prompt before which nothing changes from one iteration to the next, so that it can be cached."""

IDLE = "with no tool running, which is its `idle_timeout`"

Ending = Literal["finished", "timeout", "budget", "stopped", "overflow", "crashed"]
OutageKind = Literal["missing", "login", "setup", "limit", "overload", "network", "overage", "crash"]
TRANSIENT_OUTAGES: tuple[OutageKind, ...] = ("overload", "network", "crash")
"""The outages that may end by themselves. A `crash` is a failure whose cause clew does not know."""


class AgentSession(NamedTuple):
    """Asks the agent to keep its session. With an id, it resumes that one."""

    id: str | None = None


@dataclass(frozen=True)
class Request:
    """One call, as a back end gets it."""

    prompt: str
    role: str
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    access: str = "workspace"
    """`read`, `workspace` or `full`."""
    tools: str | None = None
    """An allow-list in the agent's own names. The default is a small set for the shell and files."""
    model: str | None = None
    effort: str | None = None
    """`low`, `medium`, `high` or `max`."""
    timeout: float = DEFAULT_TIMEOUT
    # What is left of the budgets for this call.
    max_cost: float | None = None
    max_tokens: int | None = None
    price: Price | None = None
    """Turns tokens into a cost where the agent reports none."""
    allow_overage: bool = False
    session: AgentSession | None = None
    copy_of: Path | None = None
    """The original folder, if `cwd` is a throw-away copy."""
    idle_timeout: float | None = None
    """The call ends once it has been quiet for this long, with no tool running."""

    def prompt_in_two(self) -> tuple[str, str]:
        """The start of the prompt that other calls share, which may be empty, and the rest."""
        start, heading, rest = self.prompt.partition(f"\n\n{TURNING_POINT}\n\n")
        return (start, heading.lstrip() + rest) if heading else ("", self.prompt)

    def priced(self, usage: Usage) -> Usage:
        """The usage, with a cost from `price` if it has none."""
        if self.price and usage.tokens and usage.cost_usd is None:
            return usage._replace(cost_usd=round(self.price.of(usage), 6))
        return usage

    def overspent(self, usage: Usage) -> str | None:
        """How this usage exceeds the call's budget, if it does."""
        if self.max_tokens is not None and usage.tokens > self.max_tokens:
            return f"it used {usage.tokens:,} tokens, and {self.max_tokens:,} were left"
        if self.max_cost is not None and (cost := self.priced(usage).cost_usd or 0) > self.max_cost:
            return f"it cost {units.dollars(cost)}, and {units.dollars(self.max_cost)} was left"
        return None


class Outage(NamedTuple):
    """Why the agent could not work, when the cause is not the work."""

    kind: OutageKind
    message: str
    resets_at: float | None = None


class Quota(NamedTuple):
    """The most used of a subscription's limits: the share that is used, and when it resets."""

    used: float
    resets_at: float | None = None


class Activity(NamedTuple):
    """What the agent is doing now, in one line, and what the call has used so far."""

    text: str
    usage: Usage


class Probe(NamedTuple):
    """What `clew doctor` can learn about an agent without calling a model. None where it cannot tell."""

    version: str | None = None
    logged_in: bool | None = None
    broken: bool = False
    """It is installed, but does not start."""
    fault: str = ""
    """Why not, if that is known."""
    payer: str = ""
    """The stored login that pays, as in `your Claude subscription`."""


@dataclass(frozen=True)
class Reply:
    """How a call ended. It is sent between machines, so its field names must not change."""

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
    """The tokens in its largest request, where the agent says."""
    session_id: str | None = None
    denied: tuple[str, ...] = ()
    """The tool calls that the agent was not allowed to make."""
    model: str = ""
    """The one that was asked for, if any was."""
    last_activity: tuple[str, ...] = ()
    """The last few things that it was seen to do."""
    warnings: tuple[str, ...] = ()
    """What the agent could not do as it was asked, such as use a certain model."""

    @property
    def was_idle(self) -> bool:
        """Whether its timeout was the one for silence."""
        return self.ending == "timeout" and self.detail.endswith(IDLE)
