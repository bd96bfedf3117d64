"""The markdown reader: a file as a tree of blocks, each of which knows its lines.

Callers change a file by replacing those lines. Nothing is ever rendered again, so every other byte stays as it was.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from clew.base import frontmatter
from clew.base.errors import ClewError
from clew.base.files import MAX_LINES

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LEVELS = 50
BOX = re.compile(r"\[([ xX~/\-\xa0])\](?:\\?\*)?(?:\s+|$)")
"""The checkbox that opens a task-list item. Kiro puts a star after an optional one, and prettier escapes that."""
BOX_LINE = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[[ xX~/\xa0-]\](?:\\?\*)?(?:\s|$)")
"""A line that looks like a task-list item, whether or not markdown reads it as one."""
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
    """One piece of a markdown file. Lists and quotes are left out of the tree: what they hold stands in their place."""

    kind: str
    """`item`, `heading`, `paragraph`, `table`, `row`, `cell`, `code`, `html` or `rule`."""
    start: int
    end: int
    """Lines are counted from 0, and `end` is the first one after the block."""
    text: str = ""
    """Its content, with inline markup as it was written. Items, tables and rows have theirs in `children`."""
    markup: str = ""
    """The characters that mark it: a fence's opening, an item's bullet, a heading's `#` or underline."""
    level: int = 0
    """A heading's level, from 1 to 6."""
    language: str = ""
    """The language that a fence names."""
    contained: bool = False
    """Whether it is in a list or a quote, which closes it even if its author does not."""
    quote: int | None = None
    """The first line of the outermost block quote that it is in."""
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
        """This block and all that are inside it, in the order of the file."""
        waiting = [self]
        while waiting:
            yield (block := waiting.pop())
            waiting += reversed(block.children)


class _LimitedTokens(list["Token"]):
    """Stops the parser when it has made too many tokens. One short line can hold fifty lists, or hundreds of cells."""

    def __init__(self, name: str, max_blocks: int) -> None:
        self._name, self._max_blocks = name, max_blocks

    def append(self, token: "Token") -> None:
        if len(self) >= 5 * self._max_blocks:  # A bullet takes five.
            cause = f"{self._name} has more than about {self._max_blocks:,} bullets, paragraphs and table cells."
            raise ClewError(cause, "Move what is only background into a file of its own.")
        super().append(token)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Past its nesting cap the parser silently drops the rest of the file, so the cap lies beyond our own limit.
    # With the `reference` rule, lines such as `[1]: url` would belong to no block.
    return MarkdownIt("commonmark", {"maxNesting": 2 * MAX_LEVELS + 10}).enable("table").disable("reference")


def front_matter_length(lines: Sequence[str]) -> int:
    """How many lines the front matter takes. Two horizontal rules with prose or a checklist between them are none."""
    inner = frontmatter.inner_lines(lines)
    if not inner or not lines[0].startswith("---"):
        return 0
    between = lines[inner.start : inner.stop]
    first = next((line for line in between if line.strip() and not line.startswith("#")), "")
    return inner.stop + 1 if re.match(r"[\w\"'-].*:", first) and not any(map(BOX_LINE.match, between)) else 0


def read_blocks(lines: Sequence[str], name: str, max_blocks: int = MAX_LINES) -> list[Block]:
    """The outermost blocks after any front matter. `lines` come from `split_lines`, and `name` is for errors."""
    skipped = front_matter_length(lines)
    source = "\n" * skipped + "".join(line.rstrip("\r\n") + "\n" for line in lines[skipped:])
    source = _WIDE_SPACE_IN_HEADING.sub(r"\1 ", source)
    tokens = _LimitedTokens(name, max_blocks)
    if source:
        _parser().block.parse(source, _parser(), {}, tokens)
    root = Block("root", 0, len(lines))
    open_blocks = [root]
    quotes: list[int] = []
    for token in tokens:
        if token.level > 2 * MAX_LEVELS + 1:
            line = token.map[0] if token.map else open_blocks[-1].start
            cause = f"{name}:{line + 1}: lists are nested more than {MAX_LEVELS} levels deep here."
            raise ClewError(cause, "Flatten the list.")
        if token.tag == "blockquote":
            quotes = [*quotes, token.map[0]] if token.map else quotes[:-1]
        _add_to_tree(token, open_blocks, lines, quotes[0] if quotes else None)
    return root.children


def _add_to_tree(token: "Token", open_blocks: list[Block], lines: Sequence[str], quote: int | None) -> None:
    parent = open_blocks[-1]
    if token.nesting < 0:
        open_blocks.pop()
    elif token.type == "inline":
        parent.text = token.content
    elif token.type in _KINDS:
        start, end = token.map or (parent.start, parent.end)
        while end > start + 1 and not lines[end - 1].strip(" \t\r\n>"):
            end -= 1
        block = Block(_KINDS[token.type], start, end, token.content, token.markup, quote=quote)
        block.contained = token.level > 0
        if token.type == "heading_open":
            block.level = int(token.tag[1])
        elif token.type == "fence":
            block.language = token.info.strip().partition(" ")[0].lower()
        parent.children.append(block)
        if token.nesting:
            open_blocks.append(block)
    elif token.nesting:
        open_blocks.append(parent)


def read_inline(text: str) -> list["Token"]:
    """The links, code spans, emphasis and plain text in a block's text, as markdown-it's tokens."""
    return _parser().parseInline(text)[0].children or []


def margin(line: str) -> str:
    """The indentation and quote marks that a line starts with."""
    return line[: len(line) - len(line.lstrip(" \t>"))]


def unclosed_ending(blocks: Sequence[Block], lines: Sequence[str]) -> tuple[int, str]:
    """Where an open fence or HTML block starts that would hide lines added to the file, and what would close it.

    If there is none, the number of lines and an empty string.
    """
    last = [*blocks[-1].walk()][-1] if blocks else None
    closer = missing_end(last, lines) if last and not last.contained else ""
    return last.start if last and closer else len(lines), closer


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
