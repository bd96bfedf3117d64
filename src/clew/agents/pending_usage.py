"""What agents have spent that no commit records yet. It is kept on disk too, since a crash refunds nothing."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.usage import Usage
from clew.repo.git import Repo


class Bill(NamedTuple):
    """It is stored as a list, so new fields go last."""

    phase: str
    """The key of the phase that the call was for."""
    usage: Usage
    model: str = ""


def total(bills: Iterable[Bill]) -> Usage:
    return reduce(Usage.plus, (bill.usage for bill in bills), Usage())


class PendingUsage:
    """The usage of each call until a commit records it. Several threads may add to it.

    A bill is "running" during its call, "owed" once the call has ended, and "taken" while its commit is being made.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._path: Path | None = None
        self._committed = Usage()
        """The total in git. After a crash it shows whether the commit with the taken bills was made."""
        self._taken: list[Bill] = []
        self._owed: list[Bill] = []
        self._running: dict[int, Bill] = {}

    def open(self, repo: Repo, name: str, committed: Usage) -> None:
        """Load what a crash or a failed commit left unrecorded. `committed` is this job's total in git."""
        with self._lock:
            if not self._path:
                self._path = repo.store.pending_usage(name)
                self._read(self._path)
            if committed == self._committed:
                self._owed = self._taken + self._owed
            elif committed.tokens != self._committed.plus(self.taken).tokens:
                self._owed = []  # Another plan has taken its place.
            self._committed, self._taken = committed, []

    @property
    def owed(self) -> bool:
        return bool(self._owed)

    @property
    def taken(self) -> Usage:
        return total(self._taken)

    def update_running(self, call: int, bill: Bill) -> None:
        """Note what a call has used so far."""
        with self._lock:
            if bill.usage != Usage() and bill != self._running.get(call):
                self._running[call] = bill
                self._write()

    def add(self, call: int, bill: Bill) -> None:
        """Record the bill of a call that has ended."""
        with self._lock:
            self._running.pop(call, None)
            if bill.usage != Usage():
                self._owed.append(bill)
                self._write()

    def take(self) -> list[Bill]:
        """Hand over the bills that are owed. The next commit must record them."""
        with self._lock:
            bills, self._owed = self._owed, []
            if bills:
                self._taken += bills
                self._write()
            return bills

    def settle(self, committed: Usage) -> None:
        """Forget the taken bills, now that a commit has brought the total in git to `committed`."""
        with self._lock:
            if self._taken or committed != self._committed:
                self._committed, self._taken = committed, []
                self._write()

    def _read(self, path: Path) -> None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            data = json.loads(path.read_bytes())
            stored = (data[name] for name in ("taken", "owed"))
            taken, owed = ([Bill(phase, Usage(*used), *rest) for phase, used, *rest in bills] for bills in stored)
            self._committed, self._taken, self._owed = Usage(*data["committed"]), taken, owed

    def _write(self) -> None:
        if not self._path:
            return
        owed = [*self._owed, *self._running.values()]
        data = {"committed": self._committed, "taken": self._taken, "owed": owed}
        with suppress(ClewError, OSError):  # A full disk must not cut off a call. The next commit will report it.
            if owed or self._taken:
                write_atomic(self._path, json.dumps(data).encode())
            else:
                self._path.unlink(missing_ok=True)
