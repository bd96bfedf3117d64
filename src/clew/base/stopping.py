"""Stopping a run for a signal, `clew stop` or the deadline.

Each only sets a flag, so that no step is cut off half-way.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from clew.base.signals import CONTINUE


class Halt(Exception):
    """The run cannot continue. The current attempt's work is saved, and it does not count as an attempt."""

    def __init__(self, signal: str, reason: str) -> None:
        super().__init__(reason)
        self.signal = signal
        self.reason = reason


class StopSwitch:
    """Records that a run has been asked to stop, either now or after the current iteration."""

    def __init__(self, deadline: float | None = None) -> None:
        self.deadline = deadline
        self.signal_number: int | None = None
        self.request: Path | None = None
        """The file that `clew stop` makes."""
        self._reason_to_stop_now = ""

    def press(self, reason: str) -> None:
        """Ask the run to stop now."""
        self._reason_to_stop_now = self._reason_to_stop_now or reason

    def now(self) -> bool:
        """Whether whatever is running must be ended."""
        if self.deadline is not None and time.time() >= self.deadline:
            self.press("This run's time is up.")
        return bool(self._reason_to_stop_now)

    def check(self) -> None:
        """Raise Halt if the run must stop now."""
        if self.now():
            raise Halt(CONTINUE, self._reason_to_stop_now)

    def soon(self) -> str:
        """The reason that no further iteration may start, or an empty string."""
        if self._reason_to_stop_now or self.signal_number:
            return self._reason_to_stop_now or "Stopped by Ctrl-C."
        return "Stopped by `clew stop`." if self.request and self.request.exists() else ""

    def exit_code(self, complete: bool) -> int | None:
        """The shell's code for the signal that stopped the run, if one did."""
        return 128 + self.signal_number if self.signal_number and not complete else None

    def sleep_until(self, moment: float) -> None:
        """Sleep until a time on the wall clock, which keeps going while a laptop sleeps. Raises Halt on a stop."""
        while time.time() < moment:
            if self.now() or self.soon():
                raise Halt(CONTINUE, self.soon())
            time.sleep(0.1)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Handle signals. One Ctrl-C stops after this iteration. A second one, TERM or HUP stops now."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        numbers = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
        earlier = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if number != signal.SIGINT or self.signal_number:
            self.press(
                "Stopped by Ctrl-C." if number == signal.SIGINT else f"Stopped by {signal.Signals(number).name}."
            )
        elif os.isatty(2):
            os.write(2, b"\r\x1b[KStopping after this iteration. Press Ctrl-C again to stop now.\n")
        self.signal_number = number
