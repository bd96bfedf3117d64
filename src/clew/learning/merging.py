"""Adding what other repositories show to the findings of the one that is audited.

Word weights, thresholds, groups and caps all depend on how much history is searched, so one search of everything can
miss what a search of a part finds. Each repository is therefore also searched alone, and together with the one that
is audited. A later search can only add.
"""

from collections.abc import Iterable, Sequence

from clew.learning.evidence import Observation
from clew.learning.findings import Finding
from clew.learning.similarity import Similarity, words_of


def merged(own: Sequence[Finding], further: Iterable[Finding], similarity: Similarity) -> list[Finding]:
    """`own` in its order and its words, with any new evidence for it, and then the findings that are new."""
    found = list(own)
    # A finding about a file rests on commits that may also show a repeated fix, which is a finding in its own right.
    holder = {note: at for at, finding in enumerate(own) if not finding.paths for note in finding.notes}
    for finding in (finding for finding in further if not finding.paths):
        related = sorted({holder[note] for note in finding.notes if note in holder})
        gained: dict[int, list[Observation]] = {}
        if not related:
            holder |= dict.fromkeys(finding.notes, len(found))
            found.append(finding)
        for note in (note for note in finding.notes if note not in holder):
            closeness = {at: similarity.of(words_of(note.text), words_of(found[at].gist)) for at in related}
            holder[note] = max(closeness, key=closeness.__getitem__)
            gained.setdefault(holder[note], []).append(note)
        for at, notes in gained.items():
            found[at] = found[at]._replace(notes=tuple(sorted([*found[at].notes, *notes], key=lambda note: note.time)))
    return found
