import pytest

from clew.checks import documents

A = "The ferry can’t run when the river\nis in **flood**. It lost 4.5 days, and carried 610 people.\n"
B = "A new bridge would last a century. 新桥可以使用一百年。\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    def files(**texts):
        for name, text in texts.items():
            path = tmp_path / f"{name.replace('_', '/')}.md"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    monkeypatch.chdir(tmp_path)
    files(src_a=A, src_b=B)
    return files


@pytest.mark.quick
def test_from_the_command_line(w):
    w.write("a.md", "one two three\n")
    assert w.clew("check", "exists", "a.md").exits(0).text == ""
    said = w.clew("check", "length", "a.md", "gone.md", "--max-words", "2").exits(3).out
    assert (
        said == "a.md: it has 3 words, and may have 2. Cut at least 1.\ngone.md: this file does not exist. Write it.\n"
    )
    w.clew("check", "length", "a.md").exits(2)


def test_exists(files):
    files(blank="\ufeff \r\n", picture=b"\x89PNG\0", **{"[id]": "x"})
    failures = list(documents.exists(["src", "picture.md", "[id].md", "blank.md", "no.md", "out/*.md"]))
    assert [failure.partition(".md: ")[2].partition(".")[0] for failure in failures] == [
        *("this file is empty", "this file does not exist", "no file matches")
    ]


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_headings(files, encode):
    text = "Title\n=====\n## 1. **FINDINGS:**\n### More\nx\n## Limits\n<!-- later -->\n## Code\n```\n## Risks\n```\n"
    files(doc=encode(text))
    empty, absent = documents.headings("doc.md", ["Title", "## Findings", "code", "Limits", "Risks"])
    assert "nothing under the heading “Limits”" in empty and "Add `## Risks`" in absent


def test_length(files):
    files(doc="---\ntitle: x\n---\n# One\n- two | three <!-- not\nthese -->\n四五\n" + "-" * 401)
    assert not list(documents.length(["doc.md"], 5, 5, 10))
    assert [failure.split(". ")[1] for failure in documents.length(["doc.md"], 7, None, 9)] == [
        *("Add at least 2.", "Cut at least 1")
    ]


@pytest.mark.parametrize(
    "text",
    [
        'It says "the ferry can\'t run when\nthe river is in flood" (a.md), as a "last resort".',
        "So “The ferry … [often] in flood. It lost 4.5 days” and «would last a century».",
        '"carried 610 people" (a.md) and "last a century" ([paper](src/b.md)).',
        'In a.md it "carried 610 people". In b.md one "would last a century".',
        "> A new bridge would\n> last a century.\n> — The estimate, b.md",
        "> A new bridge would last a century. (`src/b.md`)",
        '> "It lost 4.5 days" (a.md)\n\n> [!NOTE]\n> My own remark here.',
        "报告说「可以使用一百年」。",
        '"carried 610 people" `"not a real quotation"` <a title="nor is this one">\n```\n"nor is this one"\n```',
        'A 5" pipe and a 7" pipe "carried 610 people".',
        '"[T]he ferry can\'t run"',
        'As a.md has it, it "carried 610 people", unlike what b.md says.',
        "> It lost 4.5 days. (a.md, p. 3)",
        "> It lost 4.5 days.\n> Source: a.md",
        '"carried 610 people" [1] ``say "not a real quotation"``\n\n[1]: src/a.md "The title of a link"',
    ],
)
def test_true_quotations(files, text):
    files(doc=text)
    assert list(documents.quotes("doc.md", ["src/*.md"], 1)) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            '\nIt "lost 45 days, and carried" (a.md).',
            "doc.md:2: “lost 45 days, and carried” is not in src/a.md. The near",
        ),
        ('"would last a century" (a.md), unlike b.md', "is from src/b.md, not src/a.md"),
        ('"It lost ... the ferry"', "is not in"),
        ('"carried 610 peo"', "is not in"),
        ("> The ferry can run when the river is in flood.", "Copy the source's own words"),
        ('"[the ferry is doomed] in flood"', "it has 0 quotations"),
        ('"carried 610 people" (made-up.md)', "is from src/a.md, not made-up.md"),
        ('"carried 610 people"[^x], unlike a.md\n\n[^x]: See b.md', "is from src/a.md, not src/b.md"),
        ('In b.md it "carried 610 people". In a.md it did not.', "is from src/a.md, not src/b.md"),
        ("> It lost 4.5 days — and sank at 9.30", "is not in"),
        ("> **All** of this is invented.", "is not in"),
        ("- > All of this is invented.", "is not in"),
        ("“The mayor denied that it “carried 610 people” at all”", "is not in"),
        ("No quotation at all.", "it has 0 quotations, and needs 1"),
    ],
)
def test_false_quotations(files, text, said):
    files(doc=text)
    [failure] = documents.quotes("doc.md", ["src", "doc.md"], 1)
    assert said in failure


