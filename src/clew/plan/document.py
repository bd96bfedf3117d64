"""A plan file: its outline, its state, and edits that leave every other byte alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from clew.errors import ClewError
from clew.files import Encoding, decode, read_bytes
from clew.plan.blocks import BOX, BOX_LINE, margin, missing_end, read_blocks
from clew.plan.ledger import Ledger, is_runners
from clew.plan.model import Box, Outline, Phase
from clew.plan.parse import read_outline
from clew.plan.sections import KEPT, Section, read_sections
from clew.plan.state import Evidence, State
from clew.text import split_lines

MAX_BYTES = 5_000_000
MAX_BOXES = 10_000
_SPLIT_IT = "Split the job into several plans."


class Plan:
    """Ticks and the runner's sections change in place, with no new parse. Adding lines elsewhere gives a new Plan."""

    def __init__(self, text: str, name: str = "PRD.md", encoding: Encoding | None = None) -> None:
        self.name = name
        self.lines = split_lines(text)
        self._encoding = encoding or Encoding()
        self.newline = max(("\n", "\r\n", "\r"), key=[_end(line) for line in self.lines[:200]].count)
        if sum(map(bool, map(BOX_LINE.match, self.lines))) > MAX_BOXES:
            raise ClewError(f"{name} has more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        self.blocks = read_blocks(self.lines, name)
        sections = read_sections(self.blocks, len(self.lines))
        self._unclosed, self._closer = self._check_ends()
        self.outline: Outline = read_outline(self.lines, sections)
        if len(self.outline.boxes) > MAX_BOXES:
            raise ClewError(f"{name} has more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        self.runner_lines = [range(section.start, section.end) for section in sections if section.role in KEPT]
        """The runner's sections as they were read, with their headings."""
        parted = {section.role: self._stretches(section) for section in sections if section.role in KEPT}
        self._kept = {role: stretches[0] for role, stretches in parted.items()}
        self._as_read = {role: self._bare(self._kept.get(role, ())) for role in KEPT}
        beyond = {role: self._bare(chain(*stretches[1:])) for role, stretches in parted.items()}
        self.ledger = Ledger({role: list(lines) for role, lines in self._as_read.items()}, beyond)
        self.state: State = self.ledger.read_state(name, self._kept.get("state", range(0)).start)
        parts: list[Box | Phase] = [*self.outline.phases, *self.outline.boxes]
        self.keyed = {part.key: part for part in parts}
        self._proven = {role for role, lines in self._as_read.items() if any(lines)}
        self._proven -= set() if self.ledger.has_state else {"state"}

    def _stretches(self, section: Section) -> list[range]:
        """A section's lines between any boxes that a person has put in it. The first is the one to write in."""
        boxed = [block for block in section.blocks if block.has_box]
        starts, ends = [section.body, *(b.end for b in boxed)], [*(b.start for b in boxed), section.end]
        ends[-1] = max(starts[-1], min(section.end, self._unclosed))
        return sorted(map(range, starts, ends), key=lambda lines: not any(map(is_runners, self._bare(lines))))

    def _bare(self, numbers: Iterable[int]) -> list[str]:
        return [self.lines[number].rstrip("\r\n") for number in numbers]

    @classmethod
    def decode(cls, data: bytes, name: str) -> "Plan":
        if len(data) > MAX_BYTES:
            raise ClewError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        text, encoding = decode(data, name)
        plan = cls(text, name, encoding)
        if not plan.outline.boxes:
            foreign = name.lower().endswith((".json", ".yaml", ".yml"))
            fix = f"Convert it: clew import {name} -o PRD.md" if foreign else "Write each action as `- [ ] Do this`."
            raise ClewError(f"{name}:1: this is not a plan, because it has no box outside a code block.", fix)
        return plan

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> "Plan":
        if not path.exists():
            raise ClewError(f"There is no plan at {name or path}.", "Name another path, or start one: clew init")
        if path.stat().st_size > MAX_BYTES:
            raise ClewError(f"{name or path} is larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        return cls.decode(read_bytes(path), name or str(path))

    def find(self, wanted: str) -> Box | Phase:
        """The action, criterion or phase with this id."""
        if found := next((part for part in self.keyed.values() if part.id.lower() == wanted.lower()), None):
            return found
        raise ClewError(f"{self.name} has nothing with the id {wanted}.", "`clew status` lists the ids.")

    def tick(self, box: Box, evidence: Evidence | None) -> None:
        self._mark(box, "x")
        self.state.records.pop(box.key, None)
        if evidence:
            self.state.evidence[box.key] = evidence

    def reopen(self, box: Box) -> None:
        """Open a box again, with the boxes and the phase around it."""
        for each in (*box.ancestors, box):
            if each.done:
                self._mark(each, " ")
            self.state.evidence.pop(each.key, None)
        if box.phase:
            self.state.spent(box.phase.key).closed = False

    def _mark(self, box: Box, mark: str) -> None:
        before, rest = self.lines[box.line][: box.column], self.lines[box.line][box.column :]
        self.lines[box.line] = f"{before}[{mark}]{rest[3:] if BOX.match(rest) else ' ' + rest}"
        box.done = mark == "x"

    def nest(self, additions: dict[Box, list[str]]) -> "Plan":
        """A plan with these bullets, each `[ ] text` or a field, added at the end of each box."""
        added = {box.key: sum(bullet.startswith("[ ]") for bullet in bullets) for box, bullets in additions.items()}
        inner_first = sorted(additions, key=lambda box: -box.line)
        for ways in zip(*(self._ways_to_nest(box, additions[box]) for box in inner_first), strict=True):
            inserts: dict[int, list[str]] = {}
            for line, new in ways:
                inserts.setdefault(line, []).extend(new)
            if edited := self._attempt(inserts, added):
                return edited
        if len(additions) == 1:
            raise self._unsafe(inner_first[0].line)
        edited = self  # No one way suits them all.
        for box, bullets in additions.items():
            same = edited.keyed[box.key]
            assert isinstance(same, Box)
            edited = edited.nest({same: bullets})
        return edited

    def _ways_to_nest(self, box: Box, bullets: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Where to put which lines, best first. HTML at the end of a box swallows what follows with no blank line."""
        indent = re.sub(r"[^ \t>]", " ", self.lines[box.line][: box.column])
        last = next((child for child in reversed(box.children) if child.line < box.end), None)
        beside = margin(self.lines[last.line]) if last else indent
        yield box.end, [f"{beside}- {bullet}" for bullet in bullets]
        yield box.end, [indent.rstrip(), *(f"{indent}- {bullet}" for bullet in bullets)]
        yield box.body, [*(f"{indent}- {bullet}" for bullet in bullets), indent.rstrip()]

    def prepend(self, phase: Phase, bullets: Sequence[str]) -> "Plan":
        """A plan with these boxes before the phase's own."""
        line = phase.boxes[0].line if phase.boxes else phase.end
        indent = margin(self.lines[line]) if phase.boxes else ""
        new, blank = [f"{indent}- {bullet}" for bullet in bullets], indent.rstrip()
        joins = phase.boxes and self.lines[line][len(indent)] == "-"
        for inserts in ({line: new if joins else [blank, *new, blank]}, {phase.body: ["", *map(str.lstrip, new), ""]}):
            if edited := self._attempt(inserts, {phase.key: len(bullets)}):
                return edited
        raise self._unsafe(line)

    def _attempt(self, inserts: dict[int, list[str]], added: dict[str, int]) -> "Plan | None":
        """The plan with these lines, if they add that many boxes under each key and change nothing else."""
        if len(self.outline.boxes) + sum(added.values()) > MAX_BOXES:
            raise ClewError(f"{self.name} would have more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        text = self._render(inserts)
        if len(self._encoding.encode(text)) > MAX_BYTES:
            raise ClewError(f"{self.name} would be larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        try:
            edited = Plan(text, self.name, self._encoding)
        except ClewError:
            return None
        edited.state = self.state
        return edited if self._only_gained(edited, added) else None

    def _only_gained(self, edited: "Plan", added: dict[str, int]) -> bool:
        """Whether everything is as it was, but for this many more boxes directly under each key."""

        def shape(part: Box | Phase | None, more: int = 0) -> object:
            if isinstance(part, Box):
                return part.text, part.done, part.checks, part.run, len(part.children) + more
            return part and (part.title, part.fields.checks, len(part.boxes) + more)

        return len(edited.keyed) == len(self.keyed) + sum(added.values()) and all(
            shape(part, added.get(key, 0)) == shape(edited.keyed.get(key)) for key, part in self.keyed.items()
        )

    def encode(self) -> bytes:
        """The file, with every edit. The first time that a section gets content, the result is parsed and compared."""
        text = self._render({})
        written = {role for role, lines in self.ledger.sections.items() if lines != self._as_read[role]}
        if written - self._proven:
            again = Plan(text, self.name)
            lost = any({*self.ledger.sections[role]} - {"", *again.ledger.sections[role]} for role in written)
            if lost or not self._only_gained(again, {}):
                raise self._unsafe(len(self.lines) - 1)
            self._proven |= written
        return self._encoding.encode(text)

    def _render(self, inserts: dict[int, list[str]]) -> str:
        splices = [(range(line, line), self._ended(new)) for line, new in inserts.items()]
        changed = [role for role in KEPT if self.ledger.sections[role] != self._as_read[role]]
        splices += [(self._kept[role], self._section(role)) for role in changed if role in self._kept]
        if changed and (absent := [role for role in KEPT if role not in self._kept]):
            new = [line for role in absent for line in ("", f"## {KEPT[role]}", *self.ledger.sections[role])]
            spaced = not self.lines[-1].strip(" \t\r\n") and all(place.stop < len(self.lines) for place, _ in splices)
            new = [self._closer, *new] if self._closer else new[1:] if spaced else new
            splices.append((range(len(self.lines), len(self.lines)), self._ended(new)))
        output: list[str] = []
        position = 0
        for place, new in sorted(splices, key=lambda splice: splice[0].start):
            output += self.lines[position : place.start]
            if output and not _end(output[-1]):
                output[-1] += self.newline
            # Among mixed line ends, a CR before an empty line's LF would read as one end.
            for line in new:
                output.append("\r\n" if line == "\n" and output and _end(output[-1]) == "\r" else line)
            if new and _end(output[-1]) == "\r" and self.lines[place.stop : place.stop + 1] == ["\n"]:
                output[-1] += "\n"
            position = place.stop
        return "".join(output + self.lines[position:])

    def _section(self, role: str) -> list[str]:
        place, lines = self._kept[role], self.ledger.sections[role]
        if place.stop < len(self.lines) and lines[-1].strip():
            lines = [*lines, ""]
        ends = {line: self.lines[n][len(line) :] for line, n in zip(self._as_read[role], place, strict=True)}
        return [line + (ends.get(line) or self.newline) for line in lines]

    def _ended(self, lines: Sequence[str]) -> list[str]:
        return [line + self.newline for line in lines]

    def _check_ends(self) -> tuple[int, str]:
        """Refuse a fence or comment that is never closed and hides a box.

        Of one that ends the file and hides none, return where it starts and what would close it.
        """
        for block in (inner for outer in self.blocks for inner in outer.walk() if inner.kind in ("code", "html")):
            end = missing_end(block, self.lines)
            if end and (hidden := [n for n in range(block.start + 1, block.end) if BOX_LINE.match(self.lines[n])]):
                what = "code fence" if block.kind == "code" else "comment" if end == "-->" else "HTML block"
                cause = f"{self.name}:{block.start + 1}: this {what} is never closed, and hides the box on line"
                raise ClewError(f"{cause} {hidden[0] + 1}.", f"Close it with {end}")
        last = [*self.blocks[-1].walk()][-1] if self.blocks else None
        closer = missing_end(last, self.lines) if last and not last.contained else ""
        return last.start if last and closer else len(self.lines), closer

    def _unsafe(self, line: int) -> ClewError:
        cause = f"{self.name}:{line + 1}: clew cannot add lines here without changing what the plan means."
        return ClewError(cause, "Look for an unclosed fence or HTML tag, or uneven indentation, near that line.")


def _end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
