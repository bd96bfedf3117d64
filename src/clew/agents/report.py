"""The report: the closing lines of an agent's final message."""

import re
from dataclasses import dataclass, field
from typing import Literal

from clew.secrets import mask
from clew.text import one_line, printable

Result = Literal["done", "partial", "blocked"]
Verdict = Literal["pass", "fail"]

_MAX_VALUE, _MAX_VALUES = 500, 20
_LAST_LINES, _MAX_WRAPS, _MAX_SIGN_OFF = 400, 8, 240

_NAME = r"(result|verdict|summary|learning|decision|dead[ -]?end|hand[ -]?off|follow[ -]?up|question|step)"
_BULLET = r"(?:[-*+•]|\d{1,2}[.)])\s+"
_FIELD = re.compile(
    rf"(?:#{{1,6}}\s+|{_BULLET})?([*_`]{{0,3}}){_NAME}(?:s|\(s\))?(?: ?\d{{1,2}})?([*_`]{{0,3}}) ?[:：]"
    r"([*_`]{0,3}(?=\s|$))?",
    re.I,
)
_NEXT_FIELD = re.compile(rf"(?<=\S) {{2,9}}(?={_NAME}:)", re.I)
_ITEM = re.compile(_BULLET)
_OTHER_FIELD = re.compile(rf"(?:{_BULLET})?[*_]{{0,2}}[A-Z][\w -]{{0,24}}[*_]{{0,2}}:[*_]{{0,2}} ")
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
_RESULTS: dict[str, Result] = {"done": "done", "partial": "partial", "partially": "partial", "blocked": "blocked"}
_NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|n/?a|nil)(?: (?:new|needed|noted|required|so far|for now|to (?:add|report|note)))?"
    r"|one line|work that it noticed|what it needs from a person)?\W*|<[^<>]*>",
    re.I,
)


@dataclass(frozen=True)
class Report:
    result: Result | None = None
    summary: str = ""
    learnings: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    dead_ends: tuple[str, ...] = ()
    handoffs: tuple[str, ...] = ()
    follow_ups: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    verdict: Verdict | None = None


@dataclass
class _Entry:
    """A field, with the lines between it and the next one."""

    name: str
    values: list[str]
    line: str
    wraps: int = 0
    loose: bool = False
    """It goes on in lines that nothing marks as a continuation."""
    prose: list[str] = field(default_factory=list)
    """What follows it and is no part of it."""


def safe(text: str) -> str:
    """Printable, then masked: in the other order, an escape sequence inside a secret would hide it."""
    return mask(printable(text.replace("\r\n", "\n").replace("\r", "\n")))


def parse_report(text: str) -> Report:
    lines = safe(text[-200_000:]).rstrip().split("\n")[-_LAST_LINES:]
    while lines and _DECORATION.fullmatch(lines[-1].strip()):
        lines.pop()
    signal = _SIGNAL.fullmatch(lines[-1].strip()) if lines else None
    entries = _closing(_entries(lines[:-1] if signal else lines))

    def values(name: str) -> tuple[str, ...]:
        found = (value for entry in entries if entry.name == name for value in entry.values)
        flat = (one_line(value, _MAX_VALUE) for value in found)
        return tuple(dict.fromkeys(value for value in flat if not _NOTHING.fullmatch(value)))[:_MAX_VALUES]

    results = [entry.values[0] for entry in entries if entry.name == "result"]
    result = _RESULTS.get(_choice(results[-1])[0]) if results else None
    result = "blocked" if signal and signal[1] == "BLOCKED_NEED_HUMAN" else result
    verdict = _verdict(entries)
    return Report(
        result,
        one_line(" ".join(values("summary")), _MAX_VALUE),
        *(values("learning"), values("decision"), values("deadend"), values("handoff")),
        *(values("followup"), values("question"), values("step")),
        None if (result, verdict) == ("blocked", "pass") else verdict,  # It could not finish its review.
    )


