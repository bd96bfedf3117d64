"""Searching the memory: SQLite FTS5, and embeddings too where the `semantic` extra is installed."""

import sqlite3
from collections.abc import Container
from datetime import date
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import printable
from clew.memory.layout import Layout
from clew.memory.search import dates, index, ranking, terms
from clew.memory.search.ranking import Scored

_RETIRED_PENALTY = 1.5
_PARTS = 12
"""How many parts are read line by line for a briefing."""


class Hit(NamedTuple):
    """One search result: the best passage of a file."""

    path: str
    line: int
    """Of the passage's first line, counted from 1."""
    text: str
    score: float
    """Higher is better. Scores compare the hits of one query only."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}\n  " + self.text.replace("\n", "\n  ")


def search(layout: Layout, query: str, limit: int, semantic: bool | None) -> list[Hit]:
    """The best passage of each matching file, best first.

    `semantic` is None to use embeddings if they are installed.
    """
    if limit < 1:
        raise ClewError("The number of hits must be at least 1.")
    query = printable(query)
    words, period = terms.words(query), dates.named(query, date.today())

    def ask(database: sqlite3.Connection) -> list[Scored]:
        from clew.memory.search import meaning

        if semantic is not False and (near := meaning.nearest(database, query, insist=bool(semantic))):
            return meaning.blend(ranking.rank(database, words, period, limit, also=near.closest), near)
        return ranking.rank(database, words, period, limit)

    found = index.consult(layout, ask, _warn) if words else []
    hits: dict[str, Hit] = {}
    for item in found:
        if item.part.path not in hits:
            hits[item.part.path] = _hit(item, item.score - _RETIRED_PENALTY * (item.part.path == layout.retired))
    return sorted(hits.values(), key=lambda hit: -hit.score)[:limit]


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
        if item.part.path != layout.retired
        for (number, text), score, own in zip(item.lines, item.line_scores, item.has_word, strict=True)
        if own and not text.startswith(("#", "  - Next: ")) and (item.part.path, number) not in shown
    ]
    lines.sort(reverse=True)
    return [(path, number) for score, _, path, number in lines[:40] if score >= lines[0][0] * 0.3]


def _hit(item: Scored, score: float) -> Hit:
    """The best line, with those beside it that add to the match. A heading brings the line under it."""
    first = last = item.best
    if first and item.has_word[first - 1]:
        first -= 1
    if last + 1 < len(item.lines) and (item.has_word[last + 1] or item.lines[last][1].startswith("#")):
        last += 1
    text = "\n".join(text.rstrip() for _, text in item.lines[first : last + 1])
    return Hit(item.part.path, item.lines[first][0], printable(text), round(score, 3))
