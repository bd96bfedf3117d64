"""The text that a reader of a web page sees, with headings and lists marked as in markdown."""

import re
from html.parser import HTMLParser

from clew.base.text import printable

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_PARAGRAPHS = {"p", "div", "section", "article", "header", "footer", "nav", "aside", "main", "blockquote", "figure"}
_PARAGRAPHS |= {"ul", "ol", "dl", "table", "pre", "hr", "title", "form", "address", "details", "figcaption"}
_LINES = {"br": "", "li": "- ", "tr": "", "dt": "", "dd": "", "option": "", "summary": "", "caption": ""}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen: list[str] = []
        self._in_pre = self._in_cell = False
        self._opening = ""
        """The breaks and marks that the next text starts with. They wait, so that an empty element leaves none."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif tag in ("td", "th"):
            self._opening, self._in_cell = self._opening if "\n" in self._opening else " | ", True
        elif tag == "sup":
            self.parts.append(" ")  # Or a footnote's number would become part of the word before it.
        else:
            self._in_pre |= tag == "pre"
            self._in_cell &= tag not in ("tr", "table")
            self._break_for(tag, _HEADINGS.get(tag) or _LINES.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen:
            del self._unseen[self._unseen.index(tag) :]
        self._in_pre &= tag != "pre"
        self._in_cell &= tag not in ("td", "th", "tr", "table")
        if tag == "li" or tag in _HEADINGS:
            self._opening = self._opening.rstrip("-# ")
        self._break_for(tag, "")

    def _break_for(self, tag: str, mark: str) -> None:
        if tag not in _PARAGRAPHS and tag not in _HEADINGS and tag not in _LINES:
            return
        if self._in_cell:
            self._opening = self._opening or " "
        elif not self._opening.endswith("- "):  # A list item's first paragraph starts on the item's own line.
            self._opening = ("\n" if tag in _LINES and not self._opening.startswith("\n\n") else "\n\n") + mark

    def handle_data(self, data: str) -> None:
        text = data if self._in_pre else re.sub(r"\s+", " ", data)
        if self._unseen or (self._opening and not text.strip()):
            return
        self.parts += [self._opening, text.lstrip(" ") if self._opening and not self._in_pre else text]
        self._opening = ""


def visible_text(page: str) -> str:
    collector = _TextCollector()
    collector.feed(page)
    collector.close()
    lines = printable("".join(collector.parts).replace("\r\n", "\n")).strip().split("\n")
    return "".join(re.sub(r"(?<=\S)  +", " ", line.rstrip()) + "\n" for line in lines)
