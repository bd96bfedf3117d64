"""The search index: every memory file, in parts of a few kilobytes.

Each query first brings it up to date, so it is safe to delete.
"""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from clew.base import secrets
from clew.base.errors import ClewError
from clew.base.files import TooLarge, decode, read_bytes
from clew.base.text import split_lines
from clew.memory.layout import Layout
from clew.memory.notes import date_in, without_comments
from clew.memory.search import terms
from clew.repo import store

TOKENIZER = "porter unicode61 remove_diacritics 2"
_FORMAT = 2
_PART = 8_000
_LONGEST_LINE = 1_000
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS digest (value INTEGER)",
    "CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, path TEXT, line INTEGER, day TEXT, text TEXT)",
    "CREATE INDEX IF NOT EXISTS parts_by_path ON parts (path)",
    "CREATE INDEX IF NOT EXISTS parts_by_day ON parts (day)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT, data BLOB)",
    f"CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', tokenize='{TOKENIZER}')",
)
_READER_VERSION = 1
"""Part of each file's stamp. Raise it when files are read differently, so that an existing index reads them again."""
_Result = TypeVar("_Result")
OnUnreadable = Callable[[str, ClewError], object]
"""Called with the path and the error of each file that is left out because it cannot be read."""


class Passage(NamedTuple):
    """One part of a file, which starts on `line`, counted from 1. `day` is the date of a log."""

    id: int
    path: str
    line: int
    day: str
    text: str

    def lines(self) -> list[tuple[int, str]]:
        """Its lines that are not blank, with their numbers. A very long one comes in several pieces."""
        numbered = enumerate(self.text.split("\n"), self.line)
        return [
            (number, piece)
            for number, line in numbered
            if line.strip()
            for piece in (_pieces(line, _LONGEST_LINE) if len(line) > _LONGEST_LINE else (line,))
        ]


def consult(layout: Layout, ask: Callable[[sqlite3.Connection], _Result], on_unreadable: OnUnreadable) -> _Result:
    """Update the index and call `ask` on it.

    A damaged index is rebuilt, and one that cannot be saved is built in memory.
    """
    file = _location(layout.root)
    for _ in range(2):
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            return _ask(str(file), layout, ask, on_unreadable)
        except (OSError, sqlite3.OperationalError):
            break
        except sqlite3.DatabaseError:
            file.unlink(missing_ok=True)
    try:
        return _ask(":memory:", layout, ask, on_unreadable)
    except sqlite3.OperationalError as error:
        raise ClewError(f"SQLite cannot search: {error}.", "Use a Python whose SQLite has FTS5.") from None


def parts(database: sqlite3.Connection, ids: Sequence[int]) -> list[Passage]:
    marks = ",".join("?" * len(ids))
    return [Passage(*row) for row in database.execute(f"SELECT * FROM parts WHERE id IN ({marks})", ids)]


