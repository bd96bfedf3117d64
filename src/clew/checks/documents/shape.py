"""Checks on documents that need no sources: existence, headings, length, and overlap with each other."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from clew.base.text import count, one_line, some
from clew.checks.documents.reading import count_words, expand, is_blank, missing, read, read_document, words
from clew.checks.documents.visible_text import VisibleText, prose
from clew.repo import sources

_NUMBERING = re.compile(r"^[#*\s]*(?:\d{1,2}(?:\.\d{1,2})+\.?|(?:\d{1,2}|[IVX]{1,4}|[A-Za-z])[.)])\s")
_PHRASE_WORDS = 3
_MAX_HOLDERS = 20
"""How many files are remembered for each phrase. The limit keeps a check on thousands of files fast."""


def exists(files: Sequence[str]) -> Iterator[str]:
    """Fail for each file that is missing or blank."""
    for path in expand(files):
        if problem := missing(path):
            yield problem
        elif is_blank(path):
            yield f"{path}: this file is empty. Write its content."


def headings(file: str, wanted: Sequence[str]) -> Iterator[str]:
    """Fail for each wanted heading that is missing or has nothing under it."""
    for path in expand([file]):
        found = _headings(read_document(path))
        for heading in wanted:
            filled = [has_text for title, has_text in found if _is_called(title, heading)]
            if not filled:
                present = some([f"“{one_line(title, 40)}”" for title, _ in found], 8) or "none"
                yield f"{path}: there is no heading “{heading}”. Add `## {heading.lstrip('# ')}`. It has: {present}."
            elif not any(filled):
                yield f"{path}: there is nothing under the heading “{heading}”. Write that section."


def _headings(document: Sequence[VisibleText]) -> list[tuple[str, bool]]:
    """Each heading, and whether there is text under it or under its sub-headings."""
    titles: list[str] = []
    filled: set[int] = set()
    above: list[tuple[int, int]] = []
    for block in document:
        if block.level:
            above = [*((outer, index) for outer, index in above if outer < block.level), (block.level, len(titles))]
            titles.append(re.sub(r"\{#[^{}]*\}$", "", prose(block.text)).strip())
        elif any(map(str.isalnum, block.text)):
            filled.update(index for _, index in above)
    return [(title, index in filled) for index, title in enumerate(titles)]


def _is_called(title: str, wanted: str) -> bool:
    """Whether a heading has the wanted name. A leading number may be numbering (`1 Findings`) or not (`3 options`)."""
    if not (name := words(_NUMBERING.sub("", wanted))):
        return title == wanted.strip("# ")
    return name in (words(title), words(_NUMBERING.sub("", title)), words(re.sub(r"^\**\d{1,2}\s", "", title)))


def length(files: Sequence[str], min_words: int | None, max_words: int | None, max_lines: int | None) -> Iterator[str]:
    """Fail for each file that is too short or too long."""
    for path in expand(files):
        size = sum(count_words(prose(block.text)) for block in read_document(path))
        lines = sources.line_count(read(path))
        has = f"{path}: it has {count(size, 'word')}"
        if min_words is not None and size < min_words:
            yield f"{has}, and needs {min_words:,}. Add at least {min_words - size:,}."
        if max_words is not None and size > max_words:
            yield f"{has}, and may have {max_words:,}. Cut at least {size - max_words:,}."
        if max_lines is not None and lines > max_lines:
            cause = f"{path}: it has {count(lines, 'line')}, and may have {max_lines:,}."
            yield f"{cause} Cut at least {lines - max_lines:,}. A line counts once for each started 200 bytes."


def distinct(files: Sequence[str], max_overlap: float) -> Iterator[str]:
    """Fail for each file that overlaps too much with an earlier one.

    Overlap is the share of the shorter file's three-word phrases that the other has too. Headings do not count.
    """
    paths, phrases = expand(files), []
    holders: dict[int, list[int]] = {}
    for number, path in enumerate(paths):
        its_words = words("\n".join(prose(block.text) for block in read_document(path) if not block.level))
        starts = range(max(1, len(its_words) - _PHRASE_WORDS + 1))
        phrases.append(own := {hash(tuple(its_words[start : start + _PHRASE_WORDS])) for start in starts})
        shared = Counter(chain.from_iterable(holders.get(phrase, ()) for phrase in own))
        likely = sorted(shared, key=lambda other: (-shared[other] / min(len(own), len(phrases[other])), other))[:3]
        overlaps = [(len(own & phrases[other]) / min(len(own), len(phrases[other])), -other) for other in likely]
        overlap, other = max(overlaps, default=(0, 0))
        if overlap > max_overlap:
            cause = f"{path}: it shares {overlap:.0%} of its wording with {paths[-other]}"
            yield f"{cause}, and may share {max_overlap:.0%}. Rewrite it from its own source."
        for phrase in own:
            if len(known := holders.setdefault(phrase, [])) < _MAX_HOLDERS:
                known.append(number)
