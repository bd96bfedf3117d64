"""Splitting, cleaning, shortening and formatting text."""

import os
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
# Controls, the overrides that reorder what a terminal shows, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """Lines with their ends, as markdown counts them. `str.splitlines` also splits at U+2028 and form feed."""
    return _LINE.findall(text)


def line_end(text: str) -> str:
    """The first line end in a text, or LF if it has none."""
    found = re.search(r"\r\n|\r|\n", text)
    return found[0] if found else "\n"


def printable(text: str) -> str:
    """The text without escape sequences and control characters, which a terminal would act on.

    Tabs and newlines stay.
    """
    return _UNPRINTABLE.sub("", _ESCAPE_SEQUENCE.sub("", text))


def visible(text: str) -> str:
    """Spell out what cannot be printed. Dropping it would hide part of a command that a person is asked to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str, limit: int = 300) -> str:
    """Flatten to a single printable line of at most `limit` characters."""
    flat = printable(" ".join(text.split())).strip()
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def size(text: str) -> int:
    """The length of a text in UTF-8 bytes."""
    return len(text.encode(errors="replace"))


def head(text: str, limit: int) -> str:
    """The first `limit` bytes, cut between characters."""
    return text.encode(errors="replace")[: max(limit, 0)].decode(errors="ignore")


def tail(text: str, limit: int) -> str:
    """The last `limit` bytes, cut between characters."""
    return text.encode(errors="replace")[-limit:].decode(errors="ignore") if limit > 0 else ""


def count(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as `1 file` or `1,200 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    """A list for a message: the first few names, and how many more there are."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def without_id(name: str, text: str) -> str:
    """An action's text, for showing after its id, without the author's own copy of that id."""
    return re.sub(rf"^\W*{re.escape(name)}[*_`\]]*[:.]?[*_]*\s+", "", text) if name in text else text


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """A lower-case English word without its ending, so that `tests`, `tested` and `testing` compare as equal."""
    from snowballstemmer import stemmer  # type: ignore[import-untyped]

    return str(stemmer("english").stemWord(word))  # A new one each time, since threads cannot share one.


def slug(text: str, limit: int = 60) -> str:
    """A name that is safe as a file name and as part of a git ref."""
    return re.sub(r"[\W_]+", "-", text.lower())[:limit].strip("-") or "untitled"


def path_slug(path: str, limit: int = 60) -> str:
    """A slug for a path, without its suffix. A long one keeps its end, where paths differ, and gains a checksum."""
    whole = slug(os.path.splitext(path)[0], len(path))
    return whole if len(whole) <= limit else f"{whole[9 - limit :].strip('-')}-{path_checksum(path)}"


def path_checksum(path: str | os.PathLike[str]) -> str:
    """What tells two paths apart where their slugs are the same."""
    return f"{zlib.crc32(os.fsencode(path)):08x}"
