"""Measuring a phase's `Sources`, and cutting them into chunks that each fit an agent's context."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from pathlib import Path
from typing import NamedTuple

from clew.base import globs
from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.text import count, size, some, split_lines

DIRECT_LINES = 3_000
"""Sources with fewer lines than this are read directly. Each chunk also has fewer."""
EXTRACT_LINES = 6_000
"""The most lines that one agent can take notes on. More than that need `map-reduce`."""
NOTE_LINES = 500
"""An agent's notes on a source must have fewer lines than this."""
_LINE_BYTES = 200
_PDF_OR_ZIP = (b"%PDF-", b"PK\x03\x04")


class Source(NamedTuple):
    """A file that a phase reads, with its size as `line_count` measures it."""

    path: str
    lines: int
    has_text: bool
    error: ClewError | None = None
    """Set for a file that is not binary, and has no text only because its encoding is not one that clew reads."""


def line_count(text: str) -> int:
    """The number of lines, where a long line counts once for every 200 bytes or part of that."""
    return sum(map(_weight, split_lines(text)))


def _weight(line: str) -> int:
    return max(1, ceil(size(line.rstrip("\r\n")) / _LINE_BYTES))


def read(path: Path, name: str = "") -> str | None:
    """A file's text, or None if it is missing or binary. Raises ClewError for text in an unknown encoding."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if data.startswith(_PDF_OR_ZIP):
        return None
    try:
        return decode(data, name or str(path))[0]
    except ClewError:
        if b"\0" in data:
            return None
        raise


def measure(root: Path, files: Iterable[str], patterns: Iterable[str]) -> list[Source]:
    """Measure those of `files` that the globs match."""
    found = []
    for path in globs.select(files, patterns):
        try:
            text = read(root / path, path)
        except ClewError as error:
            found.append(Source(path, 0, has_text=False, error=error))
        else:
            found.append(Source(path, line_count(text or ""), has_text=text is not None))
    return found


def describe_unreadable(found: Sequence[Source]) -> str:
    """Words to follow "Phase 1 has", which name the sources that have no text and say why. Empty if all have text."""
    parts = []
    if binary := [source.path for source in found if not source.has_text and not source.error]:
        parts.append(f"sources with no text, such as scans or binaries: {some(binary, 10)}.")
    if errors := [source.error for source in found if source.error]:
        parts.append(f"{count(len(errors), 'source')} that clew cannot read. {errors[0].cause} {errors[0].fix}")
    return " It also has ".join(parts)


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