def _ask(
    file: str, layout: Layout, ask: Callable[[sqlite3.Connection], _Result], on_unreadable: OnUnreadable
) -> _Result:
    with closing(sqlite3.connect(file, timeout=20, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        for statement in _SCHEMA:
            database.execute(statement)
        _refresh(database, layout, on_unreadable)
        return ask(database)


def _location(root: Path) -> Path:
    """The index's path. It is found without starting git, which would take longer than the search."""
    for folder in (root, *root.parents):
        git = folder / ".git"
        if git.is_file():  # A linked worktree. Its index goes when it does.
            git = folder / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        if git.is_dir():
            return store.Store(folder, git, git).search_index(_FORMAT, root)
    return store.cached_search_index(_FORMAT, root)


def _refresh(database: sqlite3.Connection, layout: Layout, on_unreadable: OnUnreadable) -> None:
    stamps = _stamps(layout)
    # One number for all the files spares the usual query, where nothing has changed, from reading the list.
    digest = hash((zlib.crc32("\0".join(stamps).encode()), *stamps.values())) if all(stamps.values()) else 0
    if digest and database.execute("SELECT 1 FROM digest WHERE value = ?", (digest,)).fetchone():
        return
    database.execute("BEGIN IMMEDIATE")
    known = dict(database.execute("SELECT path, stamp FROM files"))
    changed = [path for path, stamp in stamps.items() if known.get(path) != stamp or not stamp]
    gone = known.keys() - stamps.keys()
    for path in (*gone, *changed):
        try:
            text = _read(layout.root, path) if path in stamps else ""
        except TooLarge:
            raise
        except ClewError as error:
            on_unreadable(path, error)
            text, stamps[path], digest = "", 0, 0  # With no stamp, every query tries it again and reports it.
        _replace(database, path, list(_split(text)))
    database.executemany("DELETE FROM files WHERE path = ?", [(path,) for path in gone])
    database.executemany("REPLACE INTO files VALUES (?, ?)", [(path, stamps[path]) for path in changed])
    database.execute("REPLACE INTO digest (rowid, value) VALUES (1, ?)", (digest,))
    database.execute("COMMIT")


def _stamps(layout: Layout) -> dict[str, int]:
    """For each file, a number that changes when the file does.

    A file changed just now gets 0, for "unknown", since it could change again within one tick of the clock.
    """
    stamps, settled = {}, time.time_ns() - 20_000_000
    root = os.open(layout.root, os.O_RDONLY)
    for path in layout.paths:
        try:
            status = os.stat(path.encode(), dir_fd=root)
        except (OSError, UnicodeError):
            continue
        changed = status.st_ctime_ns
        stamps[path] = hash((_READER_VERSION, status.st_mtime_ns, changed, status.st_size)) if changed < settled else 0
    os.close(root)
    return stamps


def _replace(database: sqlite3.Connection, path: str, wanted: list[tuple[int, str]]) -> None:
    """Make `wanted` a file's parts.

    Only those that differ are written, so that adding a line to a long log is cheap.
    """
    rows = database.execute("SELECT id, line, text FROM parts WHERE path = ?", (path,))
    present = {(line, text): number for number, line, text in rows}
    name = path.rpartition("/")[2]
    day = date_in(name)
    title = "" if day else name[:-3]
    for line, text in present.keys() - set(wanted):
        number = present[line, text]
        indexed = terms.indexable(f"{title}\n{text}")
        database.execute("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (number, indexed))
        database.execute("DELETE FROM parts WHERE id = ?", (number,))
        database.execute("DELETE FROM vectors WHERE id = ?", (number,))
    for line, text in dict.fromkeys(part for part in wanted if part not in present):
        row = database.execute("INSERT INTO parts VALUES (NULL, ?, ?, ?, ?)", (path, line, str(day or ""), text))
        indexed = terms.indexable(f"{title}\n{text}")
        database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row.lastrowid, indexed))


def _read(root: Path, path: str) -> str:
    text = decode(read_bytes(root / path), path)[0].replace("\r\n", "\n").replace("\r", "\n")
    # Only a key block spans lines. Any other text is cleaned in stretches, so a log that grows is not cleaned again.
    stretches = [text] if "PRIVATE KEY" in text or len(text) < _PART else re.findall(r"(?:.*\n?){1,40}", text)
    return "".join(map(_cleaned, stretches))


@lru_cache(maxsize=256)
def _cleaned(text: str) -> str:
    """The text without secrets and comments. Line numbers do not change."""
    if found := secrets.find(text, wary=True):
        pieces, at = [], 0
        for secret in found:
            pieces += [text[at : secret.start], secrets.MARK, "\n" * text.count("\n", secret.start, secret.end)]
            at = secret.end
        text = "".join(pieces) + text[at:]
    return "".join(map(without_comments, split_lines(text))) if "<!--" in text else text


def _split(text: str) -> Iterator[tuple[int, str]]:
    line = 1
    for piece in _pieces(text, _PART):
        if piece.strip():
            yield line, piece
        line += piece.count("\n")


def _pieces(text: str, limit: int) -> Iterator[str]:
    """Cut after a line if there is one, else after a word."""
    at = 0
    while len(text) - at > limit:
        cut = text.rfind("\n", at, at + limit) + 1 or text.rfind(" ", at, at + limit) + 1 or at + limit
        yield text[at:cut]
        at = cut
    yield text[at:]
