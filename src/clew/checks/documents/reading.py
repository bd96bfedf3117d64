"""Finding and reading the files that a check names, and the words in them."""

import glob
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from clew.base.errors import ClewError
from clew.checks.documents.visible_text import VisibleText, visible_texts
from clew.repo import sources

# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|(?<!\w)-(?=\d)|\d+(?:[.,]\d+)+|(?:(?![{_UNSPACED}])[^\W_]|[\u0300-\u036f\u0900-\u0963])+"
    r"|[%$€£¥]|[<>≤≥](?= ?\d)"
)


class Unreadable(Exception):
    """A file that a check needs is missing or has no text. The check fails with this message."""


def expand(patterns: Iterable[str]) -> list[str]:
    """Files by name, by glob or by folder. A name that matches nothing is kept, to be reported as missing."""
    found: list[str] = []
    for pattern in patterns:
        wanted = os.path.join(glob.escape(pattern), "**") if os.path.isdir(pattern) else pattern
        matches = [pattern] if os.path.isfile(pattern) else filter(os.path.isfile, glob.glob(wanted, recursive=True))
        found += sorted(matches) or [pattern]
    return list(dict.fromkeys(map(os.path.normpath, found)))


def missing(path: str) -> str | None:
    """The failure to report if there is no such file, or None."""
    if os.path.isfile(path):
        return None
    if os.path.isdir(path):
        return f"{path}: this folder has no files. Write them."
    return (
        f"{path}: no file matches. Write one, or correct the glob."
        if "*" in path
        else f"{path}: this file does not exist. Write it."
    )


def is_blank(path: str) -> bool:
    """A file that is not text, or not in an encoding that clew reads, has something in it."""
    try:
        text = sources.read(Path(path))
    except ClewError:
        return False
    return text is not None and not text.strip()


def read(path: str, *, as_page: bool = False, root: Path = Path()) -> str:
    if not os.path.isfile(root / path) and (problem := missing(path)):
        raise Unreadable(problem)
    try:
        text = sources.read(root / path, path, as_page=as_page)
    except ClewError as error:
        raise Unreadable(f"{error.cause} {error.fix}") from None
    if text is None:
        raise Unreadable(f"{path}: this file has no text, since it is a picture or a binary. Leave it out.")
    return unicodedata.normalize("NFC", text)


def read_document(path: str, root: Path = Path()) -> list[VisibleText]:
    """What a reader of a markdown file sees."""
    try:
        return visible_texts(read(path, root=root), path)
    except ClewError as error:
        raise Unreadable(f"{error.cause} {error.fix}") from None


def words(text: str) -> list[str]:
    """A text's words for comparing, without case, punctuation or emphasis."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\xad", "").replace("−", "-")
    return _WORD.findall(re.sub(r"(?<=\w)['’](?=\w)", "", plain))


def count_words(text: str) -> int:
    """The number of words, as a word processor counts them. Markdown's own marks are not words."""
    spaced = re.sub(f"[{_UNSPACED}]", " x ", text)
    return sum(any(map(str.isalnum, part)) for part in spaced.split())
