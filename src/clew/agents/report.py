"""The report: the `Label: value` lines at the end of an agent's final message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from clew.agents.labels import BULLET, STRICT, LabelledValue, LabelParser
from clew.base.secrets import mask
from clew.base.text import one_line, printable

ClaimedResult = Literal["done", "partial", "blocked"]
ReviewAnswer = Literal["pass", "fail"]

_MAX_VALUE_LENGTH = 500
_MAX_STEP_LENGTH = 1_200
"""A step is all that its agent is told, and an amendment is no use if it is cut."""
_MAX_VALUES = 20
_MAX_WRAPPED_LINES = 8
_MAX_SIGN_OFF_LENGTH = 240
_LINES_READ = 400

_NAMES = (
    "result",
    "verdict",
    "summary",
    "learning",
    "decision",
    "dead end",
    "hand off",
    "follow up",
    "question",
    "step",
    "red",
    "replace",
)
_OTHER_SPELLINGS = {"amend": "amend(?:ments?)?", "commit": "commit(?: message| subject)?"}
_LABELS = LabelParser(
    spellings={name: name.replace(" ", "[ -]?") + r"(?:s|\(s\))?" for name in _NAMES} | _OTHER_SPELLINGS,
    leniency=STRICT,
)
_LIST_ITEM = re.compile(BULLET)
_UNKNOWN_LABEL = re.compile(rf"(?:{BULLET})?[*_]{{0,2}}[A-Z][\w -]{{0,24}}[*_]{{0,2}}:[*_]{{0,2}} ")
_DECORATION = re.compile(r"(?:`{3,}|~{3,})[\w-]*|[-*_=]{3,}|</?report>|")
_SIGNAL = re.compile(r"[*`]*(?:<promise>\s*)?(BLOCKED_NEED_HUMAN|TASK_COMPLETE|CONTINUE)(?:\s*</promise>)?[*`.]*")
_COURTESY = re.compile(r"\W*(?:(?:please |just )?let me know|thank|hope|feel free|happy to|cheers|good luck)", re.I)
_HEDGE = re.compile(
    r"\b(?:but|however|though|although|except|unless|if|provided|assuming|pending|once|actually|wait|maybe|probably"
    r"|mostly|partly|partially|caveats?|reservations?|not|cannot|fail(?:s|ed|ing)?)\b|n['’]t\b|\?",
    re.I,
)
_CHOICE = re.compile(r"[^\w<\[{]*(\w+)[*_`\"']*(.*)")
_ALTERNATIVE = re.compile(r"\s*(?:[|/,]|or\b)\W*(?:done|partial|blocked|pass|fail)\b", re.I)
_RESULTS: dict[str, ClaimedResult] = {
    "done": "done",
    "partial": "partial",
    "partially": "partial",
    "blocked": "blocked",
}
_DENIAL = re.compile(
    r"\W*(?:(?:no|false|none|n/a|not needed|0)\s*(?:$|[-–—,.;:(])|no (?:failing )?tests?\b|why\W*$)", re.I
)
# An agent that does not know this label may use it for a commit's id, or to say that it has made none.
_NO_SUBJECT = re.compile(
    r"\W*(?:(?=[a-f]*\d)[\da-f]{7,40}\b|(?:no|not|none|n/a|uncommitted|left|skipped|a subject)\b|\S*$)", re.I
)
_EMPTY_ANSWER = re.compile(
    r"\W*(?:(?:none|nothing|n/?a|nil)(?: (?:new|needed|noted|required|so far|for now|to (?:add|report|note)))?"
    r"|one line|work that it noticed|what it needs from a person)?\W*|<[^<>]*>",
    re.I,
)


@dataclass(frozen=True)
class Report:
    """What an agent says about its call. It is sent between machines, so its field names must not change."""

    result: ClaimedResult | None = None
    summary: str = ""
    learnings: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    dead_ends: tuple[str, ...] = ()
    handoffs: tuple[str, ...] = ()
    follow_ups: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    verdict: ReviewAnswer | None = None
    red: str = ""
    """Why it leaves tests failing on purpose, if it does."""
    amendments: tuple[str, ...] = ()
    """Changes to the plan that it asks for, each as `[ID] Field: value`."""
    commit: str = ""
    """The subject that it offers for the commit which `clew ship` makes of its work."""
    replaces: tuple[str, ...] = ()
    """Words of each entry in the memory that its decisions make untrue."""

    @property
    def has_answer(self) -> bool:
        """Whether it has a result, a verdict or steps: the answer of a worker, a reviewer or a splitter."""
        return bool(self.result or self.verdict or self.steps)


@dataclass
class _ReportEntry:
    """One label of a report, with the lines up to the next label sorted into values and prose."""

    name: str
    values: list[str]
    last_line: str
    wrapped_lines: int = 0
    doubtful_wrap: bool = False
    """Its value goes on in a line that nothing marks as a continuation, so it may be quoted text."""
    prose: list[str] = field(default_factory=list)
    """The lines that follow it and are no part of it."""


def sanitize(text: str) -> str:
    """Drop control characters, then mask secrets. In the other order, an escape sequence could hide a secret."""
    return mask(printable(text.replace("\r\n", "\n").replace("\r", "\n")))


def parse_report(text: str) -> Report:
    """The report that ends a message. It is empty if the message ends in anything else."""
    lines = sanitize(text[-200_000:]).rstrip().split("\n")[-_LINES_READ:]
    while lines and _DECORATION.fullmatch(lines[-1].strip()):
        lines.pop()
    signal = _SIGNAL.fullmatch(lines[-1].strip()) if lines else None
    labelled = _LABELS.parse("\n".join(lines[:-1] if signal else lines))
    entries = _closing_entries([_read_entry(each) for each in labelled])

    def values(name: str) -> tuple[str, ...]:
        found = (value for entry in entries if entry.name == name for value in entry.values)
        flat = (
            one_line(value, _MAX_STEP_LENGTH if name in ("step", "amend") else _MAX_VALUE_LENGTH) for value in found
        )
        return tuple(dict.fromkeys(value for value in flat if not _EMPTY_ANSWER.fullmatch(value)))[:_MAX_VALUES]

    results = [entry.values[0] for entry in entries if entry.name == "result"]
    result = _RESULTS.get(_chosen_word(results[-1])[0]) if results else None
    if signal and signal[1] == "BLOCKED_NEED_HUMAN":
        result = "blocked"
    verdict = _verdict(entries)
    if result == "blocked" and verdict == "pass":
        verdict = None  # A reviewer that is blocked has not finished its review.
    return Report(
        result=result,
        summary=one_line(" ".join(values("summary")), _MAX_VALUE_LENGTH),
        learnings=values("learning"),
        decisions=values("decision"),
        dead_ends=values("dead end"),
        handoffs=values("hand off"),
        follow_ups=values("follow up"),
        questions=values("question"),
        steps=values("step"),
        amendments=values("amend"),
        replaces=values("replace"),
        verdict=verdict,
        red=next((value for value in values("red") if not _DENIAL.match(value)), ""),
        commit=next((_unquoted(value) for value in values("commit") if not _NO_SUBJECT.match(value)), ""),
    )


def _unquoted(text: str) -> str:
    return quoted[2] if (quoted := re.fullmatch(r"([`\"])([^`\"]+)\1", text)) else text


def merge_reports(earlier: Sequence[str], final: str) -> Report:
    """The report of a call that may have gone on after giving one. The later answer wins, and lists are joined."""
    merged = parse_report(final)
    for report in (parse_report(text) for text in reversed(earlier) if text.strip() != final.strip()):
        lists = ("learnings", "decisions", "dead_ends", "handoffs", "follow_ups", "replaces")
        joined = {name: tuple(dict.fromkeys(getattr(report, name) + getattr(merged, name))) for name in lists}
        answer = merged if merged.has_answer else report
        retracted = answer is report and report.verdict == "pass" and _HEDGE.search(sanitize(final))
        merged = replace(
            answer,
            summary=report.summary or merged.summary,
            verdict=None if retracted else answer.verdict,
            **joined,  # type: ignore[arg-type]
        )
    return merged


def _read_entry(labelled: LabelledValue) -> _ReportEntry:
    entry = _ReportEntry(labelled.name, [labelled.value], labelled.line)
    adjacent = True
    for line in labelled.following:
        is_break = bool(_DECORATION.fullmatch(line.strip()))
        if not is_break:
            _extend(entry, line, adjacent)
        adjacent = not is_break
    return entry


def _extend(entry: _ReportEntry, line: str, adjacent: bool) -> None:
    """Take a line as a list item of the entry, as the rest of its value, or as prose.

    `adjacent` is false after a blank line, a rule or a fence.
    """
    bare = line.strip()
    item = _LIST_ITEM.match(bare)
    one_word = entry.name in ("result", "verdict")
    can_wrap = not one_word and entry.name not in ("amend", "commit") and entry.wrapped_lines < _MAX_WRAPPED_LINES
    indented = line[0].isspace()
    if entry.prose or _COURTESY.match(bare):
        entry.prose.append(bare)
    elif item and not one_word and not entry.values[0]:
        entry.values.append(bare[item.end() :])
    elif adjacent and not entry.values[-1]:
        entry.values[-1] = bare
    elif adjacent and can_wrap and (indented or not _UNKNOWN_LABEL.match(bare)):
        entry.doubtful_wrap |= not (indented or item or len(entry.last_line) >= 60)
        entry.values[-1] += f" {bare}"
        entry.wrapped_lines += 1
    else:
        entry.prose.append(bare)
    entry.last_line = line


def _closing_entries(entries: list[_ReportEntry]) -> list[_ReportEntry]:
    """The unbroken run of entries at the end. Between `Result` and the end, the layout may be looser."""
    if not entries:
        return []
    start = len(entries) - 1
    has_result = entries[start].name == "result"
    while start:
        before = entries[start - 1]
        if not _only_unknown_labels(before.prose) or (has_result and (before.doubtful_wrap or before.name == "result")):
            break
        start -= 1
        has_result |= before.name == "result"
    closing = entries[start:]
    after = [line for line in closing[-1].prose if not _COURTESY.match(line)]
    if sum(map(len, closing[-1].prose)) > _MAX_SIGN_OFF_LENGTH or len(after) > 3:
        return []
    # One label with prose after it is more likely a quotation than a report. But believing a `fail` does no harm.
    fails = closing[-1].name == "verdict" and _chosen_word(closing[-1].values[0])[0].startswith("fail")
    unhedged = len(closing) > 1 and not _HEDGE.search(" ".join(after))
    return closing if fails or unhedged or _only_unknown_labels(after) else []


def _only_unknown_labels(lines: list[str]) -> bool:
    """Whether these lines are only labels of the agent's own invention, such as `Tests: 14 pass`."""
    return len(lines) <= 5 and all(map(_UNKNOWN_LABEL.match, lines))


def _chosen_word(value: str) -> tuple[str, str]:
    """The word that a value opens with, and the rest. A list of alternatives is the template, not a choice."""
    match = _CHOICE.match(value)
    return (match[1].strip("_").lower(), match[2]) if match and not _ALTERNATIVE.match(match[2]) else ("", "")


def _verdict(entries: list[_ReportEntry]) -> ReviewAnswer | None:
    """Any `fail` at the end counts. A `pass` counts only if nothing qualifies or contradicts it."""
    verdicts = [entry for entry in entries if entry.name == "verdict"]
    if not verdicts:
        return None
    choices = [_chosen_word(entry.values[0]) for entry in verdicts]
    word, rest = choices[-1]
    if word in ("fail", "failed", "fails"):
        return "fail"
    remarks = " ".join([rest, *(line for line in verdicts[-1].prose if not _COURTESY.match(line))])
    disputed = any(other.startswith("fail") for other, _ in choices)
    clear = not (disputed or re.match(r"\s*\w|-\w", rest) or _HEDGE.search(remarks))
    return "pass" if word in ("pass", "passed") and clear else None
