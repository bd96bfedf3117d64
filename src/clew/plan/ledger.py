"""The five sections of a plan that the runner writes: state, handoffs, learnings, follow-ups and the iteration log.

Whatever a person wrote in them is kept.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from clew.base import formatters
from clew.base.errors import ClewError
from clew.plan.escaping import escaped, unescaped
from clew.plan.fields import split_field
from clew.plan.handwritten import by_hand
from clew.plan.likeness import says_all_of
from clew.plan.sections import STATE_OPENING
from clew.plan.state import FORMAT, State

LOG_ROWS = 30
_MAX_BULLETS = 200
_CLOSING = "-->"
_STATE_NAMES = ("format", "signal", "phase", "current phase", "iteration", "last action", "next action")
_OPTIONAL_STATE_NAMES = ("reason", "blockers", "blocker", "totals", "evidence", "owed tests")
_LOG_HEAD = ["| # | Date | Phase | Action | Result | Notes |", "|---|---|---|---|---|---|"]
_ITERATIONS = re.compile(r" \(iterations? ([\d, …]+)\)\s*$")
_WORD = re.compile(r"(?<!\w)-*\w+|\w+|[^\w\s.,;:!'\"`*\\()“”‘’。，-]")
_NOT_CONTENT = frozenset(("a", "an", "the", "is", "are", "that", "please"))


class LogRow(NamedTuple):
    """One row of the Iteration Log table."""

    number: str
    date: str
    phase: str
    action: str
    result: str
    notes: str


class Ledger:
    """Reads and edits the runner's sections. `sections` holds each one's lines by role, without line ends."""

    def __init__(self, sections: dict[str, list[str]], beyond: dict[str, list[str]] | None = None) -> None:
        """`beyond` has each section's lines that come after a box which a person put in it. Those are only read."""
        self.sections = sections
        self._beyond = beyond or {}
        self._before: dict[str, list[str]] = {}
        """The sections that have gained a note or a row since the last commit, as they were then."""

    @property
    def has_state(self) -> bool:
        return self._state_block() is not None

    def read_state(self, name: str, first_line: int) -> State:
        """The state that the State section stores. `name` and `first_line` are for errors."""
        lines = self.sections["state"]
        if not (found := self._state_block()):
            rows = [int(row.number) for row in self.rows() if re.fullmatch(r"[0-9]{1,6}", row.number)]
            return State(iteration=max(rows, default=0))
        start, comment, end = found
        written = re.fullmatch(r"[-*+] Format: (\d{1,6})", lines[start].strip())
        if written and int(written[1]) > FORMAT:
            cause = f"{name}:{first_line + start + 1}: this plan has format {written[1]}, from a newer clew."
            raise ClewError(cause, "Upgrade clew.")
        try:
            return State.load("\n".join(lines[comment + 1 : end - 1]))
        except (ValueError, RecursionError) as error:
            cause = f"{name}:{first_line + comment + 1}: the runner's record in the State section is damaged ({error})."
            fix = "Restore it from git, or delete the State section: the ticks stay, the counts and evidence go."
            raise ClewError(cause, fix) from None

    def write_state(self, summary: Sequence[tuple[str, str]], record: Sequence[str]) -> None:
        """Replace the State section's bullets with `summary`, and the JSON in its comment with `record`."""
        bullets = [f"- Format: {FORMAT}", *(f"- {name}: {value}" for name, value in summary)]
        block = [*bullets, "", STATE_OPENING, *record, _CLOSING]
        lines = self.sections["state"]
        blockers = {lines[number] for number, name, _ in by_hand(lines) if name.startswith("block")}
        if found := self._state_block():
            # A person's line among the runner's moves below them, rather than being overwritten.
            ours = {*_STATE_NAMES, *_OPTIONAL_STATE_NAMES, *(name.lower() for name, _ in summary)}
            among = filter(str.strip, lines[found[0] : found[1]])
            theirs = [line for line in among if _name(line) not in ours or line in blockers]
            lines[found[0] : found[2]] = [*block, *([""] if theirs else []), *theirs]
        else:
            lines[:] = [line for line in lines if _name(line) not in _STATE_NAMES or line in blockers]
            self._append("state", block, apart=True)
        self._shield(bullets)

    def _shield(self, bullets: Sequence[str]) -> None:
        """Add formatter comments.

        The sections are treated as one text, so that one comment lists all the lint rules.
        """
        joined = [line for role, lines in self.sections.items() for line in (f"## \0{role}", *lines)]
        ours = set(bullets)
        lines: list[str] = []

        def is_ours(line: str) -> bool:
            return line in ours or line.startswith("|") or is_runner_line(line)

        for line in formatters.shield(joined, is_ours, strict=True, sweep=True):
            if line.startswith("## \0"):
                lines = self.sections[line[4:]] = []
            else:
                lines.append(line)

    def committed(self) -> None:
        """Record that everything added so far is in git, so that `take_back` will keep it."""
        self._before = {}

    def take_back(self) -> dict[str, list[str]]:
        """Drop the notes and rows that are not committed yet. Returns the notes, by role."""
        added = {role: self.entries(role) for role in self._before if role != "log"}
        self.sections |= self._before
        self._before = {}
        return {role: [text for text in texts if text not in self.entries(role)] for role, texts in added.items()}

    def forget(self, iteration: int) -> None:
        """Remove the handoffs and learnings that only an undone iteration reported, and mark its row.

        Dead ends and follow-ups stay.
        """
        for role in ("handoffs", "learnings"):
            lines = (_without_iteration(line, str(iteration)) for line in self.sections[role])
            self.sections[role] = [line for line in lines if line is not None]
        start, end = self._table() or (0, 0)
        for number, row in enumerate(self.rows(), start):
            if row.number == str(iteration) and number < end:
                self.sections["log"][number] = _table_line(row._replace(result="undone", notes=""))

    def _state_block(self) -> tuple[int, int, int] | None:
        """The lines at which the runner's bullets start, its comment starts, and that comment has ended."""
        lines = [line.strip() for line in self.sections["state"]]
        if STATE_OPENING not in lines:
            return None
        comment = lines.index(STATE_OPENING)
        start = next((n for n in range(comment) if lines[n][2:].startswith("Format: ")), comment)
        return start, comment, lines.index(_CLOSING, comment) + 1 if _CLOSING in lines[comment:] else len(lines)

    def entries(self, role: str) -> list[str]:
        """A section's bullets and sentences, oldest first, for a prompt or a report."""
        text = re.sub(
            r"<!--.*?(?:-->|\Z)", "", "\n".join([*self._beyond.get(role, ()), *self.sections[role]]), flags=re.S
        )
        return list(filter(None, map(_entry, text.split("\n"))))

    def drop(self, role: str, entries: Container[str]) -> None:
        """Remove these entries from a section."""
        self.sections[role] = [line for line in self.sections[role] if _entry(line) not in entries]

    def drop_own(self, role: str, entries: Container[str]) -> None:
        """The same, but a line that a person wrote stays."""
        lines = self.sections[role]
        lines[:] = [line for line in lines if not (is_runner_line(line) and _entry(line) in entries)]

    def note_follow_up(self, text: str, iteration: int) -> None:
        """Like `note`, but of two that say the same in more and in fewer words, only the fuller one stays."""
        entries = self.entries("follow-ups")[-_MAX_BULLETS:]
        if fuller := next((entry for entry in entries if says_all_of(entry, text)), None):
            text = fuller
        else:
            self._before.setdefault("follow-ups", list(self.sections["follow-ups"]))
            self.drop_own("follow-ups", [entry for entry in entries if says_all_of(text, entry)])
        self.note("follow-ups", text, iteration, limit=400)

    def note(self, role: str, text: str, iteration: int, limit: int = 300) -> None:
        """Add a bullet to a section. If one already says the same, the two are merged and count as the newest."""
        if not (safe := escaped(text, limit)):
            return
        self._before.setdefault(role, list(self.sections[role]))
        lines, meaning, seen = self.sections[role], _content_words(safe), [str(iteration)]
        for number, line in enumerate(lines):
            source = _ITERATIONS.search(line)
            if line.strip() and _content_words(line[: source.start()] if source else line) == meaning:
                if not source:
                    return
                seen = list(dict.fromkeys([*source[1].split(", "), *seen]))
                del lines[number]
                break
        seen = seen if len(seen) <= 5 else [seen[0], "…", *seen[-3:]]
        self._append(role, [f"- {safe}{_iterations_suffix(seen)}"])
        # Each bullet is also in its iteration's commit, so the oldest can go. Follow-ups wait for a person.
        if role != "follow-ups" and len(lines) > _MAX_BULLETS:
            ours = [number for number, line in enumerate(lines) if _ITERATIONS.search(line)]
            if len(ours) > _MAX_BULLETS:
                del lines[ours[0]]

    def rows(self, last: int | None = None) -> list[LogRow]:
        """The rows of the iteration log, or only the `last` few."""
        start, end = self._table() or (0, 0)
        return [_row(line) for line in self.sections["log"][start if last is None else max(start, end - last) : end]]

    def log(self, row: LogRow) -> None:
        """Add a row to the iteration log. The oldest rows beyond `LOG_ROWS` become one row that sums them up."""
        self._before.setdefault("log", list(self.sections["log"]))
        if not self._table():
            self._append("log", _LOG_HEAD, apart=True)
        lines = self.sections["log"]
        start, end = self._table() or (0, 0)
        lines.insert(end, _table_line(row))
        folded = end > start and "–" in _cells(lines[start])[0]
        if (extra := end + 1 - start - folded - LOG_ROWS) > 0:
            old = [_row(line) for line in lines[start : start + folded + extra]]
            lines[start : start + folded + extra] = [_table_line(_summary_row(old))]

    def _table(self) -> tuple[int, int] | None:
        """Where the log's rows start and end. A table with other columns is a person's own."""
        lines = self.sections["log"]
        for number, line in enumerate(lines[:-1]):
            cells = _cells(line.lower())
            if len(cells) == 6 and cells[1] == "date" and cells[4] == "result" and "-" in lines[number + 1]:
                rest = range(number + 2, len(lines))
                return number + 2, next((n for n in rest if not lines[n].lstrip().startswith("|")), len(lines))
        return None

    def _append(self, role: str, new: Sequence[str], apart: bool = False) -> None:
        lines = self.sections[role]
        end = next((n + 1 for n in reversed(range(len(lines))) if lines[n].strip()), 0)
        last = lines[end - 1] if end else ""
        joins = formatters.is_ignore_comment(last) or (not apart and _ITERATIONS.search(last))
        lines[end:end] = new if joins else ["", *new]


