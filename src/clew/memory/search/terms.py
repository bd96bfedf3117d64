"""The words of a note or a query, as the index needs them."""

import re

from clew.base.text import stem

_JOINT = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HAS_JOINT = re.compile(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)[a-z]{2})")
# Kana, ideographs, Hangul and Thai: scripts that put no space between words, or none before their endings.
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"

_STOP = """a about after all also am an and any are as at be been before being but by can could d did do does doing for
from had has have having he her hers him his how i if in into is it its ll m me might my of on or our re s she should
so some t than that the their them then there these they this those to us ve was we were what when where which who
whom whose why will with would you your"""
STOP_WORDS = frozenset(_STOP.split())
_GENERAL = "add always change code create file fix make md memory new not off out over up update use work write"
_ANY_TASK = frozenset(_GENERAL.split())

# Forms that the Porter stemmer cannot join. Questions say "did we choose", and notes say "chose".
_IRREGULAR = """become became|begin began begun|break broke broken|bring brought|build built|buy bought|catch caught
|choose chose chosen|come came|draw drew drawn|drive drove driven|eat ate eaten|fall fell fallen|feel felt|find found
|fly flew flown|forget forgot forgotten|freeze froze frozen|get got gotten|give gave given|go went gone|grow grew grown
|hear heard|hide hid hidden|hold held|keep kept|know knew known|lead led|leave left|lose lost|make made|mean meant
|meet met|pay paid|rebuild rebuilt|rewrite rewrote rewritten|run ran|say said|see saw seen|sell sold|send sent
|speak spoke spoken|spend spent|stick stuck|take took taken|teach taught|tell told|think thought|throw threw thrown
|understand understood|win won|write wrote written|child children|index indices|person people"""
_FORMS = {word: group.split() for group in _IRREGULAR.split("|") for word in group.split()}
_SHORTEST_START = 3
_ROOT = 6
"""A long word also matches by its first letters: `configuration` finds `config`, in any language and past a typo."""


def indexable(text: str) -> str:
    """Text for the index: `getUserName` also gives its three words, and unspaced scripts give single characters."""
    if _HAS_JOINT.search(text):
        text = re.sub(r"[A-Za-z\d]{3,80}", _with_parts, text)
    return text if text.isascii() else re.sub(_UNSPACED, lambda run: f" {' '.join(run[0])} ", text)


def _with_parts(word: re.Match[str]) -> str:
    whole = word[0]
    return whole if whole[1:].islower() or (parts := _JOINT.sub(" ", whole)) == whole else f"{whole} {parts}"


def words(query: str) -> list[str]:
    """The distinct words worth looking for. Unspaced text gives each pair of characters, as a phrase."""
    pairs = []
    for run in () if query.isascii() else re.findall(_UNSPACED, query):
        pairs += [" ".join(run[at : at + 2]) for at in range(max(len(run) - 1, 1))]
    spaced = query if query.isascii() else re.sub(_UNSPACED, " ", query)
    found = re.findall(r"[^\W_]+", indexable(spaced).lower())
    meaningful = [word for word in found if word not in STOP_WORDS] + pairs
    return list(dict.fromkeys(meaningful or found))[:48]


def expression(word: str) -> str:
    """What FTS5 should match for a word. It is quoted, so nothing in a query is taken for syntax."""
    if word not in _FORMS and len(word) > _ROOT and word.isalpha():
        return f'"{word}" OR "{word[:_ROOT]}"*'
    return " OR ".join(f'"{form}"' for form in _FORMS.get(word, [word]))


def as_a_start(word: str) -> str:
    """What matches the words that start with this one, as `postg` does `Postgres`. A long one does so anyway."""
    return f'"{word}"*' if _SHORTEST_START <= len(word) <= _ROOT and word.isalpha() else ""


def topical(task: str) -> list[str]:
    """The words of a task that say what it is about."""
    return [word for word in words(task) if word not in _ANY_TASK and word not in STOP_WORDS and not word.isdigit()]


def topics(text: str) -> set[str]:
    """The stems of a text's `topical` words, for comparing two short texts without the index."""
    return {stem(word)[:7] for word in topical(text) if len(word) > 2}
