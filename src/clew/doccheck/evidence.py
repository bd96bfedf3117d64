"""Checks that tie a document to its sources."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

from clew.doccheck.documents import Unreadable, expand, missing, read, shown, words
from clew.text import count, one_line, some

MIN_WORDS = 3
"""Fewer words in quotation marks are a term, not a quotation."""
_QUOTED = re.compile(r'(?<![A-Za-z0-9=])"([^\s"][^"]*)"|“([^“”]+)”|„([^„“”]+)[“”]|«([^«»]+)»|「([^「」]+)」')
_NOT_PROSE = re.compile(r"`[^`\n]*`|<\w[^<>\n]*>|\]\([^()\n]*\)")
_GAP = re.compile(r"\[[^\[\]]*\]|\.{3}|…|\. \. \.")
_ITEM = re.compile(r"\s*(?:[-*+] |\d+[.)] |\||#)")


class _Quotation(NamedTuple):
    line: int
    text: str
    after: str
    before: str
    """The rest of its paragraph, in which a citation may stand."""


class _Sources:
    def __init__(self, patterns: Sequence[str], documents: Sequence[str]) -> None:
        self.paths = [path for path in expand(patterns) if path not in documents]
        if not self.paths:
            raise Unreadable(f"{documents[0]}: its only source is itself. Name the sources after it.")
        if absent := next(filter(missing, self.paths), None):
            raise Unreadable(f"{absent}: there is no such source. Correct its name in the check.")
        # A source goes by its path, or by any end of its path that no other source has.
        ends = [
            ("/".join(parts[n:]), path) for path in self.paths for parts in [path.split("/")] for n in range(len(parts))
        ]
        times = Counter(end for end, _ in ends)
        self._names = {end: path for end, path in ends if times[end] == 1 or end == path}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._citation = re.compile(rf"(?<![A-Za-z0-9_.-])(?:{names})(?![A-Za-z0-9_-]|\.[A-Za-z0-9])")
        self.words = cache(lambda path: f" {' '.join(words(read(path)))} ")

    def cited_in(self, text: str) -> list[str]:
        return [self._names[name] for name in self._citation.findall(unquote(text).replace("\\_", "_"))]

    def has(self, path: str, quotation: str) -> bool:
        """An ellipsis or words in square brackets may stand for anything, and the rest must come in order."""
        position = 0
        for part in filter(None, map(words, _GAP.split(quotation))):
            wanted = f" {' '.join(part)} "
            if (position := self.words(path).find(wanted, position)) < 0:
                return False
            position += len(wanted) - 1
        return True


def cites(file: str, patterns: Sequence[str]) -> Iterator[str]:
    documents = expand([file])
    text = "\n".join(line for path in documents for line in shown(read(path)))
    known = _Sources(patterns, documents)
    cited = set(known.cited_in(text))
    for path in known.paths:
        if path not in cited:
            yield f"{file}: it never cites {path}. Use that source, and name it as ({path})."


def quotes(file: str, patterns: Sequence[str], at_least: int) -> Iterator[str]:
    documents = expand([file])
    known = _Sources(patterns, documents)
    for path in documents:
        found = [each for each in _quotations(shown(read(path), code="")) if len(words(each.text)) >= MIN_WORDS]
        if len(found) < at_least:
            cause = f"{path}: it has {count(len(found), 'quotation')}, and needs {at_least}."
            yield f"{cause} Quote {MIN_WORDS} or more words from {some(known.paths, 3)}, in double quotation marks."
        for quotation in found:
            if problem := _misquoted(quotation, known):
                yield f"{path}:{quotation.line + 1}: “{one_line(quotation.text, 100)}” {problem}"


def _misquoted(quotation: _Quotation, known: _Sources) -> str | None:
    """Its source is the next one that its sentence names, or else any that its paragraph names, or else any."""
    sentence = re.split(r"(?<=[.!?])\s+(?=[A-Z])", f"{quotation.text[-1]}{quotation.after}", maxsplit=1)[0]
    bracket = re.match(r"[^()]*\([^()]*\)", sentence)
    named = known.cited_in(bracket[0] if bracket else "") or known.cited_in(sentence)
    named = list(dict.fromkeys(named or known.cited_in(f"{quotation.before} {quotation.after}")))
    if any(known.has(path, quotation.text) for path in named or known.paths):
        return None
    if named and (actual := next((path for path in known.paths if known.has(path, quotation.text)), None)):
        return f"is from {actual}, not {some(named, 3)}. Correct the citation."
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


def _quotations(lines: list[str]) -> Iterator[_Quotation]:
    paragraphs = list(_paragraphs(lines))
    for index, (line, text) in enumerate(paragraphs):
        if text.lstrip().startswith(">"):
            lead = paragraphs[index - 1][1] if index and paragraphs[index - 1][1].endswith(":") else ""
            credit = "".join(after for _, after in paragraphs[index + 1 : index + 2] if after.lstrip()[0] in "—–(")
            yield from _block_quotation(line, text, lead, credit)
        else:
            yield from _marked(line, text)


def _paragraphs(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each bullet and table row is one, and so is each block quotation."""
    starts, start = [], 0
    for number, (before, line) in enumerate(zip(["", *lines], lines, strict=False)):
        opens_quote = line.lstrip().startswith(">") and not before.lstrip().startswith(">")
        start = number if not before or not line or opens_quote or _ITEM.match(line) or before[0] == "#" else start
        starts.append(start)
    for start, numbers in groupby(range(len(lines)), key=starts.__getitem__):
        if text := "\n".join(lines[number] for number in numbers):
            yield start, text


def _marked(line: int, text: str) -> Iterator[_Quotation]:
    masked = _NOT_PROSE.sub(lambda match: match[0].replace('"', "'"), text)
    for match in _QUOTED.finditer(masked):
        quoted = match[match.lastindex or 0]
        before, after = text[max(0, match.start() - 2000) : match.start()], text[match.end() : match.end() + 2000]
        yield _Quotation(
            line + text.count("\n", 0, match.start()), re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", quoted), after, before
        )


def _block_quotation(line: int, text: str, lead: str, credit: str) -> Iterator[_Quotation]:
    body = re.sub(r"^[ \t>]+", "", text, flags=re.M).strip()
    if re.match(r"\[!\w+\]|\*\*\w+:?\*\*", body) or _QUOTED.match(body):  # A call-out, or marked in its own right.
        yield from _marked(line, f"{body} {credit}")
    else:
        ending = re.search(
            r"\n(?:[—–]|--).*\Z|(?:[—–] ?|[(\[])[^()\n]{0,200}\.\w{1,5}[`*_\])]*(?:\([^()]*\))?\.?\Z", body
        )
        if quoted := body[: ending.start() if ending else None].strip():
            yield _Quotation(line, quoted, f"{ending[0] if ending else ''} {credit}", lead)
