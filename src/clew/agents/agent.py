"""What every agent back end provides: run a request, stream its activity, and return a reply."""

import os
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from clew.agents.model import MAX_TEXT, Activity, Outage, Probe, Reply, Request
from clew.agents.report import sanitize
from clew.base.errors import ClewError
from clew.base.process import Guardian
from clew.base.text import one_line, tail

OnActivity = Callable[[Activity], None]
ShouldStop = Callable[[], bool]


class Agent(ABC):
    """A back end. Only `name`, `label`, `enforces` and `run` are required."""

    name: str
    """What flags, settings and plans call it. It need not be the name of a program."""
    label: str
    """What messages call it."""
    enforces: ClassVar[dict[str, str]]
    """How far it enforces `read`, `workspace` and `tools`, in a sentence each."""
    install: ClassVar[str] = ""
    """The command that installs it."""
    login: ClassVar[str] = ""
    """The command that logs in."""
    key_variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that can hold its API key."""
    payers: ClassVar[dict[str, str]] = {}
    """The variables that decide who pays in place of its stored login, strongest first, and whom each one bills."""
    oldest_version: ClassVar[str] = ""
    """The oldest version that is known to take what clew passes to it."""
    extra: ClassVar[str] = ""
    """The extra of clew's that it needs."""
    extra_args: tuple[str, ...] = ()
    """The flags from its `args` setting."""
    reports_tokens: ClassVar[bool] = True
    reports_cost: ClassVar[bool] = False
    usage_is_unknown: ClassVar[bool] = False
    """Only a call can show which of those two it reports."""
    reports_tool_calls: ClassVar[bool] = True
    """If not, its activity is only an echo of its output."""
    effort_control: ClassVar[str] = ""
    """What `Request.effort` becomes, if it has such a control."""
    resumes: ClassVar[bool] = False
    """Whether it supports `Request.session`."""

    @abstractmethod
    def run(self, request: Request, guardian: Guardian, on_activity: OnActivity, should_stop: ShouldStop) -> Reply:
        """Make one call. Waiting out an outage and trying again are left to the Caller.

        The call must end early once `should_stop` is true, or the request's timeout or budget is used up. Any process
        must be started through `guardian`, which applies the sandbox and ends whatever the process leaves running.
        """

    @property
    def starts(self) -> str:
        """The program or the shell command that it starts, if it starts one."""
        return ""

    def why_not_installed(self) -> str | None:
        """None if it is installed. This starts no process."""
        return None

    def missing_extra(self) -> ClewError | None:
        """The error to raise if it is installed, but the extra that it needs is not."""
        return None

    def probe(self) -> Probe:
        """Find out whether it starts and is logged in, without calling a model."""
        return Probe()

    def require_sandbox_support(self) -> None:  # noqa: B027
        """Raise ClewError if it cannot work inside clew's sandbox on this machine."""

    def billing_note(self) -> str:
        """A sentence on who pays, where the environment makes that someone other than the stored login."""
        for variable, payer in self.payers.items():
            if os.environ.get(variable, "").lower() not in ("", "0", "false"):
                return f"{variable} is set, so {self.label} bills {payer}."
        return ""

    def warnings(self) -> list[str]:
        """What is wrong with its set-up on this machine, as far as files can tell. This starts no process."""
        return []

    def advice(self, outage: Outage) -> str:
        """What a person can do about an outage."""
        if outage.kind == "limit" and outage.resets_at:
            return f"Try again after {time.strftime('%a %H:%M', time.localtime(outage.resets_at))}."
        return {
            "missing": f"Install it: {self.install}" if self.install else "Install it, or correct the command.",
            "login": f"Log in: {self.login}" if self.login else "Start it yourself, and log in.",
            "setup": "Check the model and the CLI's own settings"
            + (f", or update it: {self.install}" if self.install else "."),
            "crash": "See whether it works when you start it yourself, then try again.",
            "network": "Check the network, then try again.",
            "overage": "Wait for the limit to reset, or set `allow_overage` to use paid overage.",
        }.get(outage.kind, "Try again later, or choose another agent with --agent.")

    def __repr__(self) -> str:
        return f"<{self.label}>"


def run_request(
    agent: Agent,
    request: Request,
    guardian: Guardian,
    *,
    on_activity: OnActivity = lambda _: None,
    should_stop: ShouldStop = lambda: False,
) -> Reply:
    """`Agent.run`, with what no back end should have to repeat: checking the request, pricing, and masking secrets."""
    if request.access not in ("read", "workspace", "full"):
        raise ClewError(f"There is no access called `{request.access}`.", "Use read, workspace or full.")
    if request.session is not None and not agent.resumes:
        raise ClewError(f"clew cannot resume a session of {agent.label}.", "Choose another agent with --agent.")

    latest: deque[str] = deque(maxlen=3)

    def pass_on(activity: Activity) -> None:
        if line := one_line(sanitize(activity.text), 200):
            latest.append(line)
            on_activity(Activity(line, request.priced(activity.usage)))

    reply = agent.run(request, guardian, pass_on, should_stop)
    return replace(
        reply,
        text=tail(sanitize(reply.text), MAX_TEXT),
        usage=request.priced(reply.usage),
        model=request.model or "",
        last_activity=tuple(latest),
        detail=shorten_error(reply.detail),
        transcript=sanitize(reply.transcript),
        outage=reply.outage and reply.outage._replace(message=shorten_error(reply.outage.message)),
        denied=tuple(dict.fromkeys(one_line(sanitize(denial), 120) for denial in reply.denied)),
        warnings=tuple(map(shorten_error, reply.warnings)),
    )


def shorten_error(text: str) -> str:
    """One line that keeps both ends: the start names the failure, and the end usually names its cause."""
    flat = one_line(sanitize(text), 10_000)
    return flat if len(flat) <= 400 else f"{flat[:170].rstrip()} … {flat[-220:].lstrip()}"
