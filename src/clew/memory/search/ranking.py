"""Scoring in two steps: the index ranks whole parts, then the best few are read for words that stand close together."""

import math
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from clew.memory.search import index, related, terms
from clew.memory.search.dates import Period
from clew.memory.search.index import Passage

CANDIDATES = 40
_LARGE = 1_000
_DATE_WEIGHT = 3.0
_PAIR = 0.5
"""What it adds when two words that follow each other in the query are close together in a line."""
_START, _ONLY_A_START, _RELATED = 0.05, 0.8, 0.7
"""What a looser match counts for, beside the word itself."""
_FEW_WORDS = 3
_LOOSER = """SELECT words.rowid, -rank FROM words JOIN parts ON id = words.rowid
WHERE words MATCH ? AND (title != '' OR ?)"""
_NEIGHBOUR = 0.6
"""What a word in the line above or below counts for, beside one in the line itself."""


class Scored(NamedTuple):
    """A part with its score, and for each of its lines a score and whether it has a word of the query."""

    part: Passage
    score: float
    lines: list[tuple[int, str]]
    line_scores: list[float]
    has_word: list[bool]
    own_scores: list[float]
    """Without what its neighbours add."""

    @property
    def best(self) -> int:
        """A line between two that match may score as much as they do."""
        return max(
            range(len(self.lines)), key=lambda at: (self.has_word[at], self.own_scores[at], self.line_scores[at])
        )


class Looser(NamedTuple):
    """A query for what is near a word of the question."""

    query: str
    weight: float
    in_logs: bool
    """A log is so long that it has some loose match for nearly any sentence, so there only keywords get one."""


def rank(
    database: sqlite3.Connection,
    words: Sequence[str],
    period: Period | None,
    limit: int,
    *,
    also: Sequence[int] = (),
    most: int = CANDIDATES,
) -> list[Scored]:
    """The parts that match the words or the period, and those in `also`, best first.

    It reads the `most` likely ones, and more where those come from fewer than `limit` files.
    """
    query = " OR ".join(map(terms.expression, _without_common_words(database, words)))
    rows = database.execute("SELECT rowid, -rank FROM words WHERE words MATCH ?", (query,)) if words else ()
    whole: dict[int, float] = dict(rows)
    looser = _looser_queries(database, words)
    for each in looser:
        for number, score in database.execute(_LOOSER, (each.query, each.in_logs)):
            whole[number] = whole.get(number, 0) + each.weight * score
    dated = _dated(database, period) if period else {}
    ids = _best_of(database, whole, limit, most) + sorted(dated, key=lambda n: (-whole.get(n, 0), -dated[n]))[:most]
    parts = index.parts(database, list({*ids, *also}))
    read = _score_lines(parts, words, looser)
    by_whole = standard([whole.get(part.id, 0) for part in parts])
    by_passage = standard([max(item.line_scores) for item in read])
    return best_first(
        [
            item._replace(score=(first + second) / 2 + _DATE_WEIGHT * dated.get(item.part.id, 0))
            for item, first, second in zip(read, by_whole, by_passage, strict=True)
        ]
    )


def best_first(scored: Sequence[Scored]) -> list[Scored]:
    """Sorted by score. Between equal scores, the newer part comes first."""
    return sorted(scored, key=lambda item: (item.score, item.part.day, item.part.path, item.part.line), reverse=True)


def standard(values: Sequence[float]) -> list[float]:
    """The values as z-scores, so that measures on different scales can be added."""
    mean = sum(values) / max(len(values), 1)
    spread = math.sqrt(sum((value - mean) ** 2 for value in values) / max(len(values), 1))
    return [(value - mean) / spread if spread > abs(mean) * 1e-9 else 0.0 for value in values]


def _without_common_words(database: sqlite3.Connection, words: Sequence[str]) -> Sequence[str]:
    """In a large index, drop the words that half the parts have. BM25 gives them no weight, and they are slow."""
    (total,) = database.execute("SELECT count(*) FROM parts").fetchone()
    if total < _LARGE:
        return words
    counting = "SELECT count(*) FROM words WHERE words MATCH ?"
    counts = {word: database.execute(counting, (f'"{word}"',)).fetchone()[0] for word in words}
    rare = [word for word in words if counts[word] < total / 2]
    return rare if any(counts[word] for word in rare) else words


