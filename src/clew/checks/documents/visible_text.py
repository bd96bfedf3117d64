"""The text that a reader of a document sees, without front matter, comments or markup."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.base.markdown import Block, read_blocks, read_inline
from clew.base.text import split_lines

TAG = re.compile(r"</?[A-Za-z][\w-]*(?:\s+[\w:-]+=(?:\"[^\"]*\"|'[^']*'|[^\s>]+))*\s*/?>")
_TARGET = re.compile("\x02[^\x02\x03]*\x03")
_DEFINITION = re.compile(r"^\[(\^[^\]\n]+)\]: *(.+)$|^\[([^\]\n]+)\]: *(\S+)(?: +[\"'(].*)?$", re.M)
_REFERENCE = re.compile(r"\[([^\[\]\n]+)\](?!:)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_QUOTATION_MARKS = dict.fromkeys(map(ord, '"“”„«»「」『』'), "′")


class VisibleText(NamedTuple):
    """The text of one heading, paragraph, table row or code block."""

    line: int
    """Counted from 0."""
    text: str
    """Each link, image and footnote is followed by its target between STX and ETX, which `prose` takes out again."""
    level: int = 0
    """A heading's level, and 0 for anything else."""
    is_code: bool = False
    quote: int | None = None
    """The first line of the block quotation that it is in."""


def prose(text: str) -> str:
    """The text without the targets of its links, images and footnotes."""
    return _TARGET.sub("", text)


def visible_texts(text: str, name: str) -> list[VisibleText]:
    """A document's text, block by block, with references and footnotes resolved. `name` is for errors."""
    blocks = read_blocks(split_lines(re.sub("[\x02\x03]", "", text)), name)
    found = [visible for block in blocks for visible in _visible(block)]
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


def _visible(block: Block) -> Iterator[VisibleText]:
    if block.kind in ("item", "table"):
        for child in block.children:
            yield from _visible(child)
    elif block.kind != "rule":
        # Indented text is not taken for code, since plain text files indent their paragraphs.
        is_fence = block.kind == "code" and bool(block.markup)
        yield VisibleText(block.start, _text(block), block.level, is_fence, block.quote)


def _text(block: Block) -> str:
    if block.kind == "row":
        return " | ".join(_inline(cell.text) for cell in block.children)
    if block.kind == "html":
        shown = _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), block.text)
        return html.unescape(TAG.sub(_tag, shown))
    return block.text if block.kind == "code" else _inline(block.text)


def _inline(text: str) -> str:
    parts, link = [], ""
    for token in read_inline(text):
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
