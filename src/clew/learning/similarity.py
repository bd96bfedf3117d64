"""Finding short texts that say the same thing in different words.

No model is used: they must share several uncommon words.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import combinations
from statistics import fmean

from clew.base.text import stem
from clew.learning.vocabulary import COMMON, FILLER, SYNONYMS
from clew.memory.search import terms

Words = frozenset[str]
"""A text, reduced to the roots of its words by `words_of`."""

_MIN_TO_JOIN = 0.24
"""The lowest mean similarity at which two groups are joined."""
_MIN_FOR_PAIR = 0.3
"""The lowest similarity for a group of only two texts, which is weaker evidence than a group of three."""
_MIN_FOR_TWO_WORDS = 0.34
"""The lowest similarity for two texts that share only two words, unless no other text has those words."""
_MIN_CONTRAST = 1.25
"""How much more similar a group's texts must be to each other than to the rest. Texts from one template are not."""
_CERTAIN = 0.8
"""The similarity at which two texts are all but identical."""
_MIN_TO_RESTATE = 0.45
_COMMON_WEIGHT = 0.4
_OWN_SHARE = 0.25
"""A word is a group's own if the group has at least this share of the texts that use it."""
_MANY_TEXTS = 500
_MAX_STRICTNESS = 1.7
_NEIGHBOURS = 12
_POSTINGS = 500
_SAMPLE = 6
"""This and the two before it limit the work for each text, so that the time is linear in the number of texts."""

_ROOT_LETTERS = 6


@lru_cache(maxsize=65_536)
def _root(word: str) -> str:
    """The start of a word's stem. That joins `config` with `configuration`, and works a little in other languages."""
    word = re.sub(r"^un(?=[a-z]{3,}ed$)", "", word)  # "Unsorted" and "not sorted" say the same.
    return stem(word)[:_ROOT_LETTERS] if word.isalpha() else word


_SYNONYMS = {_root(word): _root(group[0]) for group in SYNONYMS for word in group}
_COMMON = {_SYNONYMS.get(root, root) for root in map(_root, COMMON)}


def words_of(text: str) -> Words:
    """The roots of a text's words, without filler, and with each synonym replaced by the usual word."""
    # `NULLs` is one word, and `1,000` one number.
    plain = re.sub(r"(?<=[A-Z]{2})s\b|(?<=\d),(?=\d{3})|n['’]t\b", "", text)
    plain = re.sub(r"\b[A-Za-z][a-z]*[A-Z]+[a-z]*[A-Za-z]*", _split_camel_case, plain)
    roots = (_root(word) for word in terms.words(plain.lower()) if word not in FILLER and word not in terms.STOP_WORDS)
    return frozenset(_SYNONYMS.get(root, root) for root in roots)


def _split_camel_case(name: re.Match[str]) -> str:
    """`waitForSelector` is three words. `GitHub` is one, or two texts that name it would seem to share more."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[0])
    return " ".join(parts) if len(parts) > 2 or min(map(len, parts)) > 3 else name[0]


def count_specific(words: Iterable[str]) -> int:
    """How many of the words are specific enough to say what a text is about."""
    return sum(word not in _COMMON and len(word) > 1 and not word.isdigit() for word in words)


def says_something(words: Words) -> bool:
    """Whether a text has enough specific words to be worth comparing."""
    return count_specific(words) >= (1 if len(words) > 2 else 2)


def from_one_template(texts: Sequence[str]) -> bool:
    """Whether these are one sentence with different things filled in, and so make different statements."""
    sample = [re.findall(r"[\w.-]+", text.lower())[:60] for text in texts[:: math.ceil(len(texts) / _SAMPLE)]]
    aligned = [_aligned(one, other) for one, other in combinations(sample, 2)]
    if not aligned or fmean(aligned) < 0.6:
        return False
    words = [words_of(text) for text in texts[:30]]
    core = frozenset.intersection(*words)
    return count_specific(core) < 4 or len(core) < 0.7 * fmean(map(len, words))


def _aligned(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether one becomes the other by replacing up to half its words where they stand."""
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    return matcher.ratio() >= 0.5 and all(step[0] in ("equal", "replace") for step in matcher.get_opcodes())


