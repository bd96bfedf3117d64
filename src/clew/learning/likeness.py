"""Which short texts say the same thing in other words. No model is used: they must share several uncommon words."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import combinations
from statistics import fmean

from clew.learning.vocabulary import COMMON, EMPTY, SAME_AS
from clew.memory.search import terms

Words = frozenset[str]

_LINKED = 0.24
"""The least mean likeness between two groups that are joined."""
_PAIRED = 0.3
"""Two texts alone are weaker evidence than three, so they must be closer."""
_TWO_WORDS = 0.34
"""And closer still if two words are all that they share, unless no other text has those."""
_STANDS_OUT = 1.25
"""How much closer a group's texts must be to each other than to the rest. Texts made from one mould are not."""
_CERTAIN = 0.8
_RESTATED = 0.45
_COMMON_SHARE = 0.4
_OWN_SHARE = 0.25
_MANY = 500
_MOST_CAUTION = 1.7
_NEIGHBOURS = 12
_POSTINGS = 500
_SAMPLE = 6
"""With the two before it, bounds on the work for one text, so that time grows in step with the history."""

_ENDING = re.compile(
    r"(?:i[sz]ation|ation|(?<=n)ition|iness|ness|ment|ity|able|ing|ion|ent|ly|ed|er|or|al|(?<![su])s)$"
)


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    if not (word.isalpha() and word.isascii()):
        return word if not word.isalpha() else word[:6]
    word = re.sub(r"(?<=..)ie[sd]$", "y", re.sub(r"^un(?=[a-z]{3,}ed$)", "", word))
    for _ in range(2):
        shorter = _ENDING.sub("", word)
        word = shorter if len(shorter) >= (3 if word.endswith(("s", "ed", "ing")) else 4) else word
    word = re.sub(r"(?<=...)(?:at|i[sz])?[ey]?$", "", word) if len(word) > 6 else re.sub(r"(?<=...)[ey]$", "", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", word)[:6]


_SAME_AS = {_stem(word): _stem(group[0]) for group in SAME_AS for word in group}
_COMMON = {_SAME_AS.get(stem, stem) for stem in map(_stem, COMMON)}


def words_of(text: str) -> Words:
    # `NULLs` is one word, and `1,000` one number.
    plain = re.sub(r"(?<=[A-Z]{2})s\b|(?<=\d),(?=\d{3})|n['’]t\b", "", text)
    plain = re.sub(r"\b[A-Za-z][a-z]*[A-Z]+[a-z]*[A-Za-z]*", _parted, plain)
    stems = (_stem(word) for word in terms.words(plain.lower()) if word not in EMPTY and word not in terms.STOP_WORDS)
    return frozenset(_SAME_AS.get(stem, stem) for stem in stems)


def _parted(name: re.Match[str]) -> str:
    """`waitForSelector` is three words. `GitHub` is one, or two texts that name it would seem to share more."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[0])
    return " ".join(parts) if len(parts) > 2 or min(map(len, parts)) > 3 else name[0]


def telling(words: Iterable[str]) -> int:
    """How many of the words say what a text is about."""
    return sum(word not in _COMMON and len(word) > 1 and not word.isdigit() for word in words)


def says_something(words: Words) -> bool:
    return telling(words) >= (1 if len(words) > 2 else 2)


def from_one_mould(texts: Sequence[str]) -> bool:
    """Whether these are one sentence with different things filled in, and so different statements."""
    sample = [re.findall(r"[\w.-]+", text.lower())[:60] for text in texts[:: -(-len(texts) // _SAMPLE)]]
    aligned = [_aligned(one, other) for one, other in combinations(sample, 2)]
    if not aligned or fmean(aligned) < 0.6:
        return False
    words = [words_of(text) for text in texts[:30]]
    core = frozenset.intersection(*words)
    return telling(core) < 4 or len(core) < 0.7 * fmean(map(len, words))


def _aligned(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether one becomes the other by replacing up to half its words where they stand."""
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    return matcher.ratio() >= 0.5 and all(step[0] in ("equal", "replace") for step in matcher.get_opcodes())


class Likeness:
    """Weighs each word by how rare it is among the texts."""

    def __init__(self, texts: Iterable[Words]) -> None:
        distinct = set(texts)
        self._counts = Counter(word for words in distinct for word in words)
        # The margins keep a few texts from deciding what is rare, and a repeated lesson from making itself common.
        self._total = len(distinct) + 50
        self._weights = {word: self._weigh(word) for word in self._counts}
        self._sizes: dict[Words, float] = {}
        # The more texts there are, the closer two of them come by chance.
        self._caution = min(max(1, len(distinct) / _MANY) ** 0.2, _MOST_CAUTION)

    def _weigh(self, word: str) -> float:
        rarity = math.log(self._total / max(self._counts[word], 4))
        return rarity * (_COMMON_SHARE if word in _COMMON else 1)

    def _size(self, words: Words) -> float:
        if words not in self._sizes:
            self._sizes[words] = sum(self._weights.get(word) or self._weigh(word) for word in sorted(words))
        return self._sizes[words]

    def of(self, one: Words, other: Words) -> float:
        """From 0 to 1. One word in common is a subject, not a statement."""
        if one == other:
            return float(bool(one))
        shared = one & other
        if len(shared) < 2 or shared <= _COMMON:
            return 0
        weight = math.fsum(self._weights.get(word) or self._weigh(word) for word in shared)
        return weight / math.sqrt(self._size(one) * self._size(other))

    def restates(self, text: Words, wordings: Sequence[Words]) -> bool:
        return any(self.of(text, wording) >= _RESTATED for wording in wordings)

    def echoes(self, texts: Sequence[Words], others: Iterable[Words]) -> dict[Words, list[Words]]:
        """For each text, those of `others` that restate it more closely than they do any other."""
        holders: dict[str, list[int]] = {}
        for at, words in enumerate(texts):
            for word in words:
                holders.setdefault(word, []).append(at)
        found: dict[Words, list[Words]] = {}
        for other in others:
            near = [texts[at] for at in self._met(other, holders) if len(texts[at] & other) > 2]
            best = max(near, key=partial(self.of, other), default=None)
            if best and self.of(other, best) >= _RESTATED * self._caution and telling(best & other) > 1:
                found.setdefault(best, []).append(other)
        return found

    def centre(self, group: Sequence[Words]) -> Words:
        """The wording that is most like the others."""
        return max(group[:30], key=lambda one: round(math.fsum(self.of(one, other) for other in group[:30]), 6))

    def groups(self, texts: Iterable[Words]) -> list[list[Words]]:
        """Each distinct text, in one group. The closest pairs are joined first, by average linkage."""
        distinct = list(dict.fromkeys(texts))
        near, least = self._neighbours(distinct), _LINKED * self._caution
        group_of = [[at] for at in range(len(distinct))]
        links = sorted((-score, at, other) for at, scores in enumerate(near) for other, score in scores.items())
        refused: set[tuple[int, int, int, int]] = set()
        for score, at, other in links:
            one, two = group_of[at], group_of[other]
            if -score < least or at > other or one is two or (pair := (one[0], len(one), two[0], len(two))) in refused:
                continue
            if fmean([self.of(distinct[a], distinct[b]) for a in _some(one) for b in _some(two)]) < least:
                refused.add(pair)
                continue
            one, two = (one, two) if len(one) >= len(two) else (two, one)
            one += two
            for member in two:
                group_of[member] = one
        found: list[list[Words]] = []
        for group in (group for at, group in enumerate(group_of) if group[0] == at):
            found += [[distinct[at] for at in part] for part in self._sound(group, distinct, near)]
        return found

    def _sound(self, group: list[int], texts: Sequence[Words], near: Sequence[dict[int, float]]) -> list[list[int]]:
        """The group if it holds together. Otherwise only what is all but identical stays together."""
        if len(group) == 1:
            return [group]
        counts = Counter(word for at in group for word in texts[at])
        stray = [at for at in group if not _belongs(texts[at], counts)] if len(group) > 2 else []
        if stray:  # It shares the group's subject, and nothing of what the group says about it.
            stray = stray if len(group) - len(stray) > 1 else [min(stray, key=lambda at: max(near[at].values()))]
            return [*([at] for at in stray), *self._sound([at for at in group if at not in stray], texts, near)]
        sample, members = _some(group), set(group)
        within = fmean([self.of(texts[a], texts[b]) for a in sample for b in sample if a < b])
        beyond = fmean([max((s for at, s in near[a].items() if at not in members), default=0) for a in sample])
        enough = len(group) > 2 or within / self._caution >= self._needed(texts[group[0]] & texts[group[1]])
        # A lesson has some word that is largely its own. Texts that only mix a few stock words in new ways have none.
        own = any(held > 1 and held >= _OWN_SHARE * self._counts[word] for word, held in counts.items())
        if enough and own and within >= min(_STANDS_OUT * beyond, _CERTAIN):
            return [group]
        parts: dict[int, list[int]] = {}
        for at in group:
            twin = next((other for other, score in near[at].items() if score >= _CERTAIN and other in parts), at)
            parts.setdefault(twin, []).append(at)
        return list(parts.values())

    def _needed(self, shared: Words) -> float:
        """The likeness at which two texts that share these words make the same statement."""
        if len(shared) > 2:
            return {0: _CERTAIN, 1: _RESTATED}.get(telling(shared), _PAIRED)
        if telling(shared) < 2:
            return _CERTAIN
        return _LINKED if all(self._counts[word] == 2 for word in shared) else _TWO_WORDS

    def _neighbours(self, texts: Sequence[Words]) -> list[dict[int, float]]:
        holders: dict[str, list[int]] = {}
        near: list[dict[int, float]] = [{} for _ in texts]
        for at, words in enumerate(texts):
            for other in self._met(words, holders):
                if score := self.of(words, texts[other]):
                    near[at][other] = near[other][at] = score
            for word in words:
                holders.setdefault(word, []).append(at)
        return near

    def _met(self, words: Words, holders: Mapping[str, list[int]]) -> list[int]:
        """The texts that hold the most of these words, looked for by the rarest words first."""
        met: list[int] = []
        for word in sorted(words, key=lambda word: (self._counts[word], word)):
            if (room := _POSTINGS - len(met)) > 0:
                met += holders.get(word, [])[-room:]
        return [at for at, _ in Counter(met).most_common(_NEIGHBOURS)]


def _belongs(words: Words, counts: Counter[str]) -> bool:
    shared = [word for word in words if counts[word] > 1]
    return len(shared) >= min(3, len(words) * 0.6) or telling(shared) >= max(2, telling(words) * 0.4)


def _some(group: list[int]) -> list[int]:
    return group[:: -(-len(group) // _SAMPLE)]
