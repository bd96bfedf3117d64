"""A plan's lists of failing tests: those that actions owe, and those that failed anyway. Nothing here runs anything."""

from collections.abc import Collection, Iterable, Mapping

from clew.checks import CheckResult, TestResult, comparing
from clew.checks.comparing import without_parameters
from clew.plan.state import State


def update(
    state: State,
    suite: str | None,
    before: Mapping[str, CheckResult],
    after: Mapping[str, CheckResult],
    added: Collection[TestResult] = (),
) -> None:
    """Bring both lists up to date with the results `after` a change, which is allowed to have `added` failures."""
    owed: list[str] = []
    failing: list[str] = []
    for command, result in after.items():
        its_own = {*_owed(state, result), *added, *_uncovered(state, before[command], result)}
        owed += comparing.listing([test for test in result.failures() if test in its_own], command)
        failing += comparing.listing([test for test in result.failures() if test not in its_own], command)
    if state.owed_tests:  # Another phase's gate may be the only command that runs some of them.
        seen = _seen([*before.values(), *after.values()])
        owed += [name for name in state.owed_tests if without_parameters(name) not in seen and name not in after]
    if owed:  # Whatever failed anyway may now be hidden behind a failure that is owed.
        seen = _seen(after.values())
        failing += [name for name in state.failing_tests if without_parameters(name) not in seen]
    state.owed_tests, state.failing_tests = list(dict.fromkeys(owed)), list(dict.fromkeys(failing))
    ran = after.get(suite or "")
    state.suite = ran.command if ran and (ran.passed or ran.tests or ran.command in owed) else ""


def _owed(state: State, result: CheckResult) -> list[TestResult]:
    return comparing.still_owed(result, state.owed_tests, state.failing_tests)


def _uncovered(state: State, before: CheckResult, now: CheckResult) -> list[TestResult]:
    """Failures that an owed one had kept from running, and that were not failing until it did."""
    if not _owed(state, before):
        return []
    known = {*_seen([before]), *map(without_parameters, state.failing_tests)}
    old = set(comparing.among(state.failing_tests, now.failures(), now.command))
    unknown = (test for test in now.with_outcome("failed") if without_parameters(test.name) not in known)
    moved = comparing.failing_as_another(now, before)
    return [test for test in unknown if test not in old and test.name not in moved]


def _seen(results: Iterable[CheckResult]) -> set[str]:
    tests = (test for result in results for test in result.tests or ())
    return {without_parameters(name) for test in tests for name in (test.name, test.group)}


def undo(state: State, before: State, after: State) -> None:
    """An iteration took the plan from `before` to `after`. What it paid is owed again, and what it left is not."""
    left, paid = set(after.owed_tests) - set(before.owed_tests), set(before.owed_tests) - set(after.owed_tests)
    owed = dict.fromkeys([*state.owed_tests, *(name for name in before.owed_tests if name in paid)])
    state.owed_tests = [name for name in owed if name not in left]
