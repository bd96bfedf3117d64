"""A plan file: its outline, its state, and edits that leave every other byte alone."""

import re
from collections.abc import Sequence
from pathlib import Path

from clew.errors import ClewError
from clew.files import Encoding, decode, read_bytes
from clew.plan.blocks import BOX, BOX_LINE, Block, missing_end, read_blocks
from clew.plan.ledger import Ledger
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
        self._newline = next((line[len(line.rstrip("\r\n")) :] for line in self.lines[:1]), "") or "\n"
        if sum(map(bool, map(BOX_LINE.match, self.lines))) > MAX_BOXES:
            raise ClewError(f"{name} has more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        self.blocks = read_blocks(self.lines, name)
        sections = read_sections(self.blocks, len(self.lines))
        self._closer = self._check_ends()
        self.outline: Outline = read_outline(self.lines, sections)
        self._kept = {section.role: _kept_lines(section) for section in sections if section.role in KEPT}
        self._as_read = {role: [self.lines[n].rstrip("\r\n") for n in self._kept.get(role, ())] for role in KEPT}
        self.ledger = Ledger({role: list(lines) for role, lines in self._as_read.items()})
        self.state: State = self.ledger.read_state(name, self._kept.get("state", range(0)).start)
        parts: list[Box | Phase] = [*self.outline.phases, *self.outline.boxes]
        self.keyed = {part.key: part for part in parts}
        self._proven: set[str] = {role for role, lines in self._as_read.items() if role != "state" and any(lines)}

    @classmethod
    def decode(cls, data: bytes, name: str) -> "Plan":
        if len(data) > MAX_BYTES:
            raise ClewError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        text, encoding = decode(data, name)
        plan = cls(text, name, encoding)
        if not plan.outline.boxes:
            foreign = name.endswith((".json", ".yaml", ".yml"))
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
        for last_resort in (False, True):  # A box that ends in HTML would swallow them, so then they go first.
            inserts: dict[int, list[str]] = {}
            for box, bullets in additions.items():
                indent = re.sub(r"[^\s>]", " ", self.lines[box.line][: box.column])
                inserts.setdefault(box.line + 1 if last_resort else box.end, [])[:0] = [
                    f"{indent}- {b}" for b in bullets
                ]
            edited = self._with(inserts)
            added = {box.key: sum(bullet.startswith("[ ]") for bullet in bullets) for box, bullets in additions.items()}
            if self._only_gained(edited, added):
                return edited
        raise self._unsafe(next(iter(additions)).line)

    def prepend(self, phase: Phase, bullets: Sequence[str]) -> "Plan":
        """A plan with these boxes before the phase's own."""
        line = phase.boxes[0].line if phase.boxes else phase.end
        indent = re.sub(r"[^\s>].*", "", self.lines[line], flags=re.S) if phase.boxes else ""
        new = [f"{indent}- {bullet}" for bullet in bullets]
        edited = self._with({line: new if phase.boxes and self.lines[line].lstrip()[0] == "-" else ["", *new, ""]})
        if not self._only_gained(edited, {phase.key: len(bullets)}):
            raise self._unsafe(line)
        return edited

    def _with(self, inserts: dict[int, list[str]]) -> "Plan":
        edited = Plan(self._render(inserts), self.name, self._encoding)
        if len(edited.outline.boxes) > MAX_BOXES:
            raise ClewError(f"{self.name} would have more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        edited.state = self.state
        return edited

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
            if not self._only_gained(again, {}) or again.state.iteration != self.state.iteration:
                raise self._unsafe(len(self.lines) - 1)
            self._proven |= written
        return self._encoding.encode(text)

    def _render(self, inserts: dict[int, list[str]]) -> str:
        splices = [(range(line, line), self._ended(new)) for line, new in inserts.items()]
        changed = [role for role in KEPT if self.ledger.sections[role] != self._as_read[role]]
        splices += [(self._kept[role], self._section(role)) for role in changed if role in self._kept]
        if changed and (absent := [role for role in KEPT if role not in self._kept]):
            new = [line for role in absent for line in ("", f"## {KEPT[role]}", *self.ledger.sections[role])]
            new = [self._closer, *new] if self._closer else new if self.lines[-1].strip() else new[1:]
            splices.append((range(len(self.lines), len(self.lines)), self._ended(new)))
        output: list[str] = []
        position = 0
        for place, new in sorted(splices, key=lambda splice: splice[0].start):
            output += self.lines[position : place.start]
            if output and not output[-1].endswith(("\n", "\r")):
                output[-1] += self._newline
            output += new
            position = place.stop
        return "".join(output + self.lines[position:])

    def _section(self, role: str) -> list[str]:
        place, lines = self._kept[role], self.ledger.sections[role]
        if place.stop < len(self.lines) and lines[-1].strip():
            lines = [*lines, ""]
        ends = {line: self.lines[n][len(line) :] for line, n in zip(self._as_read[role], place, strict=True)}
        return [line + (ends.get(line) or self._newline) for line in lines]

    def _ended(self, lines: Sequence[str]) -> list[str]:
        return [line + self._newline for line in lines]

    def _check_ends(self) -> str:
        """Refuse a fence or comment that is never closed and hides a box. Return what closes one that ends the file."""
        for block in (inner for outer in self.blocks for inner in outer.walk() if inner.kind in ("code", "html")):
            end = missing_end(block, self.lines)
            if end and (hidden := [n for n in range(block.start + 1, block.end) if BOX_LINE.match(self.lines[n])]):
                what = "code fence" if block.kind == "code" else "comment" if end == "-->" else "HTML block"
                cause = f"{self.name}:{block.start + 1}: this {what} is never closed, and hides the box on line"
                raise ClewError(f"{cause} {hidden[0] + 1}.", f"Close it with {end}")
        return missing_end(self.blocks[-1], self.lines) if self.blocks else ""

    def _unsafe(self, line: int) -> ClewError:
        cause = f"{self.name}:{line + 1}: clew cannot add lines here without changing what the plan means."
        return ClewError(cause, "Look for an unclosed fence or HTML tag, or uneven indentation, near that line.")


def _kept_lines(section: Section) -> range:
    """A section's body, up to any box that a person has added to it."""
    boxed: list[Block] = [block for block in section.blocks if any(inner.is_box for inner in block.walk())]
    return range(section.body, boxed[0].start if boxed else section.end)