def is_runner_line(line: str) -> bool:
    """Whether the runner wrote this line."""
    return line.strip() in (STATE_OPENING, _LOG_HEAD[0]) or bool(_ITERATIONS.search(line))


def _without_iteration(line: str, iteration: str) -> str | None:
    """A bullet without this iteration in its list of iterations, or None if that was the only one."""
    source = _ITERATIONS.search(line)
    if not source or iteration not in source[1].split(", ") or line.startswith("- Dead end"):
        return line
    others = [number for number in source[1].split(", ") if number != iteration]
    return line[: source.start()] + _iterations_suffix(others) if others else None


def _iterations_suffix(iterations: Sequence[str]) -> str:
    noun = "iterations" if len(iterations) > 1 else "iteration"
    return f" ({noun} {', '.join(iterations)})"


def _entry(line: str) -> str:
    return unescaped(_ITERATIONS.sub("", re.sub(r"^\s*[-*+]\s+", "", line)).strip())


def _name(line: str) -> str:
    return (split_field(line) or "_")[0]


@lru_cache(maxsize=2048)
def _content_words(line: str) -> tuple[str, ...]:
    """The words and symbols by which two bullets are compared. Symbols count, since `x < 5` is not `x > 5`."""
    words = _WORD.findall(unescaped(line.removeprefix("- ")[:2000]).lower())
    return tuple(word for word in words if word not in _NOT_CONTENT)


def _row(line: str) -> LogRow:
    return LogRow(*(unescaped(cell.replace("\\|", "|")) for cell in [*_cells(line), *[""] * 6][:6]))


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]] or [""]


def _table_line(row: LogRow) -> str:
    cells = (escaped(cell, 160).replace("|", "\\|") for cell in row)
    return f"| {' | '.join(cells)} |"


def _summary_row(rows: Sequence[LogRow]) -> LogRow:
    results: Counter[str] = Counter()
    for row in rows:
        counted = (
            re.findall(r"\b(\d{1,9}) ([^,]+)", row.result) if "–" in row.number else [("1", row.result or "other")]
        )
        for number, result in counted:
            results[result.replace(",", "")] += int(number)
    numbers = f"{rows[0].number.partition('–')[0]}–{rows[-1].number.rpartition('–')[2]}"
    summary = ", ".join(f"{number} {result}" for result, number in results.most_common())
    return LogRow(numbers, rows[-1].date, "", "Earlier iterations", summary, "`clew log` shows them all")
