"""Searching the memory: SQLite FTS5, and embeddings too where the `semantic` extra is installed."""

import sqlite3
from collections.abc import Container, Sequence
from datetime import date
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.base.text import printable
from clew.memory.draft import MemoryDraft
from clew.memory.layout import Layout
from clew.memory.notes import wording
from clew.memory.retiring import Retired, as_it_was
from clew.memory.search import dates, index, ranking, terms
from clew.memory.search.ranking import Scored

_STANDING = 0.3
"""What it adds to be in a curated file, which says what is true now, and not in a log or an archive."""
_WHOLE_LINES = 3
_PARTS = 24
"""How many parts are read line by line for a briefing."""


class Hit(NamedTuple):
    """One search result: an entry, or the best passage of a log."""

    path: str
    line: int
    """Of its first line, counted from 1."""
    text: str
    score: float
    """Higher is better. Scores compare the hits of one query only."""

    @property
    def retired(self) -> bool:
        """Whether it is known to be no longer true."""
        return isinstance(self, RetiredHit)

    def to_json(self) -> dict[str, object]:
        return {**self._asdict(), "retired": self.retired}

    def __str__(self) -> str:
        return f"{self.path}:{self.line}{' (retired)' if self.retired else ''}\n  " + self.text.replace("\n", "\n  ")


class RetiredHit(Hit):
    """A class and not a fifth field, since programs unpack a hit into four names."""


def search(layout: Layout, query: str, limit: int, semantic: bool | None) -> list[Hit]:
    """The matching entries, and the best passage of each matching log. The best come first, and retired ones last.

    `semantic` is None to use embeddings if they are installed.
    """
    if limit < 1:
        raise ClewError("The number of hits must be at least 1.")
    query = printable(query)
    words, period = terms.words(query), dates.named(query, date.today())

    def ask(database: sqlite3.Connection) -> list[Scored]:
        from clew.memory.search import meaning

        if semantic is not False and (near := meaning.nearest(database, query, insist=bool(semantic))):
            return meaning.blend(ranking.rank(database, words, period, 2 * limit, also=near.closest), near)
        return ranking.rank(database, words, period, 2 * limit)

    found = index.consult(layout, ask, _warn) if words else []
    hits = _hits(layout, found)
    current = sorted((hit for hit in hits if not hit.retired), key=lambda hit: -hit.score)
    below = min((hit.score for hit in current), default=0) - max((hit.score for hit in hits if hit.retired), default=0)
    retired = [hit._replace(score=round(hit.score + min(below, 0), 3)) for hit in hits if hit.retired]
    return [*current, *retired][:limit]


def _hits(layout: Layout, found: Sequence[Scored]) -> list[Hit]:
    """An entry's copies, such as the one in the report that taught it, give way to the entry itself."""
    draft = MemoryDraft(layout, skip_unreadable=True)
    gone, entries = Retired(draft), {wording(as_it_was(item.part.text)) for item in found if item.part.is_entry}
    hits: dict[object, Hit] = {}
    inherited: dict[str, float] = {}
    for item in found:
        part, said = item.part, wording(item.lines[item.best][1])
        if not part.is_entry and said in entries:
            continue
        said = wording(as_it_was(part.text)) if part.is_entry else said
        is_live = part.is_entry and not layout.is_archive(part.path)
        hit = _hit(item, item.score + _STANDING * (is_live or part.path == layout.retired))
        if part.path == layout.retired or (not is_live and said in gone.texts):
            hit = RetiredHit(*hit)
            inherited.setdefault(gone.successor(said), hit.score)
        hits.setdefault((part.path, part.is_entry and part.line), hit)
    # A question in the words of a retired entry is about whatever has replaced it.
    files = layout.everyones_curated if any(inherited) else ()
    for entry in (entry for file in files for entry in draft.note(file.path).entries):
        place, score = (entry.path, entry.start + 1), inherited.get(wording(entry.text))
        if score is not None and (place not in hits or hits[place].score < score):
            hits[place] = Hit(*place, printable(mask(entry.text, wary=True)), score)
    return list(hits.values())


def _warn(_path: str, error: ClewError) -> None:
    import logging

    logging.getLogger("clew.memory").warning("Not searched: %s %s", error.cause, error.fix)


def best_lines(
    layout: Layout, task: str, shown: Container[tuple[str, int]], on_unreadable: index.OnUnreadable
) -> list[tuple[str, int]]:
    """The paths and line numbers most relevant to a task. It uses text search only, since a briefing must be fast.

    Lines that are `shown` already, or that only announce the task, are left out before the best score is taken.
    """
    words, period = terms.topical(printable(task)), dates.named(task, date.today())
    if not words:
        return []
    found = index.consult(layout, lambda database: ranking.rank(database, words, period, 8, most=_PARTS), on_unreadable)
    lines = [
        (score, item.score, item.part.path, number)
        for item in found
        if item.part.path != layout.retired and layout.is_visible(item.part.path)
        for (number, text), score, own in zip(item.lines, item.line_scores, item.has_word, strict=True)
        if own and not text.startswith(("#", "  - Next: ")) and (item.part.path, number) not in shown
    ]
    lines.sort(reverse=True)
    return [(path, number) for score, _, path, number in lines[:40] if score >= lines[0][0] * 0.3]


def _hit(item: Scored, score: float) -> Hit:
    """A short entry is shown whole. Of anything else, the best line is, with a next one that adds to the match."""
    first = last = item.best
    if item.part.is_entry and len(item.lines) <= _WHOLE_LINES:
        first, last = 0, len(item.lines) - 1
    elif last + 1 < len(item.lines):
        goes_on = item.has_word[last + 1] and not item.lines[last + 1][1].startswith(("- ", "* "))
        last += goes_on or item.lines[last][1].startswith("#")
    text = "\n".join(text.rstrip() for _, text in item.lines[first : last + 1])
    return Hit(item.part.path, item.lines[first][0], printable(text), round(score, 3))
