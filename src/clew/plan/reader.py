"""Finds the boxes and fields in one section's blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clew.plan import commands, metadata, slips
from clew.plan.blocks import BOX, Block
from clew.plan.fields import FIELDS, Check, Fields, Scope, read_code, split_field
from clew.plan.inline import plain, whole_span
from clew.plan.model import Box, Phase, Problem

_MARKERS = re.compile(r"(?:[ \t>]*(?:[-*+]|\d{1,9}[.)])(?=\s))*[ \t>]*")
_MAX_REPEATS = 1_000
# Any design document has these, about the thing that it describes.
_EVERYDAY = ("timeout", "model", "tools", "agent", "max tokens", "setup", "copy")


@dataclass
class Place:
    """Whom the fields and boxes that are being read belong to."""

    fields: Fields
    scope: Scope
    phase: Phase | None
    """None among the criteria."""
    box: Box | None = None
    outer: Fields | None = None
    """The plan's fields, where the plan and a phase share a heading."""
    aside: bool = False
    """In a section of background, where nobody looks for the plan's settings."""


class Reader:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.boxes: list[Box] = []
        self.problems: list[Problem] = []
        self.used: set[int] = set()
        """Lines that are not prose: boxes, fields, comments and rules."""

    def read(self, blocks: Sequence[Block], place: Place) -> None:
        listing_actions = False
        for index, block in enumerate(blocks):
            numbered = block.kind == "item" and block.markup in ".)"
            listing_actions = listing_actions and (numbered or block.is_box)
            if block.is_box or (listing_actions and block.lead):
                self._box(block, place)
            elif block.kind == "item":
                self._item(block, place)
            elif block.kind == "table" and place.scope != "box":
                self._table(block, place)
            elif block.kind == "paragraph" or (block.kind == "heading" and block.markup in "-="):
                self._paragraph(block, (blocks[n] for n in range(index + 1, len(blocks))), place)
                label = split_field(block.text.rpartition("\n")[2])
                listing_actions = label == ("actions", "") and place.scope == "phase" and not place.outer
            elif block.kind == "rule" or block.is_comment:
                self.used.update(range(block.start, block.end))

    def read_gates(self, blocks: Sequence[Block], fields: Fields) -> None:
        """A section of commands, as bullets, in a table or in code blocks."""
        for block in (inner for outer in blocks for inner in outer.walk() if inner.start not in self.used):
            if found := commands.listed(block):
                self._store("gate", tuple(found), fields, block.start)
                self.used.update(range(block.start, (block.lead or block).end))
            elif block.lead and re.match(slips.COMMAND, block.lead.text):
                self.warn(block.start, ("This is read as prose, so it is not a gate.", "Put the command in backticks."))

    def text(self, start: int, end: int) -> str:
        """The prose in these lines."""
        kept = "\n".join(self.lines[number].rstrip() for number in range(start, end) if number not in self.used)
        return re.sub(r"\n{3,}", "\n\n", kept).strip("\n")

    def warn(self, line: int, finding: slips.Finding) -> None:
        if finding:
            self.problems.append(Problem(line, *finding))

    def _item(self, block: Block, place: Place) -> None:
        if block.lead and place.scope != "plan" and block.start not in self.used:
            self.warn(block.start, slips.no_colon(block.lead.text))
        self.read(block.children, place)

    def _box(self, block: Block, place: Place) -> None:
        lead = block.children[0]
        if mark := BOX.match(lead.text):
            line = next(number for number in range(lead.start, lead.end) if "[" in self.lines[number])
            column = self.lines[line].index("[")
        else:
            line, markers = lead.start, _MARKERS.match(self.lines[lead.start])
            column = markers.end() if markers else 0
        first, *rest = lead.text.split("\n")
        # The text may be wrapped. It ends at the first line that is a field or a bullet.
        wrapped = next((n for n, row in enumerate(rest) if split_field(row) or row.strip()[:2] == "- "), len(rest))
        text = " ".join(part.strip() for part in [first[mark.end() if mark else 0 :], *rest[:wrapped]]).strip()
        done = bool(mark and mark[1] in "xX")
        box = Box(_without_comment(text), line, block.end, column, done, place.phase, parent=place.box)
        if place.box:
            place.box.children.append(box)
        elif place.phase:
            place.phase.boxes.append(box)
        self.boxes.append(box)
        box.body = line + 1 + wrapped
        remainder = Block("paragraph", box.body, lead.end, "\n".join(rest[wrapped:]))
        if lead.kind == "heading" and lead.markup in "-=":
            self.used.add(lead.end - 1)
        self.read([remainder, *block.children[1:]], Place(box.fields, "box", place.phase, box))
        box.details = _dedent(self.text(box.body, block.end))
        self.used.update(range(block.start, block.end))

    def _paragraph(self, block: Block, following: Iterator[Block], place: Place) -> None:
        lines = block.text.split("\n")
        starts = [(n, found) for n, line in enumerate(lines) if (found := split_field(line))]
        for position, (n, (name, value)) in enumerate(starts):
            if block.start + n in self.used:
                continue
            if name not in FIELDS:
                self.warn(block.start + n, slips.near_miss(name, value))
                continue
            end = starts[position + 1][0] if position + 1 < len(starts) else len(lines)
            value = _without_comment(value)
            end = end if _goes_on(name, value) else n + 1
            value = " ".join([value, *map(str.strip, lines[n + 1 : end])]).strip()
            rows = range(block.start + n, block.start + end)
            if value:
                self.set(name, value, rows, place)
            elif end == len(lines):
                self._value_below(name, rows, following, place)

    def _value_below(self, name: str, rows: range, following: Iterator[Block], place: Place) -> None:
        """A bare `Verify:` takes the code block or the plain bullets that come after it."""
        block = next(following, None) or self._fence_after(rows.stop)
        if block is None and FIELDS[name].attribute in ("checks", "gates", "protect", "for_each", "approval"):
            self.warn(rows.start, (f"{slips.label(name)} has no value, so it has no effect.", "Put one after it."))
        if block and block.kind == "code" and block.text.strip():
            value = read_code(name, commands.script(block), block.text)
            self.set(name, block.text, range(rows.start, block.end), place, value)
        if block and block.kind == "paragraph" and whole_span(block.text):
            self.set(name, block.text, range(rows.start, block.end), place)
        while block and (lead := block.lead) and not block.is_box:
            written = lead.text.replace("\n", " ")
            inner, rest = split_field(written) or ("", "")
            if inner == "run" and FIELDS[name].attribute == "checks":
                written = rest  # It says how to check, and does not make the action a command.
            elif inner in FIELDS:
                break
            if self.set(name, written, range(lead.start, lead.end), place):
                self.used.update([*rows, *range(lead.start, lead.end)])
            block = next(following, None)

    def _fence_after(self, line: int) -> Block | None:
        """A fence that is indented too little to be inside its `- Verify:` bullet is still meant for it."""
        start = next((n for n in range(line, min(line + 2, len(self.lines))) if self.lines[n].strip()), None)
        if start is None or not (opening := self.lines[start].strip()).startswith("```"):
            return None
        end = next((n for n in range(start + 1, len(self.lines)) if self.lines[n].strip().startswith("```")), None)
        script = _dedent("\n".join(line.rstrip() for line in self.lines[start + 1 : end]))
        return Block("code", start, end + 1, script, language=opening.strip("` ").lower()) if end else None

    def _table(self, table: Block, place: Place) -> None:
        for name, value, rows in metadata.in_table(table):
            if value and not (place.aside and name in _EVERYDAY):
                self.set(name, value, rows, place)

    def set(self, name: str, written: str, rows: range, place: Place, value: object = None) -> bool:
        """Take a field, or say why not if it was meant as one. `value` is for text that has been read already."""
        kind, line = FIELDS[name], rows.start
        value = kind.read(written) if value is None else value
        fields = place.outer if place.outer and "plan" in kind.scopes else place.fields
        placed = fields is place.outer or place.scope in kind.scopes
        if value is None:
            self.warn(line, slips.misfit(name, written) if placed else None)
        elif not placed or (value is True and name == "gate" and place.scope != "box"):
            self.warn(line, slips.misplaced(name, written, value, place.scope))
        elif not (name == "run" and self._expects_something(rows.stop)):
            self._store(name, value, fields, line)
            self.used.update(rows)
            if place.aside and name in _EVERYDAY:
                cause = f"This line sets {slips.label(name)} for the whole run."
                self.warn(line, (cause, "If you mean that, move it under the title. If not, reword it."))
            return True
        return False

    def _store(self, name: str, value: object, fields: Fields, line: int) -> None:
        before = getattr(fields, FIELDS[name].attribute)
        if isinstance(before, tuple) and len(before) >= _MAX_REPEATS:
            cause = f"{slips.label(name)} is given more than {_MAX_REPEATS:,} times."
            self.problems.append(Problem(line, cause, "Put the list in a script, or use a glob.", fatal=True))
        elif fields.set(name, value, line) and name not in ("owner", "created", "workstream"):
            cause = f"{slips.label(name)} is also set on line {fields.lines[FIELDS[name].attribute] + 1}."
            self.warn(line, (cause, "The last one counts: delete the other."))

    def _expects_something(self, line: int) -> bool:
        """`Run:` followed by `Expected: FAIL` tells a reader what to look at. It is not an action that can pass."""
        later = (plain(text[:40]).lstrip("->+ \t").lower() for text in self.lines[line : line + 2])
        return any(text.startswith("expected") for text in later)


def _goes_on(name: str, value: str) -> bool:
    """A sentence or a list may be wrapped, but what follows a finished command or setting is another matter."""
    if not value or value.endswith(",") or (value.count("`") % 2 and not whole_span(value)):
        return True
    read = FIELDS[name].read(value)
    return name == "outcome" or (isinstance(read, tuple) and isinstance(read[0], Check) and read[0].kind == "prose")


def _without_comment(text: str) -> str:
    """Without a comment or a line break at its end."""
    if text.endswith("-->") and (start := text.rfind("<!--")) >= 0 and not text[:start].count("`") % 2:
        text = text[:start].rstrip()
    return text.removesuffix("<br>").removesuffix("<br/>").removesuffix("\\").rstrip()


def _dedent(text: str) -> str:
    lines = text.split("\n")
    indent = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[indent:] for line in lines)
