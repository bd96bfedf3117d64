"""Finding what recurs in the history. Each finding is worded as a rule, with no agent's help."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from clew.base.text import count, some
from clew.learning import failures, written
from clew.learning.evidence import Observation, RepoHistory
from clew.learning.similarity import Similarity, Words, count_specific, from_one_template, says_something, words_of

_OPENING_BY_KIND = {
    "lesson": "",
    "dead end": "This has been tried, and does not work: ",
    "objection": "Reviews keep turning work down for this: ",
    "question": "Work keeps stopping on this question, so write the answer here: ",
    "fix": "This has had to be fixed more than once: ",
    "failure": "Attempts keep failing like this, so rule it out before you finish: ",
}
_REPORTED = ("lesson", "dead end", "objection", "question")
_SAYS_NOTHING = re.compile(
    r"\W*(?:none|n/a|nothing (?:new|yet|to|notable|of note)|no (?:\w+ )?(?:learning|lesson))", re.I
)
_NOT_CODE = re.compile(r"\.(?:md|rst|txt|lock|sum)$|-lock\.|(?:^|/)(?:CHANGE|NEWS|HISTORY)[A-Z]*$")
_MAX_WEAK_FINDINGS = 5
"""Commit messages and counts of files are weaker evidence than a reported lesson, so only the strongest are kept."""
_SHORT_HISTORY = 50


class Finding(NamedTuple):
    """Something that recurs: the text of a rule about it, and the observations that show it."""

    text: str
    notes: tuple[Observation, ...]
    gist: str
    """The words to name it by, and to compare it by."""
    paths: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def occasions(self) -> int:
        """In how many separate jobs it was seen."""
        return _count_jobs(self.notes)


class Findings:
    """Searches the histories of some repositories. The one that the rules are for, if it is among them, comes first."""

    def __init__(self, records: Sequence[RepoHistory]) -> None:
        self._records = records
        self._notes = [note for record in records for note in record.notes]
        self._reported = self._by_words(_REPORTED)
        self._fixes, self._commits = self._by_words(["fix"]), self._by_words(["commit"])
        self.similarity = Similarity(self._reported)
        self._with_commits = Similarity([*self._reported, *self._fixes, *self._commits])

    def all(self) -> list[Finding]:
        """Within each kind, those with the most evidence come first."""
        lessons = _strongest_first(self._lessons())
        used = {note.commit for finding in lessons for note in finding.notes}
        weaker = (self._repeated_fixes(used), self._fragile_files(), self._budgets())
        return [
            *lessons,
            *_strongest_first(self._failures()),
            *(f for kind in weaker for f in _strongest_first(kind)[:_MAX_WEAK_FINDINGS]),
        ]

    def _by_words(self, kinds: Sequence[str]) -> dict[Words, list[Observation]]:
        """The observations of these kinds that say something, grouped by their significant words."""
        found: dict[Words, list[Observation]] = {}
        for note in (note for note in self._notes if note.kind in kinds and not _SAYS_NOTHING.match(note.text)):
            words = words_of(
                note.text if note.kind in _REPORTED else re.sub(r"^\w+(?:\(.*?\))?!?: |#?\b\d+\b", "", note.text)
            )
            if says_something(words) if note.kind in _REPORTED else count_specific(words) > 1:
                found.setdefault(words, []).append(note)
        return found

    def _lessons(self) -> Iterator[Finding]:
        messages = [*self._fixes, *self._commits]
        echoes = self._with_commits.echoes(list(self._reported), messages)
        for group in _groups(self.similarity, self._reported):
            notes = [note for words in group for note in self._reported[words]]
            for echo in dict.fromkeys(each for words in group for each in echoes.get(words, ())):
                notes += [*self._fixes.get(echo, ()), *self._commits.get(echo, ())]
            if _count_jobs(notes) > 1 and _count_jobs(notes := self._independent(notes)) > 1:
                best = self._reported[self.similarity.centre(group)][0]
                yield _finding(best, notes)

    def _independent(self, notes: Sequence[Observation]) -> list[Observation]:
        """Drop memory entries written after the lesson was first learnt, since they may only repeat it."""
        kept: list[Observation] = []
        for note in notes:
            record = max((r for r in self._records if note.where.startswith(r.prefix)), key=lambda r: len(r.prefix))
            kept += filter(None, [written.traced(record, note) if note.written_in else note])
        first = min((note.time for note in kept if note.commit and not note.job.startswith("memory ")), default=0)
        return [note for note in kept if not note.job.startswith("memory ") or (note.commit and note.time <= first)]

    def _repeated_fixes(self, used: set[str]) -> Iterator[Finding]:
        # The more fixes there are, the more pairs of them are alike by chance.
        least = 2 if len(self._fixes) < _SHORT_HISTORY else 3
        # A fix that is made all the time is routine work, and not a lesson.
        most = max(20, sum(len(record.commits) for record in self._records) // 50)
        similarity = self._with_commits
        for group in _groups(similarity, self._fixes):
            centre = similarity.centre(group)
            notes = [note for words in group if similarity.restates(centre, [words]) for note in self._fixes[words]]
            commits = {note.commit for note in notes}
            if least <= len(commits) <= most and not commits & used:
                used |= commits
                yield _finding(self._fixes[centre][0], notes)

    def _failures(self) -> Iterator[Finding]:
        alike: dict[str, list[Observation]] = {}
        for note in (note for note in self._notes if note.kind == "failure"):
            alike.setdefault(failures.signature(note.text), []).append(note)
        for text, notes in alike.items():
            # An action's own check often fails once, and plans made from one template share their checks.
            if _count_jobs(notes) >= (3 if failures.is_silent(text) and text.startswith("The check") else 2):
                yield _finding(notes[-1], notes)

    def _fragile_files(self) -> Iterator[Finding]:
        """Only this repository's, since a rule's paths mean nothing in another."""
        if self._records[0].prefix:
            return
        files = {path: notes for path, notes in self._records[0].breakages.items() if not _NOT_CODE.search(path)}
        counts = sorted(map(_count_jobs, files.values()))
        usual = median(counts[:-1] or [0])
        alike: dict[tuple[Observation, ...], list[str]] = {}
        for path, notes in files.items():
            reverts = sum(note.kind == "revert" for note in notes)
            if _count_jobs(notes) >= 3 + 2 * usual or reverts >= 2 + usual:
                alike.setdefault(tuple(notes), []).append(path)
        for shared, paths in alike.items():
            kinds = Counter(note.kind.replace("failure", "failed attempt") for note in shared)
            tally = ", ".join(count(n, kind, "fixes" if kind == "fix" else "") for kind, n in kinds.most_common())
            text = (
                f"Changes to {some([f'`{path}`' for path in paths])} keep going wrong ({tally}). Read the git log of"
                " what you change there first, and cover the change with a test."
            )
            yield Finding(text, shared, f"careful with {paths[0]}", tuple(paths))

    def _budgets(self) -> Iterator[Finding]:
        notes = list({(note.job, note.text): note for note in self._notes if note.kind == "budget"}.values())
        if _count_jobs(notes) > 1:
            text = (
                "Plans here keep running over their budgets. Do only what the action asks, and if it is too broad for"
                " one iteration, say so at once."
            )
            yield Finding(text, tuple(notes), "plans keep running over their budgets")


def _groups(similarity: Similarity, notes: Mapping[Words, Sequence[Observation]]) -> Iterator[list[Words]]:
    for group in similarity.groups(notes):
        templated = len(group) > 1 and from_one_template([notes[words][0].text for words in group])
        if templated:  # Texts from one template look alike without being about the same thing.
            yield from ([words] for words in group)
        else:
            yield group


def _finding(best: Observation, notes: Sequence[Observation]) -> Finding:
    return Finding(_OPENING_BY_KIND[best.kind] + best.text, tuple(sorted(notes, key=lambda note: note.time)), best.text)


def _count_jobs(notes: Iterable[Observation]) -> int:
    return len({note.job for note in notes})


def _strongest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (-finding.occasions, -len(finding.notes)))
