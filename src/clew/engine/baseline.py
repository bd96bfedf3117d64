"""What the suite, the gates and the measures say of the last commit, which an attempt is compared with."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from clew.checks import CheckResult, Checks, TestResult
from clew.memory.job_memory import JobMemory
from clew.repo.git import trees
from clew.repo.workspace import swapping
from clew.repo.workspace.tree import Workspace


class Baseline:
    """An accepted attempt's results are the next one's baseline, so a command runs here only after others' commits."""

    def __init__(self, workspace: Workspace, checks: Checks, memory: JobMemory) -> None:
        self._memory = memory
        self._workspace, self._checks = workspace, checks
        self._results: dict[str, CheckResult] = {}
        self._numbers: dict[str, CheckResult] = {}
        self._tree = ""
        """What they were found on."""
        self.with_tests: set[str] = set()
        """The commands that have been seen to give a result for each test."""

    def result(self, command: str, timeout: float) -> CheckResult:
        """Call this with the workspace in flight."""
        self._drop_if_stale()
        if command in self._results:
            return self._results[command]
        with self._on_last_commit() as is_swapped:
            if is_swapped:  # What `run` remembers is about the staged work.
                found = self._checks.run_once(command, timeout, "baseline")
            else:
                found = self._checks.run(command, timeout, "suite")
        if not self._checks.is_stopping():
            self._keep([found])
        return found

    def number(self, command: str, timeout: float) -> CheckResult:
        self._drop_if_stale()
        if command in self._numbers:
            return self._numbers[command]
        with self._on_last_commit():
            found = self._checks.measure(command, timeout, "baseline")
        if not self._checks.is_stopping():
            self._numbers[command] = found
        return found

    def passes(self, command: str) -> bool:
        """Whether this is a command that was last seen to pass."""
        return command in self._results and self._results[command].passed

    def known_numbers(self) -> dict[str, float]:
        return {command: result.number for command, result in self._numbers.items() if result.number is not None}

    def note(self, results: Iterable[CheckResult]) -> None:
        """These gates have just run on the last commit. Only those with tests are worth comparing."""
        if with_tests := [result for result in results if result.tests is not None]:
            self._drop_if_stale()
            self._keep(with_tests)

    def advance(self, results: Iterable[CheckResult], numbers: Iterable[CheckResult]) -> None:
        """The staged work is about to be committed, and these are what was found on it."""
        self._results, self._numbers = {}, {result.command: result for result in numbers}
        self._keep(results)
        self._tree = self._workspace.index.tree() if self._results or self._numbers else ""

    def _keep(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            self._results[result.command] = result
            if result.tests:
                self.with_tests.add(result.command)

    @contextmanager
    def _on_last_commit(self) -> Iterator[bool]:
        """Yields whether staged work had to be put back for that."""
        staged = self._workspace.index.differences(self._workspace.branch.tree)
        with swapping.without(self._workspace, staged) if staged else nullcontext():
            yield bool(staged)

    def _drop_if_stale(self) -> None:
        """What clew itself writes changes no result, or its commit would have left that out."""
        workspace, tree = self._workspace, self._workspace.branch.tree
        if tree != self._tree and (self._results or self._numbers):
            changed = trees.changes(workspace.repo, self._tree, tree).keys() - self._checks.reads.watched
            if not all(map(self._memory.holds, changed)):
                self._results, self._numbers = {}, {}
        self._tree = tree

    def dump(self) -> dict[str, Any]:
        """As JSON, for `clew done` to go on from."""
        return {"tree": self._tree, "results": list(self._results.values()), "numbers": list(self._numbers.values())}

    def load(self, dumped: dict[str, Any]) -> None:
        def revived(row: list[Any]) -> CheckResult:
            result = CheckResult(*row)
            return result._replace(tests=None if result.tests is None else tuple(TestResult(*t) for t in result.tests))

        self._tree, self._numbers = dumped["tree"], {row[0]: revived(row) for row in dumped["numbers"]}
        self._keep(map(revived, dumped["results"]))
