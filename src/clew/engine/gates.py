"""The gates during a run: which have passed, which are enforced yet, and why one is red on a clean tree."""

from collections.abc import Callable, Collection, Sequence

from clew.base.errors import ClewError
from clew.base.signals import BLOCKED_NEED_HUMAN
from clew.base.stopping import Halt
from clew.base.text import one_line, tail
from clew.checks import CheckResult
from clew.engine import ignored_changes
from clew.engine.context import RunContext
from clew.repo.workspace.ignored import file_time


class Gates:
    def __init__(self, context: RunContext) -> None:
        self._context, self._workspace, self._checks = context, context.workspace, context.checks
        self.green: set[str] = set()
        """Those that have passed in this run."""
        self.unenforced: set[str] = set()
        """Those that have not passed yet, which `--allow-red` lets fail until they have."""
        self.red_before: set[str] = set()
        """Those that failed before their action began. They are enforced, since that action may be what fixes them."""
        self.owing: set[str] = set()
        """Those that fail for now, and only because of tests that are owed."""
        self.is_excused: Callable[[CheckResult], bool] = lambda _: False
        """Whether all that fails in a gate's result is owed."""
        self.seen: set[str] = set()
        self._rolled_back = False
        """Work has been put back since the gates last passed, and what it did to ignored files has not."""

    def note_accepted(self, gates: Collection[str], passed: Collection[str]) -> None:
        """Work is about to be committed. It was judged by these gates, and the commands that `passed` pass on it."""
        self._note_green([gate for gate in gates if gate in passed])
        self.owing.update(gate for gate in gates if gate not in passed and gate not in self.unenforced)
        self.green -= self.owing
        self._rolled_back = False

    def note_rolled_back(self) -> None:
        self._rolled_back = True

    def _note_green(self, gates: Collection[str]) -> None:
        self.green.update(gates)
        self.seen.update(gates)
        self.unenforced.difference_update(gates)
        self.red_before.difference_update(gates)
        self.owing.difference_update(gates)
        ignored_changes.note_green(self._workspace, gates)

    def check_at_start(
        self, gates: Sequence[str], timeout: float, try_fix: Callable[[str], None] | None = None
    ) -> None:
        """Refuse the run if a gate is red before any agent has started, unless `--allow-red` allows that.

        `try_fix` is first given each gate that fails.
        """
        self.seen.update(gates)
        with self._workspace.in_flight():
            self._checks.prepare()
            started = file_time()
            for gate in gates:
                if try_fix and not self._checks.run(gate, timeout, "gate").passed:
                    try_fix(gate)
            results = [self._checks.run(gate, timeout, "gate") for gate in gates]
        self._context.stop_switch.check()
        self._note_green([result.command for result in results if result.passed])
        self._context.baseline.note(results)
        self.owing.update(result.command for result in results if not result.passed and self.is_excused(result))
        for result in (result for result in results if not result.passed and result.command not in self.owing):
            suspects = ignored_changes.suspects(self._workspace, result.command, started)
            if not self._context.options.allow_red:
                raise self._refusal(result, suspects)
            self.unenforced.add(result.command)
            until = " Until then, no other test may begin to fail." if result.tests else ""
            text = f"The gate `{one_line(result.command, 120)}` is red. It is enforced once it passes.{until}"
            self._context.emit("notice", f"{text} {suspects}".strip())

    def _refusal(self, result: CheckResult, suspects: str) -> ClewError:
        gate = one_line(result.command, 120)
        if result.missing:
            cause = f"`{result.missing}` is not installed, so the gate `{gate}` cannot run. {suspects}".strip()
            return ClewError(cause, with_worktree_advice(self._context, "Install it first."))
        cause = f"The gate `{gate}` fails on the last commit, before this run has done anything. {suspects}".strip()
        fix = "Fix it first. If the job is to fix it, use --allow-red: the gate is then enforced once it passes."
        return ClewError(f"{cause}\n\n{tail(result.describe(), 3_000)}\n", with_worktree_advice(self._context, fix))

    def check_before_attempt(self, gates: Sequence[str], timeout: float, *, is_retry: bool) -> str:
        """Try those that may be red on the last commit. Returns what the agent should know about any that are."""
        told = []
        for gate in gates:
            is_new = gate not in self.seen
            if not is_new and not (self._rolled_back and ignored_changes.since_green(self._workspace, gate)):
                continue
            self._checks.prepare()
            started = file_time()
            result = self._checks.run(gate, timeout, "gate")
            if is_new and not self._context.stop_switch.now():
                self._context.baseline.note([result])
            if result.passed:
                self._note_green([gate])
            elif self.is_excused(result):
                self.owing.add(gate)
            elif not self._context.stop_switch.now():
                if suspects := ignored_changes.suspects(self._workspace, gate, started):
                    told.append(f"The gate `{one_line(gate, 120)}` fails on the last commit. {suspects}")
                    self._context.emit("warning", told[-1])
                if is_new and self._context.options.allow_red:
                    self.unenforced.add(gate)
                elif is_new or not is_retry:  # A retry may well put right what the last attempt broke.
                    self.red_before.add(gate)
        self.seen.update(gates)
        return "\n".join(told)

    def require_green(self, gates: Sequence[str], timeout: float, fix: str) -> None:
        """Halt the run unless all of these pass on its final files. `fix` is the advice to give if one does not."""
        for gate in gates:
            started = file_time()
            result = self._checks.run(gate, timeout, "recheck")
            if not result.passed and not result.missing and gate in self.green:
                result, _ = self._checks.run_again(result, timeout)
            self._context.stop_switch.check()
            if not result.passed:
                self._context.emit("warning", tail(result.describe(), 2_000))
                how = "has never passed" if gate in self.unenforced else "fails on the final files"
                suspects = ignored_changes.suspects(self._workspace, gate, started)
                self.red_before.add(gate)
                sentences = (f"The gate `{one_line(gate, 120)}` {how}.", suspects, fix)
                raise Halt(BLOCKED_NEED_HUMAN, " ".join(filter(None, sentences)))
            self.green.add(gate)

    def why_red_before(self, command: str, began: float) -> str:
        """Sentences for a person, if this command is a gate that was red before the attempt that `began` then."""
        if command not in self.red_before:
            return ""
        suspects = ignored_changes.suspects(self._workspace, command, began)
        sentences = ("It failed before this action began, too.", suspects, "Fix it, or use --allow-red.")
        return " ".join(filter(None, sentences))


def with_worktree_advice(context: RunContext, fix: str) -> str:
    if context.options.worktree:
        return f"{fix}\nIf it works in your own folder: a new worktree has no ignored files, so add `Setup` or `Copy`."
    return fix
