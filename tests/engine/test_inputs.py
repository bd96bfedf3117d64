"""Whole runs over documents, and over plans in which a person wrote something that clew does not act on."""

from support.documents import SCAN, docx, pdf
from support.world import DONE, HONEST, PASSES_REVIEWS, TAKES_NOTES, boxes, plan

SOURCES = {
    "in/a.pdf": pdf("The ferry stops in flood"),
    "in/b.docx": docx("The bridge needs a pier"),
    "in/c.html": "<script>NOISE</script><p>The tunnel costs <b>too</b> much</p>",
}
MAP_REDUCE = plan("- Sources: `in/*`\n- Context: map-reduce\n" + boxes(1))


def everywhere(w):
    """What lint, a dry run, the run, its last prompt and the report say."""
    said = [w.clew("lint").exits(0).out, w.run("--dry-run").exits(0).out, w.run().exits(0).text]
    return [*said, w.calls()[-1].prompt, w.clew("report").exits(0).out.partition("Remaining risk")[2]]


def test_notes_are_taken_on_the_text_of_documents(w):
    w.setup(MAP_REDUCE, TAKES_NOTES + HONEST, SOURCES)
    w.run().exits(0)
    first, second, third = (call.prompt for call in w.calls("extract"))
    assert "[Page 1]\nThe ferry stops" in first and "needs a pier" in second
    assert "costs too much" in third and "NOISE" not in third


def test_an_agent_can_read_a_document_in_the_way_that_it_is_told(w):
    reads = 'grep -q "clew text FILE" "$CALL.prompt" && clew text in/a.pdf > seen.txt; '
    w.setup(plan("- Sources: `in/*`\n" + boxes(1)), reads + HONEST, SOURCES)
    w.run().exits(0)
    assert "ferry stops in flood" in w.read("seen.txt")


def test_a_scan_is_named_everywhere(w):
    w.setup(MAP_REDUCE, TAKES_NOTES + HONEST, SOURCES | {"in/scan.pdf": pdf(SCAN)})
    for said in everywhere(w):
        assert said.count("in/scan.pdf has no text, so it is probably a scan. Add a text layer") == 1


def test_a_broken_file_of_a_list_is_named_everywhere(w):
    w.setup(plan("- [ ] Sum up {item}\n  - For each: `in/*`\n"), "date +%N > sum" + DONE, {"in/a.pdf": b"%PDF-1.4"})
    for said in everywhere(w):
        assert "in/a.pdf is damaged" in said


def test_a_missing_extra_is_named_everywhere_and_html_needs_none(w):
    (w.side / "sitecustomize.py").write_text("import sys; sys.modules.update(pypdfium2=None, mammoth=None)")
    w.env["PYTHONPATH"] = str(w.side)
    w.setup(MAP_REDUCE, TAKES_NOTES + HONEST, SOURCES)
    for said in everywhere(w):
        assert "in/a.pdf: reading it needs the `documents` extra" in said
    assert [call.item for call in w.calls("extract")] == ["in/c.html"]


def test_a_note_with_an_invented_quotation_is_sent_back(w):
    note = """[ $CLEW_ROLE = extract ] && { mkdir -p "${CLEW_OUTPUT%/*}"; first && how=runs || how=stops
      echo "It says \\"The ferry $how in flood\\"." > "$CLEW_OUTPUT"; exit; }\n"""
    w.setup(MAP_REDUCE, note + HONEST, {"in/a.pdf": SOURCES["in/a.pdf"]})
    w.run().exits(0)
    _, second = w.calls("extract")
    assert "nearest is in in/a.pdf, page 1: “The ferry stops in flood”" in second.prompt


def test_a_missing_skill_is_found_before_a_run(w):
    w.setup(plan("- Skill: porting\n" + boxes(1)))
    for command in (["lint"], ["run", "--dry-run"], ["run"]):
        assert "porting" in w.clew(*command).exits(2).text


def test_a_run_starts_by_naming_all_that_it_will_not_act_on(w):
    vague = "".join(f"- [ ] Step {n}\n  - Verify: `echo {n}`\n" for n in range(7))
    rest = "\n## Escape Hatches\n- Stop after 2 rounds\n\n## State\n- Blockers: Legal must agree\n"
    w.setup(plan(boxes(2) + vague) + rest)
    for _ in range(2):
        said = w.run("--once").exits(4).text
        assert "Max iterations: 2" in said and "Legal must agree" in said and "2 more warnings" in said
        assert "Legal must agree" in w.calls()[-1].prompt


def test_a_line_that_is_almost_a_box_blocks_the_end_until_it_is_one(w):
    w.setup(plan(boxes(1) + "- [!] Create out/t2\n"))
    assert "not quite a box" in w.run().exits(3).text
    w.sh("sed -i 's/\\[!]/[ ]/' PRD.md; git commit -qam box")
    w.run().exits(0)
    assert w.made() == 2


def test_a_manual_check_starts_no_agent_unless_a_person_asks_for_one(w):
    manual = "#### Manual Verification:\n- [ ] It looks right\n- [ ] It feels fast\n"
    w.setup(plan(boxes(1) + manual), PASSES_REVIEWS + 'date +%N > work; [ -n "$T" ] && work' + DONE)
    assert "clew approve 1.2" in w.run().exits(3).text
    w.clew("approve", "1.2").exits(0)
    w.run().exits(3)
    assert len(w.calls()) == 1
    w.clew("tell", "--action", "1.3", "It lags").exits(0)
    w.run().exits(3)
    assert "It lags" in w.calls()[1].prompt
    w.clew("approve", "1.3").exits(0)
    w.run().exits(0)
    assert w.evidence() == ["verified", "approved", "approved"]
