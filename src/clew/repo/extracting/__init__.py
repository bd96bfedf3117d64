"""The text of PDFs, Office files and web pages. Whatever reads one of them gets the same text, from here."""

import os
import re
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from clew.base.errors import ClewError, missing_extra
from clew.base.files import decode, write_atomic
from clew.base.text import printable
from clew.repo import store

MAX_BYTES = 100_000_000
MAX_CHARACTERS = 20_000_000
PLACE = re.compile(r"^\[((?:Page|Slide) \d+|Sheet [^\n]*)\]$", re.M)
"""The line that opens each page, slide or sheet."""

_VERSION = 1
"""Raise it when a change here alters the text, so that no cached text from before is used."""
_CACHED_FILES = 2_000
_READERS = {".pdf": "pdf", ".docx": "office", ".pptx": "office", ".xlsx": "office"}
_WEB_PAGES = (".html", ".htm", ".xhtml")
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages", ".epub"), ".docx or PDF"),
    **dict.fromkeys((".ppt", ".odp", ".key"), ".pptx or PDF"),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), ".xlsx"),
}
_PLAIN_FORMS = str.maketrans(
    {"\xa0": " ", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
)


def is_document(path: str | Path) -> bool:
    """Whether it is of a kind that has to be converted before anything can read it."""
    return _suffix(path) in _READERS


def is_lock_file(path: str) -> bool:
    """Office keeps one beside each file that is open, under nearly the same name."""
    return os.path.basename(path).startswith("~$")


def is_web_page(path: str | Path) -> bool:
    return _suffix(path) in _WEB_PAGES


def refusal_of_kind(name: str) -> ClewError | None:
    """For a binary file whose name shows that it is a document of a kind which clew does not read."""
    kind = _SAVE_AS.get(suffix := _suffix(name))
    return ClewError(f"{name}: clew does not read {suffix} files.", f"Save it as {kind}.") if kind else None


def text_of(path: Path, name: str) -> str:
    """A document's text. Raises ClewError, with the fix, if there is none to be had. `name` is for that."""
    from hashlib import sha256

    data = contents(path, name)
    if is_web_page(path):
        from clew.repo.extracting.web import visible_text

        return visible_text(decode(data, name)[0])
    cached = store.extracted_texts() / f"{sha256(data).hexdigest()}-{_VERSION}{_suffix(path)}.txt"
    with suppress(OSError, ValueError):
        return cached.read_bytes().decode()
    try:
        reader = import_module(f"clew.repo.extracting.{_READERS[_suffix(path)]}")
    except ImportError:
        raise missing_extra(f"{name}: reading it", "documents") from None
    text = printable(reader.text_of(data, name, _suffix(path)).replace("\r\n", "\n")).translate(_PLAIN_FORMS)
    if len(text) > MAX_CHARACTERS:
        raise ClewError(f"{name} has more than {MAX_CHARACTERS:,} characters of text.", "Split it into smaller files.")
    with suppress(ClewError, OSError):  # In a sandbox the cache cannot be written, and the text is as good without.
        write_atomic(cached, text.encode())
        _prune(cached.parent)
    return text


def contents(path: Path, name: str) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        cause = f"{name} is larger than {MAX_BYTES // 1_000_000} MB, which is the most that clew reads."
        raise ClewError(cause, "Split it, or save it with smaller pictures.")
    data = path.read_bytes()
    if not data and not is_web_page(path):
        raise ClewError(f"{name} is empty.", "Download it or export it again.")
    if data.startswith(b"version https://git-lfs."):
        raise ClewError(f"{name} is only a pointer to a file in Git LFS.", "Fetch the file: git lfs pull")
    return data


def pages_of(text: str) -> list[str]:
    """A document's pages, slides or sheets, each with its opening line."""
    starts = [found.start() for found in PLACE.finditer(text)]
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def place_of(text: str, position: int) -> str:
    """Such as `page 3`, for a position in a document's text. Empty if that has no pages."""
    last = next(reversed(PLACE.findall(text, 0, position)), "")
    return last[:1].lower() + last[1:]


def _suffix(path: str | Path) -> str:
    return os.path.splitext(path)[1].lower()


def _prune(folder: Path) -> None:
    if len(paths := list(folder.iterdir())) > _CACHED_FILES:
        for path in sorted(paths, key=lambda each: each.stat().st_mtime)[: -_CACHED_FILES // 2]:
            path.unlink(missing_ok=True)
