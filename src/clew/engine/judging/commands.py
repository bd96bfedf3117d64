"""Runs the commands that an attempt must pass: the pre-commit hook, checks, gates, the suite and measures."""

from collections.abc import Sequence
from dataclasses import dataclass

from clew.checks import CheckResult, comparing
from clew.engine import setting_up
from clew.engine.context import RunContext
from clew.engine.judging import regressions
from clew.engine.judging.model import Facts, FailedCheck, Terms
from clew.repo import hooks
from clew.repo.workspace import bytecode


@dataclass
class CommandRun:
    """Each step adds to the `facts`. The first failure ends them all."""

    context: RunContext
    terms: Terms
    facts: Facts

    def run_hook(self, allow_secrets: Sequence[str]) -> None:
        """It is first, since a formatter changes bytes."""
        context, workspace, work = self.context, self.context.workspace, self.facts.work
        bytecode.forget(workspace.root, work.changes)
        workspace.index.publish()  # So that `git grep` and `git diff --cached` see what would be committed.
        if not work.changes or not hooks.command(context.repo, "pre-commit"):
            return
        for _ in range(2):  # A formatter hook fails when it has rewritten files, and passes on what it wrote.
            before = workspace.index.tree()
            result = setting_up.run_hook(context.repo, context.checks, self.terms.timeout, "pre-commit")
            later = workspace.collect_from_hook(allow_secrets, work.changes, self.terms.own_files)
            work.changes, work.secrets = later.changes, later.secrets
            workspace.tidy("The pre-commit hook")
            workspace.index.publish()
            if not result or result.passed or workspace.index.tree() == before:
                break
        if result:
            self._note("hook", result)

    def run_the_rest(self) -> None:
        terms, facts = self.terms, self.facts
        # With no change, the suite would only say what it said of the last commit.
        needs_suite = terms.suite and terms.suite not in terms.gates and (facts.changed or terms.owed_is_due)
        for stage, commands in (
            ("check", terms.all_checks("command")),
            ("gate", terms.gates),
            ("suite", [terms.suite] if terms.suite and needs_suite else []),
        ):
            if not self._is_settled:
                self.context.checks.run_many(dict.fromkeys(commands, terms.timeout), stage)
            for command in commands:
                if not self._is_settled:
                    result = self.context.checks.run(command, terms.timeout_of(command), stage)
                    (self._judge_check if stage == "check" else self._judge_tests)(stage, result)
        for bar in terms.bars:
            if not self._is_settled:
                command = bar.measure.command
                facts.numbers_before[command] = before = self.context.baseline.number(command, terms.timeout)
                if command not in facts.numbers:
                    facts.numbers[command] = self.context.checks.measure(command, terms.timeout)
                if reason := bar.objection(before, facts.numbers[command]):
                    facts.failure = FailedCheck("measure", facts.numbers[command], reason=reason)

    @property
    def _is_settled(self) -> bool:
        return bool(self.facts.failure or self.facts.work.secrets or self.context.checks.is_stopping())

    def _judge_check(self, stage: str, result: CheckResult) -> None:
        """A check may run some of the suite's tests, and those may be as flaky there as in the suite."""
        suite, failed = self.terms.suite, result.with_outcome("failed")
        if suite and failed and not result.passed:
            before = self.context.baseline.result(suite, self.terms.timeout_of(suite))
            result = self._again(result) if comparing.passed_before(failed, before) == failed else result
        self._note(stage, result)

    def _judge_tests(self, stage: str, result: CheckResult) -> None:
        """A gate or the suite. Where it has results, or is the suite, it is compared with the last commit."""
        terms, facts, baseline, command = self.terms, self.facts, self.context.baseline, result.command
        if result.tests is not None or command == terms.suite or command in baseline.with_tests:
            facts.before[command] = baseline.result(command, terms.timeout_of(command))
        if regressions.may_be_flaky(terms, facts, result):
            result = self._again(result)
        if command in facts.before:
            facts.after[command] = result
        if objections := regressions.objections(terms, facts, result):
            # The suite ran on the last commit, so what it cannot find now is the attempt's doing.
            self._note(stage, result._replace(passed=False, missing=result.missing if stage == "gate" else None))
            assert facts.failure
            facts.failure = facts.failure._replace(tests=objections)
        elif result.passed:
            self._note(stage, result)

    def _again(self, result: CheckResult) -> CheckResult:
        if result.command in self.facts.repeated:
            return result
        self.facts.repeated.add(result.command)
        result, flaky = self.context.checks.run_again(result, self.terms.timeout_of(result.command))
        self.facts.flaky += flaky
        return result

    def _note(self, stage: str, result: CheckResult) -> None:
        self.facts.results.append(result)
        if result.missing and result.missing not in result.command and result.missing in self.context.workspace.diff():
            # The attempt's own script asks for the program, so it may be a typo.
            result = result._replace(missing=None)
        if not result.passed:
            self.facts.failure = FailedCheck(stage, result, result.with_outcome("failed"))
