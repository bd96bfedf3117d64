"""The part of a plan that an agent may rewrite, and putting back what it was not shown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from clew.authoring.planning.drafting import without_runners_sections
from clew.base import secrets
from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.markdown import margin
from clew.base.text import one_line, printable, some
from clew.plan import Box, PlanFile

_MASK = re.compile(r"\[masked-\d+\]")


class EditableText:
    """What an agent is shown of a plan: all but clew's own sections, the items under `For each`, and secrets."""

    def __init__(self, plan: PlanFile) -> None:
        self._old = plan
        hidden = {line for lines in (*plan.runner_lines, *map(_line_numbers, _items(plan))) for line in lines}
        self._numbers = [number for number in range(len(plan.lines)) if number not in hidden]
        self._lines = [plan.lines[number] for number in self._numbers]
        self.shown = "".join(line.rstrip("\r\n") + "\n" for line in self._lines)
        self._secrets: dict[str, str] = {}
        for number, secret in reversed([*enumerate(secrets.find(self.shown), 1)]):
            self._secrets[mark := f"[masked-{number}]"] = self.shown[secret.start : secret.end]
            self.shown = self.shown[: secret.start] + mark + self.shown[secret.end :]

    def replaced_by(self, text: str) -> PlanFile:
        """The whole plan with this text in place of what was shown. Raises if that would lose or move a tick."""
        old = self._old
        written = without_runners_sections(self._unmasked(text), old.name).lines
        origins = self._origins(written)
        # A line that the agent left alone comes back byte for byte, even if it has moved.
        moved = {_comparable(line): line for line in reversed(self._lines)}
        lines = [
            old.lines[origins[number]] if number in origins else moved.get(_comparable(line), line[:-1])
            for number, line in enumerate(written)
        ]
        draft = PlanFile(self._joined(lines), old.name)
        inserts: dict[int, list[str]] = defaultdict(list, {0: [*_leading_blanks(self._lines)]})
        for number, more in self._placed_items(draft):
            inserts[number] += more
        last = max(number for number in [-1, *self._numbers] if number < 0 or old.lines[number].strip())
        inserts[len(lines)] += _leading_blanks(old.lines[last + 1 :])
        for section in old.runner_lines:
            inserts[self._place_of(section, origins, len(lines))] += old.lines[section.start : section.stop]
        merged = [line for n in range(len(lines) + 1) for line in (*inserts[n], *lines[n : n + 1])]
        whole = self._joined(merged[:-1]) + merged[-1] if merged[-1] == old.lines[-1] else self._joined(merged)
        new = PlanFile(whole, old.name, decode(old.encode(), old.name)[1])
        _restore_ticks(old, new)
        return new

    def _unmasked(self, text: str) -> str:
        return _MASK.sub(lambda mark: self._secrets.get(mark[0], mark[0]), text)

    def _origins(self, written: Sequence[str]) -> dict[int, int]:
        """For each unchanged line of a draft, its number in the old plan."""
        start = len([*_leading_blanks(self._lines)])
        matcher = SequenceMatcher(None, [*map(_comparable, self._lines[start:])], [*map(_comparable, written)])
        blocks = matcher.get_matching_blocks()
        return {new + n: self._numbers[start + old + n] for old, new, size in blocks for n in range(size)}

    def _placed_items(self, draft: PlanFile) -> Iterator[tuple[int, list[str]]]:
        """The lines of each hidden item of a list, with the line of the draft at which they go back."""
        old = self._old
        for item in _items(old):
            assert item.parent
            parent = draft.keyed.get(item.parent.key)
            if isinstance(parent, Box) and parent.fields.repeats and item.key not in draft.keyed:
                before = margin(old.lines[item.line])
                indent = before if parent.column == item.parent.column else " " * parent.column
                lines = old.lines[item.line : item.end]
                yield parent.end, [indent + line[len(before) :] if line.strip() else line for line in lines]

    def _place_of(self, section: range, origins: dict[int, int], end: int) -> int:
        """Where one of clew's sections goes in the draft: before the next heading that is still there."""
        later = {block.start for block in self._old.blocks if block.kind == "heading" and block.start >= section.stop}
        return next((new for new, old in origins.items() if old in later), end)

    def _joined(self, lines: Iterable[str]) -> str:
        return "".join(line if line.endswith(("\n", "\r")) else line + self._old.newline for line in lines)


def _restore_ticks(old: PlanFile, new: PlanFile) -> None:
    done = {box.key: box for box in old.outline.boxes if box.done}
    gone = (box.parent if box.item and box.parent else box for key, box in done.items() if key not in new.keyed)
    if lost := [*map(quoted, dict.fromkeys(gone))]:
        cause = f"These boxes are ticked or have ticked items, and are gone or reworded: {some(lost, 10)}."
        raise ClewError(cause, "Put them back as they were.")
    if taken := [quoted(box) for box in done.values() if _tick_would_move(box, new)]:
        cause = f"Another box now has the words of a ticked one, and would get its tick: {some(taken, 10)}."
        raise ClewError(cause, "Word the new box differently.")
    for box in new.outline.boxes:
        if box.key in done and not box.done:
            new.tick(box, None)
    for box in new.outline.boxes:
        if box.key not in done and (box.done or box.key not in old.keyed):
            new.reopen(box)


def _tick_would_move(box: Box, new: PlanFile) -> bool:
    """Boxes with the same words are told apart by their order, so a new one put before an old one takes its key."""
    holder = new.keyed[box.key]
    return (
        isinstance(holder, Box)
        and _traits(holder) != _traits(box)
        and any(each.text == box.text and _traits(each) == _traits(box) for each in new.outline.boxes)
    )


def _traits(box: Box) -> object:
    """What tells two boxes with the same words apart."""
    return box.phase and box.phase.title, box.parent and box.parent.text, box.checks, box.run, box.details


def _comparable(line: str) -> str:
    """A line as it comes back from an agent, without control characters or trailing space."""
    return printable(line).rstrip()


def _leading_blanks(lines: Iterable[str]) -> Iterator[str]:
    return takewhile(lambda line: not line.strip(), lines)


def _items(plan: PlanFile) -> list[Box]:
    return [box for box in plan.outline.actions if box.item is not None]


def _line_numbers(box: Box) -> range:
    return range(box.line, box.end)


def quoted(box: Box) -> str:
    return f"“{one_line(box.text, 80)}”"
