"""Checks that a document cites and quotes its sources correctly."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from clew.base.text import count, one_line, some
from clew.checks.documents import quotations
from clew.checks.documents.matching import SourceText, parts_of
from clew.checks.documents.quotations import Quotation
from clew.checks.documents.reading import Unreadable, expand, missing, read, read_document, words
from clew.checks.documents.visible_text import VisibleText
from clew.repo import extracting
from clew.repo.sources import measure_one

MIN_WORDS = 3
"""Fewer words in quotation marks are a term, not a quotation."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_PASSAGE = re.compile(r"\S.*?(?:[.!?。](?=\s)|(?=\n\n)|\Z)", re.S)
_FIRST_BRACKET = re.compile(r'[^()"“„«「\x02]*(\([^()]*\)|(?:\x02[^\x03]*\x03)+)')


class _Sources:
    """The source files of a check: which of them a text cites, and whether one contains a quotation."""

    def __init__(self, paths: Sequence[str], root: Path = Path()) -> None:
        self.paths, self._root = list(paths), root
        self._texts: dict[str, list[SourceText]] = {}
        # A source goes by its path, or by any end of its path that no other source has.
        split = {path: unicodedata.normalize("NFC", path).split("/") for path in self.paths}
        ends = [("/".join(parts[n:]), path, n) for path, parts in split.items() for n in range(len(parts))]
        times = Counter(end for end, _, _ in ends)
        self._names = {end: path for end, path, n in ends if times[end] == 1 or n == 0}
        self._partial = {end for end, _, n in ends if n} - {end for end, _, n in ends if not n}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._citation = re.compile(rf"(?<![A-Za-z0-9_.-])(?:{names})(?![A-Za-z0-9_-]|\.[A-Za-z0-9])")
        self._suffixes = tuple({suffix for path in self.paths if (suffix := os.path.splitext(path)[1])})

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

    def texts(self, path: str) -> list[SourceText]:
        """A web page has two: what a browser shows, and what is written, since it may be quoted as code."""
        if path not in self._texts:
            ways = (True, False) if extracting.is_web_page(path) else (False,)
            texts = dict.fromkeys(read(path, as_page=shown, root=self._root) for shown in ways)
            self._texts[path] = [SourceText(text, is_laid_out=path.lower().endswith(".pdf")) for text in texts]
        return self._texts[path]

    def where(self, paths: Sequence[str], quotation: str) -> str:
        """The first of these sources that has a quotation, with the page. Empty if none has."""
        places = ((path, text.place_of(quotation)) for path in paths for text in self.texts(path))
        return next((_with_place(path, place) for path, place in places if place is not None), "")

    @cached_property
    def readable(self) -> list[str]:
        """A scan among the sources matters only to a quotation that may be from it."""
        found = []
        for path in self.paths:
            with suppress(Unreadable):
                found += [path] if self.texts(path) else []
        return found


def _with_place(path: str, place: str) -> str:
    return f"{path}, {place}" if place else path


def _named(patterns: Sequence[str], documents: Sequence[str]) -> _Sources:
    own = set(map(os.path.realpath, documents))
    if not (paths := [path for path in expand(patterns) if os.path.realpath(path) not in own]):
        raise Unreadable(f"{documents[0]}: its only source is itself. Name the sources after it.")
    if absent := next(filter(missing, paths), None):
        raise Unreadable(f"{absent}: there is no such source. Correct its name in the check.")
    return _Sources(paths)


def cites(file: str, patterns: Sequence[str]) -> Iterator[str]:
    """Fail for each source that the document never names."""
    documents = expand([file])
    text = "\n".join(block.text for path in documents for block in read_document(path))
    known = _named(patterns, documents)
    cited = set(known.cited_in(text))
    for path in known.paths:
        if path in cited:
            continue
        if extracting.is_document(path) and not (source := measure_one(Path(), path)).has_text:
            yield f"{file}: it never names ({path}). Say there that it could not be read. {source.problem}"
        else:
            yield f"{file}: it never cites {path}. Use that source, and name it as ({path})."


