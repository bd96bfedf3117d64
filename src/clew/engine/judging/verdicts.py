"""The rules by which an attempt is judged. Nothing here reads a file or runs a process.

An attempt is judged by the files that it left. An agent's words can get its work turned down, but never accepted.
"""

from dataclasses import replace

from clew.agents import Reply
from clew.base import globs
from clew.base.secrets import MARK
from clew.base.text import count, one_line, some
from clew.checks import comparing
from clew.engine.judging import regressions
from clew.engine.judging.model import Facts, FailedCheck, Terms, Verdict
from clew.plan.state import NAMES_KEPT, Evidence, TestProof
from clew.repo.sources import NOTE_LINES
from clew.repo.workspace import screen
from clew.repo.workspace.work import Work


def before_checks(terms: Terms, facts: Facts) -> Verdict | None:
    """The verdict, if no check could change it."""
    if terms.kind == "split":
        return Verdict("split")
    trespass, unfit = _out_of_bounds(terms, facts), _unfit_to_commit(facts.work)
    if terms.amendment:
        reason, protected = f"It asks to change the plan: {terms.amendment}", trespass.protected if trespass else ()
        is_lost = bool(unfit and unfit.start_clean) or bool(trespass and not (protected or terms.read_only))
        return Verdict("blocked", one_line(reason, 600), protected=protected, start_clean=is_lost)
    if refusal := trespass or unfit:
        return refusal
    if (ran := facts.ran) and not ran.passed:
        reason = f"`{ran.missing}` is not installed." if ran.missing else f"Its command fails ({ran.ending})."
        return Verdict("failed", reason, ran.describe(), missing=ran.missing)
    if facts.reply and (gave_up := _asks_for_help(terms, facts.reply) or _gave_up(facts.reply)):
        return gave_up
    if _claim(terms, facts) == "partial" and not (
        (terms.all_checks("command") or terms.bars) and _checks_can_tell(terms)
    ):
        return Verdict("partial", "It is not finished yet.")
    return None


def after_checks(terms: Terms, facts: Facts) -> Verdict | None:
    """The verdict, if the hook, the checks and the gates have shown that the work is not done."""
    claim, reply = _claim(terms, facts), facts.reply
    if facts.work.secrets:  # It had none before the checks.
        failed = Verdict("refused", f"The pre-commit hook added a secret: {some(facts.work.secrets)}.")
    elif facts.failure:
        failed = _failed(terms, facts, facts.failure)
    elif facts.unreadable_note:
        failed = Verdict("failed", facts.unreadable_note)
    elif facts.misquoted and facts.note_lines < NOTE_LINES:
        reason = f"The note has {count(len(facts.misquoted), 'quotation')} that its sources do not bear out."
        failed = Verdict("failed", reason, "\n".join(facts.misquoted[:20]))
    elif facts.note_lines >= NOTE_LINES:
        reason = f"The note counts as {facts.note_lines:,} lines, where each 200 bytes of a long line is one."
        failed = Verdict("failed", reason)
    elif claim is None and not facts.changed and not _checks_can_tell(terms):
        detail = reply.detail if reply else ""
        return Verdict("failed", f"Nothing was changed, and nothing was reported. {detail}".strip())
    else:
        return None
    if reply and reply.ending != "finished":
        failed = replace(failed, reason=f"{failed.reason} The agent ended early: {reply.detail}")
    return replace(failed, result="partial") if claim == "partial" and not failed.missing else failed


def questions_for_review(terms: Terms, facts: Facts) -> list[str] | None:
    """The checks pass. If that does not prove enough, this is what a reviewer must decide in particular.

    None means that no review is needed. An empty list asks for a review with no particular question.
    """
    claim = _claim(terms, facts)
    questions = terms.all_checks("prose")
    questions += [f"The attempt {sign}. Was that called for, or does it only get a pass?" for sign in facts.signs]
    questions += [
        f"The attempt adds lines like conflict markers to {path}. Are they meant?" for path in facts.work.marker_like
    ]
    if claim == "partial":
        questions.append("The checks pass, but the agent called its work partial. Is all of it there?")
    if terms.kind == "round":
        if not questions and not (terms.always_review and facts.work.changes):
            return None
        return [*questions, "This is one round of several. Judge this change only, not whether the goal is met yet."]
    proven = _proven(terms, facts) == set(terms.checks) or _proof_by_tests(terms, facts)
    unproven = not proven and not terms.all_checks("human")
    doubtful = unproven and (
        terms.kind == "criterion" or claim is None or not (facts.changed or terms.may_change_nothing)
    )
    return questions if questions or doubtful or (terms.always_review and terms.kind != "command") else None


