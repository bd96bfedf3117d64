"""One call of an agent, from its start to its reply. Waiting and retrying are the caller's business."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from clew import units
from clew.agents.agent import Agent
from clew.agents.model import Activity, Ending, Outage, Reply, Request
from clew.agents.report import parse_report, safe
from clew.agents.stream import MAX_TEXT, Stream
from clew.errors import BLOCKED, UNAVAILABLE, ClewError
from clew.process import Exit, Guardian
from clew.text import one_line, tail
from clew.usage import Usage

LINGER = 10.0
"""Seconds that a CLI may outlive its closing event."""
_NEWS_EVERY = 0.2


def _ignore(_: Activity) -> None:
    pass


def call(
    agent: Agent,
    request: Request,
    guardian: Guardian,
    *,
    on_activity: Callable[[Activity], None] = _ignore,
    should_stop: Callable[[], bool] = bool,
) -> Reply:
    if request.access not in ("read", "workspace", "full"):
        raise ClewError(f"There is no access called `{request.access}`.", "Use read, workspace or full.")
    if request.session is not None and not agent.resumes:
        raise ClewError(f"clew cannot resume a session of {agent.label}.", "Use --agent claude.")
    stream = agent.stream()
    watch = _Watch(stream, request, on_activity, should_stop)
    with tempfile.TemporaryDirectory(prefix="clew-agent-", ignore_cleanup_errors=True) as scratch:
        launch = agent.launch(request, Path(scratch))
        ended = guardian.run(
            launch.argv,
            cwd=request.cwd,
            timeout=request.timeout,
            stdout=stream.stdout,
            stderr=stream.stderr,
            stdin=(request.prompt if launch.stdin is None else launch.stdin).encode(errors="replace"),
            env={**launch.env, **request.env, "CLEW_ROLE": request.role},
            writable=[*agent.folders(), Path(scratch)],
            should_stop=watch.tick,
        )
    stream.finish(None if ended.timed_out or ended.stopped else ended.code)
    watch.tell()
    ending, detail, outage = watch.outcome(ended)
    text = tail(safe(stream.text()), MAX_TEXT)
    return Reply(
        text=text,
        report=parse_report(text),
        usage=watch.usage(),
        ending=ending,
        detail=_brief(detail),
        exit_code=ended.code,
        seconds=ended.seconds,
        transcript=safe(stream.transcript.text()),
        outage=outage and outage._replace(message=_brief(outage.message)),
        quota=stream.quota,
        peak_context=stream.peak_context,
        session_id=stream.session_id,
    )


def ask(
    agent: Agent,
    prompt: str,
    *,
    role: str,
    cwd: Path,
    access: str = "read",
    model: str | None = None,
    timeout: float = 1800.0,
    on_activity: Callable[[Activity], None] = _ignore,
) -> Reply:
    """A call for a job outside the loop, which either finishes or raises."""
    with Guardian() as guardian:
        request = Request(prompt, role, cwd, access=access, model=model, timeout=timeout)
        reply = call(agent, request, guardian, on_activity=on_activity)
    if reply.outage:
        cause = f"The agent ({agent.label}) is not available: {reply.outage.message}"
        raise ClewError(cause, agent.remedy(reply.outage), exit_code=UNAVAILABLE)
    if reply.ending != "finished":
        raise ClewError(f"The agent ({agent.label}) did not finish: {reply.detail}", exit_code=BLOCKED)
    return reply


def _brief(text: str) -> str:
    """One line. Of a long complaint, the start names the failure and the end usually names its cause."""
    flat = one_line(safe(text), 10_000)
    return flat if len(flat) <= 400 else f"{flat[:170].rstrip()} … {flat[-220:].lstrip()}"


class _Watch:
    """Follows a running call: passes on what it does, and decides when to cut it off."""

    def __init__(
        self, stream: Stream, request: Request, on_activity: Callable[[Activity], None], should_stop: Callable[[], bool]
    ) -> None:
        self._stream, self._request = stream, request
        self._on_activity, self._should_stop = on_activity, should_stop
        self._told_at = 0.0
        self._open_at = time.monotonic()
        self._cut: tuple[Ending, str, Outage | None] | None = None

    def usage(self) -> Usage:
        usage, price = self._stream.usage, self._request.price
        if price and usage.tokens and not usage.cost_usd:  # OpenCode reports $0 for a model that it has no price for.
            return usage._replace(cost_usd=round(price.of(usage), 6))
        return usage

    def tell(self) -> None:
        self._told_at = time.monotonic()
        for text in self._stream.news():
            if line := one_line(safe(text), 200):
                self._on_activity(Activity(line, self.usage()))

    def tick(self) -> bool:
        now, stream = time.monotonic(), self._stream
        if now - self._told_at > _NEWS_EVERY:
            self.tell()
        if stream.closed:
            return self._should_stop() or now - self._open_at > LINGER
        self._open_at = now
        if self._should_stop():
            self._cut = ("stopped", "it was stopped", None)
        elif stream.overage and not self._request.allow_overage:
            self._cut = ("crashed", stream.overage.message, stream.overage)
        elif spent := self._overspent():
            self._cut = ("budget", spent, None)
        return stream.hopeless or self._cut is not None

    def outcome(self, ended: Exit) -> tuple[Ending, str, Outage | None]:
        stream = self._stream
        if self._cut and not ended.timed_out:
            return self._cut
        if stream.overage and not self._request.allow_overage:
            return "crashed", stream.overage.message, stream.overage
        if stream.outage:
            return "crashed", stream.outage.message, stream.outage
        if ended.timed_out and not stream.closed:
            return "timeout", f"it was still running after {units.duration(self._request.timeout)}", None
        return stream.ending or "crashed", stream.detail, None

    def _overspent(self) -> str:
        usage, request = self.usage(), self._request
        if request.max_tokens is not None and usage.tokens > request.max_tokens:
            return f"it used {usage.tokens:,} tokens, and {request.max_tokens:,} were left"
        if request.max_cost is not None and usage.cost_usd is not None and usage.cost_usd > request.max_cost:
            return f"it cost {units.dollars(usage.cost_usd)}, and {units.dollars(request.max_cost)} was left"
        return ""
