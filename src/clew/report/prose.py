"""Inline markdown in text from a plan or an agent. Code and emphasis stay markup, and nothing else can become any."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SPAN = re.compile(r"(?<!`)(`{1,8})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.S)
_MAY_HAVE_MORE = re.compile(r"(?<![^\s(“\"])[*_]|\]\(")
_LONGEST_PARSED = 5_000


class InlinePiece(NamedTuple):
    kind: Literal["text", "code", "open", "close"]
    text: str
    """For `open` and `close`, `strong` or `em`."""


def pieces(text: str) -> Iterator[InlinePiece]:
    """A link is its words and then its address, so that nothing is hidden and nothing can be clicked by mistake."""
    if len(text) > _LONGEST_PARSED or not _MAY_HAVE_MORE.search(text):  # Most lines are spared the slow parser.
        yield from _code_spans(text)
        return
    tokens = _parser().parseInline(text)[0].children or []
    tokens = [token for token in tokens if token.nesting or token.content]
    opened: list[tuple[Token, bool]] = []
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append((token, is_meant := _is_meant(tokens, at)))
            yield InlinePiece("open", token.tag) if is_meant else InlinePiece("text", token.markup)
        elif token.nesting == 0:
            yield InlinePiece("code" if token.type == "code_inline" else "text", token.content)
        elif (opening := opened.pop())[0].type == "link_open":
            yield from _address(opening[0], tokens[at - 1].content)
        else:
            yield InlinePiece("close", token.tag) if opening[1] else InlinePiece("text", token.markup)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis", "link"])


def _is_meant(tokens: Sequence["Token"], at: int) -> bool:
    """`src/*.py and test/*.py` and `__init__` are emphasis to markdown, and names to whoever wrote them."""
    token, before = tokens[at], tokens[at - 1].content if at else ""
    first = next((each for each in tokens[at + 1 :] if each.content), token)
    is_word = first.type == "code_inline" or first.content[:1].isalnum()
    is_name = token.markup == "__" and " " not in first.content and first.content.islower()
    return token.tag != "a" and is_word and not is_name and not before[-1:].strip(' \n("“')


def _address(link: "Token", words: str) -> Iterator[InlinePiece]:
    address, title = (str(link.attrs.get(name, "")) for name in ("href", "title"))
    if address not in ("", words):
        yield from (InlinePiece("text", " ("), InlinePiece("code", address), InlinePiece("text", ")"))
    if title:
        yield InlinePiece("text", f" {title}")


def _code_spans(text: str) -> Iterator[InlinePiece]:
    position = 0
    for match in _SPAN.finditer(text):
        if code := match[2].strip():
            yield from (InlinePiece("text", text[position : match.start()]), InlinePiece("code", code))
            position = match.end()
    yield InlinePiece("text", text[position:])
