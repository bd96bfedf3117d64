"""What two runs of one command say about a change. Nothing here reads a file or runs a process."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from clew.base.text import count, head, some, tail
from clew.checks.results import CheckResult, TestResult

_MOST_NAMES = 200
_SHOWN_TESTS, _SHOWN_BYTES = 4, 3_000


def names(tests: Iterable[TestResult]) -> list[str]:
    return list(dict.fromkeys(test.name for test in tests))


def without_parameters(name: str) -> str:
    return re.sub(r"\[.*\]$", "", name)


def kin(name: str) -> str:
    """What stays of a test's name when its file is moved, or a parameter is generated anew."""
    _, in_a_file, rest = name.partition("::")
    return without_parameters(rest) if in_a_file else ".".join(name.split(".")[-2:])


def failing_as_another(run: CheckResult, other: CheckResult) -> set[str]:
    """The names of this run's failures that the other run has too, under names which only it has."""
    here, there = set(names(run.tests or ())), set(names(other.tests or ()))
    unmatched = Counter(kin(test.name) for test in other.with_outcome("failed") if test.name not in here)
    found = set()
    for test in run.with_outcome("failed"):
        if test.name not in there and unmatched[kin(test.name)] > 0:
            unmatched[kin(test.name)] -= 1
            found.add(test.name)
    return found


def broken(before: CheckResult, now: CheckResult, touched: Collection[str]) -> list[TestResult]:
    """The failures that are new. `touched` are the files that changed in between."""
    already = Counter([*(test.name for test in before.failures()), *failing_as_another(now, before)])
    if before.tests and not now.tests:
        del already[now.command]  # It failed as a whole then too, but only after its tests had run.
    known, groups = {test.name for test in before.tests or ()}, {test.group for test in before.tests or ()}

    def was_hidden(test: TestResult) -> bool:
        """An old test that an earlier failure kept from running may have been failing all along."""
        if before.passed or test.name in known or test.name == now.command or test.file in touched:
            return False
        return test.group in already or (test.group not in groups and bool(test.file or not known))

    found = []
    for test in now.failures():
        if already[test.name] > 0:
            already[test.name] -= 1
        elif not was_hidden(test):
            found.append(test)
    return found


def passed_before(tests: Sequence[TestResult], before: CheckResult) -> list[TestResult]:
    """Those that passed then. The failure of a whole group or command counts if any of its tests did."""
    passing = before.with_outcome("passed")
    good = {name for test in passing for name in (test.name, test.group)}
    return [test for test in tests if test.name in good or (test.name == before.command and (passing or before.passed))]


def best_of(first: CheckResult, second: CheckResult) -> tuple[CheckResult, list[str]]:
    """Two runs on the same files as one, in which a test passes if it did in either. Also names the flaky tests."""
    if not second.passed and not second.with_outcome("failed"):
        return first, []

    def recovered(run: CheckResult, other: CheckResult) -> list[TestResult]:
        still = set(names(other.failures()))
        return [test for test in passed_before(run.failures(), other) if test.name not in still]

    flaky = names([*recovered(first, second), *recovered(second, first)])
    if second.passed:
        return second, flaky
    tests = tuple(test._replace(outcome="passed") if test.name in flaky else test for test in second.tests or ())
    passed = not second.timed_out and not any(test.outcome == "failed" for test in tests)
    return second._replace(tests=tests, passed=passed), flaky


def proving(before: CheckResult, old_code: CheckResult, now: CheckResult, touched: Collection[str]) -> list[str]:
    """The added or changed tests that pass `now` and fail on the `old_code`. `touched` are the changed test files."""
    failed = set(names(old_code.failures()))
    if now.tests is None:
        return sorted(touched) if before.passed and now.passed and failed else []
    ran, known = set(names(old_code.tests or ())), set(names(before.tests or ()))
    red_before = set(names(before.failures()))
    failed -= red_before.intersection([now.command])  # Such as by a linter, which stopped it before any test ran.
    renamed = {kin(name) for name in failed.difference(names(now.tests))}
    direct, unloaded = [], []
    for test in now.with_outcome("passed"):
        if red_before.intersection((test.name, test.group)) and test.file not in touched:
            continue
        if test.name in failed or (test.name not in ran and kin(test.name) in renamed):
            direct.append(test)
        elif test.name not in ran and (test.group in failed or now.command in failed):
            unloaded.append(test)
    # A file that cannot be loaded fails all its tests, of which most are as they were.
    in_touched = [test for test in unloaded if test.file in touched or not test.file]
    new = [test for test in in_touched if test.name not in known]
    return names([*direct, *new] or [test for test in in_touched if test.file])


def confirmed(proof: Iterable[str], again: CheckResult) -> list[str]:
    """Those that pass in a run like the one on the old code. Others may have failed there for any reason."""
    ran, passed = set(names(again.tests or ())), set(names(again.with_outcome("passed")))
    renamed = set(map(kin, passed))
    return [name for name in proof if name in passed or (name not in ran and kin(name) in renamed)]


def among(listed: Collection[str], tests: Iterable[TestResult], command: str) -> list[TestResult]:
    """Those of a command's tests that a stored list names, by themselves, by their group or by the command."""
    wanted = set(listed)
    return [test for test in tests if not wanted.isdisjoint((test.name, test.group, command))]


def still_owed(result: CheckResult, owed: Collection[str], failing: Collection[str]) -> list[TestResult]:
    """The failures that are on the `owed` list. A file that is owed may also hold tests that were `failing` anyway."""
    if not owed:
        return []
    failures, renamed = result.failures(), set(map(kin, set(owed).difference(names(result.tests or ()))))
    listed, old = set(among(owed, failures, result.command)), set(among(failing, failures, result.command))
    listed.update(test for test in failures if kin(test.name) in renamed)
    return [test for test in failures if test in listed and (test.name in owed or test not in old)]


def listing(tests: Sequence[TestResult], command: str) -> list[str]:
    """A list to store, for `among` to read. If it would be long, groups or the command stand for their tests."""
    for listed in (names(tests), list(dict.fromkeys(test.group or test.name for test in tests))):
        if len(listed) <= _MOST_NAMES:
            return listed
    return [command]


def describe(tests: Sequence[TestResult]) -> str:
    """Failing tests for a prompt: their names, and the output of the first few."""
    shown = [test for test in tests if test.output][:_SHOWN_TESTS]
    room = _SHOWN_BYTES // max(len(shown), 1)
    listed = head(f"{count(len(tests), 'test fails', 'tests fail')}: {some(names(tests), 20)}", 800)
    return "\n\n".join([listed, *(f"{head(test.name, 150)}\n{_ends(test.output, room - 150)}" for test in shown)])


def _ends(text: str, room: int) -> str:
    return text if len(text) <= room else f"{head(text, room // 2)}\n…\n{tail(text, room // 2)}"