class Similarity:
    """Compares texts by the words that they share. The rarer a word is among the given texts, the more it counts."""

    def __init__(self, texts: Iterable[Words]) -> None:
        distinct = set(texts)
        self._counts = Counter(word for words in distinct for word in words)
        # The margins keep a few texts from deciding what is rare, and a repeated lesson from making itself common.
        self._total = len(distinct) + 50
        self._weights = {word: self._weight_of(word) for word in self._counts}
        self._total_weights: dict[Words, float] = {}
        # The more texts there are, the closer two of them come by chance.
        self._strictness = min(max(1, len(distinct) / _MANY_TEXTS) ** 0.2, _MAX_STRICTNESS)

    def _weight_of(self, word: str) -> float:
        rarity = math.log(self._total / max(self._counts[word], 4))
        return rarity * (_COMMON_WEIGHT if word in _COMMON else 1)

    def _total_weight(self, words: Words) -> float:
        if words not in self._total_weights:
            self._total_weights[words] = sum(self._weights.get(word) or self._weight_of(word) for word in sorted(words))
        return self._total_weights[words]

    def of(self, one: Words, other: Words) -> float:
        """The similarity of two texts, from 0 to 1. One shared word scores 0: it shows only a shared subject."""
        if one == other:
            return float(bool(one))
        shared = one & other
        if len(shared) < 2 or shared <= _COMMON:
            return 0
        weight = math.fsum(self._weights.get(word) or self._weight_of(word) for word in shared)
        return weight / math.sqrt(self._total_weight(one) * self._total_weight(other))

    def restates(self, text: Words, wordings: Sequence[Words]) -> bool:
        """Whether a text says the same as any of these wordings."""
        return any(self.of(text, wording) >= _MIN_TO_RESTATE for wording in wordings)

    def echoes(self, texts: Sequence[Words], others: Iterable[Words]) -> dict[Words, list[Words]]:
        """For each of `texts`, those of `others` that restate it, and that are closer to it than to the rest."""
        holders: dict[str, list[int]] = {}
        for at, words in enumerate(texts):
            for word in words:
                holders.setdefault(word, []).append(at)
        found: dict[Words, list[Words]] = {}
        for other in others:
            near = [texts[at] for at in self._candidates(other, holders) if len(texts[at] & other) > 2]
            best = max(near, key=partial(self.of, other), default=None)
            if best and self.of(other, best) >= _MIN_TO_RESTATE * self._strictness and count_specific(best & other) > 1:
                found.setdefault(best, []).append(other)
        return found

    def centre(self, group: Sequence[Words]) -> Words:
        """The wording that is most like the others."""
        return max(group[:30], key=lambda one: round(math.fsum(self.of(one, other) for other in group[:30]), 6))

    def groups(self, texts: Iterable[Words]) -> list[list[Words]]:
        """Group the texts that say the same thing. The closest pairs are joined first, by average linkage."""
        distinct = list(dict.fromkeys(texts))
        near, least = self._neighbours(distinct), _MIN_TO_JOIN * self._strictness
        group_of = [[at] for at in range(len(distinct))]
        links = sorted((-score, at, other) for at, scores in enumerate(near) for other, score in scores.items())
        refused: set[tuple[int, int, int, int]] = set()
        for score, at, other in links:
            one, two = group_of[at], group_of[other]
            if -score < least or at > other or one is two or (pair := (one[0], len(one), two[0], len(two))) in refused:
                continue
            if fmean([self.of(distinct[a], distinct[b]) for a in _sample(one) for b in _sample(two)]) < least:
                refused.add(pair)
                continue
            one, two = (one, two) if len(one) >= len(two) else (two, one)
            one += two
            for member in two:
                group_of[member] = one
        found: list[list[Words]] = []
        for group in (group for at, group in enumerate(group_of) if group[0] == at):
            found += [[distinct[at] for at in part] for part in self._split_if_loose(group, distinct, near)]
        return found

    def _split_if_loose(
        self, group: list[int], texts: Sequence[Words], near: Sequence[dict[int, float]]
    ) -> list[list[int]]:
        """The group as it is, if its texts are similar enough. Otherwise only near-identical texts stay together."""
        if len(group) == 1:
            return [group]
        counts = Counter(word for at in group for word in texts[at])
        stray = [at for at in group if not _belongs(texts[at], counts)] if len(group) > 2 else []
        if stray:  # It shares the group's subject, and nothing of what the group says about it.
            stray = stray if len(group) - len(stray) > 1 else [min(stray, key=lambda at: max(near[at].values()))]
            return [
                *([at] for at in stray),
                *self._split_if_loose([at for at in group if at not in stray], texts, near),
            ]
        sample, members = _sample(group), set(group)
        within = fmean([self.of(texts[a], texts[b]) for a in sample for b in sample if a < b])
        beyond = fmean([max((s for at, s in near[a].items() if at not in members), default=0) for a in sample])
        enough = len(group) > 2 or within / self._strictness >= self._threshold_for_pair(
            texts[group[0]] & texts[group[1]]
        )
        # A real lesson has a word that few other texts use. Texts that only reshuffle common words have none.
        own = any(held > 1 and held >= _OWN_SHARE * self._counts[word] for word, held in counts.items())
        if enough and own and within >= min(_MIN_CONTRAST * beyond, _CERTAIN):
            return [group]
        parts: dict[int, list[int]] = {}
        for at in group:
            twin = next((other for other, score in near[at].items() if score >= _CERTAIN and other in parts), at)
            parts.setdefault(twin, []).append(at)
        return list(parts.values())

    def _threshold_for_pair(self, shared: Words) -> float:
        """The similarity that two texts which share these words need, to count as the same statement."""
        if len(shared) > 2:
            return {0: _CERTAIN, 1: _MIN_TO_RESTATE}.get(count_specific(shared), _MIN_FOR_PAIR)
        if count_specific(shared) < 2:
            return _CERTAIN
        return _MIN_TO_JOIN if all(self._counts[word] == 2 for word in shared) else _MIN_FOR_TWO_WORDS

    def _neighbours(self, texts: Sequence[Words]) -> list[dict[int, float]]:
        holders: dict[str, list[int]] = {}
        near: list[dict[int, float]] = [{} for _ in texts]
        for at, words in enumerate(texts):
            for other in self._candidates(words, holders):
                if score := self.of(words, texts[other]):
                    near[at][other] = near[other][at] = score
            for word in words:
                holders.setdefault(word, []).append(at)
        return near

    def _candidates(self, words: Words, holders: Mapping[str, list[int]]) -> list[int]:
        """The texts that share the most of these words. `holders` lists the texts that have each word."""
        met: list[int] = []
        for word in sorted(words, key=lambda word: (self._counts[word], word)):
            if (room := _POSTINGS - len(met)) > 0:
                met += holders.get(word, [])[-room:]
        return [at for at, _ in Counter(met).most_common(_NEIGHBOURS)]


def _belongs(words: Words, counts: Counter[str]) -> bool:
    shared = [word for word in words if counts[word] > 1]
    return len(shared) >= min(3, len(words) * 0.6) or count_specific(shared) >= max(2, count_specific(words) * 0.4)


def _sample(group: list[int]) -> list[int]:
    return group[:: math.ceil(len(group) / _SAMPLE)]
