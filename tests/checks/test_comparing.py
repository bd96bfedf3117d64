"""What two runs of one command say about a change."""

import pytest

from clew.checks import TestResult, comparing

from support.results import SUITE, ran


@pytest.mark.parametrize(
    ("before", "now", "touched", "broken"),
    [
        (ran("+a::x"), ran("-a::x"), [], ["a::x"]),
        (ran("+a::x"), ran("+a::x -b::new"), ["b"], ["b::new"]),
        (ran("+a::x -a::y"), ran("-a::x -a::y"), [], ["a::x"]),
        (ran("+a::x -a::y"), ran("+a::x -a::y"), [], []),
        (ran("-a::x +a::x"), ran("-a::x -a::x"), [], ["a::x"]),
        (ran("-a::x[17]"), ran("-a::x[42]"), [], []),
        (ran("-a::x[17]"), ran("-a::x[42] -a::x[43]"), [], ["a::x[43]"]),
        (ran("-a::x[1] +a::x[2]"), ran("+a::x[1] -a::x[2]"), [], ["a::x[2]"]),
        (ran("-a::x"), ran("-moved::x"), ["a", "moved"], []),
        (ran("-a::x"), ran("-a::x -copy::x"), ["copy"], ["copy::x"]),
        (ran("+a::x"), ran("-a"), [], ["a"]),
        (ran("-a"), ran("+a::x -a::y"), [], []),
        (ran("-a"), ran("+a::x -a::y"), ["a"], ["a::y"]),
        (ran("+a::x"), ran("+a::x", "exit 2"), [], [SUITE]),
        (ran("+a::x", "exit 2"), ran("+a::x", "exit 2"), [], []),
        (ran("+a::x", "exit 2"), ran(False), [], [SUITE]),
        (ran("+a::x -a::y"), ran("-a::y", "timed out after 1m"), [], [SUITE]),
        (ran("+a::x"), ran("-a::x +a::x", "exit 0"), [], []),
        (ran("+a::x"), ran("-a::x", "exit 0"), [], ["a::x"]),
        (ran(True), ran(False), [], [SUITE]),
        (ran(False), ran(False), [], []),
    ],
)
def test_which_failures_are_new(before, now, touched, broken):
    assert comparing.names(comparing.broken(before, now, touched)) == broken


@pytest.mark.parametrize(
    ("first", "second", "passes", "flaky"),
    [
        (ran("-a::x"), ran("+a::x"), True, ["a::x"]),
        (ran("-a::x"), ran("-a::x"), False, []),
        (ran("-a::x +a::y"), ran("+a::x -a::y"), True, ["a::x", "a::y"]),
        (ran("-a::x -a::y"), ran("+a::x -a::y"), False, ["a::x"]),
        (ran("-a::x"), ran(False), False, []),
        (ran(False), ran(True), True, [SUITE]),
    ],
)
def test_a_second_run(first, second, passes, flaky):
    result, found = comparing.best_of(first, second)
    assert (result.passed, found) == (passes, flaky)


@pytest.mark.parametrize(
    ("before", "old_code", "now", "proof"),
    [
        (ran("+a::x"), ran("+a::x -a::new"), ran("+a::x +a::new"), ["a::new"]),
        (ran("+a::x"), ran("-a::x"), ran("+a::x"), ["a::x"]),
        (ran("+a::x"), ran("-a::new[17]"), ran("+a::x +a::new[42]"), ["a::new[42]"]),
        (ran("+a::x"), ran("+a::x +a::new"), ran("+a::x +a::new"), []),
        (ran("+a::x"), ran("+a::x ~a::new"), ran("+a::x +a::new"), []),
        (ran("+a::x"), ran("-a::new"), ran("+a::x ~a::new"), []),
        (ran("+a::x"), ran("-a"), ran("+a::x +a::new"), ["a::new"]),
        (ran("+a::x +b::y"), ran(False), ran("+a::x +a::new +b::y"), ["a::new"]),
        (ran("+a::x -b::y"), ran("+a::x -b::y"), ran("+a::x +b::y"), []),
        (ran(False), ran(False), ran("+a::x"), []),
        (ran("", "exit 5"), ran("-a"), ran("+a::x"), ["a::x"]),
        (ran(True), ran(False), ran(True), ["a"]),
        (ran(True), ran(True), ran(True), []),
        (ran(False), ran(False), ran(True), []),
    ],
)
def test_which_tests_prove_a_change_to_the_test_file_a(before, old_code, now, proof):
    assert comparing.proving(before, old_code, now, ["a"]) == proof


def test_a_long_list_is_stored_by_file_or_command_and_still_finds_its_tests():
    in_one_file = ran(" ".join(f"-a::t{n}" for n in range(300)))
    in_many = ran(" ".join(f"-f{n}::t" for n in range(300)))
    for result, stored in ((in_one_file, ["a"]), (in_many, [SUITE])):
        assert comparing.listing(result.tests, SUITE) == stored
        assert len(comparing.still_owed(result, stored, [])) == 300


def test_a_test_stays_owed_under_a_new_name():
    assert comparing.names(comparing.still_owed(ran("-a::x[42] -a::y"), ["a::x[17]"], [])) == ["a::x[42]"]


def test_an_owed_file_does_not_owe_the_tests_that_failed_anyway():
    assert comparing.names(comparing.still_owed(ran("-a::x -a::y"), ["a"], ["a::y"])) == ["a::x"]


def test_a_prompt_gets_both_ends_of_a_few_outputs_and_stays_small():
    text = comparing.describe(
        [TestResult(f"t{n}", "failed", output="top\n" + "x\n" * 9_000 + "end") for n in range(500)]
    )
    assert text.startswith("500 tests fail: t0, t1") and text.count("top") == text.count("end") == 4
    assert len(text) < 4_000
