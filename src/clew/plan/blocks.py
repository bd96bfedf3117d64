"""Markdown as a tree of blocks that know their lines. Inline markup is never parsed, and nothing is re-rendered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from clew.errors import ClewError

MAX_LEVELS = 50
BOX = re.compile(r"\[([ xX~/\-\xa0])\]\*?(?:\s+|$)")
BOX_LINE = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[[ xX~/\xa0-]\]\*?(?:\s|$)")
# Where `#` is typed with the Option key, the space after it often comes out as a no-break one.
_WIDE_SPACE_IN_HEADING = re.compile(r"^(#{1,6})[\xa0\u2000-\u200a\u202f\u3000]", re.M)
_KINDS = {
    "list_item_open": "item",
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "table_open": "table",
    "tr_open": "row",
    "th_open": "cell",
    "td_open": "cell",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
    "hr": "rule",
}
_HTML_ENDS = {"<!--": "-->", "<pre": "</pre>", "<script": "</script>", "<style": "</style>", "<textarea": "</textarea>"}


@dataclass(slots=True)
class Block:
    """Lists and quotes are left out of the tree: their items and blocks stand in their place."""

    kind: str
    start: int
    end: int
    text: str = ""
    markup: str = ""
    """A fence's opening characters, an item's bullet or delimiter."""
    level: int = 0
    """Of a heading."""
    language: str = ""
    """Of a fence."""
    contained: bool = False
    """In a list or a quote, which ends it even if its author does not."""
    children: list["Block"] = field(default_factory=list)

    @property
    def lead(self) -> "Block | None":
        """The text that an item opens with. A stray `-` on the next line makes that text a heading."""
        first = self.children[0] if self.kind == "item" and self.children else None
        return first if first and first.kind in ("paragraph", "heading") else None

    @property
    def is_box(self) -> bool:
        return bool((lead := self.lead) and BOX.match(lead.text))

    @property
    def is_comment(self) -> bool:
        return self.kind == "html" and self.text.lstrip().startswith("<!--") and self.text.rstrip().endswith("-->")

    @property
    def has_box(self) -> bool:
        return any(inner.is_box for inner in self.walk())

    def walk(self) -> Iterator["Block"]:
        waiting = [self]
        while waiting:
            yield (block := waiting.pop())
            waiting += reversed(block.children)


@cache
def _parser() -> MarkdownIt:
    # Past its nesting cap the parser silently drops the rest of the file, so the cap lies beyond our own limit.
    return MarkdownIt("commonmark", {"maxNesting": 2 * MAX_LEVELS + 10}).enable("table").disable("reference")


def front_matter_length(lines: Sequence[str]) -> int:
    if not lines or lines[0].rstrip() != "---":
        return 0
    end = next((number for number in range(1, len(lines)) if lines[number].rstrip() in ("---", "...")), 0)
    # Two rules with a checklist between them are not front matter.
    first = next((line for line in lines[1:end] if line.strip()), "")
    return end + 1 if re.match(r"[\w\"'-].*:|#", first) and not any(map(BOX_LINE.match, lines[:end])) else 0


def read_blocks(lines: Sequence[str], name: str) -> list[Block]:
    skipped = front_matter_length(lines)
    source = "\n" * skipped + "".join(line.rstrip("\r\n") + "\n" for line in lines[skipped:])
    source = _WIDE_SPACE_IN_HEADING.sub(r"\1 ", source)
    tokens: list[Token] = []
    _parser().block.parse(source, _parser(), {}, tokens)
    root = Block("root", 0, len(lines))
    open_blocks = [root]
    for token in tokens:
        if token.level > 2 * MAX_LEVELS + 1:
            cause = f"{name}:{open_blocks[-1].start + 1}: lists are nested more than {MAX_LEVELS} levels deep here."
            raise ClewError(cause, "Flatten the list.")
        _place(token, open_blocks, lines)
    return _nest_by_indent(root.children, lines)


def _place(token: Token, open_blocks: list[Block], lines: Sequence[str]) -> None:
    parent = open_blocks[-1]
    if token.nesting < 0:
        open_blocks.pop()
    elif token.type == "inline":
        parent.text = token.content
    elif token.type in _KINDS:
        start, end = token.map or (parent.start, parent.end)
        while end > start + 1 and not lines[end - 1].strip(" \t\r\n>"):
            end -= 1
        level = int(token.tag[1]) if token.type == "heading_open" else 0
        language = token.info.strip().partition(" ")[0].lower() if token.type == "fence" else ""
        block = Block(_KINDS[token.type], start, end, token.content, token.markup, level, language, token.level > 0)
        parent.children.append(block)
        if token.nesting:
            open_blocks.append(parent.children[-1])
    elif token.nesting:
        open_blocks.append(parent)


def _nest_by_indent(blocks: list[Block], lines: Sequence[str]) -> list[Block]:
    """Two spaces under `1. [ ]` are too few for markdown, but the author plainly meant what follows to be nested."""
    kept: list[Block] = []
    for block in blocks:
        last = kept[-1] if kept else None
        if last and last.is_box and block.kind != "heading" and _is_under(last, block, lines):
            last.children.append(block)
            last.end = block.end
        else:
            kept.append(block)
    for block in kept:
        if len(block.children) > 2:
            block.children = _nest_by_indent(block.children, lines)
    return kept


def _is_under(box: Block, block: Block, lines: Sequence[str]) -> bool:
    outer, inner = (margin(lines[each.start]).expandtabs(4) for each in (box, block))
    # Boxes may be out of line by one, as ` 9.` and `10.` are.
    enough = 1 if block.kind == "item" and not block.is_box else 2
    return outer.count(">") == inner.count(">") and len(inner) >= len(outer) + enough


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t>"))]


def missing_end(block: Block, lines: Sequence[str]) -> str:
    """What would close this fence or HTML block, if its author never did."""
    if block.kind == "code" and block.markup:
        last = lines[block.end - 1].strip(" \t\r\n>")
        ends = block.end > block.start + 1 and last.startswith(block.markup) and not last.strip(block.markup[0])
        # A closing fence is not part of the content; one that is indented too far is.
        return "" if ends and block.text.count("\n") < block.end - block.start - 1 else block.markup
    if block.kind == "html":
        text = block.text.lstrip().lower()
        return next((end for start, end in _HTML_ENDS.items() if text.startswith(start) and end not in text), "")
    return ""
