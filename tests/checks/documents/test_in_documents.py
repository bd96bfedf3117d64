"""Quotations in real layouts, `--strict`, and the checks that count."""

import pytest

from clew.checks import documents
from clew.checks.documents import Bounds

from support.documents import SCAN, docx, pdf

PAPER = pdf(
    "An opening page",
    "The ferry can-\nnot run in a well-\nknown flood, and the\n1 A footnote on boats.\fcouncil has known it for years.",
    "It costs 1 200 pounds a week, and\n17",
    "that is rising",
)


@pytest.fixture
def quotes(inside):
    for name, data in {"paper.pdf": PAPER, "memo.docx": docx("The ofﬁce does not want a new pier at all")}.items():
        inside.write(f"in/{name}", data)

    def quotes(text, strict=False):
        inside.write("brief.md", text)
        return " ".join(documents.quotes("brief.md", ["in"], 1, strict=strict))

    return quotes


@pytest.mark.parametrize(
    "quotation",
    [
        "The ferry cannot run in a well-known flood",
        "flood, and the council has known it",
        "pounds a week, and that is rising",
        "The office does not want",
        "The oﬃce does not want",
    ],
)
def test_layout_does_not_hide_a_quotation(quotes, quotation):
    assert quotes(f'It says "{quotation}".') == ""


@pytest.mark.parametrize(
    "quotation", ["The ferry can run in", "It costs 12 00 pounds", "The ferry council has known it"]
)
def test_other_words_do_not_pass_for_layout(quotes, quotation):
    assert "is not in" in quotes(f'It says "{quotation}".')


def test_a_failure_gives_the_page(quotes):
    assert "nearest is in in/paper.pdf, page 2" in quotes('"The ferry cannot sail in a well-known flood" (paper.pdf)')
    assert "is from in/paper.pdf, page 3" in quotes('"pounds a week" (memo.docx)')


def test_a_scan_matters_only_to_a_quotation_that_may_be_from_it(inside, quotes):
    inside.write("in/scan.pdf", pdf(SCAN))
    assert quotes('"want a new pier"') == ""
    assert "No text can be had from in/scan.pdf" in quotes('"nobody said this"')


def test_single_marks_count_only_when_strict(quotes):
    text = """The council's "want a new pier" and the members' view, 'nobody said this', aren't alike."""
    assert quotes(text) == ""
    assert quotes(text, strict=True).count("is not in") == 1


@pytest.mark.parametrize(
    "quotation", ["The office does … want a new pier", "... want a new pier", "does [now] want a new"]
)
def test_when_strict_a_gap_may_not_hide_a_negation(quotes, quotation):
    assert quotes(f'"{quotation}"') == ""
    assert "by “not”" in quotes(f'"{quotation}"', strict=True)


def test_when_strict_a_harmless_gap_passes(quotes):
    assert quotes('"The office does not want … at all"', strict=True) == ""


@pytest.mark.parametrize(
    ("text", "bounds", "failure"),
    [
        ("book NOW", Bounds(1, None), ""),
        ("Coeur d'Alene", Bounds(1, 1), ""),
        ("https://example.org/a", Bounds(1, 1), ""),
        ("Paris", Bounds(1, None), "does not contain"),
        ("secret", Bounds(0, 0), ""),
        ("now", Bounds(1, 1), "2 times, and needs exactly 1"),
        ("now", Bounds(0, 0), "may have none"),
    ],
)
def test_contains(inside, text, bounds, failure):
    inside.write("a.md", "**Book**\nnow in [Coeur d’Alene](https://example.org/a), now, by comparison. <!-- secret -->")
    said = " ".join(documents.contains(["*.md"], [text], bounds))
    assert failure in said and bool(said) == bool(failure)


@pytest.mark.quick
def test_the_commands(w):
    for name, text in {"a": "Book now", "b": "Later", "c": " \n"}.items():
        w.write(f"pages/{name}.md", text)
    w.clew("check", "count", "pages/*.md", "--exactly", "2").exits(0)
    assert "do not count: pages/c.md" in w.clew("check", "count", "pages", "--at-least", "3").exits(3).text
    w.clew("check", "count", "none/*.md", "--at-most", "0").exits(0)
    w.clew("check", "count", "pages", "--exactly", "2", "--at-most", "3").exits(2)
    expanded = w.clew("check", "contains", "pages/a.md", "pages/b.md", "book now").exits(3).text
    assert "pages/b.md: it does not contain “book now”" in expanded and "a.md" not in expanded


def test_contains_reads_across_a_pdfs_hyphens(quotes):
    assert not list(documents.contains(["in/paper.pdf"], ["cannot run", "well-known flood"], Bounds(1, None)))


def test_a_scan_is_cited_as_one_that_could_not_be_read(inside):
    inside.write("scan.pdf", pdf(SCAN))
    inside.write("brief.md", "Nothing.")
    assert "Say there that it could not be read. scan.pdf has no text" in next(
        documents.cites("brief.md", ["scan.pdf"])
    )
