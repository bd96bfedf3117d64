"""The search index: each entry of a curated file or an archive, and each log in parts of a few kilobytes.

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
from clew.memory.borrowing import git_folders
from clew.memory.layout import Layout
from clew.memory.notes import TABLE_HEAD, date_in, parse, without_comments, without_conflict_markers
from clew.memory.search import terms
from clew.repo import store

TOKENIZER = "porter unicode61 remove_diacritics 2"
_FORMAT = 3
_PART = 8_000
_LONGEST_LINE = 1_000
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS digest (value INTEGER)",
    "CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, path TEXT, line INTEGER, day TEXT, text TEXT,"
    " title TEXT)",
    "CREATE INDEX IF NOT EXISTS parts_by_path ON parts (path)",
    "CREATE INDEX IF NOT EXISTS parts_by_day ON parts (day)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT, data BLOB)",
    f"CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', tokenize='{TOKENIZER}')",
)
_READER_VERSION = 1
"""Part of each file's stamp. Raise it when files are read differently, so that an existing index reads them again."""
_Part = tuple[int, str, str]
"""Its line, its text and its title."""
_Result = TypeVar("_Result")
OnUnreadable = Callable[[str, ClewError], object]
"""Called with the path and the error of each file that is left out because it cannot be read."""


class Passage(NamedTuple):
    """One part of a file, which starts on `line`, counted from 1. `day` is its date, if it has one."""

    id: int
    path: str
    line: int
    day: str
    text: str
    title: str
    """For an entry, the name of its file and the headings above it. A log's part has none."""

    @property
    def is_entry(self) -> bool:
        return bool(self.title)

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
    if folders := git_folders(root):  # A linked worktree's index goes when that does.
        return store.Store(folders[0], folders[1], folders[1]).search_index(_FORMAT, root)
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
            wanted = _parts_of(layout, path) if path in stamps else []
        except TooLarge:
            raise
        except ClewError as error:
            on_unreadable(path, error)
            wanted, stamps[path], digest = [], 0, 0  # With no stamp, every query tries it again and reports it.
        _replace(database, path, wanted)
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
            status = os.stat(layout.on_disk(path)) if layout.origin else os.stat(path.encode(), dir_fd=root)
        except (OSError, UnicodeError):
            continue
        changed = status.st_ctime_ns
        stamps[path] = hash((_READER_VERSION, status.st_mtime_ns, changed, status.st_size)) if changed < settled else 0
    os.close(root)
    return stamps


def _replace(database: sqlite3.Connection, path: str, wanted: list[_Part]) -> None:
    """Make `wanted` a file's parts.

    Only those that differ are written, so a new line costs little, and an entry that has moved keeps its embedding.
    """
    present: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for number, line, text, title in database.execute(
        "SELECT id, line, text, title FROM parts WHERE path = ?", (path,)
    ):
        present.setdefault((text, title), []).append((number, line))
    for line, text, title in wanted:
        if present.get((text, title)):
            number, was = present[text, title].pop(0)
            if was != line:
                database.execute("UPDATE parts SET line = ? WHERE id = ?", (line, number))
            continue
        day = date_in(text[:32]) if title else date_in(path.rpartition("/")[2])
        row = database.execute(
            "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?)", (path, line, str(day or ""), text, title)
        )
        database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row.lastrowid, _indexed(text, title)))
    for (text, title), left in present.items():
        for number, _ in left:
            database.execute(
                "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (number, _indexed(text, title))
            )
            database.execute("DELETE FROM parts WHERE id = ?", (number,))
            database.execute("DELETE FROM vectors WHERE id = ?", (number,))


def _indexed(text: str, title: str) -> str:
    return terms.indexable(f"{title}\n{text}")


def _parts_of(layout: Layout, path: str) -> list[_Part]:
    text = _read(layout.on_disk(path), path)
    if layout.is_log(path):
        return [(line, piece, "") for line, piece in _split(text)]
    if layout.is_archive(path):
        return list(_archived_entries(text))
    note, found = parse(path, text), []
    for entry in note.entries:
        titles = [h.title for h in entry.under if h.level < TABLE_HEAD]
        title = " / ".join(dict.fromkeys([path.rpartition("/")[2][:-3], *titles]))[-300:]
        found += [
            (entry.start + line, piece, title) for line, piece in _split("".join(note.lines[entry.start : entry.end]))
        ]
    return found


def _archived_entries(text: str) -> Iterator[_Part]:
    """By its lines, since it is long and changes often. Its headings only say where an entry was, and are left out."""
    line = 1
    for block in re.split(r"(?m)^(?=[-*+] |#+ )|(?<=\n\n)(?=\S)", text):
        is_heading = re.fullmatch(r"#+ (?:From |Retired|Archived in ).*\s*", block)
        yield from ((line + at - 1, piece.rstrip(), "archive") for at, piece in _split("" if is_heading else block))
        line += block.count("\n")


def _read(file: Path, path: str) -> str:
    text = without_conflict_markers(decode(read_bytes(file), path)[0].replace("\r\n", "\n").replace("\r", "\n"))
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
