"""Finding and masking credentials.

A false alarm rejects good work, so nothing is reported for looking random alone: a secret has a provider's
prefix, a place in a URL or a key block, or a name that says what it is. Every rule takes linear time.
"""

from typing import NamedTuple

from clew.base.secrets import named, shaped
from clew.base.secrets.values import MARK

__all__ = ["MARK", "Secret", "find", "mask"]


class Secret(NamedTuple):
    """What kind of secret was found, and its position in the text."""

    kind: str
    start: int
    end: int


def find(text: str, *, wary: bool = False, by_name: bool = True) -> list[Secret]:
    """The secrets in a text, in order and without overlaps.

    `wary` also reports passwords that a person might choose, such as `Winter2031!`. In source code those are
    nearly always test data; in notes they are nearly always real. Without `by_name`, a value is not judged by the
    name that it stands beside.
    """
    found: list[Secret] = []
    matches = [*shaped.find(text, wary), *(named.find(text, wary) if by_name else ())]
    for kind, start, end in sorted(matches, key=lambda match: match[1]):
        if found and start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(end, found[-1].end))
        else:
            found.append(Secret(kind, start, end))
    return found


def mask(text: str, *, wary: bool = False) -> str:
    """The text with each secret replaced by a mark that `find` does not report."""
    while found := find(text, wary=wary):  # Masking one secret can reveal another that was joined to it.
        starts = [0, *(secret.end for secret in found)]
        ends = [*(secret.start for secret in found), len(text)]
        text = MARK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return text
