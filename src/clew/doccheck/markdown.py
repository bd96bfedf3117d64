"""A document as its reader sees it: blocks of text, without front matter, comments or markup."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from clew.plan.blocks import front_matter_length
from clew.text import split_lines

TAG = re.compile(r"</?[A-Za-z][\w-]*(?:\s+[\w:-]+=(?:\"[^\"]*\"|'[^']*'|[^\s>]+))*\s*/?>")
_TARGET = re.compile("\x02[^\x02\x03]*\x03")
_DEFINITION = re.compile(r"^\[(\^[^\]\n]+)\]: *(.+)$|^\[([^\]\n]+)\]: *(\S+)(?: +[\"'(].*)?$", re.M)
_REFERENCE = re.compile(r"\[([^\[\]\n]+)\](?!:)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_QUOTATION_MARKS = dict.fromkeys(map(ord, '"“”„«»「」『』'), "'")


class Block(NamedTuple):
    """A heading, a paragraph, a table's row or a code block."""

    line: int
    """Counted from 0."""
    text: str
    """Each link, image and footnote is followed by its target, which `prose` takes out again."""
    level: int = 0
    """Of a heading."""
    is_code: bool = False
    quote: int | None = None
    """The first line of the block quotation that it is in."""


def prose(text: str) -> str:
    return _TARGET.sub("", text)


def blocks(text: str) -> list[Block]:
    lines = [line.rstrip("\r\n") + "\n" for line in split_lines(re.sub("[\x02\x03]", "", text))]
    skipped = front_matter_length(lines)
    found = list(_blocks(_parser().parse("\n" * skipped + "".join(lines[skipped:]))))
    definitions = (match for block in found if not block.is_code for match in _DEFINITION.finditer(block.text))
    targets = {(match[1] or match[3]).lower(): match[2] or match[4] for match in definitions}

    def referred(match: re.Match[str]) -> str:
        target, is_mark = targets.get(match[1].lower()), match[1][0] == "^" or match[1].isdigit()
        return match[0] if target is None else ("" if is_mark else match[1]) + _target(target)

    def defined(match: re.Match[str]) -> str:
        return match[2] or _target(match[4])

    return [
        block if block.is_code else block._replace(text=_DEFINITION.sub(defined, _REFERENCE.sub(referred, block.text)))
        for block in found
    ]


@cache
def _parser() -> MarkdownIt:
    # References stay in the text, where they are resolved along with footnotes, which the parser does not know.
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("reference")


def _blocks(tokens: Sequence[Token]) -> Iterator[Block]:
    quotes: list[int] = []
    cells: list[str] | None = None
    line = level = 0
    for token in tokens:
        line, quote = token.map[0] if token.map else line, quotes[0] if quotes else None
        if token.tag == "blockquote":
            quotes = [*quotes, line] if token.nesting > 0 else quotes[:-1]
        elif token.type.startswith("heading_"):
            level = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.tag == "tr":
            yield from [] if cells is None else [Block(line, " | ".join(cells), quote=quote)]
            cells = [] if token.nesting > 0 else None
        elif token.type == "inline" and cells is not None:
            cells.append(_inline(token))
        elif (text := _text(token)) is not None:
            yield Block(line, text, level, token.type == "fence", quote)


def _text(token: Token) -> str | None:
    if token.type == "html_block":
        shown = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), token.content)
        return html.unescape(TAG.sub(_tag, shown))
    # Indented text is not taken for code, since plain text files indent their paragraphs.
    return _inline(token) if token.type == "inline" else token.content if token.tag == "code" else None


def _inline(parent: Token) -> str:
    parts, link = [], ""
    for token in parent.children or ():
        if token.type == "link_open":
            link = str(token.attrs["href"])
        elif token.type == "link_close":
            parts.append(_target(link))
        elif token.type == "image":
            parts.append(token.content.translate(_QUOTATION_MARKS) + _target(str(token.attrs["src"])))
        elif token.type == "code_inline":
            parts.append(token.content.translate(_QUOTATION_MARKS))
        elif token.type == "html_inline":
            parts.append(TAG.sub(_tag, _COMMENT.sub("", token.content)))
        else:
            parts.append("\n" if token.tag == "br" else token.content or "*" * len(token.markup))
    return "".join(parts)


def _tag(match: re.Match[str]) -> str:
    if link := re.search(r"\b(?:href|src)=[\"']?([^\"'>]+)", match[0]):
        return _target(link[1])
    return "" if re.match(r"</?(?:[abiu]|em|strong|span|mark)\b", match[0]) else " "


def _target(text: str) -> str:
    inner = re.sub("[\x02\x03]", " ", text).translate(_QUOTATION_MARKS)
    return f"\x02{inner}\x03"