def after_review(terms: Terms, facts: Facts) -> Verdict:
    """The verdict on work that passes its checks, once any review that it needs has been had."""
    review = facts.review
    if review and not review.passed:
        signs = [*facts.signs, *(f"adds lines like conflict markers to {path}" for path in facts.work.marker_like)]
        if signs:
            reason = f"It {signs[0]}, and the reviewer did not pass that."
            return Verdict("refused", reason, review.objections, start_clean=True)
        result = "refused" if terms.kind == "round" else "partial" if _claim(terms, facts) == "partial" else "failed"
        return Verdict(result, "The reviewer did not pass it.", review.objections)
    otherwise: Evidence = "reviewed" if review else "claimed"
    if _cannot_be_verified(terms, facts):
        return Verdict("done", evidence=dict.fromkeys(terms.checks, otherwise))
    proven, proof = _proven(terms, facts), _proof_by_tests(terms, facts)
    evidence: dict[str, Evidence] = {key: "verified" if key in proven or proof else otherwise for key in terms.checks}
    proofs = {key: proof for key in terms.checks if proof and key not in proven}
    return Verdict("done", evidence=evidence, proofs=proofs)


def wants_proof(terms: Terms, facts: Facts) -> bool:
    """Whether it is worth running the attempt's tests on the old code."""
    is_unproven = _proven(terms, facts) != set(terms.checks) and not terms.all_checks("human")
    return terms.kind == "action" and bool(terms.suite) and is_unproven and not _cannot_be_verified(terms, facts)


def as_progress(verdict: Verdict, terms: Terms, facts: Facts) -> Verdict:
    """The verdict on partial work that has changed files. These `facts` leave out the action's own checks."""
    if not facts.failure:
        return replace(verdict, is_progress=True)
    broken = _failed(terms, facts, facts.failure)
    return replace(verdict, reason=f"It is not finished yet. {broken.reason}", output=broken.output)


def with_likely_causes(verdict: Verdict, facts: Facts) -> Verdict:
    """Add the causes of a failure that no check's output would show."""
    reason, is_barred = verdict.reason, False
    if verdict.result not in ("done", "split") and facts.reply and facts.reply.denied:
        denial = f"The agent's CLI denied it permission for: {some(facts.reply.denied, 3)}."
        is_barred = verdict.result in ("failed", "partial") and not facts.changed
        reason = f"{denial} It changed nothing. {reason}" if is_barred else f"{reason} {denial}"
    if verdict.result == "failed" and facts.ignored:
        reason += f" It wrote {some(screen.tops(facts.ignored), 3)}, which git ignores."
    return replace(verdict, reason=reason, is_barred=is_barred)


def _claim(terms: Terms, facts: Facts) -> str | None:
    """The `Result:` that the agent reported. A round's is about the loop's goal, and says nothing of the round."""
    return facts.reply.report.result if facts.reply and terms.kind != "round" else "done"


def _checks_can_tell(terms: Terms) -> bool:
    """Whether passing checks would show that the work is there, whatever the agent says."""
    return bool(terms.failed_before) or terms.kind == "criterion" or any(bar.key in terms.checks for bar in terms.bars)


def _cannot_be_verified(terms: Terms, facts: Facts) -> bool:
    """What passes may no longer be what failed, or the agent itself says that the work leaves tests failing."""
    return bool(facts.signs) or (regressions.says_red(terms, facts) and bool(regressions.left_failing(terms, facts)))


def _proof_by_tests(terms: Terms, facts: Facts) -> TestProof | None:
    """A criterion is about the whole job, which no test of one attempt's can prove."""
    paid = regressions.paid(terms, facts)
    names = list(dict.fromkeys([*facts.proving, *paid]))
    if terms.kind != "action" or not names:
        return None
    return TestProof(names[:NAMES_KEPT], len(names), owed=set(names) == set(paid))


def _proven(terms: Terms, facts: Facts) -> set[str]:
    """The keys for which passing commands, or a better number, are proof."""
    if terms.kind == "command" or (terms.kind == "criterion" and terms.all_checks("command")):
        return set(terms.checks)
    measured = {command for command, result in facts.numbers_before.items() if result.number is not None}
    improved = {bar.key for bar in terms.bars if bar.key in terms.checks and bar.measure.command in measured}
    return improved | {
        key for key in terms.failed_before if any(check.kind == "command" for check in terms.checks[key])
    }


def _out_of_bounds(terms: Terms, facts: Facts) -> Verdict | None:
    work, may_edit = facts.work, [*terms.may_edit, *filter(None, [terms.note])]
    forbidden = [
        path
        for path in work.changes
        if path.startswith(".clew/") or (globs.covers(terms.protect, path) and not globs.covers(may_edit, path))
    ]
    if forbidden or work.tampered:
        reason = f"It changed a protected path: {some([*forbidden, *work.tampered])}."
        is_beyond_help = work.tampered or any(path.startswith(".clew/") for path in forbidden)
        return Verdict("refused", reason, start_clean=True, protected=[] if is_beyond_help else forbidden)
    if (terms.note or terms.read_only) and (others := [path for path in facts.changed if path != terms.note]):
        return Verdict("refused", f"It may not change {some(others)}.", start_clean=True)
    return None


