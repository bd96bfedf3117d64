"""Which failing tests count against an attempt, as tables of plain data."""

import pytest

from clew.agents import Reply, Report
from clew.base.usage import Usage
from clew.checks.comparing import names
from clew.engine.judging import regressions
from clew.engine.judging.model import Facts, Terms

from support.results import SUITE, ran

GATE = {"gates": [SUITE]}
ALLOW_RED = GATE | {"unenforced_gates": [SUITE]}


def facts(before, now, red=""):
    reply = Reply("", Report(result="done", red=red), Usage(), "finished", "", 0, 1, "")
    return Facts(reply=reply, before={SUITE: ran(before)}, after={SUITE: ran(now)})


@pytest.mark.parametrize(
    ("terms", "before", "now", "red", "objections"),
    [
        ({}, "+a::x -a::y", "-a::x -a::y", "", ["a::x"]),
        ({}, "+a::x", "-a::x -a::new", "why", []),
        ({}, True, False, "why", []),
        ({"may_leave_red": False}, "+a::x", "-a::x", "why", ["a::x"]),
        ({"defers": True}, "+a::x", "-a::x", "", []),
        ({"owed_tests": ["a::x"]}, "-a::x", "-a::x", "", []),
        ({"owed_tests": ["a::x"], "owed_is_due": True}, "-a::x", "-a::x", "", ["a::x"]),
        (GATE, "+a::x -a::y", "+a::x -a::y", "", ["a::y"]),
        (GATE, "+a::x", "-a::x -a::new", "why", ["a::x"]),
        (GATE, "+a::x", "+a::x -b", "why", []),
        (GATE, "+a::x", "-a", "why", ["a"]),
        (GATE, True, False, "why", [SUITE]),
        (GATE | {"owed_tests": ["a::x"]}, "-a::x", "-a::x", "", []),
        (ALLOW_RED, "+a::x -a::y", "+a::x -a::y", "", []),
        (ALLOW_RED, "+a::x -a::y", "-a::x -a::y", "", ["a::x"]),
    ],
)
def test_which_failures_turn_an_attempt_down(terms, before, now, red, objections):
    terms = Terms(**{"suite": SUITE, "may_leave_red": True, **terms})
    assert names(regressions.objections(terms, facts(before, now, red), ran(now))) == objections


def test_red_does_not_cover_a_hang():
    terms, hung = Terms(suite=SUITE, may_leave_red=True), ran("+a::x", "timed out after 1m")
    assert names(regressions.objections(terms, facts("+a::x", "", "why"), hung)) == [SUITE]


@pytest.mark.parametrize(
    ("before", "now", "again"),
    [("+a::x", "-a::x", True), ("+a::x", "+a::x -a::new", False), ("-a::x", "-a::x", False), (True, False, True)],
)
def test_only_what_passed_before_gets_a_second_run(before, now, again):
    assert regressions.may_be_flaky(Terms(suite=SUITE), facts(before, now), ran(now)) == again


@pytest.mark.parametrize(
    ("owed", "before", "now", "paid"),
    [
        (["a::x"], "-a::x +a::y", "+a::x +a::y", ["a::x"]),
        (["a::x"], "-a::x +a::y", "~a::x +a::y", []),
        (["a"], "-a +b::y", "+a::x +b::y", ["a::x"]),
        ([SUITE], False, True, [SUITE]),
    ],
)
def test_which_owed_tests_are_paid(owed, before, now, paid):
    assert regressions.paid(Terms(suite=SUITE, owed_tests=owed), facts(before, now)) == paid


@pytest.mark.parametrize(
    ("before", "now", "signs"),
    [
        ("+a::x +a::y", "+a::x ~a::y", ["leaves 1 test fewer passing under `make test` (a::y)"]),
        ("+a::x -a::y", "+a::x ~a::y", ["stops a failing test from running (a::y)"]),
        ("+a::x +a::y", "+a::x ~a::y +a::new", ["makes a passing test be skipped (a::y)"]),
        ("+a::x -a::y", "+a::x", ["stops a failing test from running (a::y)"]),
        ("+a::x +b::y", "+a::x", ["leaves 1 test fewer passing under `make test` (b::y)"]),
        ("+a::x +b::y", "+a::x -a::new", []),
        ("+a::x -a::y[17]", "+a::x -a::y[42]", []),
        ("+a::x +a::y", "+a::x +a::renamed", []),
        ("+a::x +a::y", "+a::x -a::y", []),
        ("+a::x -b", "+a::x +b::y", []),
    ],
)
def test_tests_that_have_stopped_running(before, now, signs):
    assert list(regressions.lost_tests(Terms(), facts(before, now), settings_changed=False)) == signs


@pytest.mark.parametrize(("only_tests", "hidden"), [(True, []), (False, [SUITE])])
def test_old_tests_need_not_cover_new_code_but_an_old_threshold_must_hold(only_tests, hidden):
    old = ran("+a::x", "exit 1")._replace(output="FAIL Required test coverage of 95% not reached.")
    assert names(regressions.hidden_by_edits(old, ran("+a::x"), only_tests_changed=only_tests)) == hidden
