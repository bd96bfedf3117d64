"""A memory file as headings and entries, each with the lines that it takes.

An entry is a list item with all that is nested in it, a paragraph, a quote, a code block or a table's row. Files are
only ever changed by adding or removing whole entries.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from clew.base.markdown import Block, read_blocks, unclosed_ending
from clew.base.text import split_lines
from clew.memory.kinds import kind_named_by

TABLE_HEAD = 7
"""The level of a `Heading` that is a table's first two lines. Its rows need those as a section needs its title."""
_TAG_OPENING = re.compile(r"^( *)<(?!!--)")
_STAMP = re.compile(r"<!--clew:([a-z-]+?)(,reported)?(?::(\S+?))?-->")
CONFIRMATION = re.compile(r" ?<!--confirmed:(\d{4}-\d\d-\d\d):?([\da-f]*)-->")
"""What `clew memory confirm` leaves on an entry: the day, and the commit that the project was at."""
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.M)
_OWN_LEAD = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\d{4}-\d\d-\d\d:\s+|(?:\d{4}-\d\d-\d\d\s+)?\d\d:\d\d\s+)?")
_PLAIN_WORD = re.compile(r"(?![a-z]+[A-Z])[^\W\d_]+(?:['’-][^\W\d_]+)*")
STAMP_OPENING = "<!--clew:"
_FENCE = re.compile(r"[ \t]*(?:[-*+] +)?(?:`{3,}+(?!.*`)|~{3})")
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_/.]?)(\d\d)\2(\d\d)(?!\d)")
_LEAD = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(?:\d{4}-\d\d-\d\d:?\s+)?(?:\d\d:\d\d:?\s+)?")
_LABEL = re.compile(r"[*_]*([^\n:：*`.,]{2,22}?)[*_]*[:：]")
_UNFILLED = re.compile(r"YYYY-MM-DD|^<[^>]*>$|[:：] ?\[[^\]]*\]$")
_BLANK = re.compile(r"[\s*+-]*(?:[^\[:：]{1,40}[:：][* ]*)?\[[^\[\]]{2,}\]\**|(?=.*YYYY-MM-DD)[^`]*[:：]\[[^`]*")
_FORM = re.compile(r"[:：][* ]*$|\[[^\[\]]{2,40}\][^(\[\]]{1,40}\[[^\[\]]{2,40}\](?!\()")
_VALUES = re.compile(r"""\[(?!e\.g)(?:[\d"'`]|[\w./-]+(?:, ?[\w./-]+)+\])""")
_PLACEHOLDER_SENTENCE = re.compile(r"[_*(]+[^\n]{0,80} will (?:be \w+|go) here\.?[_*)]+")
_SAYS_NONE = re.compile(
    r"(?:none|nothing|n a|no (?:\w+ )?blockers?|无|なし)(?: (?:yet|known|currently|for now|at \w+))*"
)
_OVERRIDING_KINDS = ("constraint", "decision", "convention", "preference")


class Heading(NamedTuple):
    """A heading, with the kind of entry that its words name, if any. `line` is counted from 0."""

    line: int
    level: int
    """From 1 to 6, or `TABLE_HEAD`."""
    title: str
    kind: str


class Entry(NamedTuple):
    """One note in a memory file. `under` has the headings above it, outermost first."""

    path: str
    start: int
    end: int
    """Lines, counted from 0; `end` is the first after it."""
    text: str
    """As written, without comments."""
    under: tuple[Heading, ...]
    kind: str
    filed: bool = False
    """Whether clew wrote it, as the stamp (a `<!--clew:kind-->` comment) on its first line shows."""
    plan: str = ""
    """For an entry about a plan's progress, that plan's path as the stamp spells it."""
    reported: bool = False
    """Whether it comes from an agent's report in a run, and so was added by no person."""
    confirmed: tuple[date | None, str] = (None, "")
    """The day and the commit at which someone last said that it still holds."""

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
        return bool(_SAYS_NONE.fullmatch(normalized(self.text)))

    @property
    def where(self) -> str:
        return f"{self.path}:{self.start + 1}"


class ParsedFile(NamedTuple):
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
    """An entry's text without its bullet, date and time."""
    return _LEAD.sub("", text, count=1)


def stamp_comment(kind: str, plan: str = "", *, reported: bool = False) -> str:
    """The stamp, a comment which says that clew wrote an entry, and of what kind."""
    return f"{STAMP_OPENING}{kind}{',reported' if reported else ''}{plan and ':'}{plan}-->"


