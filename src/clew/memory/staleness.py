"""Finding memory entries that may be out of date. `clew memory check` reports them, and a briefing marks them."""

import os
import stat
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from clew.memory import citations
from clew.memory.kinds import OF_THE_MOMENT
from clew.memory.layout import Layout
from clew.memory.notes import Entry

OLD_AFTER_DAYS = 14
_RECENT_COMMITS = 300


class Doubt(NamedTuple):
    """One reason to think that an entry is out of date."""

    entry: Entry
    line: int
    kind: str
    """`path`, `command`, `changed` or `age`."""
    reason: str


class _Cited(NamedTuple):
    entry: Entry
    line: int
    path: str

    @property
    def key(self) -> tuple[str, str, int, str]:
        """Identifies the citation, even if its entry moves within the file."""
        return self.entry.path, self.entry.text, self.line - self.entry.start, self.path


class Doubter:
    """Finds out-of-date entries. It caches git's answers until an entry, or a file that it cites, changes."""

    def __init__(self, *, depth: int | None = _RECENT_COMMITS) -> None:
        """`depth` is how many commits to look through, or None for all."""
        self._depth = depth
        self._unchanged: dict[object, int] = {}
        self._changed: set[object] = set()
        self._days: dict[tuple[str, str], date | None] = {}

    def doubts(self, layout: Layout, entries: Sequence[Entry], today: date) -> Iterator[Doubt]:
        for entry, cited in citations.missing_paths(layout.root, entries, depth=self._depth):
            yield Doubt(entry, cited.line, "path", f"`{cited.path}` is gone")
        for entry in entries:
            for line, command, manifest in citations.missing_commands(layout.root, entry):
                yield Doubt(entry, line, "command", f"`{command}` is not in {manifest}")
        for entry, line, path in self._outdated(layout, entries):
            yield Doubt(entry, line, "changed", f"`{path}` changed after this was written")
        for entry, day in self._dated(layout, entries):
            if day and (today - day).days > OLD_AFTER_DAYS:
                yield Doubt(entry, entry.start + 1, "age", f"{(today - day).days} days old")

    def _outdated(self, layout: Layout, entries: Sequence[Entry]) -> list[_Cited]:
        stamps = {
            _Cited(entry, cited.line, cited.path): stamp
            for entry in entries
            if entry.kind not in OF_THE_MOMENT
            for cited in citations.paths(entry)
            # A command that runs a script says nothing about what is in it.
            if not cited.is_run and not layout.holds(cited.path) and (stamp := _stamp(f"{layout.root}/{cited.path}"))
        }
        if unsure := [c for c in stamps if c.key not in self._changed and self._unchanged.get(c.key) != stamps[c]]:
            from clew.memory import history

            self._changed.update(_Cited(*c).key for c in history.changed_since(layout.root, unsure, self._depth))
            self._unchanged.update((cited.key, stamps[cited]) for cited in unsure)
        return [cited for cited in stamps if cited.key in self._changed]

    def _dated(self, layout: Layout, entries: Sequence[Entry]) -> list[tuple[Entry, date | None]]:
        """The entries about the current state, with their dates. A blocker with no date gets that of its commit."""
        current = [entry for entry in entries if entry.kind in ("blocker", "state", "next") and not entry.says_none]
        if undated := [e for e in current if e.kind == "blocker" and not e.day and (e.path, e.text) not in self._days]:
            from clew.memory import history

            days = history.days_written(layout.root, undated, self._depth)
            self._days.update(((entry.path, entry.text), days.get(entry)) for entry in undated)
        return [(entry, entry.day or self._days.get((entry.path, entry.text))) for entry in current]


def _stamp(file: str) -> int:
    """When a file last changed, or 0 if it is not a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return 0
    return status.st_ctime_ns if stat.S_ISREG(status.st_mode) else 0
