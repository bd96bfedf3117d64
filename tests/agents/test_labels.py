import pytest

from clew.agents.labels import LOOSE, SECTIONS, STRICT, LabelParser


@pytest.mark.parametrize("leniency", [STRICT, LOOSE, SECTIONS], ids=["strict", "loose", "sections"])
@pytest.mark.parametrize(
    "line", ["Rule: x", "rule: x", "- **Rule:** x", "**Rule**: x", "**Rule: x**", "## Rule 2: x", "1. Rule： x"]
)
def test_decoration_is_ignored(line, leniency):
    found = LabelParser("rule", leniency=leniency).match(line)
    assert (found.name, found.value) == ("rule", "x")


@pytest.mark.parametrize(
    ("line", "leniency", "counts"),
    [
        ("> Rule: x", STRICT, False),
        ("+Rule: x", STRICT, False),
        ("> Rule: x", LOOSE, True),
        ("The rule: x", LOOSE, False),
        ("Ruler: x", LOOSE, False),
        ("## Rule", LOOSE, False),
        ("## Rule", SECTIONS, True),
        ('"Rule: x"', SECTIONS, False),
    ],
)
def test_what_counts_as_a_label(line, leniency, counts):
    assert bool(LabelParser("rule", leniency=leniency).match(line)) == counts


def test_a_value_is_a_line_a_paragraph_or_a_section():
    parser = LabelParser("rule", spellings={"commit": "commits?"})
    rule, commit = parser.parse("Hello.\nRule: one\ntwo\n\nthree\nCommits: abc")
    assert rule.value == "one"
    assert rule.paragraph == "one two"
    assert rule.section == "one\ntwo\n\nthree"
    assert commit.name == "commit"


def test_the_last_value_wins():
    assert LabelParser("summary").last_value("Summary: old\nSummary: new\nSummary:") == "new"
    assert LabelParser("summary").last_value("No label.") == ""
