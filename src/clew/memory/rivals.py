"""Entries that may say different things about one subject, so that the newer should retire the older.

This goes by shared words, so it is only ever advice.
"""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from clew.base.text import stem
from clew.memory.draft import MemoryDraft
from clew.memory.notes import Entry, wording
from clew.memory.retiring import Retired, as_argument, quoted
from clew.memory.search import terms

CONTRADICTS = "This may contradict"
_NO_SUBJECT = """now instead longer keep kept store stored run runs go goes get gets live lives come set put via per
never must only every each any one two both more than because since rather prefer prefers like likes want wants need
needs move moved switch switched changed replaced using used uses through don doesn no again still"""
_NOT_WORDS = frozenset(_NO_SUBJECT.split())
_NOT_STATEMENTS = ("log", "session", "file", "progress", "dead-end")
_REASON = re.compile(r"[,;:] (?:because|since|so|which|as|after)\b|\s(?:because|since)\s|; ")
_LONGEST_WORDS = 60
_TO_POINT_OUT, _TO_LIST, _TO_LIST_BY_HAND = 0.22, 0.3, 0.6
"""The least likeness. `add` speaks once, and `check` every time. Documents that people write repeat their own words."""
_MOST_PAIRS = 20


def statements(draft: MemoryDraft, paths: Sequence[str]) -> list[Entry]:
    """The entries that could be contradicted: short ones, about how things are, that are not retired."""
    retired, found = Retired(draft), (entry for path in paths for entry in draft.note(path).entries)
    lasting = (e for e in found if e.kind not in _NOT_STATEMENTS and not (e.plan or e.says_none or retired.hides(e)))
    return [e for e in lasting if len(e.text.split()) <= _LONGEST_WORDS and not e.text.startswith(("|", "```", "~~~"))]


def advice_on(new: Entry, others: Sequence[Entry], option: str) -> list[str]:
    """What to tell the person who has added `new`. `option` is the flag that names their scope."""
    others = [entry for entry in others if wording(entry.text) != wording(new.text)]
    weights = _weights([new, *others])
    score, _, rival = max(
        ((_likeness(new, each, weights), at, each) for at, each in enumerate(others)), default=(0, 0, new)
    )
    if score < _TO_POINT_OUT:
        return []
    kind = {"next": "state", "project": "fact"}.get(new.kind, new.kind)
    command = (
        f"clew memory add{option} --kind {kind} {shlex.quote(new.body)} --replaces {as_argument(rival, [new, *others])}"
    )
    return [f"{CONTRADICTS} {rival.where}: {quoted(rival, 200)}", f"If it replaces that, run: {command}"]


def pairs(entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """The likeliest pairs, each with the older first. An entry is the older of one pair at most."""
    weights, ordered = _weights(entries), sorted(entries, key=lambda entry: (str(entry.day or ""), entry.start))
    scored = ((_likeness(old, new, weights), old, new) for old, new in _with_something_in_common(ordered))
    found: dict[Entry, Entry] = {}
    for score, old, new in sorted(scored, key=lambda each: -each[0]):
        # The neighbouring points of a list that was written at one time are alike, and both true.
        is_apart = old.filed or new.filed or old.day != new.day or (old.path, old.under) != (new.path, new.under)
        is_alike = score >= _TO_LIST if old.filed or new.filed else score >= _TO_LIST_BY_HAND and _differ(old, new)
        is_settled = old.confirmed[0] and old.confirmed[0] >= (new.day or old.confirmed[0])
        if is_alike and is_apart and not is_settled and wording(old.text) != wording(new.text):
            found.setdefault(old, new)
    return list(found.items())[:_MOST_PAIRS]


def _differ(one: Entry, other: Entry) -> bool:
    """Whether both are sentences of one kind, and each has a number or a word that the other lacks."""
    mine, theirs = ({*_words(each.body)[0], *re.findall(r"\d+", each.body)} for each in (one, other))
    are_sentences = all(len(each.body.split()) > 3 and "\n" not in each.text for each in (one, other))
    return are_sentences and one.kind == other.kind and one.path == other.path and bool(mine - theirs and theirs - mine)


def _with_something_in_common(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    holders: dict[str, list[Entry]] = {}
    for entry in entries:
        for word in (*sorted(_words(entry.body)[0]), *([f" {entry.kind}"] if _is_the_one(entry) else [])):
            holders.setdefault(word, []).append(entry)
    return iter(dict.fromkeys(pair for group in holders.values() for pair in combinations(group[-30:], 2)))


def _is_the_one(entry: Entry) -> bool:
    """Whether it claims to be the current state, the next action or the goal, of which a project has one."""
    return entry.filed and entry.kind in ("state", "next", "project")


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """The stems of its subject words, and of those that come before any reason."""

    def stems(part: str) -> frozenset[str]:
        return frozenset(_stem(word) for word in terms.topical(part) if word not in _NOT_WORDS and len(word) > 1)

    return stems(text), stems(_REASON.split(text, maxsplit=1)[0])


_stem = lru_cache(maxsize=16_384)(stem)


def _weights(entries: Sequence[Entry]) -> dict[str, float]:
    """The fewer entries have a word, the more it says. One that a single entry has is most often its value."""
    holders = Counter(word for entry in entries for word in _words(entry.body)[0])
    return {word: math.log(1 + (len(entries) + 20) / max(times, 2)) for word, times in holders.items()}


def _likeness(one: Entry, other: Entry, weights: dict[str, float]) -> float:
    """From 0 to 1. A single word in common counts only between very short entries."""
    likeness = 0.0
    for mine, theirs in zip(_words(one.body), _words(other.body), strict=True):
        shared, sizes = mine & theirs, [sum(map(weights.__getitem__, each)) for each in (mine, theirs)]
        if len(shared) > 1 or (shared and max(len(mine), len(theirs)) <= 3 and one.kind == other.kind):
            likeness = max(likeness, sum(map(weights.__getitem__, shared)) / math.sqrt(sizes[0] * sizes[1]))
    if one.kind == other.kind and _is_the_one(one) and _is_the_one(other):
        return max(likeness, _TO_LIST)
    return likeness if one.kind == other.kind else likeness * 0.75
