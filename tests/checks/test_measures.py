"""Reading a number, and whether it is good enough."""

import pytest

from clew.checks import CheckResult
from clew.checks.measures import Bar, last_number
from clew.plan.fields import Measure, read_tolerance


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("3\n", 3),
        ("Found 12 errors.", 12),
        ("TOTAL 410 31 92%", 92),
        ("1,234,567 bytes", 1_234_567),
        ("loss=-1.5e-3", -0.0015),
        ("took .25s", 0.25),
        ("5120 dist/app.v2.js", 5120),
        ("7 files in utf-8", 7),
        ("nothing", None),
        ("1e999", None),
    ],
)
def test_the_last_number(text, number):
    assert last_number(text) == number


def printed(number, ending="exit 0"):
    return CheckResult("count", ending == "exit 0", ending, "", number=number)


def bar(tolerance="0", minimize=True, **more):
    return Bar(Measure("count", minimize), read_tolerance(tolerance), **more)


@pytest.mark.parametrize(
    ("asked", "before", "now", "objection"),
    [
        (bar(), printed(5), printed(5), ""),
        (bar(), printed(5), printed(6), "`count` went from 5 to 6, and may not go up."),
        (bar(minimize=False), printed(5), printed(4), "`count` went from 5 to 4, and may not go down."),
        (bar(key="box"), printed(5), printed(5), "`count` went from 5 to 5, and must go down."),
        (bar(key="box"), printed(5), printed(4), ""),
        (bar("2%"), printed(100), printed(102), ""),
        (
            bar("2%", key="box"),
            printed(100),
            printed(99),
            "`count` went from 100 to 99, and must go down by more than 2%.",
        ),
        (
            bar("2", best=100),
            printed(102),
            printed(104),
            "`count` went from 100 to 104, and may not go up by more than 2.",
        ),
        (bar("2", best=100), printed(150), printed(150), ""),
        (bar(), printed(5), printed(None, "exit 1"), "`count` prints no number (exit 1)."),
        (bar(), printed(None), printed(9), ""),
        (bar(), printed(5), printed(1, "exit 2"), "`count` fails (exit 2), so its number cannot be trusted."),
        (bar(), printed(5, "exit 1"), printed(4, "exit 1"), ""),
        (bar(), printed(5), printed(0, "exit 1"), ""),
    ],
)
def test_whether_a_number_clears_its_bar(asked, before, now, objection):
    assert asked.objection(before, now) == objection
