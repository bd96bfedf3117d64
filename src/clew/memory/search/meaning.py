"""The `semantic` extra: finding notes that say the same thing in other words."""

import logging
import sqlite3
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from clew.base.errors import ClewError, missing_extra
from clew.memory.notes import without_lead
from clew.memory.search import ranking
from clew.memory.search.index import Passage
from clew.memory.search.ranking import Scored

if TYPE_CHECKING:
    from clew.memory.search.embedder import Embedder

_WEIGHT_IN_LOGS, _WEIGHT_IN_ENTRIES = 0.3, 0.7
"""An entry is so short that it often shares no word with a question, so there meaning counts for more."""
_RELATED = 0.25
"""The least similarity at which a note with none of the query's words is a hit."""
_UNASKED_BYTES = 500_000
"""More new text than this takes minutes to embed, so a search does that only with `--semantic`."""
_log = logging.getLogger("clew.memory")


class Closeness(NamedTuple):
    """How close each part of the memory is to a query in meaning."""

    lines: dict[int, tuple[float, int]]
    """For each part, the similarity and the position of its line that is closest to the query."""

    @property
    def closest(self) -> list[int]:
        related = [number for number, (similarity, _) in self.lines.items() if similarity >= _RELATED]
        return sorted(related, key=self.lines.__getitem__, reverse=True)[: ranking.CANDIDATES]


def nearest(database: sqlite3.Connection, query: str, *, insist: bool) -> Closeness | None:
    """Compare a query with every part by meaning.

    If the model cannot be used, returns None, or raises with `insist`.
    """
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))):
        if insist:
            raise missing_extra("Search by meaning", "semantic")
        return None
    from clew.memory.search import embedder

    waiting = "FROM parts WHERE id NOT IN (SELECT id FROM vectors WHERE model = ?)"
    sizes = f"SELECT total(size) FROM (SELECT length(text) AS size {waiting} LIMIT 3000)"
    if not insist and database.execute(sizes, (embedder.source(),)).fetchone()[0] > _UNASKED_BYTES:
        _log.warning("Searching by text only: embedding this many notes takes minutes. Do it once with --semantic.")
        return None
    try:
        model = embedder.load(retry=insist)
    except ClewError as error:
        if insist:
            raise
        _log.warning("Searching by text only. %s", error.cause)
        return None
    for row in database.execute(f"SELECT * {waiting}", (model.name,)).fetchall():
        _embed(database, model, Passage(*row))
    rows = database.execute("SELECT id, data FROM vectors WHERE model = ?", (model.name,)).fetchall()
    return Closeness(dict(zip((row[0] for row in rows), model.closest(query, [row[1] for row in rows]), strict=True)))


def blend(scored: list[Scored], near: Closeness) -> list[Scored]:
    """The text results, ranked again by a mix of their text score and their closeness in meaning."""
    closest = [near.lines.get(item.part.id, (0.0, 0)) for item in scored]
    by_meaning = ranking.standard([similarity for similarity, _ in closest])
    blended, weight = [], _WEIGHT_IN_ENTRIES if any(item.part.is_entry for item in scored) else _WEIGHT_IN_LOGS
    for item, (_, line), score in zip(scored, closest, by_meaning, strict=True):
        if not any(item.has_word):
            item = item._replace(own_scores=[float(at == line) for at in range(len(item.lines))])
        blended.append(item._replace(score=(1 - weight) * item.score + weight * score))
    return ranking.best_first(blended)


def _embed(database: sqlite3.Connection, model: "Embedder", part: Passage) -> None:
    """Each part is saved as it is done, so an interrupted search loses nothing. Another may have replaced it."""
    data = model.pack([without_lead(text) for _, text in part.lines()])
    still_there = "SELECT id, ?, ? FROM parts WHERE id = ? AND text = ?"
    database.execute(f"REPLACE INTO vectors {still_there}", (model.name, data, part.id, part.text))
