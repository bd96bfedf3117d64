"""Which commits belong to a job. Another job may have had the same path before it, and numbered its iterations too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clew.base.signals import TASK_COMPLETE
from clew.repo import journal
from clew.repo.git import Repo, history

_COMMITS_BEFORE_THE_FIRST_ITERATION = 200
"""Searching all of a long history for a note from before any work would take seconds."""
TURN_DOWN = "Turn down the work on "
"""Comes before an action's id, in the subject of the commit in which a person fails its `human` check."""
_BY_A_PERSON = ("tell", "approve", "edit", "undo")


class Steering(NamedTuple):
    """Something that a person decided."""

    time: int
    after: int
    """The iteration that came before it."""
    kind: str
    """`tell`, `approve`, `edit` or `undo`."""
    text: str
    said: str
    """Their own words, if they gave any."""


class PlanHistory(NamedTuple):
    iterations: Sequence[journal.Iteration] = ()
    """Oldest first."""
    undone: frozenset[str] = frozenset()
    """Their commits."""
    steering: Sequence[Steering] = ()
    commits: Sequence[history.Commit] = ()
    """All that clew made for the job, oldest first."""
    turned_down: Mapping[int, str] = {}
    """A person's reasons for turning work down, by the number of the iteration that did it."""

    @property
    def standing(self) -> list[journal.Iteration]:
        """The iterations whose work is in the files."""
        return [one for one in self.iterations if one.is_accepted and one.commit not in self.undone]


def read(repo: Repo, plan: str, revision: str, last: int) -> PlanHistory:
    """The history of the job whose latest iteration is `last`, under each path that its plan has had."""
    commits = list(_newest_first(repo, plan, revision, last))[::-1]
    iterations: dict[int, journal.Iteration] = {}
    steering, undone, turned_down = [], set(), dict[int, str]()
    for commit in commits:
        iterations |= {one.number: one for one in journal.read([commit])}
        if (event := commit.trailers["Event"]) in _BY_A_PERSON:
            said = commit.body.partition(f"- {journal.SAID}")[2].partition("\n")[0]
            steering.append(Steering(commit.time, max(iterations, default=0), event, commit.subject, said))
            if action := commit.subject.partition(TURN_DOWN[1:])[2]:  # A commit style may lower the first letter.
                waited = [n for n, one in iterations.items() if (one.result, one.action) == ("awaiting", action)]
                turned_down |= dict.fromkeys(waited[-1:], said)
        if event == "undo" and (number := commit.trailers.get("Iteration", "")).isdecimal():
            # By its number, since a rebase changes the id in `Undoes`.
            undone |= {one.commit for one in filter(None, [iterations.get(int(number))])}
    return PlanHistory(list(iterations.values()), frozenset(undone), steering, commits, turned_down)


def _newest_first(repo: Repo, plan: str, revision: str, last: int) -> Iterator[history.Commit]:
    rest = [revision]
    for commit in history.of_plan(repo, plan, "--date-order", revision, "--", files=True) if last else ():
        one = next(journal.read([commit]), None)
        if not one or one.number <= last:
            yield commit
            last, rest = one.number - 1 if one else last, commit.parents[:1]
        if last < 1:
            break
    if last and (former := history.renamed_from(repo, plan, revision)):
        yield from _newest_first(repo, *former, last)
    if last or not rest:
        return
    for commit in history.commits(repo, f"-{_COMMITS_BEFORE_THE_FIRST_ITERATION}", *rest, "--"):
        if commit.by_clew and commit.trailers.get("Plan") == plan:
            if commit.trailers["Event"] in ("iteration", "undo") or commit.trailers.get("Signal") == TASK_COMPLETE:
                return
            yield commit
