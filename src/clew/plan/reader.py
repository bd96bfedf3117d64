"""Finds the boxes and fields in one section's blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from clew.base.markdown import BOX, Block
from clew.plan import commands, field_typos, lists, metadata
from clew.plan.fields import FIELDS, Check, Fields, Scope, attribute_of, read_code, split_field
from clew.plan.model import Box, Phase, Problem
from clew.plan.spans import plain, whole_span

_MARKERS = re.compile(r"(?:[ \t>]*(?:[-*+]|\d{1,9}[.)])(?=\s))*[ \t>]*")
_MAX_REPEATS = 1_000
# A design document may use these labels for the thing that it describes, without meaning a setting for clew.
_EVERYDAY_NAMES = ("timeout", "model", "tools", "agent", "max tokens", "setup", "copy", "suite", "minimize", "maximize")


@dataclass
class FieldOwner:
    """The plan, phase or box that the fields and boxes being read belong to."""

    fields: Fields
    scope: Scope
    phase: Phase | None
    """None while reading the success criteria, which belong to no phase."""
    box: Box | None = None
    outer: Fields | None = None
    """The plan's fields, where the plan and a phase share a heading."""
    aside: bool = False
    """Whether this is a background section, where nobody would expect to find the plan's settings."""


class BlockReader:
    """Collects boxes, fields and problems from a plan's blocks, and notes which lines it has used."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.boxes: list[Box] = []
        self.problems: list[Problem] = []
        self.used: set[int] = set()
        """Lines that are not prose: boxes, fields, comments and rules."""

    def read(self, blocks: Sequence[Block], owner: FieldOwner) -> None:
        listing_actions = False
        for index, block in enumerate(blocks):
            numbered = block.kind == "item" and block.markup in ".)"
            listing_actions = listing_actions and (numbered or block.is_box)
            if block.is_box or (listing_actions and block.lead):
                self._box(block, owner)
            elif block.kind == "item":
                self._item(block, owner)
            elif block.kind == "table" and owner.scope != "box":
                self._table(block, owner)
            elif block.kind == "paragraph" or (block.kind == "heading" and block.markup in "-="):
                self._paragraph(block, (blocks[n] for n in range(index + 1, len(blocks))), owner)
                label = split_field(block.text.rpartition("\n")[2])
                listing_actions = label == ("actions", "") and owner.scope == "phase" and not owner.outer
            elif block.kind == "rule" or block.is_comment:
                self.used.update(range(block.start, block.end))

    def read_gates(self, blocks: Sequence[Block], fields: Fields) -> None:
        """Read a section that lists gate commands, as bullets, in a table or in code blocks."""
        for block in (inner for outer in blocks for inner in outer.walk() if inner.start not in self.used):
            if found := commands.listed(block):
                rows = range(block.start, (block.lead or block).end)
                self._store("gate", tuple(found), fields, rows)
                self.used.update(rows)
            elif block.lead and re.match(field_typos.COMMAND, block.lead.text):
                self.warn(block.start, ("This is read as prose, so it is not a gate.", "Put the command in backticks."))

    def text(self, start: int, end: int) -> str:
        """The prose in these lines."""
        kept = "\n".join(self.lines[number].rstrip() for number in range(start, end) if number not in self.used)
        return re.sub(r"\n{3,}", "\n\n", kept).strip("\n")

    def warn(self, line: int, finding: field_typos.Advice) -> None:
        if finding:
            self.problems.append(Problem(line, *finding))

    def _item(self, block: Block, owner: FieldOwner) -> None:
        if block.lead and owner.scope != "plan" and block.start not in self.used:
            self.warn(block.start, field_typos.no_colon(block.lead.text))
        self.read(block.children, owner)

    def _box(self, block: Block, owner: FieldOwner) -> None:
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
        box = Box(_without_comment(text), line, block.end, column, done, owner.phase, parent=owner.box)
        if owner.box:
            owner.box.children.append(box)
        elif owner.phase:
            owner.phase.boxes.append(box)
        self.boxes.append(box)
        box.body = line + 1 + wrapped
        remainder = Block("paragraph", box.body, lead.end, "\n".join(rest[wrapped:]))
        if lead.kind == "heading" and lead.markup in "-=":
            self.used.add(lead.end - 1)
        self.read([remainder, *block.children[1:]], FieldOwner(box.fields, "box", owner.phase, box))
        box.details = _dedent(self.text(box.body, block.end))
        self.used.update(range(block.start, block.end))

    def _paragraph(self, block: Block, following: Iterator[Block], owner: FieldOwner) -> None:
        lines = block.text.split("\n")
        starts = [(n, found) for n, line in enumerate(lines) if (found := split_field(line))]
        for position, (n, (name, value)) in enumerate(starts):
            if block.start + n in self.used:
                continue
            if name not in FIELDS:
                self.warn(block.start + n, field_typos.misspelled(name, value))
                continue
            end = starts[position + 1][0] if position + 1 < len(starts) else len(lines)
            value = _without_comment(value)
            end = end if _continues_on_next_line(name, value) else n + 1
            value = " ".join([value, *map(str.strip, lines[n + 1 : end])]).strip()
            rows = range(block.start + n, block.start + end)
            if value:
                self.set(name, value, rows, owner)
            elif end == len(lines):
                self._value_below(name, rows, following, owner)

    def _names_among(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """The bullets under `Items`. A box among them is no item, and does not end the list either."""
        for block in (block for block in blocks if not block.is_box):
            if block.lead and not split_field(block.lead.text) and len(block.children) > 1:
                cause = "What stands under one item goes to the agent of every item."
                self.warn(block.children[1].start, (cause, "Put it in a column of a CSV file, with `Items from`."))
            yield block

    def _value_below(self, name: str, rows: range, following: Iterator[Block], owner: FieldOwner) -> None:
        """A bare `Verify:` takes the code block or the plain bullets that come after it."""
        block = next(following, None) or self._fence_after(rows.stop)
        if block is None and FIELDS[name].attribute in (
            "checks",
            "gates",
            "protect",
            "for_each",
            "items_from",
            "approval",
        ):
            self.warn(
                rows.start, (f"{field_typos.label(name)} has no value, so it has no effect.", "Put one after it.")
            )
        if block and block.kind == "code" and block.text.strip():
            value = read_code(name, commands.script(block), block.text)
            self.set(name, block.text, range(rows.start, block.end), owner, value)
        if block and block.kind == "paragraph" and whole_span(block.text):
            self.set(name, block.text, range(rows.start, block.end), owner)
        if name == "items":
            following = self._names_among(chain([block] if block else [], following))
            block = next(following, None)
        while block and (lead := block.lead) and not block.is_box:
            written = lead.text.replace("\n", " ")
            inner, rest = split_field(written) or ("", "")
            if inner == "run" and FIELDS[name].attribute == "checks":
                written = rest  # It says how to check, and does not make the action a command.
            elif inner in FIELDS:
                break
            whole = (one,) if name == "items" and (one := lists.read_name(written)) else None
            if self.set(name, written, range(lead.start, lead.end), owner, whole):
                self.used.update([*rows, *range(lead.start, lead.end)])
                for fields in filter(None, (owner.fields, owner.outer)):
                    if lead.start in (its_rows := fields.rows.get(FIELDS[name].attribute, [])):
                        its_rows += rows
            block = next(following, None)

    def _fence_after(self, line: int) -> Block | None:
        """A fence that is indented too little to be inside its `- Verify:` bullet is still meant for it."""
        start = next((n for n in range(line, min(line + 2, len(self.lines))) if self.lines[n].strip()), None)
        if start is None or not (opening := self.lines[start].strip()).startswith("```"):
            return None
        end = next((n for n in range(start + 1, len(self.lines)) if self.lines[n].strip().startswith("```")), None)
        script = _dedent("\n".join(line.rstrip() for line in self.lines[start + 1 : end]))
        return Block("code", start, end + 1, script, language=opening.strip("` ").lower()) if end else None

    def _table(self, table: Block, owner: FieldOwner) -> None:
        for name, value, rows in metadata.in_table(table):
            if value and not (owner.aside and name in _EVERYDAY_NAMES):
                self.set(name, value, rows, owner)

    def set(self, name: str, written: str, rows: range, owner: FieldOwner, value: object = None) -> bool:
        """Set a field and return True, or warn if the line was meant as a field and is not valid here.

        `written` is the value's text. Pass `value` if that text has been parsed already.
        """
        kind, line = FIELDS[name], rows.start
        if value is None and (advice := field_typos.escaped_backticks(name, written)):
            self.warn(line, advice)
            if kind.attribute != "checks":  # A check still goes to the reviewer.
                return False
        value = kind.read(written) if value is None else value
        fields = owner.outer if owner.outer and "plan" in kind.scopes else owner.fields
        placed = fields is owner.outer or owner.scope in kind.scopes
        if value is None:
            self.warn(line, field_typos.bad_value(name, written) if placed else None)
        elif not placed or (value is True and name == "gate" and owner.scope != "box"):
            self.warn(line, field_typos.misplaced(name, written, value, owner.scope))
        elif not (name == "run" and self._is_followed_by_expected(rows.stop)):
            self._store(name, value, fields, rows)
            self.used.update(rows if name not in ("tolerance", "effort") else ())  # These may be facts for the agent.
            if owner.aside and name in _EVERYDAY_NAMES:
                cause = f"This line sets {field_typos.label(name)} for the whole run."
                self.warn(line, (cause, "If you mean that, move it under the title. If not, reword it."))
            return True
        return False

    def _store(self, name: str, value: object, fields: Fields, rows: range) -> None:
        before, line = getattr(fields, FIELDS[name].attribute), rows.start
        fields.rows.setdefault(attribute_of(name, value), []).extend(rows)
        if isinstance(before, tuple) and len(before) >= _MAX_REPEATS:
            cause = f"{field_typos.label(name)} is given more than {_MAX_REPEATS:,} times."
            self.problems.append(Problem(line, cause, "Put the list in a script, or use a glob.", fatal=True))
        elif fields.set(name, value, line) and name not in ("owner", "created", "workstream", "tolerance", "effort"):
            cause = f"{field_typos.label(name)} is also set on line {fields.lines[FIELDS[name].attribute] + 1}."
            self.warn(line, (cause, "The last one counts: delete the other."))

    def _is_followed_by_expected(self, line: int) -> bool:
        """`Run:` followed by `Expected: FAIL` tells a reader what to look at. It is not an action that can pass."""
        later = (plain(text[:40]).lstrip("->+ \t").lower() for text in self.lines[line : line + 2])
        return any(text.startswith("expected") for text in later)


def _continues_on_next_line(name: str, value: str) -> bool:
    """Whether a field's value may wrap. A sentence or a list may, but a complete command or setting may not."""
    if not value or value.endswith(",") or (value.count("`") % 2 and not whole_span(value)):
        return True
    read = FIELDS[name].read(value)
    return name in ("outcome", "items") or (
        isinstance(read, tuple) and isinstance(read[0], Check) and read[0].kind == "prose"
    )


def _without_comment(text: str) -> str:
    """Without a comment or a line break at its end."""
    if text.endswith("-->") and (start := text.rfind("<!--")) >= 0 and not text[:start].count("`") % 2:
        text = text[:start].rstrip()
    return text.removesuffix("<br>").removesuffix("<br/>").removesuffix("\\").rstrip()


def _dedent(text: str) -> str:
    lines = text.split("\n")
    indent = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[indent:] for line in lines)
