"""Measuring what a phase reads, and cutting it into chunks that fit one context."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clew import globs
from clew.errors import ClewError
from clew.files import decode
from clew.text import size, split_lines

DIRECT_LINES = 3_000
"""A phase of fewer lines is read directly. A chunk is under this, too."""
EXTRACT_LINES = 6_000
NOTE_LINES = 500
_LINE_BYTES = 200
_NOT_TEXT = (b"%PDF-", b"PK\x03\x04")


class Source(NamedTuple):
    path: str
    lines: int
    has_text: bool


def weigh(text: str) -> int:
    """Lines, where a line counts once for each started 200 bytes."""
    return sum(map(_weight, split_lines(text)))


def _weight(line: str) -> int:
    return max(1, -(-size(line.rstrip("\r\n")) // _LINE_BYTES))


def read(path: Path) -> str | None:
    """A source's text, or None for a scan or a binary. An old eight-bit encoding is still text."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if data.startswith(_NOT_TEXT):
        return None
    try:
        return decode(data, str(path))[0]
    except ClewError:
        controls = sum(byte < 9 or 13 < byte < 27 for byte in data[:4096])
        return None if controls or b"\0" in data else data.decode("cp1252", errors="replace")


def measure(root: Path, files: Iterable[str], patterns: Iterable[str]) -> list[Source]:
    """Those of `files` that the globs match."""
    texts = ((path, read(root / path)) for path in globs.select(files, patterns))
    return [Source(path, weigh(text or ""), text is not None) for path, text in texts]


def strategy_for(lines: int) -> str:
    """The cheapest `Context` that can take this much."""
    return "direct" if lines < DIRECT_LINES else "extract" if lines <= EXTRACT_LINES else "map-reduce"


def chunks(text: str) -> list[str]:
    """Parts of about equal weight, each under the limit, that join up to the whole text."""
    pieces = [(piece, _weight(piece)) for line in split_lines(text) for piece in _pieces(line)]
    total = sum(weight for _, weight in pieces)
    target = -(-total // max(1, -(-total // (DIRECT_LINES - 1))))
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
