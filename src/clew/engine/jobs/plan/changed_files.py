"""The files that a plan's iterations have changed, which prompts and handoffs name."""

from collections.abc import Iterator, Sequence

from clew.memory.job_memory import JobMemory
from clew.repo import journal
from clew.repo.git import history


class ChangedFiles:
    def __init__(self, memory: JobMemory, plan: str, commits: Sequence[history.Commit]) -> None:
        """Start with what clew's commits, newest first, say of the iterations that have not been undone."""
        self._memory, self._plan = memory, plan
        self._phases: dict[str, str] = {}
        undone = {commit.trailers.get("Undoes") for commit in commits}
        for iteration in reversed(list(journal.read(commits))):
            if iteration.commit not in undone:
                self.add(iteration.files, iteration.phase)

    def add(self, paths: Sequence[str], phase: str) -> None:
        for path in paths:
            if path != self._plan and not self._memory.holds(path):
                self._phases.pop(path, None)
                self._phases[path] = phase

    def in_phase(self, phase: str) -> list[str]:
        """Those that this phase was the last to change."""
        return [path for path, where in self._phases.items() if where == phase]

    def __iter__(self) -> Iterator[str]:
        """In the order of their last change."""
        return iter(self._phases)
