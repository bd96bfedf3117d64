"""The result of a command, and of each test that it ran."""

from typing import NamedTuple


class TestResult(NamedTuple):
    name: str
    """Not unique, and not stable: a new parameter or class can rename many."""
    outcome: str
    """`passed`, `failed` or `skipped`."""
    file: str = ""
    """From the top of the repository, if the runner says."""
    group: str = ""
    """The file or package that is loaded as a whole. If that fails, one result has the group's own name."""
    output: str = ""


class CheckResult(NamedTuple):
    """The result of one command. Its `output` is shortened, and has secrets masked."""

    command: str
    passed: bool
    ending: str
    """How it ended, such as `exit 1`."""
    output: str
    missing: str | None = None
    """A program that it needs and that is not installed."""
    tests: tuple[TestResult, ...] | None = None
    """None if it gave no result for each test."""
    seconds: float = 0
    number: float | None = None
    """The last number that it printed, if it was run as a measure."""

    @property
    def timed_out(self) -> bool:
        return self.ending.startswith("timed out")

    def describe(self) -> str:
        return f"$ {self.command}\n{self.output}\n[{self.ending}]".replace("\n\n[", "\n[")

    def with_outcome(self, outcome: str) -> list[TestResult]:
        return [test for test in self.tests or () if test.outcome == outcome]

    def failures(self) -> list[TestResult]:
        """Its failing tests. A failure that no test explains counts as one test, which has the command's name."""
        failed = self.with_outcome("failed")
        if self.passed:  # A script may have tried its failing tests again.
            passed = {test.name for test in self.with_outcome("passed")} if failed else set()
            return [test for test in failed if test.name not in passed]
        whole = TestResult(self.command, "failed", output=self.describe())
        return failed if failed and not self.timed_out else [*failed, whole]
