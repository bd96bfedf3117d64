"""Measuring a phase's `Sources`, and cutting them into chunks that each fit an agent's context."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import NamedTuple

from clew.base import globs
from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.text import size, some, split_lines
from clew.repo import extracting
from clew.repo.extracting import gaps

DIRECT_LINES = 3_000
"""Sources with fewer lines than this are read directly. Each chunk also has fewer."""
EXTRACT_LINES = 6_000
"""The most lines that one agent can take notes on. More than that need `map-reduce`."""
NOTE_LINES = 500
"""An agent's notes on a source must have fewer lines than this."""
_LINE_BYTES = 200
_BYTES_FOR_EACH_NUL = 20
_PDF_OR_ZIP = (b"%PDF-", b"PK\x03\x04")


class Source(NamedTuple):
    """A file that a phase reads, with its size as `line_count` measures it."""

    path: str
    lines: int
    has_text: bool
    problem: str = ""
    """Sentences that name it and the fix, if some or all of it cannot be read."""


def line_count(text: str) -> int:
    """The number of lines, where a long line counts once for every 200 bytes or part of that."""
    return sum(map(_weight, split_lines(text)))


def _weight(line: str) -> int:
    return max(1, ceil(size(line.rstrip("\r\n")) / _LINE_BYTES))


def read(path: Path, name: str = "", *, as_page: bool = False) -> str | None:
    """A file's text, or None if it is missing or binary. Raises ClewError, with the fix, if it has text out of reach.

    HTML may be code, so it gives the text that a browser would show only `as_page`.
    """
    name = name or str(path)
    try:
        if extracting.is_document(path) or (as_page and extracting.is_web_page(path)):
            return extracting.text_of(path, name)
        data = path.read_bytes()
    except OSError:
        return None
    is_packed = b"\0" in data[:1_000] or data.startswith(b"{\\rtf")  # A `.key` or a `.doc` may also be plain text.
    if is_packed and (refusal := extracting.refusal_of_kind(name)):
        raise refusal
    if data.startswith(_PDF_OR_ZIP):
        return None
    if 0 < data.count(b"\0") * _BYTES_FOR_EACH_NUL < len(data):
        with suppress(ClewError):  # Text that was taken from a PDF often has a few.
            return decode(data.replace(b"\0", b""), name)[0]
    try:
        return decode(data, name)[0]
    except ClewError:
        if b"\0" in data:
            return None
        raise


def measure(root: Path, files: Iterable[str], patterns: Iterable[str], *, as_pages: bool = False) -> list[Source]:
    """Measure those of `files` that the globs match."""
    paths = (path for path in globs.select(files, patterns) if not extracting.is_lock_file(path))
    return [measure_one(root, path, as_page=as_pages) for path in paths]


def measure_one(root: Path, path: str, *, as_page: bool = False) -> Source:
    try:
        text = read(root / path, path, as_page=as_page)
    except ClewError as error:
        return Source(path, 0, has_text=False, problem=" ".join(filter(None, (error.cause, error.fix))))
    if text is None:
        fix = "Leave it out, or put what it says in a text file."
        return Source(path, 0, has_text=False, problem=f"{path} has no text, since it is a picture or a binary. {fix}")
    pages = gaps.pages_that_are_pictures(text) if extracting.is_document(path) else []
    fix = "If that is a scan, add a text layer with an OCR tool."
    problem = f"{path} has only a picture on page {some(pages, 8)}. {fix}" if pages else ""
    return Source(path, line_count(text), has_text=True, problem=problem)


def strategy_for(lines: int) -> str:
    """The cheapest value of a phase's `Context` field that can handle this many lines."""
    return "direct" if lines < DIRECT_LINES else "extract" if lines <= EXTRACT_LINES else "map-reduce"


def chunks(text: str) -> list[str]:
    """Split a text into parts of about equal size, each under `DIRECT_LINES`, which join up to the whole text."""
    pieces = [(piece, _weight(piece)) for line in split_lines(text) for piece in _pieces(line)]
    total = sum(weight for _, weight in pieces)
    number_of_parts = max(1, ceil(total / (DIRECT_LINES - 1)))
    target = ceil(total / number_of_parts)
    parts: list[list[str]] = [[]]
    filled = 0
    for piece, weight in pieces:
        if filled >= target or filled + weight >= DIRECT_LINES:
            parts.append([])
            filled = 0
        parts[-1].append(piece)
        filled += weight
    return ["".join(part) for part in parts]


def _pieces(line: str) -> Iterator[str]:
    """A minified file is one line that is too long for any chunk. It is cut, at a space where there is one."""
    start, step = 0, 50 * _LINE_BYTES
    while len(line) - start > step:
        end = line.rfind(" ", start + step // 2, start + step) + 1 or start + step
        yield line[start:end]
        start = end
    yield line[start:]
