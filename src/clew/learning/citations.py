"""Checking the commits that an agent cites, and finding the words in each that bear on its suggestion."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from clew.base.text import one_line
from clew.learning import evidence
from clew.learning.evidence import Observation, RepoHistory
from clew.learning.findings import Finding
from clew.learning.similarity import Words, count_specific, words_of
from clew.repo.git import history
from clew.repo.git.history import Commit

_PASSAGE_BREAK = re.compile(r"\n\s*\n|(?:^|\n)\s*(?:[-*]|\d+[.)]) +|\n(?=[A-Z][\w -]{0,20}: )")
_MAX_PASSAGES = 100
_COMMON_WEIGHT = 0.2
_GENERAL_WEIGHT = 0.7
"""A subject or a summary often touches on a lesson in passing. The lesson itself is the better quotation."""


def quotations(
    text: str, cited: Sequence[str], records: Sequence[RepoHistory], findings: Sequence[Finding]
) -> list[Observation]:
    """For each cited commit that really exists, what it says that is closest to `text`."""
    chosen: dict[str, Observation] = {}
    for name in cited:
        if found := _find(name, records):
            record, commit = found
            # A lesson that was written in a file has its commit only as part of a finding.
            traced = [note for finding in findings for note in finding.notes if note.commit == commit.id]
            stated = list(dict.fromkeys([*evidence.statements(record, commit), *traced]))
            chosen[commit.id] = _closest(words_of(text), stated, list(_general(record, commit)))
    return list(chosen.values())


def rest_on(finding: Finding, quoted: Sequence[Observation]) -> bool:
    """Whether these are the finding's own evidence. Another lesson from the same commits is not."""
    commits = {note.commit for note in finding.notes}
    return sum(note in finding.notes or (note.is_general and note.commit in commits) for note in quoted) > 1


def _find(name: str, records: Sequence[RepoHistory]) -> tuple[RepoHistory, Commit] | None:
    """One repository may have fetched a commit that is only in another's history, so the histories come first."""
    having = [(record, found) for record in records if (found := record.repo.resolve(f"{name}^{{commit}}"))]
    for record, found in having:
        if commit := next((commit for commit in record.commits if commit.id == found), None):
            return record, commit
    return next(((record, next(history.commits(record.repo, "-1", found))) for record, found in having), None)


def _general(record: RepoHistory, commit: Commit) -> Iterator[Observation]:
    """The commit's subject, and then whatever else describes its work."""
    texts = [commit.subject]
    if iteration := evidence.iteration_of(commit):
        texts += [iteration.text, iteration.note]
    else:
        texts += _PASSAGE_BREAK.split(commit.body)[:_MAX_PASSAGES]
    where = record.prefix + commit.trailers.get("Plan", "a commit")
    for text in texts:
        yield Observation("commit", one_line(text, 600), commit.id, where, commit.id, commit.time, prefix=record.prefix)


def _closest(words: Words, stated: Sequence[Observation], general: Sequence[Observation]) -> Observation:
    worded = {note: words_of(note.text) for note in [*stated, *general]}
    holders = Counter(word for each in set(worded.values()) for word in each)

    def closeness(note: Observation) -> float:
        # One word is enough here, since the agent has already said that something in this commit is related.
        shared = words & worded[note]
        if not shared or (len(shared) == 1 and not count_specific(shared) and note.is_general):
            return 0
        weight = math.fsum(
            (1 if count_specific([word]) else _COMMON_WEIGHT) / math.sqrt(holders[word]) for word in shared
        )
        return weight / math.pow(len(worded[note]), 0.25) * (_GENERAL_WEIGHT if note.is_general else 1)

    if closeness(best := max(worded, key=closeness)):
        return best
    # To pick one of several would be a guess, and the subject at least says what the commit is.
    specific = [note for note in stated if not note.is_general]
    return specific[0] if len(specific) == 1 else general[0]
