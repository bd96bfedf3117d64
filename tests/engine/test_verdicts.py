"""The rules by which an attempt is judged, and by which a loop stops, as tables of plain data."""

import pytest

from clew.agents import Reply, Report
from clew.base.options import Options
from clew.base.usage import Usage
from clew.checks import CheckResult
from clew.engine.jobs.loop.decide import LoopRunState, decide
from clew.engine.jobs.loop.spec import Spec
from clew.engine.judging import verdicts
from clew.engine.judging.model import Facts, FailedCheck, Review, Terms, Verdict
from clew.plan import Check
from clew.repo.journal import Iteration
from clew.repo.workspace.work import Work

COMMAND, PROSE, HUMAN = Check("command", "make test"), Check("prose", "it reads well"), Check("human", "it looks right")
UNCHECKED = {"checks": {"a": ()}}
PASSED_BEFORE = {"checks": {"a": (COMMAND,)}}
FAILED_BEFORE = {"checks": {"a": (COMMAND,)}, "failed_before": ["a"]}
FAILURE = FailedCheck("check", CheckResult("make test", False, "exit 1", "2 failed"))
NOT_INSTALLED = FailedCheck("gate", CheckResult("make test", False, "exit 127", "", missing="make"))


def facts(claim="done", changed=("app.py",), ending="finished", found=None, **more):
    """An attempt whose agent made this `claim`. `found` is what screening found in its work."""
    reply = Reply("", Report(result=claim), Usage(), ending, "", 0, 1, "")
    return Facts(Work(dict.fromkeys(changed, "M"), **(found or {})), reply, changed=list(changed), **more)


@pytest.mark.parametrize(
    ("terms", "attempt", "result", "start_clean"),
    [
        ({"kind": "split"}, facts(), "split", False),
        ({"protect": ["*.py"]}, facts(), "refused", True),
        ({"may_edit": [".clew/**"]}, facts(changed=[".clew/config.toml"]), "refused", True),
        ({"read_only": True}, facts(), "refused", True),
        ({"note": "notes/a.md"}, facts(changed=["notes/a.md", "app.py"]), "refused", True),
        ({}, facts(found={"tampered": ["pre-commit"]}), "refused", True),
        ({}, facts(found={"secrets": ["app.py:1"]}), "refused", False),
        ({}, facts(found={"masked": ["app.py"]}), "refused", False),
        ({}, facts(found={"bulk": ["node_modules/"]}), "refused", False),
        ({}, facts(found={"exposed": [".env"]}), "refused", True),
        ({}, facts(found={"hidden_edits": ["local.ini"]}), "refused", True),
        ({}, facts(found={"unfinished": ["rebase"]}), "refused", True),
        ({}, facts(found={"conflicts": ["app.py"]}), "refused", False),
        ({}, facts(found={"stranded": ["key.enc"]}), "blocked", True),
        ({}, facts(found={"submodules": ["lib"]}), "blocked", False),
        ({"kind": "command"}, Facts(ran=FAILURE.result), "failed", False),
        (FAILED_BEFORE, facts(ending="timeout"), "timeout", False),
        (FAILED_BEFORE, facts("blocked"), "blocked", False),
        ({"protect": ["*.py"]}, facts("blocked"), "refused", True),
        (UNCHECKED, facts("partial"), "partial", False),
        (PASSED_BEFORE, facts("partial"), "partial", False),
    ],
)
def test_what_no_check_could_change(terms, attempt, result, start_clean):
    verdict = verdicts.before_checks(Terms(**terms), attempt)
    assert (verdict.result, verdict.start_clean) == (result, start_clean)


@pytest.mark.parametrize(
    ("terms", "attempt"),
    [
        (UNCHECKED, facts()),
        ({"protect": ["*.py"], "may_edit": ["app.py"]}, facts()),
        ({"protect": ["notes/**"], "note": "notes/a.md"}, facts(changed=["notes/a.md"])),
        ({"read_only": True}, facts(changed=[])),
        (FAILED_BEFORE, facts("partial")),
        (FAILED_BEFORE, facts(None, ending="crashed")),
        ({"kind": "round"}, facts("partial")),
    ],
)
def test_what_goes_on_to_the_checks(terms, attempt):
    assert verdicts.before_checks(Terms(**terms), attempt) is None


