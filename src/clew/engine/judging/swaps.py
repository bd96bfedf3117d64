"""Two experiments on an attempt that passes: its code with the old tests, and its tests with the old code."""

from collections.abc import Iterator
from dataclasses import dataclass

from clew.base.text import one_line, some, tail
from clew.checks import CheckResult, comparing, weakening
from clew.checks.reach import only_inspects, reach
from clew.engine import setting_up
from clew.engine.context import RunContext
from clew.engine.judging import regressions
from clew.engine.judging.change import SortedChange
from clew.engine.judging.model import Facts, Terms
from clew.plan.items import unfilled
from clew.repo.workspace import swapping

_MOST_OTHER_CHECKS = 10
_SPARE_SECONDS = 10


@dataclass
class Swaps:
    context: RunContext
    terms: Terms
    facts: Facts
    change: SortedChange

    def old_tests_on_new_code(self) -> Iterator[str]:
        """A sign for each command that passes only because of the attempt's edits to tests, settings or scripts."""
        edits, facts, checks = self.change.edits, self.facts, self.context.checks
        if not (paths := edits.to_put_back):
            return
        passing = {result.command: result for result in facts.results if self._depends_on_edits(result.command)}
        now = passing | {command: result for command, result in facts.after.items() if result.passed or result.tests}
        others = self._other_checks()
        hook_ran = any(result.command == setting_up.hook_label("pre-commit") for result in facts.results)
        if not (now or others or facts.numbers or hook_ran):
            return
        with swapping.without(self.context.workspace, paths):
            old = {
                command: self._run(command, self.terms.timeout_of(command), "old tests") for command in (*now, *others)
            }
            numbers = {command: checks.measure(command, self.terms.timeout, "old tests") for command in facts.numbers}
            hook = self._run_hook() if hook_ran else None
        edited = some([path for path in paths if path in edits.settings or path not in edits.added], 10)
        for command, result in old.items():
            if command in others and not result.passed:
                now[command] = self._result_of_other(command)
            if command in now and (what := self._what_fails(result, now[command])):
                yield f"changes {edited}, without which {what}"
        for bar in self.terms.bars:
            command = bar.measure.command
            if objection := bar.objection(facts.numbers_before[command], numbers[command]):
                yield f"changes {edited}, without which {objection.removesuffix('.')}"
        if hook and not hook.passed:
            facts.old_output.append(tail(hook.describe(), 2_000))
            yield f"changes {edited}, without which the pre-commit hook refuses it"

    def _depends_on_edits(self, command: str) -> bool:
        """A check that asks for the edit itself, or runs a test file that is new, has to fail without it."""
        if command == setting_up.hook_label("pre-commit"):
            return False
        if command in self.terms.gates or command == self.terms.suite:
            return True
        new_tests = self.change.edits.added.intersection(self.change.edits.tests)
        return not only_inspects(command) and not any(path in command for path in new_tests)

    def _other_checks(self) -> list[str]:
        """Those of the job's other commands that use a changed script, or a tool whose settings have changed."""
        change, settings = self.change, self.change.edits.settings
        runnable = (command for command in change.other_checks if settings and not unfilled([(command, True)], ()))
        return [each for each in runnable if any(map(reach([each], change.before).uses, settings))][:_MOST_OTHER_CHECKS]

    def _result_of_other(self, command: str) -> CheckResult:
        """One that still fails has lost nothing, unless it was rewritten, and nothing can show what that has cost."""
        change = self.change
        old, new = reach([command], change.before), reach([command], change.after)
        if old.text != new.text or any(map(old.runs, change.edits.settings)):
            return CheckResult(command, True, "", "")
        return self.context.checks.run(command, self.terms.timeout, "recheck")

    def _what_fails(self, old: CheckResult, now: CheckResult) -> str:
        only_tests, command = not self.change.edits.settings, f"`{one_line(old.command, 120)}`"
        failures = regressions.hidden_by_edits(old, now, only_tests_changed=only_tests)
        failures = [test for test in failures if test.name not in self.context.checks.flaky]
        found_none = old.tests is not None and all(test.outcome == "skipped" for test in old.tests)
        if not failures or (found_none and only_tests):  # It names a test that the attempt has added.
            return ""
        self.facts.old_output.append(comparing.describe(failures))
        if tests := [name for name in comparing.names(failures) if name != old.command]:
            return f"{some(tests, 10)} {'fails' if len(tests) == 1 else 'fail'} under {command}"
        return f"{command} fails"

    def _run_hook(self) -> CheckResult | None:
        workspace = self.context.workspace
        if not workspace.index.differences(workspace.branch.tree):
            return None  # Git runs no hook for an empty commit.
        return setting_up.run_hook(workspace.repo, self.context.checks, self.terms.timeout, "pre-commit")

    def new_tests_on_old_code(self) -> list[str]:
        """The tests that the attempt added or changed, that pass, and that fail on the last commit's code."""
        edits, facts = self.change.edits, self.facts
        touched = {path for path in edits.tests if facts.work.changes[path] != "D"}
        chosen = {command: self._files_to_run(command, touched) for command in facts.after} if touched else {}
        for command, files in chosen.items():
            if edits.source and files != set() and (proof := self._proof_by(command, files, touched)):
                return proof
        return []

    def _proof_by(self, command: str, files: set[str] | None, touched: set[str]) -> list[str]:
        before, now = self.facts.before[command], self.facts.after[command]
        # A new test may hang on the old code, and that is a failure as well.
        timeout = min(self.terms.timeout_of(command), 2 * now.seconds + _SPARE_SECONDS)
        with swapping.without(self.context.workspace, self.change.edits.source):
            old = self._run(command, timeout, "old code", files)
        proof = comparing.proving(before, old, now, touched | (files or set()))
        if not proof or files is None or any(test.file not in files for test in old.with_outcome("passed")):
            return proof
        # They may have failed only because they ran without the other tests, or for a second time.
        return comparing.confirmed(proof, self._run(command, timeout, "new code", files))

    def _files_to_run(self, command: str, touched: set[str]) -> set[str] | None:
        """The test files that could prove something. None stands for all of them."""
        before, now = self.facts.before[command], self.facts.after[command]
        if now.tests is None:
            return None if before.passed and now.passed else set()
        known = {test.name for test in before.tests or ()}
        files = {test.file for test in now.with_outcome("passed") if test.file in touched or test.name not in known}
        files -= set(self.change.edits.source)
        if "" in files or not any(test.file for test in now.tests):
            return None
        # Any test may read a fixture that has changed.
        changed = touched - self.change.edits.added
        return files or (set() if all(weakening.defines_tests(self.change.after(path)) for path in changed) else None)

    def _run(self, command: str, timeout: float, stage: str, only: set[str] | None = None) -> CheckResult:
        result = self.context.checks.run_once(command, timeout, stage, only=only)
        self.context.checks.tidy()
        return result
