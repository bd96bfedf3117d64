"""Keeping the machine awake during a run, which would stall if a laptop went to sleep."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_INHIBITORS = {
    "caffeinate": ("-i", "-s"),
    "systemd-inhibit": ("--what=idle:sleep", "--who=clew", "--why=A run is going on"),
}


@contextmanager
def staying_awake() -> Iterator[None]:
    """Prevent sleep. Does nothing if the system has no program for that, or does not let this user run it."""
    if not (name := next(filter(shutil.which, _INHIBITORS), None)):
        yield
        return
    # It lasts as long as `cat`, which ends when this process closes the pipe or is killed.
    with subprocess.Popen(
        [name, *_INHIBITORS[name], "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as inhibitor:
        try:
            yield
        finally:
            inhibitor.terminate()