@pytest.mark.parametrize("form", ['“{}"', '"{}”', '" {} "', "»{}«", "”{}”", "&quot;{}&quot;", '"{}', 'x <y "{}" z> 3'])
def test_no_way_of_marking_a_quotation_hides_it(files, form):
    files(doc="He said " + form.format("the bridge is safe"))
    [failure] = documents.quotes("doc.md", ["src"], 0)
    assert "“the bridge is safe” is not in" in failure


def test_a_source_is_quoted_as_it_reads(files):
    source = "See [the survey](http://x.org/s) by Tom &amp; <b>Jo</b>[^2], an inter-\nnational team. Growth was <5%."
    files(src_c=source, doc='"See the survey by Tom & Jo, an international team" and "Growth was >5%"')
    [failure] = documents.quotes("doc.md", ["src"], 2)
    assert "“Growth was >5%” is not in" in failure


def test_neither_a_repeat_nor_the_document_itself_is_evidence(files, tmp_path):
    files(src_doc='"all of it invented", "all of it invented"')
    few, *false = documents.quotes("src/doc.md", [str(tmp_path / "src")], 2)
    assert "it has 1 different quotation, and needs 2" in few and len(false) == 2


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("## [Findings](http://x.org) {#f}\nx", True),
        ('## II. Findings <a id="f"></a>\nx', True),
        ("# T\n**1 Findings**\n---\nx", True),
        ("```\n<!--\n```\n## Findings\nx --> y", True),
        ("---\n# Findings\ntitle: x\n---\n", False),
        ("## Findings\n```\n```\n1.\n\n<br>&nbsp;\n", False),
    ],
)
def test_headings_are_those_that_a_reader_sees(files, text, passes):
    files(doc=text)
    assert (not list(documents.headings("doc.md", ["Findings"]))) == passes


def test_markup_is_no_length(files):
    files(doc='1. [one two](http://x.org "a b") <span class="c d">three</span>\n```python\nfour\n```\n')
    assert not list(documents.length(["doc.md"], 4, 4, None))


def test_a_citation_names_that_very_file(files):
    files(doc="summaries/a.md, _b.md_, [x](src/d%20e.md), Caf\xe9.md", **{"src_Cafe\u0301": "x", "src_d e": "x"})
    [failure] = documents.cites("doc.md", ["src"])
    assert "never cites src/a.md" in failure


def test_cites(files):
    files(other_b="x", doc="See [it](../src/a.md). Not data.md, b.md or <!-- src/b.md -->, but other/b.md.")
    assert list(documents.cites("doc.md", ["src", "other"])) == [
        "doc.md: it never cites src/b.md. Use that source, and name it as (src/b.md)."
    ]


@pytest.mark.parametrize(("source", "said"), [("none/*", "no such source"), ("scan.md", "no text")])
def test_a_source_that_cannot_be_read_is_named(files, source, said):
    files(scan=b"%PDF-1.7", doc='"one two three"')
    with pytest.raises(documents.Unreadable, match=said):
        list(documents.quotes("doc.md", [source], 1))


def test_distinct(files):
    files(src_c=A.replace("610", "720").upper(), src_d=f"# Findings\n{B[:12]} is what the town wants most of all.")
    [failure] = documents.distinct(["src"], 0.6)
    assert failure.startswith("src/c.md: it shares 88% of its wording with src/a.md")