@pytest.mark.parametrize(
    ("terms", "attempt", "result", "reason"),
    [
        (FAILED_BEFORE, facts(failure=FAILURE), "failed", "The check `make test` fails (exit 1)."),
        (FAILED_BEFORE, facts("partial", failure=FAILURE), "partial", "The check `make test` fails"),
        (FAILED_BEFORE, facts("partial", failure=NOT_INSTALLED), "failed", "`make` is not installed"),
        (FAILED_BEFORE, facts(None, ending="crashed", failure=FAILURE), "failed", "The agent ended early"),
        (UNCHECKED, facts(failure=FAILURE._replace(stage="hook")), "failed", "pre-commit hook refuses"),
        (UNCHECKED, facts(found={"secrets": ["app.py:1"]}), "refused", "hook added a secret"),
        (UNCHECKED, facts(note_lines=100_000), "failed", "100,000 lines"),
        (UNCHECKED, facts(unreadable_note="It is not UTF-8."), "failed", "not UTF-8"),
        (PASSED_BEFORE, facts(None, changed=[]), "failed", "Nothing was changed"),
    ],
)
def test_what_the_checks_turn_down(terms, attempt, result, reason):
    verdict = verdicts.after_checks(Terms(**terms), attempt)
    assert verdict.result == result
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("terms", "attempt", "reviewed", "evidence"),
    [
        (FAILED_BEFORE, facts(), False, "verified"),
        (FAILED_BEFORE, facts(None, changed=[]), False, "verified"),
        (FAILED_BEFORE, facts("partial"), True, "verified"),
        (FAILED_BEFORE, facts(signs=["edits test.sh"]), True, "reviewed"),
        (FAILED_BEFORE | {"always_review": True}, facts(), True, "verified"),
        (PASSED_BEFORE, facts(), False, "claimed"),
        (PASSED_BEFORE, facts(changed=[]), True, "reviewed"),
        (PASSED_BEFORE | {"kind": "criterion"}, facts(), False, "verified"),
        (UNCHECKED, facts(), False, "claimed"),
        (UNCHECKED, facts(None), True, "reviewed"),
        (UNCHECKED | {"kind": "criterion"}, facts(), True, "reviewed"),
        (UNCHECKED | {"kind": "command", "always_review": True}, Facts(), False, "verified"),
        ({"checks": {"a": (PROSE,)}}, facts(), True, "reviewed"),
        ({"checks": {"a": (HUMAN,)}}, facts(None), False, "claimed"),
    ],
)
def test_what_passing_checks_prove(terms, attempt, reviewed, evidence):
    terms = Terms(**terms)
    assert verdicts.after_checks(terms, attempt) is None
    assert (verdicts.questions_for_review(terms, attempt) is not None) == reviewed
    attempt.review = Review(passed=True) if reviewed else None
    assert verdicts.after_review(terms, attempt) == Verdict("done", evidence={"a": evidence})


def test_each_box_of_a_batch_has_its_own_evidence():
    terms = Terms(checks={"a": (COMMAND,), "b": (COMMAND,)}, failed_before=["b"])
    assert verdicts.after_review(terms, facts()).evidence == {"a": "claimed", "b": "verified"}


@pytest.mark.parametrize(
    ("terms", "claim", "signs", "result", "start_clean"),
    [
        (UNCHECKED, "done", [], "failed", False),
        (FAILED_BEFORE, "partial", [], "partial", False),
        (FAILED_BEFORE, "done", ["edits test.sh"], "refused", True),
        ({"kind": "round"}, "partial", [], "refused", False),
    ],
)
def test_a_reviewers_objections_reach_the_next_attempt(terms, claim, signs, result, start_clean):
    verdict = verdicts.after_review(Terms(**terms), facts(claim, signs=signs, review=Review(False, "Too little.")))
    assert (verdict.result, verdict.start_clean, verdict.output) == (result, start_clean, "Too little.")


def rounds(*results):
    return [Iteration("P.md", 1, "R", "", result, files=[] if result == "unchanged" else ["a"]) for result in results]


@pytest.mark.parametrize(
    ("state", "never_green", "signal"),
    [
        ({}, [], None),
        ({"verified": True}, [], "TASK_COMPLETE"),
        ({"verified": True, "stopping": "Asked to."}, [], "TASK_COMPLETE"),
        ({"verified": True}, ["make test"], "BLOCKED_NEED_HUMAN"),
        ({"missing": "make"}, [], "BLOCKED_NEED_HUMAN"),
        ({"rounds": rounds("blocked")}, [], "BLOCKED_NEED_HUMAN"),
        ({"rounds": rounds("failed", "timeout", "unverified")}, [], "BLOCKED_NEED_HUMAN"),
        ({"rounds": rounds("failed", "failed", "kept", "failed")}, [], None),
        ({"rounds": rounds("unchanged", "unchanged")}, [], "BLOCKED_NEED_HUMAN"),
        ({"rounds": rounds("unchanged", "kept", "unchanged")}, [], None),
        ({"stopping": "Asked to."}, [], "CONTINUE"),
        ({"iterations": 8}, [], "CONTINUE"),
    ],
)
def test_when_a_loop_stops(state, never_green, signal):
    stop = decide(LoopRunState(**state), Spec("loop"), never_green, Options(max_iterations=8), now=0)
    assert (stop and stop.signal) == signal
