"""A person's own copy of a worktree's plan. If git ignores it, no merge carries their edits, so this does."""

import re
from collections.abc import Sequence

from clew.base.errors import ClewError
from clew.base.files import as_far_as_readable, read_bytes
from clew.base.markdown import margin
from clew.plan import PlanFile
from clew.repo.git import Repo

_TICK = re.compile(r"\[[ xX]\]")


def with_edits(repo: Repo, plan: str, current: bytes) -> bytes:
    """The run's `current` copy, with what the person has changed in `repo` since a run last took the plan from it."""
    taken, own = repo.store.plan_taken(plan), repo.root / plan
    if not (taken.exists() and own.is_file()) or (before := taken.read_bytes()) == own.read_bytes():
        return current
    return _carry_over(PlanFile.decode(before, plan), PlanFile.read(own, plan), PlanFile.decode(current, plan)).encode()


def lines_not_taken(repo: Repo, plan: str, branch: str) -> list[str]:
    """The lines of the person's copy, quoted, that the run on this branch neither began with nor has now."""
    first = repo.git("rev-list", "--first-parent", "--reverse", f"HEAD..{branch}").partition("\n")[0]
    if not (first and (repo.root / plan).is_file()):
        return []
    versions = (as_far_as_readable(repo.read(commit, plan) or b"") for commit in (f"{first}^", first, branch))
    known = {line.strip() for text in versions for line in _unticked(text.splitlines())}
    own = as_far_as_readable(read_bytes(repo.root / plan)).splitlines()
    return [f"“{line.strip()}”" for line in _unticked(own) if line.strip() and line.strip() not in known]


def _carry_over(before: PlanFile, edited: PlanFile, current: PlanFile) -> PlanFile:
    """Line by line, since `current` has gained ticks, boxes, amendments and edits of its own."""
    from difflib import SequenceMatcher

    old, new, now = ([line.rstrip("\r\n") for line in each.lines] for each in (before, edited, current))
    same = SequenceMatcher(None, _unticked(old), _unticked(now), autojunk=False).get_matching_blocks()
    place = {block.a + n: block.b + n for block in same for n in range(block.size)}
    changes: dict[int, list[str]] = {}
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        added = new[new_start:new_end]
        if kind == "equal" or (all(line in now for line in added) and start < end and start not in place):
            continue
        if lost := [line for line in range(start, end) if line not in place and old[line].strip()]:
            cause = f"{edited.name}:{new_start + 1}: the run's copy has changed this line too: {old[lost[0]].strip()}"
            raise ClewError(cause, "Take your change back, and make it with: clew edit")
        gone = [place[line] for line in range(start, end) if line in place]
        at = gone[0] if gone else _place_after(start, now, place)
        changes |= {line: [] for line in gone}
        changes[at] = [*changes.get(at, [now[at]]), *added] if gone or start else [*added, now[at]]
    return current.with_lines(changes)


def _place_after(line: int, now: Sequence[str], place: dict[int, int]) -> int:
    """The line of the run's copy after which to put what the person has inserted before `line`."""
    at = next((place[earlier] for earlier in reversed(range(line)) if earlier in place), 0)
    known = set(place.values())
    while line and at + 1 < len(now) and at + 1 not in known and margin(now[at + 1]):
        at += 1  # The run has nested boxes here.
    return at


def _unticked(lines: Sequence[str]) -> list[str]:
    return [_TICK.sub("[ ]", line, count=1) for line in lines]
