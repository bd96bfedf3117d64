"""Telling a blocker or a next action that a person wrote under State from those that the runner wrote there."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from clew.plan.fields import split_field
from clew.plan.sections import STATE_OPENING
from clew.plan.state import digest_of

_NAMES = (
    "blocker",
    "blockers",
    "blocked",
    "blocked by",
    "blocked on",
    "next",
    "next action",
    "next step",
    "next steps",
)
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|no blockers?|n/a|no|tbd)(?: \w+){0,2})?\W*", re.I)
_STORED = re.compile(r'"shown": "([\da-f ]*)"')


def digests(summary: Iterable[tuple[str, str]]) -> str:
    """What the runner stores of the bullets that it writes, so that it can tell when one has been changed."""
    return " ".join(_digest(value) for name, value in summary if name.lower() in _NAMES)


def by_hand(lines: Sequence[str]) -> list[tuple[int, str, str]]:
    """Each such line of a State section: its position, its name and its text."""
    comment = next((number for number, line in enumerate(lines) if line.strip() == STATE_OPENING), 0)
    start = next((number for number in range(comment) if lines[number].strip()[2:].startswith("Format: ")), comment)
    stored = next(filter(None, map(_STORED.search, lines[comment:])), None)
    found = []
    for number, line in enumerate(lines):
        name, text = split_field(line) or ("", "")
        if name not in _NAMES:
            continue
        text = text or _bullets_under(lines, number)
        # An earlier clew stored nothing of its bullets. It never wrote anything but `none` after `Blockers`.
        is_known = _digest(text) in stored[1] if stored else name in ("blocker", "next action")
        if says_something(text) and not (start <= number < comment and is_known):
            found.append((number, name, text))
    return found


def says_something(text: str) -> bool:
    return not _NOTHING.fullmatch(text[:200])


def _bullets_under(lines: Sequence[str], number: int) -> str:
    bullet = r"\s+[-*+] " if re.match(r"\s*[-*+] ", lines[number]) else r"\s*[-*+] "
    nested = takewhile(re.compile(bullet).match, lines[number + 1 :])
    return "; ".join(line.strip().lstrip("-*+ ") for line in nested)


def _digest(text: str) -> str:
    """Of its letters and digits, which a formatter leaves alone."""
    return digest_of(re.sub(r"[\W_]", "", text))