def _looser_queries(database: sqlite3.Connection, words: Sequence[str]) -> list[Looser]:
    """For each word: the longer ones that start with it, and those related to it, where it is absent itself."""
    found, has_entries = [], database.execute("SELECT 1 FROM parts WHERE title != '' LIMIT 1").fetchone()
    for word in words:
        own = terms.expression(word)
        if start := terms.as_a_start(word):
            # A word that the memory lacks was probably cut short. One that it has may only happen to start another.
            is_known = database.execute("SELECT 1 FROM words WHERE words MATCH ? LIMIT 1", (own,)).fetchone()
            found.append(
                Looser(f"{start} NOT ({own})", _START if is_known else _ONLY_A_START, len(words) <= _FEW_WORDS)
            )
        if has_entries and (others := related.expression(word)):
            found.append(Looser(f"({others}) NOT ({own})", _RELATED, False))
    return found


def _best_of(database: sqlite3.Connection, scores: Mapping[int, float], limit: int, most: int) -> list[int]:
    """Enough parts to fill the answer, with no long log taking every place."""
    chosen: list[int] = []
    taken: dict[str, int] = {}
    for _, number in sorted(zip(scores.values(), scores, strict=True), reverse=True):
        path, title = database.execute("SELECT path, title FROM parts WHERE id = ?", (number,)).fetchone()
        path = str(number) if title else path
        taken[path] = taken.get(path, 0) + 1
        chosen += [number] if taken[path] <= 4 else []
        if len(chosen) >= most and len(taken) >= min(limit, 5_000):
            break
    return chosen


def _dated(database: sqlite3.Connection, period: Period) -> dict[int, float]:
    since = "0" if period.any_year else str(period.first)
    rows = database.execute("SELECT id, day FROM parts WHERE day >= ?", (since,))
    return {number: near for number, day in rows if (near := period.nearness(date.fromisoformat(day)))}


def _score_lines(parts: Sequence[Passage], words: Sequence[str], looser: Sequence[Looser]) -> list[Scored]:
    """Each line scores the rarity of every query word that is in it or beside it, once."""
    by_part = [part.lines() for part in parts]
    # An empty line after each part keeps it from being the next one's neighbour. An entry's title is the line above it.
    rows = (
        [part.title] * part.is_entry + [*(text for _, text in lines), ""]
        for part, lines in zip(parts, by_part, strict=True)
    )
    texts = [terms.indexable(text) for each in rows for text in each]
    scores, own = [0.0] * (len(texts) + 1), [0.0] * len(texts)
    queries = [Looser(terms.expression(word), 1.0, True) for word in words]
    queries += [Looser(f'NEAR("{first}" "{second}", 2)', _PAIR, True) for first, second in pairwise(words)]
    of_entries = [
        part.is_entry for part, lines in zip(parts, by_part, strict=True) for _ in range(len(lines) + 1 + part.is_entry)
    ]
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE lines USING fts5(text, content='', tokenize='{index.TOKENIZER}')")
        scratch.executemany("INSERT INTO lines (rowid, text) VALUES (?, ?)", enumerate(texts))
        for query, weight, in_logs in (*queries, *looser):
            found = {row for (row,) in scratch.execute("SELECT rowid FROM lines WHERE lines MATCH ?", (query,))}
            rarity = weight * math.log(1 + (len(texts) - len(found) + 0.5) / (len(found) + 0.5))
            found = {row for row in found if in_logs or of_entries[row]}
            for row in found:
                scores[row] += rarity
                own[row] += rarity
            for row in {hit + step for hit in found for step in (-1, 1)} - found:
                scores[row] += rarity * _NEIGHBOUR
    scored, at = [], 0
    for part, lines in zip(parts, by_part, strict=True):
        span = slice(at + part.is_entry, at + part.is_entry + len(lines))
        scored.append(Scored(part, 0, lines, scores[span], [score > 0 for score in own[span]], own[span]))
        at = span.stop + 1
    return scored