def is_bullet(line: str) -> bool:
    return line.lstrip().startswith(("- ", "* "))


def label_of(text: str) -> str:
    """The kind that an opening such as `- **Next:**` names."""
    label = _LABEL.match(without_lead(text[:80]))
    return kind_named_by(label[1]) if label and label[1].count(" ") < 2 else ""


@lru_cache(maxsize=4096)
def normalized(text: str) -> str:
    """An entry's text for comparing with another's: no bullet, date, label, case, emphasis or closing punctuation."""
    body = _LABEL.sub("", without_lead(text), count=1) if label_of(text) else without_lead(text)
    return " ".join(re.sub(r"[`*_\"'()]|[.,;:!。]+(?=\s|$)|(?<=\bn)/(?=a\b)", " ", body.casefold()).split())


@lru_cache(maxsize=4096)
def wording(text: str) -> str:
    """What two entries share if one repeats the other. Unlike `normalized`, it keeps every sign, and code's case."""
    body = text[lead.end() :] if (lead := _OWN_LEAD.match(text)) else text
    if label_of(text) and (label := _LABEL.match(body)):
        body = body[label.end() :].lstrip("*_")
    found: list[str] = []
    for code, word in re.findall(r"`+([^`]+)`+[*.,;:!)]*|([^\s`]+)", body):
        bare = re.sub(r"^(?:\*\*|[\"“(]|[*_'](?=[^\W\d]))+|(?<=[^\W_]|[%])[*_'\"”).,;:!。]+$", "", word)
        found += code.split() if code else [bare.casefold() if _PLAIN_WORD.fullmatch(bare) else bare]
    return " ".join(filter(None, found))


def conflicts_in(text: str) -> list[int]:
    """The lines, counted from 0, on which a merge has left the first marker of a conflict."""
    lines = split_lines(text) if _CONFLICT_MARKER.search(text) else []
    marked = [at for at, line in enumerate(lines) if _CONFLICT_MARKER.match(line)]
    return [at for at in marked if lines[at][0] == "<"] or marked


def without_conflict_markers(text: str) -> str:
    """Both sides stay, and what they had in common before goes. No line changes its number."""
    if not _CONFLICT_MARKER.search(text):
        return text
    kept, in_base = [], False
    for line in split_lines(text):
        is_marker = bool(_CONFLICT_MARKER.match(line) or re.match(r"\|{7}(?: |\s*$)|={7}\s*$", line))
        in_base = line.startswith("|") if is_marker else in_base
        kept.append("\n" if is_marker or in_base else line)
    return "".join(kept)


def without_comments(text: str) -> str:
    if "<!--" not in text:
        return text
    return re.sub(r"(`[^`\n]*`)|[ \t]?<!--(?:(?!<!--).)*?-->", lambda match: match[1] or "", text, flags=re.S)


def words(text: str) -> int:
    """The number of words in a text. In scripts with no spaces, two characters count as a word."""
    dense = 0 if text.isascii() else sum("\u3040" <= character <= "\u9fff" for character in text)
    return len(text.split()) + dense // 2


@lru_cache(maxsize=32)
def parse(path: str, text: str, default: str = "note") -> ParsedFile:
    """A file's headings and entries. `default` is the kind of an entry when neither it nor its headings name one."""
    source, readable = split_lines(text), split_lines(without_conflict_markers(text))
    # To markdown, a tag such as `<rules>` makes HTML of all that follows it up to a blank line. Here that is notes.
    blocks = read_blocks([_TAG_OPENING.sub(r"\1\\<", line) for line in readable], path)
    lines = [line.rstrip() for line in readable]
    headings: list[Heading] = []
    entries: list[Entry] = []
    under: tuple[Heading, ...] = ()
    section, in_template = default, False
    for block in _as_entries(blocks, lines):
        if block.kind == "heading":
            title = without_comments(block.text).strip()
            is_file_title = block.level == 1 and not headings
            headings.append(Heading(block.start, block.level, title, "" if is_file_title else kind_named_by(title)))
            under = (*(above for above in under if above.level < block.level), headings[-1])
            section = next((above.kind for above in reversed(under) if above.kind), default)
            in_template = any(_UNFILLED.search(above.title) for above in under[1:])
            continue
        first, context = block.start, under
        if block.kind == "table":
            first += 2
            context += (Heading(block.start, TABLE_HEAD, "\n".join(lines[block.start : first]), ""),)
        for start, end in pairwise([*_entry_starts(block, first, lines), block.end]):
            raw = "\n".join(lines[start:end]).rstrip()
            if read := _interpret(raw, section, default, in_template):
                entries.append(Entry(path, start, start + raw.count("\n") + 1, read[0], context, *read[1:]))
    return ParsedFile(path, source, headings, entries, unclosed_ending(blocks, source)[1])


