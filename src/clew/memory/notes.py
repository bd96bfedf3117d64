"""A memory file as headings and entries, each with the lines that it takes.

A briefing runs at the start of every session, and importing a full markdown parser would double its time. So this
reads the few blocks that notes are made of, and files are only ever changed by adding or removing whole entries.
"""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from clew.memory.kinds import announced
from clew.text import split_lines

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_ITEM = re.compile(r" ?(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_FENCE = re.compile(r"[ \t]*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_RULE = re.compile(r" {0,3}(?:-{3,}|={3,}|\*{3,}|_{3,})[ \t]*$")
_STAMP = re.compile(r"<!--clew:([a-z-]+?)(?::(\S+?))?-->")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_/.]?)(\d\d)\2(\d\d)(?!\d)")
_LEAD = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(?:\d{4}-\d\d-\d\d:?\s+)?(?:\d\d:\d\d:?\s+)?")
_LABEL = re.compile(r"[*_]*([^\n:：*`.,]{2,22}?)[*_]*[:：]")
_UNFILLED = re.compile(r"YYYY-MM-DD|^<[^>]*>$|[:：] ?\[[^\]]*\]$")
_BLANK = re.compile(r"[\s*+-]*(?:[^\[:：]{1,40}[:：][* ]*)?\[[^\[\]]{2,}\]\**|(?=.*YYYY-MM-DD)[^`]*[:：]\[[^`]*")
_FORM = re.compile(r"[:：][* ]*$|\[[^\[\]]{2,40}\][^(\[\]]{1,40}\[[^\[\]]{2,40}\](?!\()")
_VALUES = re.compile(r"""\[(?!e\.g)(?:[\d"'`]|[\w./-]+(?:, ?[\w./-]+)+\])""")
_TO_COME = re.compile(r"[_*(]+[^\n]{0,80} will (?:be \w+|go) here\.?[_*)]+")
_SAYS_NONE = re.compile(
    r"(?:none|nothing|n a|no (?:\w+ )?blockers?|无|なし)(?: (?:yet|known|currently|for now|at \w+))*"
)
_STRONG = ("constraint", "decision", "convention", "preference")


class Heading(NamedTuple):
    line: int
    level: int
    """7 stands for the head of a table, which its rows need in the same way."""
    title: str
    kind: str


class Entry(NamedTuple):
    path: str
    start: int
    end: int
    """Lines, counted from 0; `end` is the first after it."""
    text: str
    """As written, without comments."""
    under: tuple[Heading, ...]
    kind: str
    filed: bool = False
    """clew wrote it."""
    plan: str = ""
    """The plan whose standing it reports, as its stamp spells it."""

    @property
    def body(self) -> str:
        return without_lead(self.text)

    @property
    def day(self) -> date | None:
        """The date that it opens with, or else its heading's or its file's."""
        places = (self.text[:32], *(heading.title for heading in reversed(self.under)), self.path.rpartition("/")[2])
        return next(filter(None, map(date_in, places)), None)

    @property
    def says_none(self) -> bool:
        return bool(_SAYS_NONE.fullmatch(essence(self.text)))

    @property
    def where(self) -> str:
        return f"{self.path}:{self.start + 1}"


class Note(NamedTuple):
    path: str
    lines: list[str]
    headings: list[Heading]
    entries: list[Entry]
    unclosed: str
    """What would close a fence or comment that runs to the end of the file."""


def date_in(text: str) -> date | None:
    match = _DATE.search(text)
    try:
        return date(int(match[1]), int(match[3]), int(match[4])) if match else None
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def without_lead(text: str) -> str:
    """Without its bullet, date and time."""
    return _LEAD.sub("", text, count=1)


def label_of(text: str) -> str:
    """The kind that an opening such as `- **Next:**` names."""
    label = _LABEL.match(without_lead(text[:80]))
    return announced(label[1]) if label and label[1].count(" ") < 2 else ""


@lru_cache(maxsize=4096)
def essence(text: str) -> str:
    """What two wordings of one entry share: no bullet, date, label, case, emphasis or closing punctuation."""
    body = _LABEL.sub("", without_lead(text), count=1) if label_of(text) else without_lead(text)
    return " ".join(re.sub(r"[`*_\"'()]|[.,;:!。]+(?=\s|$)|(?<=\bn)/(?=a\b)", " ", body.casefold()).split())


def without_comments(text: str) -> str:
    if "<!--" not in text:
        return text
    return re.sub(r"(`[^`\n]*`)|[ \t]?<!--(?:(?!<!--).)*?-->", lambda match: match[1] or "", text, flags=re.S)


def words(text: str) -> int:
    """A count that is fair to scripts with no spaces, where a word is about two characters."""
    dense = 0 if text.isascii() else sum("\u3040" <= character <= "\u9fff" for character in text)
    return len(text.split()) + dense // 2


@lru_cache(maxsize=32)
def parse(path: str, text: str, default: str = "note") -> Note:
    """`default` is the kind of an entry when neither it nor its headings name one."""
    return _Reader(path, text, default).read()


