"""The text of documents, and what is said of those that have none."""

import datetime

import pytest

from clew.repo import extracting, sources, store

from support.documents import SCAN, docx, pdf, slides, xlsx

PAGE = "<title>T</title><script>var x;</script><h2>Costs</h2><ul><li><p>Too <b>much</b>&nbsp;now<sup>1</sup></ul>"


@pytest.fixture
def measure(inside):
    def measure(name, data):
        inside.write(name, data)
        return sources.measure_one(inside.repo, name)

    return measure


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("a.pdf", pdf("One\nTwo\fThree\nFour", "Five"), "[Page 1]\nOne\nTwo\nThree\nFour\n\n[Page 2]\nFive\n\n"),
        ("A.DOCX", docx("The ﬁrst", "Größe"), "The first\n\nGröße\n"),
        ("a.pptx", slides(("Ferry", "Say it slowly")), "[Slide 1]\nFerry\nNotes: Say it slowly\n"),
        ("a.xlsx", xlsx(S=[["a", 2.0], [], [datetime.date(2020, 1, 2)]]), "[Sheet S]\na | 2\n2020-01-02\n"),
    ],
    ids=["pdf", "docx", "pptx", "xlsx"],
)
def test_what_is_measured_is_what_is_read(inside, measure, name, data, text):
    assert measure(name, data) == sources.Source(name, text.count("\n"), has_text=True)
    assert sources.read(inside.repo / name) == text


def test_html_is_code_unless_it_is_read_as_a_page(tmp_path):
    (tmp_path / "a.html").write_text(PAGE)
    assert sources.read(tmp_path / "a.html") == PAGE
    assert sources.read(tmp_path / "a.html", as_page=True) == "T\n\n## Costs\n\n- Too much now 1\n"


@pytest.mark.parametrize(
    ("name", "data", "cause", "fix"),
    [
        ("scan.pdf", pdf(SCAN, SCAN), "probably a scan", "OCR"),
        ("locked.pdf", pdf("Secret", password=True), "is encrypted", "no password"),
        ("cut.pdf", pdf("Text")[:40], "damaged", "again"),
        ("login.pdf", b"<html>Sign in</html>", "not a PDF", "again"),
        ("garbled.pdf", pdf("!q #z $k %j &x\n" * 55 + "\f" + "!q #z $k %j &x\n" * 55), "garbled", "OCR"),
        ("empty.pdf", b"", "is empty", "again"),
        ("lfs.pdf", b"version https://git-lfs.github.com/spec/v1\n", "pointer", "git lfs pull"),
        ("locked.docx", b"\xd0\xcf\x11\xe0\0", "is encrypted", "no password"),
        ("cut.docx", docx("Text")[:60], "damaged", "save it again"),
        ("other.xlsx", docx("Text"), "not what its name says", "save it again"),
        ("blank.docx", docx(), "has no text", "OCR"),
        ("old.doc", b"\xd0\xcf\x11\xe0\0", "does not read .doc", ".docx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_that_cannot_be_read_is_named_with_the_fix(measure, name, data, cause, fix):
    source = measure(name, data)
    assert not source.has_text and source.problem.startswith(name)
    assert cause in source.problem and fix in source.problem


def test_a_scanned_page_among_others_is_named(measure):
    source = measure("a.pdf", pdf("Typed", SCAN, "Typed"))
    assert source.has_text and "only a picture on page 2" in source.problem


def test_one_past_the_size_is_named(measure, monkeypatch):
    monkeypatch.setattr(extracting, "MAX_BYTES", 100)
    assert "the most that clew reads" in measure("a.pdf", pdf("Text")).problem


def test_the_text_is_cached_outside_the_work_tree_by_content(inside, measure):
    measure("a.pdf", pdf("Old"))
    [cached] = store.extracted_texts().iterdir()
    assert not cached.is_relative_to(inside.repo)
    cached.write_text("From the cache")
    assert sources.read(inside.repo / "a.pdf") == "From the cache"
    measure("a.pdf", pdf("New"))
    assert "New" in sources.read(inside.repo / "a.pdf")


@pytest.mark.quick
def test_clew_text_prints_pages(w):
    w.write("a.pdf", pdf("One", "Two", "Three"))
    assert w.clew("text", "a.pdf", "--pages", "2-3").exits(0).out.split() == [
        "[Page",
        "2]",
        "Two",
        "[Page",
        "3]",
        "Three",
    ]
    assert "has only 3" in w.clew("text", "a.pdf", "--pages", "9").exits(2).err


def test_the_lock_file_of_an_open_document_is_no_source(tmp_path):
    assert sources.measure(tmp_path, ["in/~$memo.docx"], ["in/*"]) == []
