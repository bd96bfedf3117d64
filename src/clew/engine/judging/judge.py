"""Finds out the facts about an attempt's staged work, cheapest first, and stops as soon as they settle the verdict."""

import re
import time
from collections.abc import Sequence

from clew import memory
from clew.base.errors import ClewError
from clew.base.text import tail
from clew.checks import CheckResult, weakened
from clew.engine import setting_up
from clew.engine.attempt import Attempt
from clew.engine.context import RunContext
from clew.engine.judging import review, verdicts
from clew.engine.judging.model import Facts, FailedCheck, Judgement, ReviewBrief, Terms, Verification
from clew.plan import Check
from clew.repo import hooks, sources
from clew.repo.workspace.tree import Workspace
from clew.repo.workspace.work import Work


def judge(context: RunContext, terms: Terms, brief: ReviewBrief, attempt: Attempt) -> Judgement:
    """Judge work that is staged. It stays staged, and nothing is committed."""
    workspace, work, began = context.workspace, attempt.work, time.time()
    workspace.screening.find_conflicts(work)
    facts = Facts(work, attempt.reply, attempt.ran, changed=_without_memory(workspace, list(work.changes)))
    verdict = verdicts.before_checks(terms, facts)
    if not verdict and (work.changes or terms.kind != "round"):
        _run_checks(context, terms, facts, attempt.assignment.allow_secrets)
        verdict = verdicts.after_checks(terms, facts)
    if not verdict:
        facts.signs = _signs_of_weakening(workspace, terms, work) if terms.kind != "command" else []
        if (questions := verdicts.questions_for_review(terms, facts)) is not None:
            facts.review = review.of_change(context, brief, questions, terms.all_checks("command"), facts.results)
        verdict = verdicts.after_review(terms, facts)
    if verdict.accepted and terms.verifier:
        facts.verification = verify(context, terms.verifier, brief if attempt.claims_done else None, facts.results)
    if work.ignored:  # What a check has written again since is that check's output, and nobody's work.
        outputs = set(workspace.ignored.written_since(began))
        facts.ignored = _without_memory(workspace, [path for path in work.ignored if path not in outputs])
    return Judgement(verdicts.with_likely_causes(verdict, facts), facts)


def verify(
    context: RunContext, verifier: Check, brief: ReviewBrief | None, results: list[CheckResult]
) -> Verification | None:
    """Find out whether a loop's goal is met. A command's result is added to `results`.

    A reviewer costs money, so one is asked only when there is a `brief` for it.
    """
    if verifier.kind == "command":
        result = context.checks.run(verifier.text, context.timeout(None), "verifier")
        context.stop_switch.check()
        results.append(result)
        return Verification(result.passed, tail(result.describe(), 3_000), result.missing)
    if brief:
        opinion = review.of_files(context, brief, [verifier.text])
        return Verification(opinion.passed, opinion.objections or "The reviewer passed it.")
    return None


def passes_alone(context: RunContext, attempt: Attempt, judgement: Judgement) -> bool:
    """Whether the command that failed on a worker's attempt, merged with newer work, passes on the attempt alone."""
    workspace, failure = context.workspace, judgement.facts.failure
    if judgement.verdict.result != "failed" or not failure or not attempt.ref:
        return False
    if failure.stage == "hook" or failure.result.missing:
        return False
    merged = workspace.index.tree()
    workspace.checkout.reset(attempt.ref)
    passed = context.checks.run_once(failure.result.command, attempt.assignment.timeout, "alone").passed
    workspace.tidy("A check")
    workspace.checkout.reset(merged)
    return passed


def _run_checks(context: RunContext, terms: Terms, facts: Facts, allow_secrets: Sequence[str]) -> None:
    """The pre-commit hook is first, since a formatter changes bytes. The checks come next, and then the gates."""
    workspace = context.workspace
    workspace.index.publish()  # So that `git grep` and `git diff --cached` see what would be committed.
    if hook := _run_hook(context, terms, facts.work, allow_secrets):
        facts.changed = _without_memory(workspace, list(facts.work.changes))
        _note_result(workspace, facts, "hook", hook)
    for stage, commands in (("check", terms.all_checks("command")), ("gate", terms.gates)):
        if not (facts.failure or facts.work.secrets):
            _run_until_one_fails(context, terms, facts, stage, commands)
    if terms.note:
        try:
            facts.note_lines = sources.line_count(sources.read(workspace.root / terms.note, terms.note) or "")
        except ClewError as error:
            facts.unreadable_note = f"{error.cause} {error.fix}"
    context.stop_switch.check()


def _run_hook(context: RunContext, terms: Terms, work: Work, allow_secrets: Sequence[str]) -> CheckResult | None:
    workspace = context.workspace
    if not work.changes or not hooks.command(context.repo, "pre-commit"):
        return None
    for _ in range(2):  # A formatter hook fails when it has rewritten files, and passes on what it wrote.
        before = workspace.index.tree()
        result = setting_up.run_hook(context.repo, context.checks, terms.timeout, "pre-commit")
        later = workspace.collect_from_hook(allow_secrets, work.changes, terms.own_files)
        work.changes, work.secrets = later.changes, later.secrets
        workspace.tidy("The pre-commit hook")
        workspace.index.publish()
        if not result or result.passed or workspace.index.tree() == before:
            break
    return result


def _run_until_one_fails(context: RunContext, terms: Terms, facts: Facts, stage: str, commands: Sequence[str]) -> None:
    context.checks.run_many(dict.fromkeys(commands, terms.timeout), stage)
    for command in commands:
        result = context.checks.run(command, terms.timeout, stage)
        if result.passed or stage != "gate" or command not in terms.unenforced_gates:
            _note_result(context.workspace, facts, stage, result)
        if facts.failure:
            return


def _note_result(workspace: Workspace, facts: Facts, stage: str, result: CheckResult) -> None:
    facts.results.append(result)
    if result.missing and result.missing not in result.command and result.missing in workspace.diff():
        result = result._replace(missing=None)  # The attempt's own script asks for the program, so it may be a typo.
    if not result.passed:
        facts.failure = FailedCheck(stage, result)


def _signs_of_weakening(workspace: Workspace, terms: Terms, work: Work) -> list[str]:
    root, own_commands = workspace.root, terms.all_checks("command")
    hook = hooks.script(workspace.repo, "pre-commit")
    in_tree = [f"./{hook.relative_to(root)}"] if hook.is_relative_to(root) else []

    def after(path: str) -> bytes | None:
        return (root / path).read_bytes() if (root / path).is_file() else None

    signs = weakened(work.changes, [*own_commands, *terms.relied_on, *in_tree], workspace.read, after)
    signs += [f"adds lines like conflict markers to {path}" for path in work.marker_like]
    # A check that passes on a file which git is told to ignore would fail on the commit.
    named = " ".join([terms.text, *own_commands])
    hidden = [path for path in work.hidden if re.search(rf"(?<![\w.-]){re.escape(path)}", named)]
    return signs + [f"makes git ignore {path}, which the action or its check names" for path in hidden]


def _without_memory(workspace: Workspace, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not memory.is_memory_file(workspace.root, path)]
