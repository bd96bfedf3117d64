"""Deciding when a workspace's crash marker is written and removed. `Workspace.in_flight` is the way to use it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from clew.base.stopping import Halt
from clew.repo import crash_marker
from clew.repo.crash_marker import CrashMarker
from clew.repo.git import Repo

Notes = dict[str, Any]


class MarkerKeeper:
    def __init__(self, repo: Repo, on_begin: Callable[[], None], describe: Callable[[Notes], CrashMarker]) -> None:
        """`on_begin` is called before the first marker on each commit. `describe` makes a marker with these notes."""
        self._repo, self._on_begin, self._describe = repo, on_begin, describe
        self.is_written = False
        self._is_stale = False
        """It names the commit before the last. It is written again when a nested block begins or ends."""
        self._blocks: list[Notes] = []
        """The notes of each block that is open, outermost first."""
        self._notes: Notes = {}

    @contextmanager
    def block(self, notes: Notes, on_halt: Callable[[], object]) -> Iterator[None]:
        """`on_halt` clears up before the outermost block removes the marker after a `Halt`."""
        self._blocks.append(notes)
        try:
            if notes or len(self._blocks) == 1 or self._is_stale:
                self._write()
            yield
        except Halt:
            if len(self._blocks) == 1:
                on_halt()
                self._clear()
            raise
        finally:
            self._blocks.pop()
        if not self._blocks:
            self._clear()
        elif notes or self._is_stale:
            self._write()

    def leave(self, notes: Notes) -> None:
        """Write a marker whose notes stay until a commit, or until the outermost block ends."""
        self._notes = notes
        self._write()

    def note_commit(self) -> None:
        self._is_stale = True
        if self._notes:  # They are about the work that has now been committed.
            self.leave({})

    def forget(self) -> None:
        """Go on as if no marker had been written. One that is on disk stays there."""
        self.is_written, self._is_stale, self._notes = False, False, {}

    def _write(self) -> None:
        if not self.is_written or self._is_stale:
            self._on_begin()
        notes = {name: value for each in (self._notes, *self._blocks) for name, value in each.items()}
        crash_marker.write(self._repo, self._describe(notes))
        self.is_written, self._is_stale = True, False

    def _clear(self) -> None:
        crash_marker.clear(self._repo)
        self.forget()
