"""Judges the files that an attempt left: not its words, and not its exit code."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from clew import globs, memory, sources
from clew.agents import Reply
from clew.checks import Result, weakened
from clew.loop.bench import Bench
from clew.loop.review import Review
from clew.loop.task import Task
from clew.plan.state import Evidence
from clew.text import one_line, some
from clew.workspace import guard
from clew.workspace.work import Work

AskReviewer = Callable[[Sequence[str], str], Review]
"""Takes the questions to decide and the checks' output."""


@dataclass
class Verdict:
    result: str
    """`done`, or why not: `failed`, `refused`, `partial`, `timeout` or `blocked`."""
    reason: str = ""
    output: str = ""
    """What the next attempt should see."""
    evidence: dict[str, Evidence] = field(default_factory=dict)
    start_clean: bool = False
    missing: str | None = None
    """A program that is not installed, which makes this a fault of the set-up and not of the work."""


@dataclass
class Judge:
    """One judgement. `work` is staged, and stays so."""

    bench: Bench
    task: Task
    work: Work
    red_gates: set[str]
    """Gates that do not bind until they have passed once."""
    results: list[Result] = field(default_factory=list)
    review: Review | None = None

    def inspect(self) -> Verdict | None:
        """Refuse what no check could make acceptable."""
        task, work = self.task, self.work
        protect, may_edit = (
            task.gathered("protect"),
            [*task.gathered("may_edit"), *([task.note.output] if task.note else [])],
        )
        forbidden = [
            path
            for path in work.changes
            if path.startswith(".clew/") or (globs.covers(protect, path) and not globs.covers(may_edit, path))
        ]
        if forbidden or work.tampered:
            reason = f"It changed a protected path: {some([*forbidden, *work.tampered])}."
            return Verdict("refused", reason, start_clean=True)
        if (task.note or task.setting("access") == "read") and (extra := self._beyond_its_note()):
            return Verdict("refused", f"It may not change {some(extra)}.", start_clean=True)
        if work.secrets:
            output = "Each is now masked. Read it from the environment instead, or take it out."
            return Verdict("refused", f"It added a secret: {some(work.secrets)}.", output)
        if work.bulk:
            output = "That has been moved away. If it is generated or downloaded, add it to .gitignore."
            return Verdict("refused", f"It added too much to commit: {some(work.bulk)}.", output)
        if work.exposed:
            reason = f"It stopped git ignoring {some(work.exposed)}, which may hold a person's private files."
            return Verdict("refused", f"{reason} To allow that, name it in `May edit`.", start_clean=True)
        if work.unfinished:
            return Verdict("refused", f"A git {work.unfinished[0]} was left half done.", start_clean=True)
        if work.submodules:
            cause = f"It changed files in the submodule {some(work.submodules)}, which clew cannot commit or undo."
            return Verdict("blocked", f"{cause} They are as it left them. Commit or discard them there.")
        return None

    @staticmethod
    def heed(reply: Reply | None) -> Verdict | None:
        """An agent's words cannot get work accepted. They can ask for a person."""
        if reply and reply.ending == "timeout":
            return Verdict("timeout", "It did not finish within its timeout.")
        if reply and reply.report.result == "blocked":
            lines = [line for line in reply.text.split("\n") if line.strip() and "blocked" not in line.lower()[:32]]
            why = " ".join(reply.report.questions) or reply.report.summary or "".join(lines[-1:])
            return Verdict("blocked", one_line(why, 600) or "The agent is blocked, and did not say why.")
        return None

    def _beyond_its_note(self) -> list[str]:
        return [path for path in self.real_changes() if not self.task.note or path != self.task.note.output]

    def real_changes(self) -> list[str]:
        return [path for path in self.work.changes if not memory.is_memory_file(self.bench.repo.root, path)]

    def test(self, commands: Sequence[str]) -> Verdict | None:
        """The commit hook first, since a formatter changes bytes; then these commands; then the gates."""
        self.bench.workspace.index.publish()  # So that `git grep` and `git diff --cached` see what would be committed.
        failed = self._hook() or self._all(commands, "check") or self._all(self.task.gates, "gate") or self._note()
        self.bench.brake.check()
        return failed

    def _hook(self) -> Verdict | None:
        bench, work = self.bench, self.work
        if not work.changes or not (hook := guard.hook(bench.repo, "pre-commit")):
            return None
        for _ in range(2):  # A formatter hook fails when it has rewritten files, and passes on what it wrote.
            before = bench.workspace.index.tree()
            result = bench.checks.run_once(shlex.quote(str(hook)), self._timeout(), "hook")
            bench.workspace.collect(self.task.gathered("allow_secrets"), leave=lambda path: path not in work.changes)
            bench.workspace.tidy("The pre-commit hook")
            bench.workspace.index.publish()
            if result.passed or bench.workspace.index.tree() == before:
                break
        return self._outcome(
            result._replace(command="the pre-commit hook"), "The repository's pre-commit hook refuses it."
        )

    def _all(self, commands: Sequence[str], stage: str) -> Verdict | None:
        self.bench.checks.run_many(dict.fromkeys(commands, self._timeout()), stage)
        for command in commands:
            result = self.bench.checks.run(command, self._timeout(), stage)
            if stage == "gate" and command in self.red_gates and not result.passed:
                continue
            if failed := self._outcome(result, f"The {stage} `{one_line(command, 120)}` fails ({result.ending})."):
                return failed
        return None

    def _note(self) -> Verdict | None:
        text = sources.read(self.bench.repo.root / self.task.note.output) if self.task.note else ""
        if (lines := sources.weigh(text or "")) >= sources.NOTE_LINES:
            return Verdict("failed", f"The note counts as {lines:,} lines, where each 200 bytes of a long line is one.")
        return None

    def _outcome(self, result: Result, reason: str) -> Verdict | None:
        self.results.append(result)
        if result.missing and result.missing not in result.command and result.missing in self.bench.workspace.diff():
            result = result._replace(missing=None)  # The attempt's own script asks for it, so it may be a slip.
        if result.missing:
            reason = f"`{result.missing}` is not installed, so `{one_line(result.command, 120)}` cannot run."
        return None if result.passed else Verdict("failed", reason, result.describe(), missing=result.missing)

    def _timeout(self) -> float:
        return self.bench.timeout(self.task.setting("timeout"))

    def signs_of_weakening(self, commands: Sequence[str]) -> list[str]:
        root = self.bench.repo.root
        hook = guard.hook_path(self.bench.repo, "pre-commit")
        hooks = [f"./{hook.relative_to(root)}"] if hook.is_relative_to(root) else []

        def after(path: str) -> bytes | None:
            return (root / path).read_bytes() if (root / path).is_file() else None

        signs = weakened(self.work.changes, [*commands, *hooks], self.bench.workspace.read, after)
        # A check that passes on a file which git is told to ignore would fail on the commit.
        named = " ".join([self.task.text, *self.task.all_checks("command")])
        hidden = [path for path in self.work.hidden if re.search(rf"(?<![\w.-]){re.escape(path)}", named)]
        return signs + [f"makes git ignore {path}, which the action or its check names" for path in hidden]

    def weigh(self, said: str | None, red: Collection[str], all_commands: Sequence[str], ask: AskReviewer) -> Verdict:
        """The checks pass. Decide what that proves, and call the reviewer where it does not prove enough.

        `red` holds the keys whose commands failed before. `all_commands` are all that the plan relies on.
        """
        task, bench = self.task, self.bench
        proven = {key for key, checks in task.checks.items() if key in red and any(c.kind == "command" for c in checks)}
        if task.run or (task.is_criterion and task.all_checks("command")):
            proven = set(task.checks)
        signs = [] if task.run else self.signs_of_weakening(all_commands)
        questions = [
            *task.all_checks("prose"),
            *(f"The attempt {sign}. Is the check as strict as before?" for sign in signs),
        ]
        needs_a_person = bool(task.all_checks("human"))
        unproven = proven != set(task.checks) and not needs_a_person
        if said == "partial":
            questions.append("The checks pass, but the agent called its work partial. Is all of it there?")
        doubtful = unproven and (task.is_criterion or said is None or not self.real_changes())
        if questions or doubtful or ((bench.options.review or bench.config.review) and not task.run):
            self.review = ask(questions, "\n\n".join(result.describe() for result in self.results))
            if not self.review.passed:
                reason = (
                    f"It {signs[0]}, and the reviewer did not pass that." if signs else "The reviewer did not pass it."
                )
                result = "refused" if signs else said if said == "partial" else "failed"
                return Verdict(result, reason, self.review.objections, start_clean=bool(signs))
        fallback: Evidence = "reviewed" if self.review else "claimed"
        return Verdict("done", evidence={key: "verified" if key in proven else fallback for key in task.checks})
