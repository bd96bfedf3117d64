"""Checks that tie a document to its sources."""

import html
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import unquote

from clew.doccheck import markdown, quotations
from clew.doccheck.documents import Unreadable, expand, missing, read, words
from clew.doccheck.quotations import Quotation
from clew.text import count, one_line, some

MIN_WORDS = 3
"""Fewer words in quotation marks are a term, not a quotation."""
_GAP = re.compile(r"\[[^\[\]]*\]|\.{3}|…|\. \. \.")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_FIRST_BRACKET = re.compile(r'[^()"“„«「\x02]*(\([^()]*\)|(?:\x02[^\x03]*\x03)+)')
# What stands between a source's words, and is not copied with them: links' targets, footnote marks, a margin's `>`.
_UNSPOKEN = re.compile(
    r"(?<=\])\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?\)|\[(?:\^[\w-]+|\d{1,3}(?:[,–-] ?\d{1,3})*)\]|^>+", re.M
)


class _Sources:
    def __init__(self, patterns: Sequence[str], documents: Sequence[str]) -> None:
        own = set(map(os.path.realpath, documents))
        self.paths = [path for path in expand(patterns) if os.path.realpath(path) not in own]
        if not self.paths:
            raise Unreadable(f"{documents[0]}: its only source is itself. Name the sources after it.")
        if absent := next(filter(missing, self.paths), None):
            raise Unreadable(f"{absent}: there is no such source. Correct its name in the check.")
        # A source goes by its path, or by any end of its path that no other source has.
        split = {path: unicodedata.normalize("NFC", path).split("/") for path in self.paths}
        ends = [("/".join(parts[n:]), path, n) for path, parts in split.items() for n in range(len(parts))]
        times = Counter(end for end, _, _ in ends)
        self._names = {end: path for end, path, n in ends if times[end] == 1 or n == 0}
        self._partial = {end for end, _, n in ends if n} - {end for end, _, n in ends if not n}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._citation = re.compile(rf"(?<![A-Za-z0-9_.-])(?:{names})(?![A-Za-z0-9_-]|\.[A-Za-z0-9])")
        self._suffixes = tuple({suffix for path in self.paths if (suffix := os.path.splitext(path)[1])})
        self._readings = cache(_readings)

    def cited_in(self, text: str) -> list[str]:
        found = []
        for spelling in dict.fromkeys([text, unicodedata.normalize("NFC", unquote(text))]):
            end = -2
            for match in self._citation.finditer(spelling):
                # `summaries/a.md` is another file than `sources/a.md`.
                in_a_folder = re.fullmatch(r"\w/", spelling[max(0, match.start() - 2) : match.start()])
                if not (in_a_folder and match[0] in self._partial and match.start() != end + 1):
                    found.append(self._names[match[0]])
                end = match.end()
        return list(dict.fromkeys(found))

    def stranger(self, text: str) -> str | None:
        """A file that stands at the start of a citation and is of the sources' kind, but is not one of them."""
        name = match[1] if (match := re.match(r"\W*?([\w./-]*\w)", text)) else ""
        return name if name.endswith(self._suffixes) and not self.cited_in(text) else None

    def has(self, path: str, quotation: str) -> bool:
        return any(_holds(reading, _parts(quotation)) for reading in self._readings(path))


def _readings(path: str) -> list[str]:
    """A source's words as they are written, and as a reader would copy them."""
    written = read(path)
    seen = html.unescape(_UNSPOKEN.sub(" ", markdown.TAG.sub(" ", written)))
    unbroken = re.sub(r"(?<=[^\W\d])-[ \t]*(?:\r\n|\r|\n)\s*(?=[^\W\d])", "", seen)
    return [f" {' '.join(words(text))} " for text in dict.fromkeys([written, seen, unbroken])]


def _parts(quotation: str) -> list[list[str]]:
    """An ellipsis or words in square brackets may stand for anything. `[T]he` only changes a letter's case."""
    return [part for text in _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation)) if (part := words(text))]


def _holds(reading: str, parts: list[list[str]]) -> bool:
    position = 0
    for part in parts:
        wanted = f" {' '.join(part)} "
        if (position := reading.find(wanted, position)) < 0:
            return False
        position += len(wanted) - 1
    return True


def cites(file: str, patterns: Sequence[str]) -> Iterator[str]:
    documents = expand([file])
    text = "\n".join(block.text for path in documents for block in markdown.blocks(read(path)))
    known = _Sources(patterns, documents)
    cited = set(known.cited_in(text))
    for path in known.paths:
        if path not in cited:
            yield f"{file}: it never cites {path}. Use that source, and name it as ({path})."


def quotes(file: str, patterns: Sequence[str], at_least: int) -> Iterator[str]:
    documents = expand([file])
    known = _Sources(patterns, documents)
    for path in documents:
        marked = quotations.find(markdown.blocks(read(path)), lambda text: bool(known.cited_in(text)))
        found = [each for each in marked if len(words(each.text)) >= MIN_WORDS]
        # One that is repeated, or is mostly the writer's own words in brackets, shows no more of the sources.
        copied = {tuple(word for part in _parts(each.text) for word in part) for each in found}
        if (number := sum(len(each) >= MIN_WORDS for each in copied)) < at_least:
            cause = f"{path}: it has {count(number, 'different quotation' if found[1:] else 'quotation')}"
            fix = f"Quote {MIN_WORDS} or more words from {some(known.paths, 3)}, in double quotation marks."
            yield f"{cause}, and needs {at_least}. {fix}"
        for quotation in found:
            if problem := _misquoted(quotation, known):
                yield f"{path}:{quotation.line + 1}: “{one_line(quotation.text, 100)}” {problem}"


def _misquoted(quotation: Quotation, known: _Sources) -> str | None:
    """Its source is in the bracket or link after it, else any that its sentence or its paragraph names, else any."""
    rest = _SENTENCE_END.split(f"{quotation.text[-1]}{quotation.after}", maxsplit=1)[0][1:]
    bracket = match[1] if (match := _FIRST_BRACKET.match(rest)) else ""
    sentence = f"{_SENTENCE_END.split(quotation.before + 'X')[-1][:-1]} {rest}"
    places = (bracket, sentence, f"{quotation.before} {quotation.after}")
    named = next(filter(None, map(known.cited_in, places)), [])
    stranger = known.stranger(bracket) if rest.lstrip(" .,*").startswith("(") else None
    if not stranger and any(known.has(path, quotation.text) for path in named or known.paths):
        return None
    if actual := next((path for path in known.paths if known.has(path, quotation.text)), None):
        return f"is from {actual}, not {stranger or some(named, 3)}. Correct the citation."
    where = some(named or known.paths, 3) if len(named or known.paths) <= 3 else "any source"
    nearest = _nearest(quotation.text, named or known.paths)
    return f"is not in {where}.{nearest} Copy the source's own words, or take the quotation marks off."


def _nearest(quotation: str, paths: Sequence[str]) -> str:
    """The passage that shares most words with a misquotation, if that is more than half of them."""
    wanted, best = set(words(quotation)), (0, "")
    for path in paths:
        lines = read(path).splitlines()
        passages = re.split(r"(?<=[.!?。])\s+|\n\n", "\n".join(lines))
        for passage in passages:
            if (shared := len(wanted.intersection(words(passage)))) > best[0]:
                best = shared, f" The nearest is in {path}: “{one_line(passage, 240)}”"
    return best[1] if 2 * best[0] > len(wanted) else ""
