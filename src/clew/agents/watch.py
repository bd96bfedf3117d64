"""Following a running call: passing on what it does, and deciding when to cut it off."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clew import units
from clew.agents.model import Activity, Ending, Outage, Request
from clew.agents.report import safe
from clew.agents.stream import Stream
from clew.text import one_line
from clew.usage import Usage

LINGER = 10.0
"""Seconds that a CLI may outlive its closing event."""
_LAST_WORDS = 8.0
"""Seconds that an interrupted CLI gets to say what it has cost. It needs few, but the machine may be very busy."""
_NEWS_EVERY = 0.2


class Outcome(NamedTuple):
    ending: Ending
    detail: str
    outage: Outage | None = None


class Watch:
    def __init__(
        self,
        stream: Stream,
        request: Request,
        argv: Sequence[str],
        on_activity: Callable[[Activity], None],
        should_stop: Callable[[], bool],
    ) -> None:
        self.marker = {"CLEW_CALL": os.urandom(8).hex()}
        """Variables that tell this call's processes from those of others that run beside it."""
        self._stream, self._request, self._arguments = stream, request, list(argv[1:])
        self._on_activity, self._should_stop = on_activity, should_stop
        self._started = self._open_at = time.monotonic()
        self._told_at = self._end_at = 0.0
        self._cut: Outcome | None = None

    def usage(self) -> Usage:
        usage, price = self._stream.usage, self._request.price
        if price and usage.tokens and usage.cost_usd is None:
            return usage._replace(cost_usd=round(price.of(usage), 6))
        return usage

    def tell(self) -> None:
        self._told_at = time.monotonic()
        for text in self._stream.news():
            if line := one_line(safe(text), 200):
                self._on_activity(Activity(line, self.usage()))

    def tick(self) -> bool:
        """Whether to end the process now."""
        now, stream = time.monotonic(), self._stream
        if now - self._told_at > _NEWS_EVERY:
            stream.poll()
            self.tell()
        if not self._cut:
            late = now - self._started > self._request.timeout
            if stream.closed:
                return late or now - self._open_at > LINGER or self._should_stop()
            self._open_at = now
            self._cut = self._reason_to_cut(late)
            if self._cut and stream.owes_totals and self._interrupt():
                self._end_at = now + _LAST_WORDS
        return self._cut is not None and (stream.closed or now >= self._end_at)

    def outcome(self) -> Outcome:
        return self._cut or self._overage() or self._as_reported()

    def _as_reported(self) -> Outcome:
        if outage := self._stream.outage:
            return Outcome("crashed", outage.message, outage)
        return Outcome(self._stream.ending or "crashed", self._stream.detail)

    def _overage(self) -> Outcome | None:
        overage = self._stream.overage
        return Outcome("crashed", overage.message, overage) if overage and not self._request.allow_overage else None

    def _reason_to_cut(self, late: bool) -> Outcome | None:
        usage, request = self.usage(), self._request
        if self._should_stop():
            return Outcome("stopped", "it was stopped")
        if overage := self._overage():
            return overage
        if self._stream.hopeless or (late and self._stream.outage):
            return self._as_reported()
        if request.max_tokens is not None and usage.tokens > request.max_tokens:
            return Outcome("budget", f"it used {usage.tokens:,} tokens, and {request.max_tokens:,} were left")
        if request.max_cost is not None and (cost := usage.cost_usd or 0) > request.max_cost:
            return Outcome("budget", f"it cost {units.dollars(cost)}, and {units.dollars(request.max_cost)} was left")
        return Outcome("timeout", f"it was still running after {units.duration(request.timeout)}") if late else None

    def _interrupt(self) -> bool:
        """Send SIGINT to the CLI alone: not to its tools, and not to a sandbox around it."""
        import psutil

        sent = False
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):
                is_cli = process.cmdline()[-len(self._arguments) :] == self._arguments and process.name() != "bwrap"
                if is_cli and self.marker.items() <= process.environ().items():
                    process.send_signal(signal.SIGINT)
                    sent = True
        return sent