def _entries(lines: list[str]) -> list[_Entry]:
    entries: list[_Entry] = []
    attached = False
    for line in lines:
        bare = line.strip()
        if _DECORATION.fullmatch(bare):
            attached = False
        elif _FIELD.match(bare):
            entries += filter(None, map(_entry, _NEXT_FIELD.sub("\n", bare).split("\n")))
            attached = True
        elif entries:
            _extend(entries[-1], line, attached)
            attached = True
    return entries


def _entry(line: str) -> _Entry | None:
    if not (match := _FIELD.match(line)):
        return None
    value = line[match.end() :].strip()
    if match[1] and not (match[3] or match[4]):
        value = value.removesuffix(match[1])  # The whole line is bold, or a code span.
    return _Entry(re.sub("[ -]", "", match[2].lower()), [value], line)


def _extend(entry: _Entry, line: str, attached: bool) -> None:
    """Take a line as a list item of the entry, as the rest of its value, or as prose."""
    bare = line.strip()
    item = _ITEM.match(bare)
    single = entry.name in ("result", "verdict")
    if entry.prose or _COURTESY.match(bare):
        entry.prose.append(bare)
    elif item and not single and not entry.values[0]:
        entry.values.append(bare[item.end() :])
    elif attached and not entry.values[-1]:
        entry.values[-1] = bare
    elif attached and not single and entry.wraps < _MAX_WRAPS and (line[0].isspace() or not _OTHER_FIELD.match(bare)):
        entry.loose |= not (line[0].isspace() or item or len(entry.line) >= 60)
        entry.values[-1] += f" {bare}"
        entry.wraps += 1
    else:
        entry.prose.append(bare)
    entry.line = line


def _closing(entries: list[_Entry]) -> list[_Entry]:
    """The unbroken run of entries at the end. Between `Result` and the end, the layout may be looser."""
    if not entries:
        return []
    start = len(entries) - 1
    anchored = entries[start].name == "result"
    while start:
        before = entries[start - 1]
        if not _labelled(before.prose) or (anchored and (before.loose or before.name == "result")):
            break
        start -= 1
        anchored |= before.name == "result"
    closing = entries[start:]
    after = [line for line in closing[-1].prose if not _COURTESY.match(line)]
    if sum(map(len, closing[-1].prose)) > _MAX_SIGN_OFF or len(after) > 3:
        return []
    # One field with prose after it is more likely a quotation than a report. Nobody is hurt by believing a `fail`.
    refusal = closing[-1].name == "verdict" and _choice(closing[-1].values[0])[0].startswith("fail")
    return closing if _labelled(after) or refusal or (len(closing) > 1 and not _HEDGE.search(" ".join(after))) else []


def _labelled(lines: list[str]) -> bool:
    """Whether these are only fields of the agent's own invention, such as `Tests: 14 pass`."""
    return len(lines) <= 5 and all(map(_OTHER_FIELD.match, lines))


def _choice(value: str) -> tuple[str, str]:
    """The word that a value opens with, and the rest. A list of alternatives is the template, not a choice."""
    match = _CHOICE.match(value)
    return (match[1].strip("_").lower(), match[2]) if match and not _ALTERNATIVE.match(match[2]) else ("", "")


def _verdict(entries: list[_Entry]) -> Verdict | None:
    verdicts = [entry for entry in entries if entry.name == "verdict"]
    if not verdicts:
        return None
    choices = [_choice(entry.values[0]) for entry in verdicts]
    word, rest = choices[-1]
    if word in ("fail", "failed", "fails"):
        return "fail"
    remarks = " ".join([rest, *(line for line in verdicts[-1].prose if not _COURTESY.match(line))])
    disputed = any(other.startswith("fail") for other, _ in choices)
    clear = not (disputed or re.match(r"\s*\w|-\w", rest) or _HEDGE.search(remarks))
    return "pass" if word in ("pass", "passed") and clear else None
