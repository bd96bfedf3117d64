"""The commits that a job is shipped from: where it began, and what has happened on its branch since."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from clew.base.errors import ClewError
from clew.engine.jobs.plan import source_notes
from clew.engine.jobs.plan.past import PlanHistory
from clew.memory import merging
from clew.memory.job_memory import JobMemory
from clew.plan import PlanFile
from clew.plan.model import Outline
from clew.repo.git import Repo, history
from clew.repo.git.history import Commit
from clew.repo.store import loop_folder, notes_folders


@dataclass
class Bookkeeping:
    """The files that clew keeps for its jobs in the work tree: plans, notes on their sources, and loops' records."""

    repo: Repo
    plans: Mapping[str, Outline]
    loops: set[str]
    prompts: Collection[str] = ()
    """The loops' own files."""

    @cached_property
    def _folders(self) -> tuple[str, ...]:
        with_notes = (path for path, plan in self.plans.items() if any(map(source_notes.note_of, plan.actions)))
        notes = (folder for path in with_notes for folder in notes_folders(path))
        return tuple(f"{folder}/" for folder in (*notes, *map(loop_folder, self.loops)))

    def holds(self, path: str) -> bool:
        return path in self.plans or path.startswith(self._folders)

    def is_memory(self, path: str) -> bool:
        """The memory is the project's own, but for the lines in it that only follow a job's progress."""
        return not self.holds(path) and self.memory_of(path) is not None

    def memory_of(self, path: str) -> JobMemory | None:
        return next((memory for memory in self._memories if memory.holds(path)), None)

    @cached_property
    def _memories(self) -> list[JobMemory]:
        return [JobMemory(self.repo.root, job) for job in (*self.plans, *self.prompts, "")]

    def is_work(self, path: str) -> bool:
        return not (self.holds(path) or self.is_memory(path))


class JobSource:
    """`base` is the last commit from before the job. It is None if the job's first commit is the repository's."""

    def __init__(self, repo: Repo, plan: str, tip: str, past: PlanHistory) -> None:
        self.tip, self.first = tip, _first_commit(repo, past.commits[0].trailers["Plan"], past.commits[0])
        self.identity = repr(sorted(next(one for one in past.commits if "Iteration" in one.trailers).trailers.items()))
        """What tells this job from any other, even after a rebase."""
        self.base = next(iter(self.first.parents), None)
        since = history.commits(repo, "--topo-order", "--ancestry-path", f"{self.first.id}..{tip}", "--", files=True)
        self.commits = {commit.id: commit for commit in reversed([*since, self.first])}
        """All that build on the job's first commit, oldest first."""
        jobs = [commit.trailers for commit in self.commits.values() if commit.by_clew]
        paths = {each["Plan"] for each in jobs if "Plan" in each and "Loop" not in each}
        own = {commit.trailers["Plan"] for commit in past.commits}  # The plan may have been renamed.
        plans = {path: _outline(repo, tip, path) for path in paths - own}
        plans |= dict.fromkeys({*own, plan}, _outline(repo, tip, plan)) if paths & own else {}
        loops = [each for each in jobs if "Loop" in each]
        self.bookkeeping = Bookkeeping(repo, plans, {each["Loop"] for each in loops}, {each["Plan"] for each in loops})
        self.other_jobs = sorted({each.get("Plan", plan) for each in jobs if each["Event"] == "iteration"} - own)

    def in_order(self) -> list[tuple[Commit, str | None]]:
        """The commits as one line of history, each with the parent from which its change is measured.

        A branch that was started from the job and merged back has clew's commits beneath it, so its own are copied.
        """
        line: list[tuple[Commit, str | None]] = []
        placed: set[str] = set()
        for name, parent in self.main_line.items():
            commit = self.commits[name]
            sides = self._reached_from([each for each in commit.parents if each != parent], placed)
            line += [(side, side.parents[0]) for side in sides if len(side.parents) == 1]
            line.append((commit, parent))
            placed |= {commit.id, *(side.id for side in sides)}
        return line

    @cached_property
    def main_line(self) -> dict[str, str | None]:
        """The way from the job's first commit to its last, by first parents where it can: each id, with its parent."""
        line, at = [], self.tip
        while at != self.first.id:
            line.append((at, at := next(parent for parent in self.commits[at].parents if parent in self.commits)))
        return dict(reversed([*line, (at, self.base)]))

    def _reached_from(self, tips: Sequence[str], placed: set[str]) -> list[Commit]:
        found, waiting = set(), list(tips)
        while waiting:
            if (name := waiting.pop()) in self.commits and name not in placed and name not in found:
                found.add(name)
                waiting += self.commits[name].parents
        return [commit for name, commit in self.commits.items() if name in found] if found else []


def _outline(repo: Repo, commit: str, path: str) -> Outline:
    try:
        return PlanFile.decode(repo.read(commit, path) or b"", path).outline
    except ClewError:  # Another plan that ran on this branch may be gone.
        return Outline()


def _first_commit(repo: Repo, plan: str, clews_first: Commit) -> Commit:
    """The commits that only wrote the plan belong to the job, and so does the one that a run makes as it starts."""
    found = history.commits(repo, "--first-parent", clews_first.id, "--", files=True)
    first, memory = next(found), JobMemory(repo.root, plan)
    for commit in found:
        others = (path for path in commit.files if path != plan and not path.startswith(".clew/"))
        is_set_up = all(memory.holds(path) or _only_adds_merge_rules(repo, commit, path) for path in others)
        if commit.by_clew or len(commit.parents) != 1 or plan not in commit.files or not is_set_up:
            break
        if not repo.resolve(f"{commit.id}:{plan}"):  # It removed an earlier job's plan.
            break
        first = commit
    return first


def _only_adds_merge_rules(repo: Repo, commit: Commit, path: str) -> bool:
    if not path.endswith(merging.FILE):
        return False
    before, after = (repo.read(at, path) or b"" for at in (f"{commit.id}^", commit.id))
    return merging.only_adds_rules(before, after)