def _as_entries(blocks: Sequence[Block], lines: Sequence[str]) -> list[Block]:
    """Headings, tables, and a block for each other entry. People write notes more loosely than markdown reads them."""
    joined: list[Block] = []
    for block in blocks:
        kind, start, end = block.kind, block.start, block.end
        if block.quote is not None:
            kind, start = "paragraph", block.quote
        elif kind == "heading" and block.markup in "-=" and not _is_title(block.text):
            kind, end = "paragraph", end - 1  # The line under it was meant as a horizontal rule.
        elif kind == "table" and not lines[start].startswith("|"):
            kind = "paragraph"
        if joined and (start < joined[-1].end or _belongs_to(joined[-1], block, lines)):
            joined[-1].end = end
        else:
            joined.append(Block(kind, start, end, block.text, level=block.level))
    return [block for block in joined if block.kind != "rule"]


def _is_title(text: str) -> bool:
    return text[:1].isalnum() and len(text) < 50 and "\n" not in text


def _belongs_to(earlier: Block, block: Block, lines: Sequence[str]) -> bool:
    """Whether a block is indented under a list item, or is code or a quote right below the text that introduces it."""
    if earlier.kind == "item" and lines[block.start].startswith(("  ", "\t")) and lines[earlier.start][:2] != "  ":
        return True
    is_introduced = earlier.kind in ("item", "paragraph") and block.start == earlier.end
    is_attachment = block.kind in ("code", "paragraph") or block.quote is not None
    return is_introduced and is_attachment and STAMP_OPENING not in lines[earlier.start]


def _entry_starts(block: Block, first: int, lines: Sequence[str]) -> Iterator[int]:
    """The first lines of the entries in a block, from line `first` on."""
    in_fence = False
    for number in range(first, block.end):
        line, above = lines[number], lines[number - 1]
        if number == first or (not in_fence and (line.startswith("|") or above.startswith("|"))):
            yield (start := number)
        elif line[:1].strip() and STAMP_OPENING in lines[start]:
            # A line that a person types right under one of clew's is theirs, and must not be archived with it.
            yield (start := number)
        in_fence = in_fence or block.kind in ("code", "html") or line.lstrip().startswith(("```", "~~~"))


_Meaning = tuple[str, str, bool, str, bool, tuple[date | None, str]]


@lru_cache(maxsize=4096)
def _interpret(raw: str, section: str, default: str, in_template: bool) -> _Meaning | None:
    """An entry's `text` and its fields from `kind` on, or None if it is blank or an unfilled template."""
    text = raw if _FENCE.match(raw) else without_comments(raw).rstrip()
    found = CONFIRMATION.search(raw)
    confirmed = (date_in(found[1]), found[2]) if found else (None, "")
    if stamp := _STAMP.search(raw.partition("\n")[0]):
        return text, stamp[1], True, stamp[3] or "", bool(stamp[2]), confirmed
    if in_template or not text.strip("-*+ \n") or _is_unfilled(text):
        return None
    return text, _kind(text, section, default), False, "", False, confirmed


def _is_unfilled(text: str) -> bool:
    """Part of a template that nobody has filled in, such as `- **Database:** [which one]`."""
    if "]" not in text or _VALUES.search(text):
        return bool(_PLACEHOLDER_SENTENCE.fullmatch(text))
    first, *rest = text.split("\n")
    return bool(_BLANK.fullmatch(first[:300])) and all(_BLANK.fullmatch(x[:300]) or _FORM.search(x) for x in rest)


def _kind(text: str, section: str, default: str) -> str:
    if default == "log":
        return "log"
    if default in _OVERRIDING_KINDS:  # In constraints.md, a heading such as "Architecture" only sorts the constraints.
        return section if section in ("blocker", "dead-end", "lesson") else default
    label = "" if section in ("progress", "log", *_OVERRIDING_KINDS) else label_of(text)
    return label if label in ("blocker", "constraint", "next", "state", "project") else section
