"""Checks that count: how often a file has a text, and how many files there are."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clew.base.text import count, one_line, some
from clew.checks.documents.reading import expand, is_blank, missing, read, read_document
from clew.repo import extracting

_TYPOGRAPHY = str.maketrans(dict.fromkeys("“”„", '"') | dict.fromkeys("‘’", "'") | dict.fromkeys("–—‑", "-"))
_TARGET = re.compile("\x02([^\x03]*)\x03")


class Bounds(NamedTuple):
    least: int
    most: int | None

    def unmet_by(self, number: int) -> str:
        """Such as `needs at least 3`. Empty if the number is within them."""
        if self.least <= number and (self.most is None or number <= self.most):
            return ""
        if self.least == self.most:
            return f"needs exactly {self.least:,}" if self.least else "may have none"
        return f"needs at least {self.least:,}" if number < self.least else f"may have at most {self.most:,}"


def contains(files: Sequence[str], texts: Sequence[str], bounds: Bounds) -> Iterator[str]:
    """Fail for each file and each text that it has too seldom or too often."""
    for path in expand(files):
        versions = [_plain(text) for text in _versions(path)]
        for text in texts:
            pattern = _pattern(_plain(text))
            times = max(len(pattern.findall(version)) for version in versions)
            if not times and bounds.least == 1:
                yield f"{path}: it does not contain “{one_line(text, 100)}”. Add that."
            elif unmet := bounds.unmet_by(times):
                yield f"{path}: it has “{one_line(text, 100)}” {count(times, 'time')}, and {unmet}."


def _versions(path: str) -> Iterator[str]:
    """What a reader sees, with and without the addresses of links. A file that may be code also counts as written."""
    if not path.lower().endswith((".md", ".markdown")):
        yield (text := read(path))
        if path.lower().endswith(".pdf"):  # A hyphen at the end of a line may be the word's own, or only the layout's.
            yield from (text.replace("-\n", joint) for joint in ("", "-"))
        if extracting.is_web_page(path):
            yield read(path, as_page=True)
        return
    blocks = read_document(path)
    text = "\n".join(
        block.text if block.is_code else re.sub(r"(?<!\s)\*+|\*+(?!\s)", "", block.text) for block in blocks
    )
    yield from (_TARGET.sub("", text), _TARGET.sub(r" \1 ", text))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())


def _pattern(text: str) -> re.Pattern[str]:
    """It must be whole words, so that `Paris` is not found in `comparison`."""
    before = r"(?<![a-z\d])" if re.match(r"[a-z\d]", text[:1]) else ""
    after = r"(?![a-z\d])" if re.match(r"[a-z\d]", text[-1:]) else ""
    return re.compile(before + re.escape(text) + after)


def count_files(files: Sequence[str], bounds: Bounds) -> Iterator[str]:
    """Fail if too few or too many files match. An empty one does not count."""
    present = [path for path in expand(files) if not missing(path)]
    blank = [path for path in present if is_blank(path)]
    found = [path for path in present if path not in blank]
    if unmet := bounds.unmet_by(len(found)):
        listed = f" It has {some(found, 20)}." if found else ""
        empty = f" These are empty, and do not count: {some(blank, 20)}." if blank else ""
        yield f"{some(files, 3)}: this is {count(len(found), 'file')}, and {unmet}.{listed}{empty}"
