"""Finds out the facts about an attempt's staged work, cheapest first, and stops as soon as they settle the verdict."""

import time
from collections.abc import Sequence
from dataclasses import replace

from clew.base.errors import ClewError
from clew.base.text import one_line, tail
from clew.checks import CheckResult, comparing
from clew.engine.attempt import Attempt
from clew.engine.context import RunContext
from clew.engine.judging import regressions, review, verdicts
from clew.engine.judging.change import SortedChange
from clew.engine.judging.commands import CommandRun
from clew.engine.judging.model import Facts, Judgement, ReviewBrief, Terms, Verdict, Verification
from clew.engine.judging.swaps import Swaps
from clew.plan import Check
from clew.repo import sources


def judge(context: RunContext, terms: Terms, brief: ReviewBrief, attempt: Attempt) -> Judgement:
    """Judge work that is staged. It stays staged, and nothing is committed."""
    workspace, work, began = context.workspace, attempt.work, time.time()
    workspace.screening.find_conflicts(work)
    facts = Facts(work, attempt.reply, attempt.ran, changed=_without_memory(context, list(work.changes)))
    verdict = verdicts.before_checks(terms, facts)
    if not verdict and (work.changes or terms.kind != "round"):
        _run_checks(context, terms, facts, attempt.assignment.allow_secrets)
        verdict = verdicts.after_checks(terms, facts)
    if not verdict:
        if terms.kind != "command" and work.changes:
            _weigh_the_change(context, terms, facts)
        if (questions := verdicts.questions_for_review(terms, facts)) is not None:
            facts.review = review.of_change(context, brief, questions, terms.all_checks("command"), facts)
        verdict = verdicts.after_review(terms, facts)
    if verdict.result == "partial" and not verdict.question and _adds_to_what_it_began_with(context, attempt, facts):
        verdict = _see_what_it_breaks(context, terms, facts, verdict, attempt.assignment.allow_secrets)
    if verdict.accepted and terms.verifier:
        facts.verification = verify(context, terms.verifier, brief if attempt.claims_done else None, facts.results)
    if work.ignored:  # What a check has written again since is that check's output, and nobody's work.
        outputs = set(workspace.ignored.written_since(began))
        facts.ignored = _without_memory(context, [path for path in work.ignored if path not in outputs])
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
    if failure.stage in ("hook", "measure") or failure.result.missing:
        return False
    merged = workspace.index.tree()
    workspace.checkout.reset(attempt.ref)
    alone = context.checks.run_once(
        failure.result.command, max(attempt.assignment.timeout, 2 * failure.result.seconds), "alone"
    )
    workspace.tidy("A check")
    workspace.checkout.reset(merged)
    blamed = {alone.command, *comparing.names(failure.tests)}  # Other tests may have been failing all along.
    return alone.passed or (bool(failure.tests) and blamed.isdisjoint(comparing.names(alone.failures())))


def _run_checks(context: RunContext, terms: Terms, facts: Facts, allow_secrets: Sequence[str]) -> None:
    workspace, commands = context.workspace, CommandRun(context, terms, facts)
    commands.run_hook(allow_secrets)
    if facts.results:  # The hook may have changed more files.
        facts.changed = _without_memory(context, list(facts.work.changes))
    commands.run_the_rest()
    if terms.note:
        try:
            facts.note_lines = sources.line_count(sources.read(workspace.root / terms.note, terms.note) or "")
        except ClewError as error:
            facts.unreadable_note = f"{error.cause} {error.fix}"
        if facts.note_lines and terms.note_sources:
            from clew.checks.documents import misquoted

            facts.misquoted = misquoted(workspace.root, terms.note, terms.note_sources)
    context.stop_switch.check()


def _adds_to_what_it_began_with(context: RunContext, attempt: Attempt, facts: Facts) -> bool:
    workspace, resumed = context.workspace, attempt.assignment.resume
    if facts.changed and resumed and (began_with := workspace.with_saved(resumed)):
        return bool(_without_memory(context, list(workspace.index.differences(began_with))))
    return bool(facts.changed)


def _see_what_it_breaks(
    context: RunContext, terms: Terms, facts: Facts, verdict: Verdict, allow_secrets: Sequence[str]
) -> Verdict:
    """Unfinished work cannot be expected to pass its own checks, but it can leave all the rest as it was."""
    if facts.work.secrets or (facts.failure and facts.failure.stage == "hook"):
        return verdict
    rest = replace(terms, checks={}, bars=[bar for bar in terms.bars if not bar.key], owed_is_due=False, note=None)
    found = Facts(facts.work, facts.reply, changed=facts.changed, repeated=facts.repeated)
    _run_checks(context, rest, found, allow_secrets)
    return verdicts.as_progress(verdict, rest, found)


def _weigh_the_change(context: RunContext, terms: Terms, facts: Facts) -> None:
    """All has passed. Find out whether a check was weakened, and if not, whether tests prove the work."""
    change = SortedChange(context.workspace, terms, facts)
    swaps = Swaps(context, terms, facts, change)
    lost = regressions.lost_tests(terms, facts, settings_changed=bool(change.edits.settings))
    facts.signs = [*swaps.old_tests_on_new_code(), *lost, *change.signs()]
    if verdicts.wants_proof(terms, facts):
        facts.proving = swaps.new_tests_on_old_code()
    context.stop_switch.check()
    if facts.signs:
        context.emit("notice", f"This needs a review, because it {one_line(facts.signs[0], 400)}.")


def _without_memory(context: RunContext, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not context.memory.holds(path)]
