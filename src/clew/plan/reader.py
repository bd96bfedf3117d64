"""Finds the boxes and fields in one section's blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clew.plan.blocks import BOX, Block
from clew.plan.fields import FIELDS, Fields, Scope, canonical, read_code, split_field
from clew.plan.inline import code_spans, plain, span
from clew.plan.model import Box, Phase, Problem

_MARKERS = re.compile(r"(?:[ \t>]*(?:[-*+]|\d{1,9}[.)])(?=\s))*[ \t>]*")
_NEEDS_ONE_SHELL = re.compile(r"^\s*(?:(?:cd|export|source|set|\.)\s[^&;]*$|\w+=\S*$|if |for |while )|[\\|&]$|<<", re.M)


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


class Reader:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.boxes: list[Box] = []
        self.problems: list[Problem] = []
        self.used: set[int] = set()
        """Lines that were read as a box or a field, and so are not prose."""

    def read(self, blocks: Sequence[Block], place: Place) -> None:
        listing_actions = False
        for index, block in enumerate(blocks):
            listing_actions = listing_actions and block.kind == "item" and block.markup in ".)"
            if block.start in self.used and block.kind == "code":
                continue
            if block.is_box or (listing_actions and block.lead):
                self._box(block, place)
            elif block.kind == "item":
                self.read(block.children, place)
            elif block.kind == "table":
                self._table(block, place)
            elif block.kind == "paragraph":
                self._paragraph(block, blocks[index + 1 :], place)
                label = split_field(block.text.rpartition("\n")[2])
                listing_actions = label == ("actions", "") and place.scope == "phase" and not place.outer

    def read_gates(self, blocks: Sequence[Block], fields: Fields) -> None:
        """A section of commands, as bullets or in code blocks."""
        for block in (inner for outer in blocks for inner in outer.walk()):
            commands: list[str] = []
            if block.kind == "code":
                script = [line.removeprefix("$ ") for line in block.text.split("\n") if line.strip()[:1] not in "#"]
                commands = ["\n".join(script)] if _NEEDS_ONE_SHELL.search("\n".join(script)) else script
            elif block.lead and not block.is_box and re.match(r"(?:[^`]*:\**\s*)?`", block.lead.text):
                commands = code_spans(block.lead.text)[:1]
            if commands:
                fields.set("gate", tuple(command.strip() for command in commands), block.start)
                self.used.update(range(block.start, block.end))

    def text(self, start: int, end: int) -> str:
        """The prose in these lines."""
        kept = "\n".join(self.lines[number].rstrip() for number in range(start, end) if number not in self.used)
        return re.sub(r"\n{3,}", "\n\n", re.sub(r"^\s*<!--.*?-->|^-{3,}$", "", kept, flags=re.S | re.M)).strip("\n")

    def _box(self, block: Block, place: Place) -> None:
        lead = block.children[0]
        mark = BOX.match(lead.text)
        markers = _MARKERS.match(self.lines[lead.start])
        assert markers
        first, *rest = lead.text[mark.end() if mark else 0 :].split("\n")
        # The text may be wrapped. It ends at the first line that is a field or a bullet.
        wrapped = next((n for n, line in enumerate(rest) if split_field(line) or line.strip()[:2] == "- "), len(rest))
        text = " ".join(part.strip() for part in [first, *rest[:wrapped]])
        done = bool(mark and mark[1] in "xX")
        box = Box(text, lead.start, block.end, markers.end(), done, place.phase, parent=place.box)
        if place.box:
            place.box.children.append(box)
        elif place.phase:
            place.phase.boxes.append(box)
        self.boxes.append(box)
        after = lead.end - len(rest) + wrapped if lead.kind == "paragraph" else lead.end
        remainder = Block("paragraph", after, lead.end, "\n".join(rest[wrapped:]))
        self.read([remainder, *block.children[1:]], Place(box.fields, "box", place.phase, box))
        box.details = _dedent(self.text(after, block.end))
        self.used.update(range(block.start, block.end))

    def _paragraph(self, block: Block, following: Sequence[Block], place: Place) -> None:
        lines = block.text.split("\n")
        starts = [(n, found) for n, line in enumerate(lines) if (found := split_field(line))]
        for position, (n, (name, value)) in enumerate(starts):
            if name not in FIELDS:
                self._near_miss(name, value, block.start + n)
                continue
            if name == "run" and self._expects_something(block.start + n):
                continue
            end = starts[position + 1][0] if position + 1 < len(starts) else len(lines)
            # A sentence may be wrapped, but what follows a finished command or setting is another matter.
            if FIELDS[name].attribute not in ("checks", "outcome") or (value.endswith("`") and value[0] == "`"):
                end = end if value.count("`") % 2 or not value else n + 1
            value = " ".join([value, *map(str.strip, lines[n + 1 : end])]).strip()
            rows = range(block.start + n, block.start + end)
            if value:
                self._set(name, FIELDS[name].read(value), rows, place)
            elif end == len(lines):
                self._value_below(name, rows, following, place)

    def _expects_something(self, line: int) -> bool:
        """`Run:` followed by `Expected: FAIL` tells a reader what to look at. It is not an action that can pass."""
        return any(
            plain(later).lstrip("- ").lower().startswith("expected") for later in self.lines[line + 1 : line + 3]
        )

    def _value_below(self, name: str, rows: range, following: Sequence[Block], place: Place) -> None:
        """A bare `Verify:` takes the code block or the plain bullets that come after it."""
        if not following and (script := self._fence_after(rows.stop)):
            following = [script]
        if following and following[0].kind == "code" and following[0].text.strip():
            self._set(name, read_code(name, following[0].text), range(rows.start, following[0].end), place)
            return
        for block in following:
            lead = block.lead
            if not lead or block.is_box or (split_field(lead.text) or "_")[0] in FIELDS:
                break
            value = FIELDS[name].read(lead.text.replace("\n", " "))
            if isinstance(value, tuple) and self._set(name, value, range(lead.start, lead.end), place):
                self.used.update(rows)

    def _fence_after(self, line: int) -> Block | None:
        """A fence that is indented too little to be inside its `- Verify:` bullet is still meant for it."""
        start = next((n for n in range(line, min(line + 2, len(self.lines))) if self.lines[n].strip()), None)
        if start is None or not self.lines[start].strip().startswith("```"):
            return None
        end = next((n for n in range(start + 1, len(self.lines)) if self.lines[n].strip().startswith("```")), None)
        script = _dedent("\n".join(line.rstrip() for line in self.lines[start + 1 : end]))
        return Block("code", start, end + 1, script) if end else None

    def _table(self, table: Block, place: Place) -> None:
        """Metadata as rows of name and value, or as one row of values under a row of names."""
        rows = [[cell.text for cell in row.children] for row in table.children]
        pairs = [
            (row[0], row[1], block.start) for row, block in zip(rows, table.children, strict=True) if len(row) == 2
        ]
        if len(rows) == 2 and len(rows[0]) > 2:
            pairs = [(name, value, -1) for name, value in zip(*rows, strict=True)]
        for written, value, line in pairs if place.scope != "box" else ():
            name = canonical(written)
            if name in FIELDS and value and (line > table.start or name in ("owner", "created", "workstream")):
                self._set(name, FIELDS[name].read(value), range(max(line, table.start), line + 1), place, quiet=True)

    def _set(self, name: str, value: object, rows: range, place: Place, quiet: bool = False) -> bool:
        kind = FIELDS[name]
        fields = place.outer if place.outer and "plan" in kind.scopes else place.fields
        placed = fields is place.outer or place.scope in kind.scopes
        if value is not None and placed and (value is not True or name != "gate" or place.scope == "box"):
            fields.set(name, value, rows.start)
            self.used.update(rows)
            return True
        label = span(name.capitalize())
        if kind.wants and not quiet and not placed:
            where = " or a ".join(kind.scopes)
            self._warn(rows.start, f"{label} has no effect on a {place.scope}.", f"It belongs to a {where}.")
        elif kind.wants and not quiet:
            self._warn(rows.start, f"{label} is read as prose, because its value does not fit.", f"Give {kind.wants}.")
        elif name == "run" and placed and "`" not in self.lines[rows.start]:
            self._warn(rows.start, "`Run` is read as prose, so an agent would do it.", "Put the command in backticks.")
        return False

    def _near_miss(self, name: str, value: str, line: int) -> None:
        if value and (meant := next((known for known in FIELDS if _one_slip(name, known)), None)):
            cause = f"{span(name.capitalize())} is not a field, so it is read as prose."
            self._warn(line, cause, f"Did you mean {span(meant.capitalize())}?")

    def _warn(self, line: int, cause: str, fix: str) -> None:
        self.problems.append(Problem(line, cause, fix))


_REAL_WORDS = {"date", "rate", "late", "gaps", "game", "mode", "models", "project", "content", "contexts", "source"}
_REAL_WORDS |= {"outcomes", "create", "creates", "patch", "match", "watch", "batches", "need", "tool", "units", "init"}
_REAL_WORDS |= {"agents", "skills", "owners", "accept", "still", "ship", "edit", "unix", "timeouts", "runs", "seeds"}


def _one_slip(written: str, known: str) -> bool:
    """Whether one letter left out, added, changed or swapped with its neighbour separates the two."""
    if abs(len(written) - len(known)) > 1 or len(written) < 3 or written in _REAL_WORDS:
        return False
    same = next((n for n, (a, b) in enumerate(zip(written, known, strict=False)) if a != b), None)
    if same is None:
        return True
    a, b = written[same:], known[same:]
    swapped = a[:2] == b[1::-1] and a[2:] == b[2:]
    return swapped or (len(known) > 3 and (a[1:] in (b, b[1:]) or a == b[1:]))


def _dedent(text: str) -> str:
    lines = text.split("\n")
    indent = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    return "\n".join(line[indent:] for line in lines)
