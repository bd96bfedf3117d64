"""Whether one short text says what another does. Agents that never saw each other's words repeat them in their own."""

import re
from functools import lru_cache

from clew.base.text import stem

_WORD = re.compile(r"\w(?:[\w./-]*\w)?|[<>=!]=?(?= )")
_FILLER = """a an the is are was be been it its this that these those of to in on for at by with from and also still yet
please there should must need needs has have does do currently now"""
_NOT_CONTENT = frozenset(_FILLER.split())
_NEGATIONS = frozenset(("no", "not", "never", "without"))


@lru_cache(maxsize=2048)
def _words(text: str) -> frozenset[str]:
    found = _WORD.findall(re.sub(r"n['’]t\b", " not", text[:2_000].lower()))
    meant = ("not" if word in _NEGATIONS else word for word in found if word not in _NOT_CONTENT)
    return frozenset(stem(word) if word.isalpha() else word for word in meant)


def says_all_of(text: str, other: str) -> bool:
    """Whether nothing is lost by keeping only `text`. A few words could be about anything, so those must be equal."""
    mine, theirs = _words(text), _words(other)
    return mine >= theirs and (len(theirs) > 2 or mine == theirs) and ("not" in mine) == ("not" in theirs)


def is_about(text: str, other: str) -> bool:
    """Whether `text` has most of the other's words, and all of its paths, numbers and names from code."""
    mine, theirs = _words(text), _words(other)
    exact = {word for word in theirs if not word.isalpha()}
    return bool(theirs) and mine >= exact and len(mine & theirs) >= 0.7 * len(theirs)