def _unfit_to_commit(work: Work) -> Verdict | None:
    if work.secrets:
        output = "Each is now masked. Read it from the environment instead, or take it out."
        return Verdict("refused", f"It added a secret: {some(work.secrets)}.", output)
    if work.masked:
        output = "Read the secret from the environment instead, or take the line or the file out."
        return Verdict("refused", f"It left {MARK} where a secret was: {some(work.masked)}.", output)
    if work.bulk:
        output = "That has been moved away. If it is generated or downloaded, add it to .gitignore."
        return Verdict("refused", f"It added too much to commit: {some(work.bulk)}.", output)
    if work.exposed:
        reason = f"It changed {some(work.exposed)}, which git ignored until the rules changed. It may be private."
        return Verdict("refused", f"{reason} To allow that, name it in `May edit`.", start_clean=True)
    if work.hidden_edits:
        reason = f"It changed {some(work.hidden_edits)}, where `skip-worktree` hides a person's own edits."
        return Verdict("refused", reason, "Leave that file alone, and where it is.", start_clean=True)
    if work.unfinished:
        output = "Resolve each conflict and `git add` its file. A merge needs no commit; anything else must end."
        return Verdict("refused", f"A git {work.unfinished[0]} was left half done.", output, start_clean=True)
    if work.conflicts:
        return Verdict("refused", f"It left conflict markers in {some(work.conflicts)}.", "Resolve each conflict.")
    if work.stranded:
        cause = f"A worker cannot send {some(work.stranded)}, because of a git filter or a submodule."
        return Verdict("blocked", f"{cause} Run this action without --temporal.", start_clean=True)
    if work.submodules:
        cause = f"It left uncommitted changes in the submodule {some(work.submodules)}, which no commit here holds."
        where = " ".join(work.rescued) or "They are as it left them. Commit or discard them there."
        return Verdict("blocked", f"{cause} {where}")
    return None


def _asks_for_help(terms: Terms, reply: Reply) -> Verdict | None:
    """Unfinished work that the next attempt could not simply go on with."""
    report = reply.report
    if terms.kind == "round" or reply.ending == "timeout" or report.result not in ("partial", "blocked"):
        return None
    if report.result == "partial" and report.questions:
        question = one_line(" ".join(report.questions), 600)
        return Verdict("partial", f"It is not finished, and asks: {question}", question=question)
    if terms.bad_amendment and not report.questions:
        return Verdict("failed", f"Its `Amend` line cannot be used. {terms.bad_amendment}")
    return None


def _gave_up(reply: Reply) -> Verdict | None:
    if reply.ending == "timeout":
        doing = "".join(f"\n- {line}" for line in reply.last_activity)
        reason = f"It was ended because {reply.detail}." if reply.was_idle else "It did not finish within its timeout."
        return Verdict("timeout", reason, doing and f"The last things it did:{doing}")
    if reply.report.result == "blocked":
        lines = [line for line in reply.text.split("\n") if line.strip() and "blocked" not in line.lower()[:32]]
        why = " ".join(reply.report.questions) or reply.report.summary or "".join(lines[-1:]).strip()
        return Verdict("blocked", one_line(why, 600) or "The agent is blocked, and did not say why.")
    return None


def _failed(terms: Terms, facts: Facts, failure: FailedCheck) -> Verdict:
    stage, result = failure.stage, failure.result
    command, tests = one_line(result.command, 120), [test for test in failure.tests if test.name != result.command]
    if stage == "measure" and terms.kind == "round":  # The next round tries something else, from the best so far.
        return Verdict("refused", failure.reason, result.describe(), start_clean=True)
    if result.missing:
        reason = f"`{result.missing}` is not installed, so `{command}` cannot run."
    elif stage == "hook":
        reason = "The repository's pre-commit hook refuses it."
    elif stage == "suite" and tests:
        names = comparing.names(tests)
        reason = f"It leaves {count(len(names), 'test')} failing: {one_line(some(names, 3), 300)}."
    else:
        reason = failure.reason or f"The {stage} `{command}` fails ({result.ending})."
    if stage in ("gate", "suite") and facts.reply and facts.reply.report.red:
        reason += _why_red_is_no_excuse(terms, failure)
    # Where tests were failing already, the end of a command's output may be all about those.
    shown = comparing.describe(tests) if tests and stage != "check" else result.describe()
    return Verdict("failed", reason, shown, missing=result.missing)


def _why_red_is_no_excuse(terms: Terms, failure: FailedCheck) -> str:
    if not terms.may_leave_red:
        return " `Red` cannot be used here."
    if failure.result.timed_out:
        return " `Red` does not cover a test that hangs."
    if not failure.result.with_outcome("failed"):
        return " `Red` covers a gate only where that gives a result for each test."
    return " Under a gate, `Red` covers only new tests."