class _Reader:
    def __init__(self, path: str, text: str, default: str) -> None:
        self.path, self.default = path, default
        self.source = split_lines(text)
        self.lines = [line.rstrip() for line in self.source]
        self.headings: list[Heading] = []
        self.entries: list[Entry] = []
        self.under: tuple[Heading, ...] = ()
        self.section, self.in_template = default, False
        """The kind that the headings above give, and whether one of them is a template's."""
        self.unclosed = ""

    def read(self) -> Note:
        at = self._after_front_matter()
        while at < len(self.lines):
            at = self._block(at)
        return Note(self.path, self.source, self.headings, self.entries, self.unclosed)

    def _line(self, at: int) -> str:
        return self.lines[at] if at < len(self.lines) else ""

    def _after_front_matter(self) -> int:
        if self._line(0) == "---" and re.match(r"[\w-]+:", self._line(1)) and "---" in self.lines[1:]:
            return self.lines.index("---", 1) + 1
        return 0

    def _block(self, at: int) -> int:
        line, following = self.lines[at], self._line(at + 1)
        if not line.startswith("|") and self.under and self.under[-1].level == 7:
            self.under = self.under[:-1]
        if line[:2] == "- " and following[:2] == "- " and line[2].isalnum():  # The usual entry: one line.
            self._keep(at, at + 1)
            return at + 1
        if not line or _RULE.match(line):
            return at + 1
        if heading := _HEADING.match(line):
            self._open(at, len(heading[1]), without_comments(heading[2]).removesuffix(f" {heading[1]}").strip())
            return at + 1
        if line.startswith("|") and following.startswith("|") and "-" in following and not following.strip("|-: \t"):
            self.under += (Heading(at, 7, f"{line}\n{following}", ""),)
            return at + 2
        if following[:1] in ("=", "-") and _RULE.match(following) and line[0].isalnum() and len(line) < 50:
            self._open(at, 1 if following[0] == "=" else 2, line)
            return at + 2
        end = at + 1 if line.startswith("|") else self._end_of_entry(at)
        self._keep(at, end)
        return end

    def _open(self, at: int, level: int, title: str) -> None:
        heading = Heading(at, level, title, "" if level == 1 and not self.headings else announced(title))
        self.headings.append(heading)
        self.under = (*(above for above in self.under if above.level < level), heading)
        self.section = next((above.kind for above in reversed(self.under) if above.kind), self.default)
        self.in_template = any(_UNFILLED.search(above.title) for above in self.under[1:])

    def _end_of_entry(self, start: int) -> int:
        """An entry is a list item with all that is nested in it, or a paragraph, or a fenced block."""
        first = self.lines[start]
        end = at = self._past(start)
        item = bool(_ITEM.match(first))
        if not item and (_FENCE.match(first) or first.lstrip().startswith("<!--")):
            return end
        while at < len(self.lines):
            line = self.lines[at]
            if not line:
                at += 1
                continue
            nested = item and line.startswith(("  ", "\t"))
            opens = _ITEM.match(line) or _RULE.match(line) or _HEADING.match(line) or line.startswith(("|", "<!--"))
            # A line that a person types right under one of clew's is theirs, and must not be archived with it.
            if not nested and (opens or at > end or "<!--clew:" in first):
                break
            end = at = self._past(at)
        return end

    def _past(self, at: int) -> int:
        """The next line, or the one after the fence or comment that opens here."""
        line = self.lines[at]
        later = range(at + 1, len(self.lines))
        if fence := _FENCE.match(line):
            closer = fence[1]
            ends = (n for n in later if (bare := self.lines[n].strip()).startswith(closer) and not bare.strip("`~"))
        elif line.lstrip().startswith("<!--") and "-->" not in line:
            closer = "-->"
            ends = (n for n in later if closer in self.lines[n])
        else:
            return at + 1
        if (last := next(ends, None)) is None:
            self.unclosed = closer
            return len(self.lines)
        return last + 1

    def _keep(self, start: int, end: int) -> None:
        raw = "\n".join(self.lines[start:end])
        if read := _interpret(raw, self.section, self.default, self.in_template):
            self.entries.append(Entry(self.path, start, end, read[0], self.under, *read[1:]))


@lru_cache(maxsize=4096)
def _interpret(raw: str, section: str, default: str, in_template: bool) -> tuple[str, str, bool, str] | None:
    """An entry's text, kind, and what its stamp says. A run reads the same entries again at every iteration."""
    text = raw if _FENCE.match(raw) else without_comments(raw).rstrip()
    if stamp := _STAMP.search(raw.partition("\n")[0]):
        return text, stamp[1], True, stamp[2] or ""
    if in_template or not text.strip("-*+ \n") or _is_unfilled(text):
        return None
    return text, _kind(text, section, default), False, ""


def _is_unfilled(text: str) -> bool:
    """Part of a template that nobody has filled in, such as `- **Database:** [which one]`."""
    if "]" not in text or _VALUES.search(text):
        return bool(_TO_COME.fullmatch(text))
    first, *rest = text.split("\n")
    return bool(_BLANK.fullmatch(first[:300])) and all(_BLANK.fullmatch(x[:300]) or _FORM.search(x) for x in rest)


def _kind(text: str, section: str, default: str) -> str:
    if default == "log":
        return "log"
    if default in _STRONG:  # In constraints.md, a heading such as "Architecture" only sorts the constraints.
        return section if section in ("blocker", "dead-end", "lesson") else default
    label = "" if section in ("progress", "log", *_STRONG) else label_of(text)
    return label if label in ("blocker", "constraint", "next", "state", "project") else section
