"""Which failing tests count against an attempt, and which it may leave. Nothing here reads a file or runs a process."""

import re
from collections.abc import Collection, Iterator, Sequence

from clew.base.text import count, one_line, some
from clew.checks import CheckResult, TestResult, comparing
from clew.engine.judging.model import Facts, Terms

_COVERAGE_TOO_LOW = re.compile(r"coverage.*(?:threshold|not reached|fail.under)", re.I)


def owed(terms: Terms, result: CheckResult) -> list[TestResult]:
    """The failures that earlier actions were allowed to leave."""
    return comparing.still_owed(result, terms.owed_tests, terms.failing_tests)


def caused(terms: Terms, facts: Facts, result: CheckResult) -> list[TestResult]:
    """The failures that are the attempt's own. Under an enforced gate, that is all but those which are owed."""
    command, before = result.command, facts.before.get(result.command)
    if result.passed and command != terms.suite:
        return []
    if command in terms.gates and command not in terms.unenforced_gates and not result.passed:
        found = result.failures()
    else:
        found = comparing.broken(before, result, facts.work.changes) if before else []
    excused = set(owed(terms, result))
    return [test for test in found if test not in excused]


def objections(terms: Terms, facts: Facts, result: CheckResult) -> list[TestResult]:
    """The failures of a gate or the suite for which the attempt is turned down."""
    if terms.defers:
        return []
    found = caused(terms, facts, result) + (owed(terms, result) if terms.owed_is_due else [])
    if not says_red(terms, facts) or result.timed_out:
        return found
    before = facts.before.get(result.command)
    return [test for test in found if result.command in terms.gates and not (before and _is_new(test, before))]


def says_red(terms: Terms, facts: Facts) -> bool:
    return terms.may_leave_red and bool(facts.reply and facts.reply.report.red)


def _is_new(test: TestResult, before: CheckResult) -> bool:
    known = {before.command, *(each.name for each in before.tests or ())}
    return test.name not in known and not comparing.passed_before([test], before)


def may_be_flaky(terms: Terms, facts: Facts, result: CheckResult) -> bool:
    """Whether something has failed that passed on the last commit."""
    if terms.defers or result.missing or not (failures := caused(terms, facts, result)):
        return False
    if before := facts.before.get(result.command):
        return bool(comparing.passed_before(failures, before))
    return result.command not in terms.red_gates


def left_failing(terms: Terms, facts: Facts) -> list[TestResult]:
    """What the attempt adds to the owed tests, if it is accepted."""
    return [test for result in facts.after.values() for test in caused(terms, facts, result)]


def paid(terms: Terms, facts: Facts) -> list[str]:
    """The owed tests that pass now."""
    found = []
    for command, result in facts.after.items():
        before = facts.before[command]
        if not owed(terms, before):
            continue
        passing = result.with_outcome("passed") or ([TestResult(command, "passed")] if result.passed else [])
        old = set(comparing.names(before.with_outcome("passed")))
        found += [test for test in comparing.among(terms.owed_tests, passing, command) if test.name not in old]
    return comparing.names(found)


def lost_tests(terms: Terms, facts: Facts, *, settings_changed: bool) -> Iterator[str]:
    """Signs that tests have stopped running."""
    for command, result in facts.after.items():
        before, failing = facts.before[command], comparing.names(result.failures())
        if not before.tests or (command in failing and not result.tests):
            continue
        passed = before.with_outcome("passed")
        excused = set(comparing.among([name for name in failing if name != command], passed, command))
        if caused(terms, facts, result) and not (result.passed or settings_changed):
            # A failure that is allowed has stopped the command before it got to these.
            reached = {*(test.group for test in result.tests or ()), *facts.work.changes}
            excused.update(test for test in passed if reached.isdisjoint((test.group, test.file)))
        yield from _no_longer_passing([test for test in passed if test not in excused], result)
        if silenced := _no_longer_failing(before, result, facts.work.changes):
            yield f"stops a failing test from running ({some(silenced, 10)})"


def _no_longer_passing(passed: Sequence[TestResult], now: CheckResult) -> Iterator[str]:
    """Those that are missing are counted, since their names change with any new parameter."""
    passing = now.with_outcome("passed")
    running, skipped = set(comparing.names(passing)), set(comparing.names(now.with_outcome("skipped")))
    gone = [name for name in comparing.names(passed) if name not in running]
    if (fewer := len(passed) - len(passing)) > 0:
        which = f" ({some(gone, 10)})" if gone else ""
        yield f"leaves {count(fewer, 'test')} fewer passing under `{one_line(now.command, 80)}`{which}"
    elif newly_skipped := [name for name in gone if name in skipped]:
        yield f"makes a passing test be skipped ({some(newly_skipped, 10)})"


def _no_longer_failing(before: CheckResult, now: CheckResult, changed: Collection[str]) -> list[str]:
    """The failing tests that are now skipped, or are missing though their file is as it was."""
    outcomes, failing = {test.name: test.outcome for test in now.tests or ()}, comparing.names(now.failures())
    known = set(comparing.names(before.tests or ()))
    renamed = {comparing.kin(name) for name, outcome in outcomes.items() if outcome != "skipped" and name not in known}

    def is_silenced(test: TestResult) -> bool:
        if test.name in outcomes:
            return outcomes[test.name] == "skipped"
        return test.file not in changed and comparing.kin(test.name) not in renamed

    tests = (test for test in before.with_outcome("failed") if test.name != test.group and test.group not in failing)
    return comparing.names(filter(is_silenced, tests))


def hidden_by_edits(old: CheckResult, now: CheckResult, *, only_tests_changed: bool) -> list[TestResult]:
    """What fails with the `old` tests and settings, and not `now`, with the attempt's."""
    if old.passed and not old.failures():
        return []
    if only_tests_changed and old.tests and not old.with_outcome("failed") and _COVERAGE_TOO_LOW.search(old.output):
        return []  # The old tests cannot be expected to cover the new code.
    failing = [name for name in comparing.names(now.failures()) if name != now.command or not now.tests]
    failing += comparing.failing_as_another(old, now)
    still = set(comparing.among(failing, old.failures(), now.command))
    return [test for test in old.failures() if test not in still and not (test.name == now.command and not now.passed)]
