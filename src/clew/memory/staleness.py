"""The one idea of what is out of date. A briefing marks it, `check` and the board report it, and it fails a handoff."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from clew.memory import citations
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import OF_THE_MOMENT
from clew.memory.layout import Layout
from clew.memory.notes import Entry, date_in, label_of
from clew.memory.retiring import Retired

OLD_AFTER_DAYS = 14
_RECENT_COMMITS = 300
_RULES = ("convention", "constraint", "preference")
_TELLS_WHAT_TO_DO = re.compile(
    r"(?i)\b(?:always|never|must|should|every (?:change|release|commit|new)|each (?:change|release|commit|new)"
    r"|whenever|go(?:es)? (?:in|into))\b|^(?:add|update|put|keep|record|list|bump|register|note)\b"
)


class Doubt(NamedTuple):
    """One reason to think that an entry is out of date."""

    entry: Entry
    line: int
    kind: str
    """`path`, `command`, `changed`, `age` or `retired`."""
    reason: str


class _Cited(NamedTuple):
    entry: Entry
    line: int
    path: str

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the citation, even if its entry moves within the file."""
        return self.entry.path, self.entry.text, self.line - self.entry.start, self.path, self.entry.confirmed


class Doubter:
    """Finds out-of-date entries. It caches git's answers until an entry, or a file that it cites, changes."""

    def __init__(self, *, depth: int | None = _RECENT_COMMITS) -> None:
        """`depth` is how many commits to look through, or None for all."""
        self._depth = depth
        self._unchanged: dict[object, int] = {}
        self._changed: set[object] = set()
        self._days: dict[tuple[str, str], date | None] = {}

    def doubts(self, draft: MemoryDraft, entries: Sequence[Entry], today: date) -> Iterator[Doubt]:
        layout = draft.layout
        for entry in (e for e in filter(Retired(draft).has_come_back, entries) if not layout.is_archive(e.path)):
            yield Doubt(entry, entry.start + 1, "retired", "it has been retired, and a merge may have brought it back")
        for entry, cited in citations.missing_paths(layout.root, entries, depth=self._depth):
            yield Doubt(entry, cited.line, "path", f"`{cited.path}` is gone")
        for entry in entries:
            for line, command, manifest in citations.missing_commands(layout.root, entry):
                yield Doubt(entry, line, "command", f"`{command}` is not in {manifest}")
        for entry, line, path in self._outdated(layout, entries):
            yield Doubt(entry, line, "changed", f"`{path}` changed after this was written")
        for entry, day in self._dated(layout, entries):
            if (today - day).days > OLD_AFTER_DAYS:
                yield Doubt(entry, entry.start + 1, "age", f"{(today - day).days} days old")

    def _outdated(self, layout: Layout, entries: Sequence[Entry]) -> list[_Cited]:
        stamps = {
            _Cited(entry, cited.line, cited.path): stamp
            for entry in entries
            # Changing the file that a rule names is most often obeying it.
            if entry.kind not in (*OF_THE_MOMENT, *_RULES) and not _TELLS_WHAT_TO_DO.search(entry.body[:300])
            for cited in citations.paths(entry)
            # A command that runs a script says nothing about what is in it.
            if not cited.is_run and not layout.holds(cited.path) and (stamp := _stamp(f"{layout.root}/{cited.path}"))
        }
        if unsure := [c for c in stamps if c.key not in self._changed and self._unchanged.get(c.key) != stamps[c]]:
            from clew.memory import history

            self._changed.update(_Cited(*c).key for c in history.changed_since(layout.root, unsure, self._depth))
            self._unchanged.update((cited.key, stamps[cited]) for cited in unsure)
        return [cited for cited in stamps if cited.key in self._changed]

    def _dated(self, layout: Layout, entries: Sequence[Entry]) -> list[tuple[Entry, date]]:
        """The entries about the present, each with the day on which it was last known to hold.

        One with no date goes by its commit. A state or a list of next steps that is written by hand counts as a whole:
        its first entry stands for it, with the date of its newest.
        """
        current = [entry for entry in entries if entry.kind in ("blocker", "state", "next") and not entry.says_none]
        current = [
            e
            for e in current
            if e.day or e.kind == "blocker" or label_of(e.text) or any(h.kind == e.kind for h in e.under)
        ]
        if undated := [e for e in current if not e.day and (e.path, e.text) not in self._days]:
            from clew.memory import history

            days = history.days_written(layout.root, undated)
            self._days.update(((entry.path, entry.text), days.get(entry)) for entry in undated)
        groups: dict[object, list[Entry]] = {}
        for entry in current:
            is_alone = entry.kind == "blocker" or entry.filed or date_in(entry.text[:32])
            groups.setdefault(entry if is_alone else (entry.path, entry.kind), []).append(entry)
        return [(group[0], max(map(self._last_held, group))) for group in groups.values()]

    def _last_held(self, entry: Entry) -> date:
        """A line that is not committed yet is taken to be new."""
        written = entry.day or self._days.get((entry.path, entry.text)) or date.max
        return max(written, entry.confirmed[0] or date.min)


def _stamp(file: str) -> int:
    """When a file last changed, or 0 if it is not a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return 0
    return status.st_ctime_ns if stat.S_ISREG(status.st_mode) else 0
