"""Finding a quotation's words in a source, through whatever a page's layout has done to them."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from clew.checks.documents.reading import words
from clew.checks.documents.visible_text import TAG
from clew.repo import extracting

_GAP = re.compile(r"(\[[^\[\]]*\]|\.{3}|…|\. \. \.)")
# What stands between a source's words, and is not copied with them: links' targets, footnote marks, a margin's `>`.
_NOT_QUOTED = re.compile(
    r"(?<=\])\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?\)|\[(?:\^[\w-]+|\d{1,3}(?:[,–-]\s?\d{1,3})*)\]|^>+", re.M
)
_RAISED_NUMBER = re.compile(r"(?<=[a-z]{2})(?:\d{1,2}|([.,;:)”’])\d{1,2})(?=[.,;:]?\s)")
_INTERRUPTION = re.compile(r"\s*(?:\d{1,2}\s*(?:[^\W\d]|$)|[*†‡§∗]|(?:Figure|Fig\.|Table)\s*\d)")
_MOST_LINES_BETWEEN = 80
_FEWEST_ON_EACH_SIDE = 4
"""In characters, of a quotation that a footnote, a caption or the end of a page interrupts."""
_NEGATIONS = frozenset(
    (
        *("no", "not", "never", "none", "nor", "neither", "nothing", "nobody", "nowhere", "without", "cannot"),
        *("hardly", "scarcely", "dont", "doesnt", "didnt", "isnt", "arent", "wasnt", "werent", "cant", "couldnt"),
        *("wont", "wouldnt", "shouldnt", "mustnt", "hasnt", "havent", "hadnt"),
        *("unable", "unlikely", "impossible", "rarely", "seldom", "barely"),
    )
)
_WORDS_BEFORE_AN_ELLIPSIS = 2


def parts_of(quotation: str) -> list[list[str]]:
    """The words of a quotation, split wherever an ellipsis or square brackets stand for an omission."""
    return [part for text in _split(quotation)[::2] if (part := words(text))]


def _split(quotation: str) -> list[str]:
    """Its text and its gaps by turns. A bracket that only changes a letter's case is no gap."""
    return _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation))


class SourceText:
    """`is_laid_out` is for a PDF, whose spaces are only guessed from where its letters stand."""

    def __init__(self, text: str, *, is_laid_out: bool) -> None:
        self.text, self._is_laid_out = text, is_laid_out

    @cached_property
    def _versions(self) -> list["_Letters"]:
        """Its words as they are written, and as someone would copy them, without markup or footnote marks."""
        seen = html.unescape(_NOT_QUOTED.sub(_blank, TAG.sub(_blank, self.text)))
        texts = [self.text, seen, *([_RAISED_NUMBER.sub(r"\1", seen)] if self._is_laid_out else [])]
        return [_Letters(text, self._is_laid_out) for text in dict.fromkeys(texts)]

    def place_of(self, quotation: str) -> str | None:
        """Such as `page 3`, or an empty string in a source with no pages. None if it does not have the quotation."""
        for version in self._versions:
            if spans := version.align(parts_of(quotation)):
                return version.place_at(spans[0][0])
        return None

    def hidden_negation(self, quotation: str) -> str:
        """The word that an ellipsis or a bracket leaves out, or puts in, however the quotation is matched."""
        pieces, found = _split(quotation), ""
        added = [word for gap in pieces[1::2] for word in words(gap) if word in _NEGATIONS]
        opens_with_a_gap = len(pieces) > 1 and not words(pieces[0])
        for version in self._versions:
            for spans in version.alignments(parts_of(quotation)):
                gaps = (version.words_between(end, start) for (_, end), (start, _) in pairwise(spans))
                lead = version.words_between(0, spans[0][0])[-_WORDS_BEFORE_AN_ELLIPSIS:] if opens_with_a_gap else []
                left_out = [word for gap in (lead, *gaps) for word in gap if word in _NEGATIONS]
                if bool(left_out) == bool(added):
                    return ""
                found = found or [*left_out, *added][0]
        return found


