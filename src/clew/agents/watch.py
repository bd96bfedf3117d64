"""Following a running call: passing on what it does, and deciding when to cut it off."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from clew.agents.agent import OnActivity, ShouldStop
from clew.agents.model import IDLE, Activity, Ending, Outage, Request
from clew.agents.stream import Stream
from clew.base import units
from clew.base.process.guardian import variables

if TYPE_CHECKING:
    import psutil

_EXIT_GRACE = 10.0
"""Seconds that a CLI may outlive its closing event."""
_INTERRUPT_GRACE = 8.0
"""Seconds that an interrupted CLI gets to say what it has cost. It needs few, but the machine may be very busy."""
_ACTIVITY_INTERVAL = 0.2


class CallEnd(NamedTuple):
    """The fields of a Reply that say how the call ended."""

    ending: Ending
    detail: str
    outage: Outage | None = None


class Watch:
    """Watches one CLI process. The guardian asks `should_kill` several times a second."""

    def __init__(
        self,
        stream: Stream,
        request: Request,
        argv: Sequence[str],
        on_activity: OnActivity,
        should_stop: ShouldStop,
    ) -> None:
        self.marker = {"CLEW_CALL": os.urandom(8).hex()}
        """Variables that tell this call's processes from those of others that run beside it."""
        self._stream, self._request, self._arguments = stream, request, list(argv[1:])
        self._on_activity, self._should_stop = on_activity, should_stop
        self._started = self._last_seen_open = self._last_busy = time.monotonic()
        self._activity_sent_at = self._kill_at = 0.0
        self._cut_off: CallEnd | None = None

    def stdout(self, chunk: bytes) -> None:
        self._last_busy = time.monotonic()
        self._stream.stdout(chunk)

    def stderr(self, chunk: bytes) -> None:
        self._last_busy = time.monotonic()
        self._stream.stderr(chunk)

    def send_activity(self) -> None:
        self._activity_sent_at = time.monotonic()
        for text in self._stream.take_activity():
            self._on_activity(Activity(text, self._stream.usage))

    def should_kill(self) -> bool:
        """Whether to end the process now."""
        now, stream = time.monotonic(), self._stream
        if now - self._activity_sent_at > _ACTIVITY_INTERVAL:
            stream.poll()
            self.send_activity()
        if not self._cut_off:
            timed_out = now - self._started > self._request.timeout
            if stream.closed:
                return timed_out or now - self._last_seen_open > _EXIT_GRACE or self._should_stop()
            self._last_seen_open = now
            self._cut_off = self._reason_to_cut_off(timed_out)
            if self._cut_off and stream.cost_pending and self._interrupt():
                self._kill_at = now + _INTERRUPT_GRACE
        return self._cut_off is not None and (stream.closed or now >= self._kill_at)

    def outcome(self) -> CallEnd:
        return self._cut_off or self._overage() or self._as_reported()

    def _as_reported(self) -> CallEnd:
        if outage := self._stream.outage:
            return CallEnd("crashed", outage.message, outage)
        return CallEnd(self._stream.ending or "crashed", self._stream.detail)

    def _overage(self) -> CallEnd | None:
        overage = self._stream.overage
        return CallEnd("crashed", overage.message, overage) if overage and not self._request.allow_overage else None

    def _reason_to_cut_off(self, timed_out: bool) -> CallEnd | None:
        request = self._request
        if self._should_stop():
            return CallEnd("stopped", "it was stopped")
        if overage := self._overage():
            return overage
        is_idle = self._is_idle()
        if self._stream.should_give_up or ((timed_out or is_idle) and self._stream.outage):
            return self._as_reported()
        if (timed_out or is_idle) and (outage := self._stream.outage_if_cut_off):
            return CallEnd("crashed", outage.message, outage)
        if overspent := request.overspent(self._stream.usage):
            return CallEnd("budget", overspent)
        if timed_out:
            return CallEnd("timeout", f"it was still running after {units.duration(request.timeout)}")
        if is_idle:
            quiet = units.duration(request.idle_timeout or 0)
            return CallEnd("timeout", f"it was quiet for {quiet} {IDLE}")
        return None

    def _is_idle(self) -> bool:
        now, limit = time.monotonic(), self._request.idle_timeout
        if not limit or now - self._last_busy <= limit:
            return False
        if self._stream.running_tools or (self._stream.hides_running_tools and self._runs_a_command()):
            self._last_busy = now
        return self._last_busy < now

    def _runs_a_command(self) -> bool:
        """A CLI starts each shell command in a session of its own."""
        sessions = set()
        for process in self._processes():
            with contextlib.suppress(OSError):
                sessions.add(os.getsid(process.pid))
        return len(sessions) > 1

    def _processes(self) -> "Iterator[psutil.Process]":
        import psutil

        everyone = psutil.Process().children(recursive=True)
        return (process for process in everyone if self.marker.items() <= variables(process).items())

    def _interrupt(self) -> bool:
        """Send SIGINT to the CLI alone: not to its tools, and not to a sandbox around it."""
        import psutil

        sent = False
        for process in self._processes():
            with contextlib.suppress(psutil.Error, OSError, SystemError):
                if process.cmdline()[-len(self._arguments) :] == self._arguments and process.name() != "bwrap":
                    process.send_signal(signal.SIGINT)
                    sent = True
        return sent
