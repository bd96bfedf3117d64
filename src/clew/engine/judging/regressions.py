"""Which failing tests count against an attempt, and which it may leave. Nothing here reads a file or runs a process."""

import re
from collections.abc import Iterator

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


def lost_tests(terms: Terms, facts: Facts) -> Iterator[str]:
    """Signs that tests have stopped running. They are counted, since their names change with any new parameter."""
    for command, result in facts.after.items():
        before, failing = facts.before[command], comparing.names(result.failures())
        if not before.tests or (command in failing and not result.tests):
            continue
        passed, passing = before.with_outcome("passed"), result.with_outcome("passed")
        named = [name for name in failing if name != command]
        broken = set(comparing.among(named, passed, command))
        if (fewer := sum(test not in broken for test in passed) - len(passing)) > 0:
            running = set(comparing.names(passing))
            gone = [test for test in passed if test.name not in running and test not in broken]
            which = f" ({some(comparing.names(gone), 10)})" if gone else ""
            yield f"leaves {count(fewer, 'test')} fewer passing under `{one_line(command, 80)}`{which}"
        outcomes = {test.name: test.outcome for test in result.tests or ()}
        silenced = [
            test
            for test in before.with_outcome("failed")
            if test.name != test.group and test.group not in failing
            if outcomes.get(test.name, "moved" if test.file in facts.work.changes else "skipped") == "skipped"
        ]
        if silenced:
            yield f"stops a failing test from running ({some(comparing.names(silenced), 10)})"


def hidden_by_edits(old: CheckResult, now: CheckResult, *, only_tests_changed: bool) -> list[TestResult]:
    """What fails with the `old` tests and settings, and not `now`, with the attempt's."""
    if old.passed and not old.failures():
        return []
    if only_tests_changed and old.tests and not old.with_outcome("failed") and _COVERAGE_TOO_LOW.search(old.output):
        return []  # The old tests cannot be expected to cover the new code.
    failing = [name for name in comparing.names(now.failures()) if name != now.command or not now.tests]
    still = set(comparing.among(failing, old.failures(), now.command))
    return [test for test in old.failures() if test not in still and not (test.name == now.command and not now.passed)]
