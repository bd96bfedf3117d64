"""The boxes that a `Context` strategy adds to a phase. Their text says all that there is to know about them."""

import re
from typing import NamedTuple

from clew.plan import Box, Phase
from clew.plan.spans import code_spans, path_span, span_path

GROUP = "Take notes on the sources, one part at a time"
_KINDS = {"extract": "Extract notes from the sources into ", "map": "Take notes on `", "fold": "Fold the notes from "}


class SourceNote(NamedTuple):
    kind: str
    output: str
    inputs: tuple[str, ...] = ()
    """A map's source; the first and last of the notes that a fold reads."""
    part: int = 1
    parts: int = 1

    @property
    def text(self) -> str:
        into, inputs = path_span(self.output), [path_span(path) for path in self.inputs]
        if self.kind == "map":
            part = f" (part {self.part} of {self.parts})" if self.parts > 1 else ""
            return f"Take notes on {inputs[0]} in {into}{part}"
        return _KINDS[self.kind] + (f"{inputs[0]} to {inputs[1]} into {into}" if inputs else into)


def note_of(box: Box) -> SourceNote | None:
    if not box.phase or box.phase.fields.context in (None, "direct"):
        return None
    kind = next((kind for kind, start in _KINDS.items() if box.text.startswith(start)), None)
    paths = [span_path(code) for code in code_spans(box.text)]
    if kind is None or len(paths) != list(_KINDS).index(kind) + 1:
        return None
    part = re.search(r"\(part (\d+) of (\d+)\)$", box.text)
    return SourceNote(kind, paths[-1], tuple(paths[:-1]), int(part[1]) if part else 1, int(part[2]) if part else 1)


def is_group(box: Box) -> bool:
    return box.text == GROUP


def is_preparation(box: Box) -> bool:
    """Whether this outermost box is one that the phase's own actions wait for."""
    return is_group(box) or note_of(box) is not None


def current(phase: Phase, before: Box | None = None) -> list[str]:
    """The notes that stand for the sources, each fold in place of the notes that it read."""
    paths: list[str] = []
    for box in phase.walk():
        if box is before:
            break
        if box.skip or not (note := note_of(box)):
            continue
        folded = inputs_of(note, paths) if note.kind == "fold" else []
        start = paths.index(folded[0]) if folded else len(paths)
        paths[start : start + len(folded)] = [note.output]
    return paths


def inputs_of(fold: SourceNote, paths: list[str]) -> list[str]:
    first, last = fold.inputs
    return paths[paths.index(first) : paths.index(last) + 1] if first in paths and last in paths else []