def _blank(found: re.Match[str]) -> str:
    """Its line ends stay, since a match may only be interrupted at one."""
    return " " + "\n" * found[0].count("\n")


Span = tuple[int, int]


class _Letters:
    """A text as its words' letters with nothing between them, and the positions at which each word and line starts."""

    def __init__(self, text: str, is_laid_out: bool) -> None:
        self._lines, self._is_laid_out = text.splitlines(), is_laid_out
        by_line = [[] if extracting.PLACE.match(line) else words(line) for line in self._lines]
        self._words = [word for line in by_line for word in line]
        self._letters = "".join(self._words)
        self._starts = [0, *accumulate(map(len, self._words))]
        self._line_starts = [0, *accumulate(sum(map(len, line)) for line in by_line)]
        self._breaks = set(self._starts)
        ends = zip(self._lines, self._line_starts[1:], strict=True)
        self._hyphens = {end for line, end in ends if re.search(r"[^\W\d][-\xad‐]\s*$", line[-80:])}

    def align(self, parts: Sequence[list[str]], position: int = 0) -> list[Span] | None:
        """Where each part first lies after the one before it."""
        spans: list[Span] = []
        for part in parts:
            if not (span := next(self._find(part, spans[-1][1] if spans else position), None)):
                return None
            spans.append(span)
        return spans

    def alignments(self, parts: Sequence[list[str]]) -> Iterator[list[Span]]:
        """One for each place at which the first part lies."""
        for first in self._find(parts[0], 0) if parts else ():
            if (rest := self.align(parts[1:], first[1])) is not None:
                yield [first, *rest]

    def words_between(self, start: int, end: int) -> list[str]:
        return self._words[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def place_at(self, position: int) -> str:
        above = "\n".join(self._lines[: bisect_right(self._line_starts, position)])
        return extracting.place_of(above, len(above))

    def _find(self, part: list[str], position: int) -> Iterator[Span]:
        wanted, breaks = "".join(part), set(accumulate(map(len, part)))
        start = self._letters.find(wanted, position)
        while start >= 0:
            if self._has_the_same_breaks(start, wanted, breaks):
                yield start, start + len(wanted)
            start = self._letters.find(wanted, start + 1)
        if self._is_laid_out:
            yield from self._find_interrupted(wanted, position)

    def _has_the_same_breaks(self, start: int, wanted: str, breaks: set[int]) -> bool:
        """A hyphen at the end of a line may part two words or join one. In a PDF any space may, but not in a number."""
        if start not in self._breaks or start + len(wanted) not in self._breaks:
            return False
        differing = (at for at in range(1, len(wanted)) if (start + at in self._breaks) != (at in breaks))
        if self._is_laid_out:
            return not any(wanted[at - 1 : at + 1].isdigit() for at in differing)
        return all(start + at in self._hyphens for at in differing)

    def _find_interrupted(self, wanted: str, position: int) -> Iterator[Span]:
        """Its start ends a line and its rest opens a later one, with a footnote, a caption or a page's end between."""
        opening, letters = wanted[:_FEWEST_ON_EACH_SIDE], self._letters
        start = letters.find(opening, position) if len(wanted) >= 4 * _FEWEST_ON_EACH_SIDE else -1
        while start >= 0:
            line = bisect_right(self._line_starts, start + len(opening) - 1)
            while start in self._breaks and line < len(self._lines):
                taken = self._line_starts[line] - start
                if taken > len(wanted) - _FEWEST_ON_EACH_SIDE or not letters.startswith(wanted[:taken], start):
                    break
                for again in self._places_to_go_on(line):
                    if letters.startswith(wanted[taken:], again) and again + len(wanted) - taken in self._breaks:
                        yield start, again + len(wanted) - taken
                line += 1
            start = letters.find(opening, start + 1)

    def _places_to_go_on(self, line: int) -> Iterator[int]:
        is_interrupted = bool(_INTERRUPTION.match(self._lines[line]))
        for later in range(line + 1, min(line + _MOST_LINES_BETWEEN, len(self._lines))):
            is_interrupted |= bool(extracting.PLACE.match(self._lines[later - 1]))
            if is_interrupted:
                yield self._line_starts[later]
