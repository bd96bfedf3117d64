"""Finding a document's quotations, each with the text around it in which its source may be named."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from clew.checks.documents.visible_text import VisibleText, prose

# One that is never closed runs to the end of its paragraph, as in a quotation of several paragraphs.
_QUOTED = re.compile(
    r'„([^„“”"]+)[“”"]|“((?:[^“”]|“[^“”]*”)+)”|«([^«»]+)»|»([^\s«»][^«»]*)«|「([^「」]+)」|『([^『』]+)』'
    r'|(?<![A-Za-z0-9=])["“]([^\s"“”][^"”]*)["”]|(?<![^\s(])["”]([^"”]+)["”]|(?<![^\s(])["“](\w[^"”]*)\Z'
)
# A mark is an apostrophe if it has a letter on both sides, or if it follows an s and a later mark closes the text.
_IN_SINGLE_MARKS = re.compile(
    r"(?<![^\s(\[—–*])[‘'](?!\d\ds|(?:em|tis|til|n)\b)([^\s‘'’](?:[^‘'’]|(?<=\w)['’](?=\w)"
    r"|(?<=s)['’](?= \w(?:[^‘'’]|\w['’]\w){0,300}?[^\ss‘'’]['’](?!\w))){0,2000})['’](?!\w)"
)
_CALL_OUT = re.compile(r"\[!\w+\]|\*\*(?:\w+:\*\*|\w+\*\*:|(?:note|tip|warning|important|caution)\*\*)", re.I)
_SIGNED = re.compile(r"\n(?:[—–]|--).*\Z")
_CREDIT = re.compile(
    r"(?:\n\W*(?:(?:source|from)\b.*|\S+(?:,.{0,20})?)|[—–][^—–\n]{0,200}|\([^()\n]{0,200}\)\W*|\[[^\[\]\n]{0,200}\]\W*)\Z",
    re.I,
)
_AROUND = 2_000


class Quotation(NamedTuple):
    """A quotation, with the text before and after it. `line` is counted from 0."""

    line: int
    text: str
    before: str
    after: str
    """The rest of its paragraph. Targets of links within the quotation come first."""


def find(
    blocks: Sequence[VisibleText], names_a_source: Callable[[str], bool], *, single: bool = False
) -> Iterator[Quotation]:
    """Every passage in quotation marks, with `single` ones if asked, and every block quote.

    `names_a_source` tells a credit from quoted text.
    """
    runs = [list(run) for _, run in groupby(blocks, key=lambda block: block if block.quote is None else block.quote)]
    texts = ["\n".join(block.text for block in run if not block.is_code) for run in runs]
    for run, before, text, after in zip(runs, ["", *texts], texts, [*texts[1:], ""], strict=False):
        if run[0].quote is None:
            yield from _in_quotation_marks(run[0].line, text, single)
            continue
        lead = before if before.rstrip("*").endswith(":") else ""
        credit = after if after.lstrip("*").startswith(("—", "–", "(")) else ""
        if _CALL_OUT.match(text) or _QUOTED.match(text.lstrip("*")):
            yield from _in_quotation_marks(run[0].line, text, single, lead, credit)
        else:
            ending = _SIGNED.search(text) or _CREDIT.search(text)
            end = ending.start() if ending and (ending.re is _SIGNED or names_a_source(ending[0])) else len(text)
            yield _quotation(run[0].line, text[:end], lead, f"{text[end:]} {credit}")


def _in_quotation_marks(line: int, text: str, single: bool, lead: str = "", credit: str = "") -> Iterator[Quotation]:
    matches = list(_QUOTED.finditer(text))
    if single:
        rest = _QUOTED.sub(lambda double: " " * len(double[0]), text)
        matches = sorted([*matches, *_IN_SINGLE_MARKS.finditer(rest)], key=lambda match: match.start())
    for match in matches:
        start, end = match.span()
        before, after = f"{lead} {text[max(0, start - _AROUND) : start]}", f"{text[end : end + _AROUND]} {credit}"
        yield _quotation(
            line + text.count("\n", 0, start), text[slice(*match.span(match.lastindex or 0))], before, after
        )


def _quotation(line: int, text: str, before: str, after: str) -> Quotation:
    return Quotation(line, prose(text).strip(), before, "".join(re.findall("\x02.*?\x03", text)) + after)
