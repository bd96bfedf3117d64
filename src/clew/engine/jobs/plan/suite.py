"""A plan's suite: which command it is, and what it says of the last commit before an agent is paid."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from clew.base.errors import ClewError
from clew.base.files import as_far_as_readable, peek
from clew.base.text import count, one_line, some, tail
from clew.checks import CheckResult, comparing
from clew.checks.edits import is_test_side
from clew.checks.finding import find_test_command
from clew.checks.reach import runs_tests
from clew.engine.context import RunContext
from clew.engine.gates import with_worktree_advice
from clew.engine.jobs.plan import owed_tests
from clew.engine.jobs.plan.record import PlanRecord
from clew.plan.fields import NO_SUITE
from clew.repo.git import history

_OTHER_SUITE = "To name another, put Suite: `COMMAND` under the plan's title. For no suite, put Suite: none."

_NONE_FOUND = (
    "No suite was found, so no tests judge the work. To name one, put Suite: `COMMAND` under the plan's title."
)


class SuiteKeeper:
    def __init__(self, context: RunContext, record: PlanRecord) -> None:
        self._context, self._record = context, record
        self._introduced: set[str] = set()
        self._like_tests: dict[str, bool] = {}
        self._has_offered = False
        self.given_up = False
        """The suite that clew found cannot be used in this run."""

    def command(self, gates: Sequence[str]) -> str | None:
        """The suite of an action that has these gates."""
        if written := self._record.plan.outline.fields.suite:
            return None if written == NO_SUITE else written
        seen = [gate for gate in gates if gate in self._context.baseline.with_tests]
        gate = next(iter(seen or filter(self._looks_like_tests, gates)), None)
        return gate if gate or self.given_up else self._found

    def describe(self, gates: Sequence[str]) -> str:
        """A sentence or two for a person, on which command the suite is and why."""
        if not (command := self.command(gates)):
            return "" if self._record.plan.outline.fields.suite else _NONE_FOUND
        if self._is_found(command, gates):
            return f"The suite is `{command}`, which clew found in the project. {_OTHER_SUITE}"
        return f"The suite is {'the gate ' if command in gates else ''}`{one_line(command, 120)}`."

    def prepare(self, gates: Sequence[str]) -> None:
        """Make sure of the suite's results on the last commit, and note in the plan which tests fail there."""
        context, state = self._context, self._record.plan.state
        command, results = self.command(gates), {}
        if command and (result := self._try(command, gates)):
            results[command] = result
        for gate in (gate for gate in gates if gate in context.baseline.with_tests):
            results[gate] = context.baseline.result(gate, self._record.gate_timeout)
        context.stop_switch.check()
        owed_tests.update(state, command, results, results)
        if not command:
            self._say_there_is_none(gates)
        elif command not in self._introduced:
            self._introduced.add(command)
            if command in results and command not in gates:
                self._say_what_fails(results[command])

    def note_accepted(self, files: Iterable[str]) -> None:
        """Staged work that had no suite is accepted. If it gives the project one, only a person can take that up."""
        if self._record.plan.outline.fields.suite or self._found or self._has_offered:
            return
        if any(map(is_test_side, files)) and (command := self._find_in(self._context.workspace.index.tree())):
            self._has_offered = True
            cause = "The project has tests now, but this job began without any, so they judge no work."
            self._context.emit("warning", f"{cause} To use them, run `clew edit` and add Suite: `{command}`.")

    def _say_there_is_none(self, gates: Sequence[str]) -> None:
        """Someone who has written gates or checks has said how the work is judged."""
        outline = self._record.plan.outline
        if not (gates or self.given_up or outline.fields.suite or "" in self._introduced):
            self._introduced.add("")
            if not any(box.checks for box in outline.boxes):
                self._context.emit("notice", self.describe(gates))

    def _try(self, command: str, gates: Sequence[str]) -> CheckResult | None:
        """None if it cannot be used. That is no reason to refuse a run, unless a person has asked for this suite."""
        context, is_found = self._context, self._is_found(command, gates)
        if is_found and command not in self._introduced:
            context.emit("notice", self.describe(gates), suite=command)
        try:
            result = context.baseline.result(command, self._record.gate_timeout)
        except ClewError as error:  # In a worktree, it would test the person's own folder.
            if not is_found:
                raise
            context.workspace.tidy("A check")
            self._give_up(f"{error.cause} {error.fix}")
            return None
        if is_found and result.timed_out:
            self._give_up(f"`{command}` {result.ending}. Give the plan a longer `Timeout`. {_OTHER_SUITE}")
            return None
        if (result.missing or result.timed_out) and not (is_found or command in gates or context.options.allow_red):
            why = f"cannot run, because `{result.missing}` is not installed" if result.missing else result.ending
            fix = "Install it first." if result.missing else "Give the plan a longer `Timeout`, or a faster `Suite`."
            raise ClewError(f"The suite `{one_line(command, 120)}` {why}.", with_worktree_advice(context, fix))
        return result

    def _give_up(self, why: str) -> None:
        self.given_up = True
        self._context.emit("warning", f"This run goes on with no suite. {why}")

    def _say_what_fails(self, result: CheckResult) -> None:
        context, state, command = self._context, self._record.plan.state, f"`{one_line(result.command, 120)}`"
        owed = comparing.still_owed(result, state.owed_tests, state.failing_tests)
        if not (failing := [name for name in comparing.names(result.failures()) if name not in comparing.names(owed)]):
            return
        if result.command not in failing:
            text = f"{count(len(failing), 'test fails', 'tests fail')} already, and will not hold up the work"
            context.emit("notice", f"{text}: {one_line(some(failing, 3), 300)}.")
        elif result.tests:
            context.emit("notice", f"The suite {command} fails already ({result.ending}), but none of its tests do.")
        elif result.missing:
            cause = f"`{result.missing}` is not installed, so the suite {command} judges no work until it is."
            context.emit("warning", f"{cause} {with_worktree_advice(context, 'Install it.')} {_OTHER_SUITE}")
        else:
            said = "finds no test" if result.ending == "exit 5" and result.tests == () else f"fails ({result.ending})"
            cause = f"The suite {command} {said} on the last commit, so it judges no work until it runs."
            fix = with_worktree_advice(context, "Make it run.")
            context.emit("warning", f"{cause} {fix} {_OTHER_SUITE}\n{tail(result.output, 600)}".strip())

    def _is_found(self, command: str, gates: Sequence[str]) -> bool:
        return command not in gates and not self._record.plan.outline.fields.suite

    def _looks_like_tests(self, gate: str) -> bool:
        if gate not in self._like_tests:
            self._like_tests[gate] = runs_tests(gate, lambda path: peek(self._context.repo.root / path))
        return self._like_tests[gate]

    @cached_property
    def _found(self) -> str | None:
        """It is found on the commit where the job began, so that no agent can choose how its work is judged."""
        repo, began = self._context.repo, self._context.workspace.branch.tree
        if self._record.plan.state.iteration:
            for commit in history.of_plan(repo, self._record.path):
                if commit.trailers["Event"] == "iteration":
                    began = commit.parents[0] if commit.parents else commit.id
                    if commit.trailers.get("Iteration") == "1":
                        break
        return self._find_in(began)

    def _find_in(self, tree: str) -> str | None:
        repo = self._context.repo
        files = set(repo.names("ls-tree", "-r", "-z", "--name-only", tree))
        return find_test_command(files, lambda path: as_far_as_readable(repo.read(tree, path) or b""), repo.root)
