"""How long clew waits for what git itself would wait for without end: a signer, a hook, another git's lock."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_GRACE = 10.0
"""Seconds that are always allowed, since a run whose time is up must still make its last commit."""


@dataclass
class WaitLimit:
    seconds: float = 1800.0
    hurry: Callable[[], bool] = bool
    """Whether the run has been told to stop."""
    say: Callable[[str], object] = len
    """Tells the person what is being waited for."""

    def timer(self) -> Callable[[], bool]:
        """Start waiting. The function that this returns says whether to give up."""
        started = time.monotonic()

        def is_over() -> bool:
            waited = time.monotonic() - started
            if waited <= _GRACE or (waited <= self.seconds and not self.hurry()):
                return False
            self.seconds = 0  # The run is about to end, and clearing up must not wait as long again.
            return True

        return is_over