def quotes(file: str, patterns: Sequence[str], at_least: int, *, strict: bool = False) -> Iterator[str]:
    """Fail for each quotation that is not in its source, and if there are fewer than `at_least` quotations."""
    documents = expand([file])
    known = _named(patterns, documents)
    for path in documents:
        found = _quotations_in(read_document(path), known, strict)
        # One that is repeated, or is mostly the writer's own words in brackets, shows no more of the sources.
        copied = {tuple(word for part in parts_of(each.text) for word in part) for each in found}
        if (number := sum(len(each) >= MIN_WORDS for each in copied)) < at_least:
            cause = f"{path}: it has {count(number, 'different quotation' if found[1:] else 'quotation')}"
            fix = f"Quote {MIN_WORDS} or more words from {some(known.paths, 3)}, in double quotation marks."
            yield f"{cause}, and needs {at_least}. {fix}"
        yield from _failures(path, found, known, strict)


def misquoted(root: Path, path: str, sources: Sequence[str]) -> list[str]:
    """What is wrong with the quotations in a note on these sources. It need not have any."""
    known = _Sources(sources, root)
    try:
        return list(_failures(path, _quotations_in(read_document(path, root), known, False), known, False))
    except Unreadable as error:
        return [str(error)]


def _quotations_in(document: Sequence[VisibleText], known: _Sources, strict: bool) -> list[Quotation]:
    marked = quotations.find(document, lambda text: bool(known.cited_in(text)), single=strict)
    return [each for each in marked if len(words(each.text)) >= MIN_WORDS]


def _failures(path: str, found: Sequence[Quotation], known: _Sources, strict: bool) -> Iterator[str]:
    for quotation in found:
        if problem := _problem_with(quotation, known, strict):
            yield f"{path}:{quotation.line + 1}: “{one_line(quotation.text, 100)}” {problem}"


def _problem_with(quotation: Quotation, known: _Sources, strict: bool) -> str | None:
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
    likely = named or known.readable or known.paths
    if not unknown and (source := known.where(likely, quotation.text)):
        return _turned_round(quotation.text, known, likely, source) if strict else None
    if actual := known.where(known.readable, quotation.text):
        return f"is from {actual}, not {unknown or some(named, 3)}. Correct the citation."
    where = some(likely, 3) if len(likely) <= 3 else "any source"
    unread = [] if named else [path for path in known.paths if path not in known.readable]
    caveat = f" No text can be had from {some(unread, 3)}, which `clew text` explains." if unread else ""
    nearest = _nearest(quotation.text, known, likely)
    return f"is not in {where}.{nearest}{caveat} Copy the source's own words, or take the quotation marks off."


def _turned_round(quotation: str, known: _Sources, paths: Sequence[str], source: str) -> str | None:
    texts = [text for path in paths for text in known.texts(path) if text.place_of(quotation) is not None]
    if all(negations := [text.hidden_negation(quotation) for text in texts]):
        return f"differs from {source} by “{negations[0]}”, at an ellipsis or a bracket. Quote that part in full."
    return None


def _nearest(quotation: str, known: _Sources, paths: Sequence[str]) -> str:
    """The passage that shares most words with a misquotation, if that is more than half of them."""
    wanted, best = set(words(quotation)), (0, "")
    for path in paths:
        text = re.sub(r"(?<=[^\W\d])-\n(?=[a-z])", "", "\n".join(known.texts(path)[0].text.splitlines()))
        for passage in _PASSAGE.finditer(text):
            if (shared := len(wanted.intersection(words(passage[0])))) > best[0]:
                place = _with_place(path, extracting.place_of(text, passage.end()))
                best = shared, f" The nearest is in {place}: “{one_line(extracting.PLACE.sub('', passage[0]), 240)}”"
    return best[1] if 2 * best[0] > len(wanted) else ""
