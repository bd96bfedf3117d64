"""Deciding which of a branch's commits become one shipped commit. It is all pure."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clew.base.text import some
from clew.repo import journal
from clew.repo.git.history import Commit

Grouping = Literal["action", "phase", "plan"]


class SourceChange(NamedTuple):
    commit: Commit
    parent: str | None
    """The parent from which its change is measured."""

    @property
    def iteration(self) -> journal.Iteration | None:
        """The accepted iteration whose work it holds, if any."""
        return next((one for one in journal.read([self.commit]) if one.is_accepted), None)

    @property
    def is_merge(self) -> bool:
        return len(self.commit.parents) > 1


@dataclass
class Piece:
    """One commit of the shipped branch."""

    kind: Literal["work", "persons", "set-up", "other", "memory", "plan"]
    """Accepted actions; a person's own commit; their edits that a run committed as it began; an undo or a new rule; and
    at the end, the memory or the plan alone."""
    changes: list[SourceChange]
    iterations: list[journal.Iteration] = field(default_factory=list)

    @property
    def is_merge(self) -> bool:
        return any(change.is_merge for change in self.changes)


def undone_pairs(changes: Sequence[SourceChange]) -> list[tuple[Commit, Commit]]:
    """Each iteration that was undone, with the commit that undid it. A merge between them has taken its work in."""
    made: dict[tuple[str | None, ...], Commit] = {}
    pairs = []
    for change in changes:
        commit = change.commit
        key = commit.trailers.get("Plan"), commit.trailers.get("Iteration")
        if change.is_merge:
            made = {}
        elif change.iteration:
            made[key] = commit
        elif commit.by_clew and commit.trailers["Event"] == "undo" and key in made:
            pairs.append((made.pop(key), commit))
    return pairs


def arrange(
    changes: Sequence[SourceChange], by: Grouping, left_out: Collection[str], is_work: Callable[[str], bool]
) -> list[Piece]:
    """`left_out` has the ids of commits whose changes cancel out. `is_work` is false for what clew writes itself."""
    pieces: list[Piece] = []
    for change in (change for change in changes if change.commit.id not in left_out):
        commit, files = change.commit, set(filter(is_work, change.commit.files))
        if not commit.by_clew:
            pieces.append(Piece("set-up" if _is_set_up(commit, files) else "persons", [change]))
        elif not (files or change.is_merge):
            continue
        elif not (one := change.iteration):
            pieces.append(Piece("other", [change]))
        elif not change.is_merge and (group := _group_for(one, files, pieces, by)):
            group.changes.append(change)
            group.iterations.append(one)
        else:
            pieces.append(Piece("work", [change], [one]))
    return pieces


def _is_set_up(commit: Commit, work: set[str]) -> bool:
    """It has no trailers. Its subject lists its files, which may include a plan that is not shipped."""
    listed = f"update {some(sorted(commit.files), 3)}".lower()
    return all(path.startswith(".clew/") for path in work) and listed[:30] in commit.subject.lower().replace("`", "")


def _group_for(one: journal.Iteration, files: set[str], pieces: list[Piece], by: Grouping) -> Piece | None:
    """With `--jobs` phases take turns, so an action may join its own across others that changed other files."""
    for piece in reversed(pieces if by != "action" else []):
        if piece.kind == "persons" or piece.is_merge:  # What comes after these may build on them.
            return None
        first = next(iter(piece.iterations), None)
        if first and first.plan == one.plan and (by == "plan" or first.phase == one.phase):
            return piece
        if any(files.intersection(change.commit.files) for change in piece.changes):
            return None
    return None
