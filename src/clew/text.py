"""Small operations on text that came from somewhere else."""

import os
import re
import zlib
from collections.abc import Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
# Controls, the overrides that reorder what a terminal shows, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """Lines with their ends, as markdown counts them. `str.splitlines` also splits at U+2028 and form feed."""
    return _LINE.findall(text)


def printable(text: str) -> str:
    """Drop everything that a terminal would obey rather than show. Tabs and newlines stay."""
    return _UNPRINTABLE.sub("", _ESCAPE_SEQUENCE.sub("", text))


def visible(text: str) -> str:
    """Spell out what cannot be printed. Dropping it would hide part of a command that a person is asked to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str, limit: int = 300) -> str:
    """Flatten to a single printable line of at most `limit` characters."""
    flat = printable(" ".join(text.split())).strip()
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def head(text: str, limit: int) -> str:
    """The first `limit` bytes, cut between characters."""
    return text.encode(errors="replace")[: max(limit, 0)].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    """The last `limit` bytes, cut between characters."""
    return text.encode(errors="replace")[-limit:].decode(errors="ignore") if limit > 0 else ""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    """A list for a message: the first few names, and how many more there are."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def without_id(name: str, text: str) -> str:
    """An action's text, for showing after its id, without the author's own copy of that id."""
    return re.sub(rf"^\W*{re.escape(name)}[*_`\]]*[:.]?[*_]*\s+", "", text)


def slug(text: str, limit: int = 60) -> str:
    """A name that is safe as a file name and as part of a git ref."""
    return re.sub(r"[\W_]+", "-", text.lower())[:limit].strip("-") or "untitled"


def path_slug(path: str, limit: int = 60) -> str:
    """The same for a file, without its suffix. Long paths differ at their ends, so one that is cut gains a digest."""
    whole = slug(os.path.splitext(path)[0], len(path))
    return whole if len(whole) <= limit else f"{whole[9 - limit :].strip('-')}-{zlib.crc32(os.fsencode(path)):08x}"
