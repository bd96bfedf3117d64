"""Checks that a document cites and quotes its sources correctly."""

import html
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import unquote

from clew.base.text import count, one_line, some
from clew.checks.documents import quotations
from clew.checks.documents.quotations import Quotation
from clew.checks.documents.reading import Unreadable, expand, missing, read, read_document, words
from clew.checks.documents.visible_text import TAG

MIN_WORDS = 3
"""Fewer words in quotation marks are a term, not a quotation."""
_GAP = re.compile(r"\[[^\[\]]*\]|\.{3}|…|\. \. \.")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_FIRST_BRACKET = re.compile(r'[^()"“„«「\x02]*(\([^()]*\)|(?:\x02[^\x03]*\x03)+)')
# What stands between a source's words, and is not copied with them: links' targets, footnote marks, a margin's `>`.
_NOT_QUOTED = re.compile(
    r"(?<=\])\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?\)|\[(?:\^[\w-]+|\d{1,3}(?:[,–-] ?\d{1,3})*)\]|^>+", re.M
)


class _Sources:
    """The source files of a check: which of them a text cites, and whether one contains a quotation."""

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
        self._versions = cache(_versions)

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

    def unknown_file(self, text: str) -> str | None:
        """The file that a citation starts with, if it has a source's extension but is not one of the sources."""
        name = match[1] if (match := re.match(r"\W*?([\w./-]*\w)", text)) else ""
        return name if name.endswith(self._suffixes) and not self.cited_in(text) else None

    def has(self, path: str, quotation: str) -> bool:
        return any(_contains(version, _parts(quotation)) for version in self._versions(path))


def _versions(path: str) -> list[str]:
    """A source's words as they are written, and as someone would copy them without markup or end-of-line hyphens."""
    written = read(path)
    seen = html.unescape(_NOT_QUOTED.sub(" ", TAG.sub(" ", written)))
    unbroken = re.sub(r"(?<=[^\W\d])-[ \t]*(?:\r\n|\r|\n)\s*(?=[^\W\d])", "", seen)
    return [f" {' '.join(words(text))} " for text in dict.fromkeys([written, seen, unbroken])]


def _parts(quotation: str) -> list[list[str]]:
    """The words of a quotation, split wherever an ellipsis or square brackets stand for an omission."""
    return [part for text in _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation)) if (part := words(text))]


def _contains(version: str, parts: list[list[str]]) -> bool:
    position = 0
    for part in parts:
        wanted = f" {' '.join(part)} "
        if (position := version.find(wanted, position)) < 0:
            return False
        position += len(wanted) - 1
    return True


def cites(file: str, patterns: Sequence[str]) -> Iterator[str]:
    """Fail for each source that the document never names."""
    documents = expand([file])
    text = "\n".join(block.text for path in documents for block in read_document(path))
    known = _Sources(patterns, documents)
    cited = set(known.cited_in(text))
    for path in known.paths:
        if path not in cited:
            yield f"{file}: it never cites {path}. Use that source, and name it as ({path})."


def quotes(file: str, patterns: Sequence[str], at_least: int) -> Iterator[str]:
    """Fail for each quotation that is not in its source, and if there are fewer than `at_least` quotations."""
    documents = expand([file])
    known = _Sources(patterns, documents)
    for path in documents:
        marked = quotations.find(read_document(path), lambda text: bool(known.cited_in(text)))
        found = [each for each in marked if len(words(each.text)) >= MIN_WORDS]
        # One that is repeated, or is mostly the writer's own words in brackets, shows no more of the sources.
        copied = {tuple(word for part in _parts(each.text) for word in part) for each in found}
        if (number := sum(len(each) >= MIN_WORDS for each in copied)) < at_least:
            cause = f"{path}: it has {count(number, 'different quotation' if found[1:] else 'quotation')}"
            fix = f"Quote {MIN_WORDS} or more words from {some(known.paths, 3)}, in double quotation marks."
            yield f"{cause}, and needs {at_least}. {fix}"
        for quotation in found:
            if problem := _problem_with(quotation, known):
                yield f"{path}:{quotation.line + 1}: “{one_line(quotation.text, 100)}” {problem}"


def _problem_with(quotation: Quotation, known: _Sources) -> str | None:
    """What is wrong with a quotation, or None.

    Its source is the one in the bracket or link after it. Failing that, it may be any that its sentence names, then any
    that its paragraph names, then any at all.
    """
    rest = _SENTENCE_END.split(f"{quotation.text[-1]}{quotation.after}", maxsplit=1)[0][1:]
    bracket = match[1] if (match := _FIRST_BRACKET.match(rest)) else ""
    sentence = f"{_SENTENCE_END.split(quotation.before + 'X')[-1][:-1]} {rest}"
    places = (bracket, sentence, f"{quotation.before} {quotation.after}")
    named = next(filter(None, map(known.cited_in, places)), [])
    unknown = known.unknown_file(bracket) if rest.lstrip(" .,*").startswith("(") else None
    if not unknown and any(known.has(path, quotation.text) for path in named or known.paths):
        return None
    if actual := next((path for path in known.paths if known.has(path, quotation.text)), None):
        return f"is from {actual}, not {unknown or some(named, 3)}. Correct the citation."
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
