"""A plan file: its outline, its state, and edits that leave every other byte alone."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path

from clew.base import formatters
from clew.base.errors import ClewError
from clew.base.files import MAX_LINES, Encoding, decode, read_bytes
from clew.base.markdown import BOX, BOX_LINE, margin, missing_end, read_blocks, unclosed_ending
from clew.base.text import split_lines
from clew.plan import handwritten
from clew.plan.evidence import checks_digest, drop_outdated
from clew.plan.fields import FIELDS, split_field
from clew.plan.ledger import Ledger, is_runner_line
from clew.plan.model import Box, Outline, Phase
from clew.plan.nesting import nest_by_indent
from clew.plan.parse import read_outline
from clew.plan.sections import RUNNER_SECTIONS, Section, read_sections
from clew.plan.state import Evidence, State

MAX_BYTES = 5_000_000
MAX_BOXES = 10_000
MAX_BLOCKS = 100_000
_SPLIT_IT = "Split the job into several plans."


class PlanFile:
    """A parsed plan that can be edited and saved.

    Ticks and changes to the runner's sections are made in place, without parsing again. Adding lines anywhere else
    returns a new PlanFile. `keyed` holds every box and phase by its key.
    """

    def __init__(self, text: str, name: str = "PRD.md", encoding: Encoding | None = None) -> None:
        self.name = name
        if max(text.count("\n"), text.count("\r")) > MAX_LINES:
            raise ClewError(f"{name} has more than {MAX_LINES:,} lines.", _SPLIT_IT)
        self.lines = split_lines(text)
        self._encoding = encoding or Encoding()
        self.newline = max(("\n", "\r\n", "\r"), key=[_line_end(line) for line in self.lines[:200]].count)
        if sum(map(bool, map(BOX_LINE.match, self.lines))) > MAX_BOXES:
            raise ClewError(f"{name} has more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        self.blocks = nest_by_indent(read_blocks(self.lines, name, MAX_BLOCKS), self.lines)
        self.sections = sections = read_sections(self.blocks, len(self.lines))
        self._refuse_hidden_boxes()
        self._unclosed, self._closer = unclosed_ending(self.blocks, self.lines)
        self.outline: Outline = read_outline(self.lines, sections)
        if len(self.outline.boxes) > MAX_BOXES:
            raise ClewError(f"{name} has more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        self.runner_lines = [
            range(section.start, section.end) for section in sections if section.role in RUNNER_SECTIONS
        ]
        """The line numbers of each of the runner's sections, with its heading, as the file was read."""
        ranges = {
            section.role: self._ranges_between_boxes(section) for section in sections if section.role in RUNNER_SECTIONS
        }
        self._runner_ranges = {role: found[0] for role, found in ranges.items()}
        self._as_read = {role: self._without_ends(self._runner_ranges.get(role, ())) for role in RUNNER_SECTIONS}
        beyond = {role: self._without_ends(chain(*found[1:])) for role, found in ranges.items()}
        self.ledger = Ledger({role: list(lines) for role, lines in self._as_read.items()}, beyond)
        self.state: State = self.ledger.read_state(name, self._runner_ranges.get("state", range(0)).start)
        parts: list[Box | Phase] = [*self.outline.phases, *self.outline.boxes]
        self.keyed = {part.key: part for part in parts}
        drop_outdated(self.outline, self.state)
        self._verified_roles = {role for role, lines in self._as_read.items() if any(lines)}
        """The runner's sections that are known to read back as they are written."""
        if not self.ledger.has_state:
            self._verified_roles.discard("state")

    def _ranges_between_boxes(self, section: Section) -> list[range]:
        """The ranges of a section's lines around any boxes that a person put in it. The runner writes in the first."""
        boxed = [block for block in section.blocks if block.has_box]
        starts, ends = [section.body, *(b.end for b in boxed)], [*(b.start for b in boxed), section.end]
        ends[-1] = max(starts[-1], min(section.end, self._unclosed))
        return sorted(
            map(range, starts, ends), key=lambda lines: not any(map(is_runner_line, self._without_ends(lines)))
        )

    def _without_ends(self, numbers: Iterable[int]) -> list[str]:
        return [self.lines[number].rstrip("\r\n") for number in numbers]

    @classmethod
    def decode(cls, data: bytes, name: str) -> "PlanFile":
        """Parse a file's contents. Refuses a file with no box."""
        if len(data) > MAX_BYTES:
            raise ClewError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        text, encoding = decode(data, name)
        plan = cls(text, name, encoding)
        if not plan.outline.boxes:
            convert = f"clew import {shlex.quote(name)} -o {'plan.md' if name == 'PRD.md' else 'PRD.md'}"
            foreign = name.lower().endswith((".json", ".jsonl", ".yaml", ".yml"))
            fix = f"Convert it: {convert}" if foreign else f"Write each action as `- [ ] Do this`, or try: {convert}"
            raise ClewError(f"{name}:1: this is not a plan, because it has no box outside a code block.", fix)
        return plan

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> "PlanFile":
        if not path.exists():
            raise ClewError(f"There is no plan at {name or path}.", "Name another path, or start one: clew init")
        if path.stat().st_size > MAX_BYTES:
            raise ClewError(f"{name or path} is larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        return cls.decode(read_bytes(path), name or str(path))

    def notes(self, role: str) -> list[str]:
        """The entries of one of the runner's sections, including those left out because a gate refused them."""
        return [*self.ledger.entries(role), *self.state.withheld.get(role, ())]

    def find(self, wanted: str) -> Box | Phase:
        """The action, criterion or phase with this id."""
        if found := next((part for part in self.keyed.values() if part.id.lower() == wanted.lower()), None):
            return found
        raise ClewError(f"{self.name} has nothing with the id {wanted}.", "`clew status` lists the ids.")

    def awaits_check(self, part: Box | Phase) -> bool:
        """Whether it is waiting for a person's check. One that is for a person does so until they turn it down."""
        record = self.state.peek(part.key)
        return record.awaiting or (isinstance(part, Box) and part.open and part.waits_for_a_person and not record.unmet)

    def write_state(self, summary: Sequence[tuple[str, str]]) -> None:
        """Bring the State section up to date, with these bullets."""
        self.state.shown = handwritten.digests(summary)
        self.ledger.write_state(summary, self.state.dump(self.keyed))

    def tick(self, box: Box, evidence: Evidence | None) -> None:
        """Mark a box as done, and record the evidence for that."""
        self._mark(box, "x")
        self.state.records.pop(box.key, None)
        if evidence:
            self.state.evidence[box.key], self.state.earned_by[box.key] = evidence, checks_digest(box)
            if box.key in self.state.outdated:
                self.state.outdated.remove(box.key)

    def reopen(self, box: Box) -> None:
        """Open a box again, with the boxes and the phase around it."""
        for each in (*box.ancestors, box):
            if each.done:
                self._mark(each, " ")
            self.state.forget_evidence(each.key)
        if box.phase:
            self.state.spent(box.phase.key).closed = False

    def _mark(self, box: Box, mark: str) -> None:
        before, rest = self.lines[box.line][: box.column], self.lines[box.line][box.column :]
        self.lines[box.line] = f"{before}[{mark}]{rest[3:] if BOX.match(rest) else ' ' + rest}"
        box.done = mark == "x"

    def nest(self, additions: dict[Box, list[str]]) -> "PlanFile":
        """A plan with these bullets, each `[ ] text` or a field, added at the end of each box."""
        added = {box.key: sum(bullet.startswith("[ ]") for bullet in bullets) for box, bullets in additions.items()}
        inner_first = sorted(additions, key=lambda box: -box.line)
        for ways in zip(*(self._ways_to_nest(box, additions[box]) for box in inner_first), strict=True):
            inserts: dict[int, list[str]] = {}
            for line, new in ways:
                inserts.setdefault(line, []).extend(new)
            if edited := self._try_inserting(inserts, added):
                return edited
        if len(additions) == 1:
            raise self._cannot_edit(inner_first[0].line)
        edited = self  # No single way works for all the boxes, so each is done by itself.
        for box, bullets in additions.items():
            same = edited.keyed[box.key]
            assert isinstance(same, Box)
            edited = edited.nest({same: bullets})
        return edited

    def _ways_to_nest(self, box: Box, bullets: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """The possible ways to add bullets under a box, best first, each as a line number and the lines to insert.

        There are several because HTML at the end of a box swallows whatever follows it without a blank line.
        """
        indent = re.sub(r"[^ \t>]", " ", self.lines[box.line][: box.column])
        last = next((child for child in reversed(box.children) if child.line < box.end), None)
        beside = margin(self.lines[last.line]) if last else indent
        yield box.end, [f"{beside}- {bullet}" for bullet in bullets]
        yield box.end, [indent.rstrip(), *(f"{indent}- {bullet}" for bullet in bullets)]
        yield box.body, [*(f"{indent}- {bullet}" for bullet in bullets), indent.rstrip()]

    def prepend(self, phase: Phase, bullets: Sequence[str]) -> "PlanFile":
        """A plan with these boxes before the phase's own."""
        line = phase.boxes[0].line if phase.boxes else phase.end
        indent = margin(self.lines[line]) if phase.boxes else ""
        new, blank = [f"{indent}- {bullet}" for bullet in bullets], indent.rstrip()
        joins = phase.boxes and self.lines[line][len(indent)] == "-"
        for inserts in ({line: new if joins else [blank, *new, blank]}, {phase.body: ["", *map(str.lstrip, new), ""]}):
            if edited := self._try_inserting(inserts, {phase.key: len(bullets)}):
                return edited
        raise self._cannot_edit(line)

    def append_phase(self, title: str, actions: Sequence[Sequence[str]], id_prefix: str) -> "PlanFile":
        """A plan with one more phase after all the others. Each action is its text, and then its fields."""
        last = max((part.line for part in self.keyed.values()), default=0)
        line = min((lines.start for lines in self.runner_lines if lines.start > last), default=len(self.lines))
        new = [*([""] if self.lines[line - 1].strip() else []), f"## {title}", ""]
        # One action with no id of its own would take theirs from all the others.
        has_own_ids = any(box.id[0].isalpha() for box in self.outline.actions[:1])
        first = sum(box.id.startswith(f"{id_prefix}-") for box in self.outline.actions) + 1
        for number, (text, *fields) in enumerate(actions, first):
            new += [f"- [ ] {id_prefix}-{number} {text}" if has_own_ids else f"- [ ] {text}"]
            new += [f"  - {field}" for field in fields]
        new += [""] if line < len(self.lines) else []
        if edited := self._try_inserting({line: new}, {"": len(actions) + 1}):
            return edited
        raise self._cannot_edit(line - 1)

    def with_lines(self, edit: Mapping[int, Sequence[str]]) -> "PlanFile":
        """A new plan, in which each of these lines has given way to others. Nothing checks what that changes."""
        own = self.lines
        self.lines = [
            "".join(new + (_line_end(line) or self.newline) for new in edit[number]) if number in edit else line
            for number, line in enumerate(own)
        ]
        try:
            return PlanFile(self._render({}), self.name, self._encoding)
        finally:
            self.lines = own

    def _try_inserting(self, inserts: dict[int, list[str]], added: dict[str, int]) -> "PlanFile | None":
        """The plan with these lines inserted, or None unless they only add the boxes that `added` counts."""
        if len(self.outline.boxes) + sum(added.values()) > MAX_BOXES:
            raise ClewError(f"{self.name} would have more than {MAX_BOXES:,} boxes.", _SPLIT_IT)
        text = self._render(inserts)
        versions = dict.fromkeys([self._shielded(text, inserts), text])
        return next(filter(None, (self._with_boxes(version, added) for version in versions)), None)

    def _shielded(self, text: str, inserts: dict[int, list[str]]) -> str:
        """The text with formatter comments around the inserted lines, which an agent wrote and may fail a formatter."""
        new = {line.rstrip() for lines in inserts.values() for line in lines if line.strip()}
        shielded = formatters.shielded(text, new, strict=False)
        # A comment would separate a label such as `Protect:` from the list that holds its values.
        return shielded if _fields_cut_off(shielded) == _fields_cut_off(text) else text

    def _with_boxes(self, text: str, added: dict[str, int]) -> "PlanFile | None":
        if len(self._encoding.encode(text)) > MAX_BYTES:
            raise ClewError(f"{self.name} would be larger than {MAX_BYTES // 1_000_000} MB.", _SPLIT_IT)
        try:
            edited = PlanFile(text, self.name, self._encoding)
        except ClewError:
            return None
        edited.state = self.state
        return edited if self._is_same_but_for(edited, added) else None

    def _is_same_but_for(self, edited: "PlanFile", added: dict[str, int]) -> bool:
        """Whether `edited` is this plan with `added` more boxes directly under each key, and no other change."""

        def shape(part: Box | Phase | None, more: int = 0) -> object:
            if isinstance(part, Box):
                return part.text, part.done, part.checks, part.run, len(part.children) + more
            return part and (part.title, part.fields.checks, len(part.boxes) + more)

        return len(edited.keyed) == len(self.keyed) + sum(added.values()) and all(
            shape(part, added.get(key, 0)) == shape(edited.keyed.get(key)) for key, part in self.keyed.items()
        )

    def encode(self) -> bytes:
        """The file's contents, with every edit.

        The first time that a section is written, the result is parsed again to check it.
        """
        text = self._render({})
        written = {role for role, lines in self.ledger.sections.items() if lines != self._as_read[role]}
        if written - self._verified_roles:
            again = PlanFile(text, self.name)
            lost = any({*self.ledger.sections[role]} - {"", *again.ledger.sections[role]} for role in written)
            if lost or not self._is_same_but_for(again, {}):
                raise self._cannot_edit(len(self.lines) - 1)
            self._verified_roles |= written
        return self._encoding.encode(text)

    def _render(self, inserts: dict[int, list[str]]) -> str:
        splices = [(range(line, line), self._with_ends(new)) for line, new in inserts.items()]
        changed = [role for role in RUNNER_SECTIONS if self.ledger.sections[role] != self._as_read[role]]
        splices += [(self._runner_ranges[role], self._section(role)) for role in changed if role in self._runner_ranges]
        if changed and (absent := [role for role in RUNNER_SECTIONS if role not in self._runner_ranges]):
            new = [line for role in absent for line in ("", f"## {RUNNER_SECTIONS[role]}", *self.ledger.sections[role])]
            spaced = not self.lines[-1].strip(" \t\r\n") and all(place.stop < len(self.lines) for place, _ in splices)
            new = [self._closer, *new] if self._closer else new[1:] if spaced else new
            splices.append((range(len(self.lines), len(self.lines)), self._with_ends(new)))
        output: list[str] = []
        position = 0
        for place, new in sorted(splices, key=lambda splice: splice[0].start):
            output += self.lines[position : place.start]
            if output and output[-1] and not _line_end(output[-1]):
                output[-1] += self.newline
            # Among mixed line ends, a CR before an empty line's LF would read as one end.
            for line in new:
                output.append("\r\n" if line == "\n" and output and _line_end(output[-1]) == "\r" else line)
            if new and _line_end(output[-1]) == "\r" and self.lines[place.stop : place.stop + 1] == ["\n"]:
                output[-1] += "\n"
            position = place.stop
        return "".join(output + self.lines[position:])

    def _section(self, role: str) -> list[str]:
        place, lines = self._runner_ranges[role], self.ledger.sections[role]
        if place.stop < len(self.lines) and (not lines or lines[-1].strip()):
            lines = [*lines, ""]
        ends = {line: self.lines[n][len(line) :] for line, n in zip(self._as_read[role], place, strict=True)}
        return [line + (ends.get(line) or self.newline) for line in lines]

    def _with_ends(self, lines: Sequence[str]) -> list[str]:
        return [line + self.newline for line in lines]

    def _refuse_hidden_boxes(self) -> None:
        """Refuse a fence or comment that is never closed and hides a box."""
        for block in (inner for outer in self.blocks for inner in outer.walk() if inner.kind in ("code", "html")):
            end = missing_end(block, self.lines)
            if end and (hidden := [n for n in range(block.start + 1, block.end) if BOX_LINE.match(self.lines[n])]):
                what = "code fence" if block.kind == "code" else "comment" if end == "-->" else "HTML block"
                cause = f"{self.name}:{block.start + 1}: this {what} is never closed, and hides the box on line"
                raise ClewError(f"{cause} {hidden[0] + 1}.", f"Close it with {end}")

    def _cannot_edit(self, line: int) -> ClewError:
        cause = f"{self.name}:{line + 1}: clew cannot add lines here without changing what the plan means."
        return ClewError(cause, "Look for an unclosed fence or HTML tag, or uneven indentation, near that line.")


def _fields_cut_off(text: str) -> int:
    """How many field labels with no value on their own line are followed by a comment."""
    lines = [line.strip() for line in split_lines(text) if line.strip()]
    labels = (split_field(line) for line, following in pairwise(lines) if following.startswith("<!--"))
    return sum(bool(label and label[0] in FIELDS and not label[1]) for label in labels)


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
