"""Two branches' memories merge, and a conflict that is left in one harms no briefing."""

from datetime import date

import pytest

from clew.memory import Memory
from clew.memory.layout import LAYOUTS

from support.world import HONEST, boxes, plan

KINDS = ("decision", "lesson", "constraint", "tool", "dead-end")


def on_two_branches(w, change):
    w.sh("git add -A; git commit -qm start --allow-empty; git branch left; git branch right")
    for side in ("right", "left"):
        w.sh(f"git switch -q {side}")
        change(side)
        w.sh("git add -A; git commit -qm notes")


def add_some(side):
    for kind in KINDS:
        Memory().add(kind, f"{side}-{kind}-mark")
    Memory().add("log", f"{side}-task-mark. Result: {side}-result-mark. Next: {side}-next-mark")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fresh_clone_merges_and_keeps_both(inside, layout, monkeypatch):
    Memory().init(layout)
    on_two_branches(inside, add_some)
    inside.sh("git clone -q . $SIDE/clone; cd $SIDE/clone; git merge -q --no-edit origin/right")
    merged = Memory(inside.side / "clone")
    text = "".join(path.read_text() for path in merged.root.rglob("*.md"))
    assert all(f"{side}-{kind}-mark" in text for side in ("left", "right") for kind in (*KINDS, "result", "next"))
    assert merged.check() == []


def test_two_session_notes_merge_section_by_section(inside):
    Memory().init("index")
    on_two_branches(inside, add_some)
    inside.sh("git merge -q --no-edit right")
    _, built, _, _, _, dead_ends, still_open = inside.read(f"sessions/{date.today()}.md").split("\n## ")
    assert (built.count("-task-"), dead_ends.count("-dead-end-"), still_open.count("-next-")) == (2, 2, 2)


def test_a_memory_that_was_made_by_hand_merges_with_no_new_file(inside):
    inside.write("MEMORY.md", "# M\n\n## Decisions\n\n- Mine\n")
    on_two_branches(inside, lambda side: Memory().add("decision", f"{side}-mark"))
    inside.sh("git merge -q --no-edit right")
    assert inside.read("MEMORY.md").count("-mark") == 2 and not (inside.repo / ".gitattributes").exists()


def test_an_entry_that_a_merge_brings_back_is_stale(inside):
    Memory().add("decision", "Mail goes through Postbox")
    on_two_branches(
        inside, lambda side: Memory().resolve("Postbox") if side == "left" else Memory().add("decision", "Use Go")
    )
    inside.sh("git merge -q --no-edit right")
    [finding] = Memory().check()
    assert "has been retired" in finding.message and "Postbox" not in Memory().brief()


def test_a_run_commits_the_attributes_that_init_wrote_and_no_other_change_to_them(w):
    w.setup(plan(boxes(1)), files={".gitattributes": "*.png binary"})
    w.clew("memory", "init").exits(0)
    w.sh("cp .gitattributes $SIDE; echo '* text' >> .gitattributes")
    assert ".gitattributes" in w.run().exits(2).text
    w.sh("cp $SIDE/.gitattributes .")
    w.run().exits(0)
    assert w.clean() and w.read(".gitattributes").startswith("*.png binary\n#")


def test_two_plans_that_ran_in_worktrees_merge(w):
    w.clew("memory", "init").exits(0)
    w.setup(plan(boxes(1)), HONEST + '; echo "Learning: Taught by $T"', {"b.md": plan(boxes(1, 2))})
    for name in ("PRD.md", "b.md"):
        w.run(name, "--worktree").exits(0)
    w.sh("git merge -q --no-edit clew/prd; git merge -q --no-edit clew/b")
    assert w.read("MEMORY.md").count("Taught by") == 2 and w.clean()


@pytest.mark.parametrize("path", ["MEMORY.md", f"memory/{date.today()}.md"])
def test_conflict_markers_are_a_finding_and_reach_no_briefing(inside, path):
    inside.write(path, "# M\n\n<<<<<<< HEAD\n- Port 80\n||||||| base\n- Port 79\n=======\nPort 81\n>>>>>>> other\n")
    assert [(finding.line, finding.message) for finding in Memory().check()] == [(3, "the markers of a merge conflict")]
    shown = Memory().brief("port") + "".join(hit.text for hit in Memory().search("port", semantic=False))
    assert (
        "Port 80" in shown
        and "Port 81" in shown
        and not any(mark in shown for mark in ("<<<", "===", "|||", ">>>", "79"))
    )


def test_a_conflict_hides_no_other_finding_in_its_file(inside):
    old = "- 2020-01-02: Half built <!--clew:state-->\n"
    inside.write("MEMORY.md", f"# M\n\n## Current state\n<<<<<<< HEAD\n{old}=======\n>>>>>>> other\n")
    conflict, stale = Memory().check()
    assert (conflict.line, stale.line, stale.kind) == (4, 5, "changed")
    inside.sh(stale.fix.partition("If not: ")[2])
    assert Memory().check() == [conflict] and inside.read("MEMORY.md").endswith("HEAD\n=======\n>>>>>>> other\n")


def test_the_next_write_untangles_sections_that_a_merge_has_repeated(inside):
    inside.write("MEMORY.md", "# M\n\n## Next action\n- Ship\n## Decisions\n- Mine\n")

    def add(side):
        for kind, text in (("decision", "choice"), ("entity", "thing"), ("fact", "truth"), ("blocker", "wall")):
            Memory().add(kind, f"{side}-{text}")

    on_two_branches(inside, add)
    inside.sh("git merge -q --no-edit right")
    assert "back under their headings" in str(Memory().add("lesson", "Any"))
    sections = inside.read("MEMORY.md").split("\n## ")[2:6]
    assert [part.count(text) for part, text in zip(sections, ("choice", "thing", "truth", "wall"), strict=True)] == [
        2
    ] * 4


def test_the_first_entry_in_a_memory_made_by_hand_says_how_every_clone_can_merge(inside):
    inside.write("MEMORY.md", "# M\n")
    assert ["clew memory init" in str(Memory().add("fact", text)) for text in ("One", "Two")] == [True, False]


def test_the_plan_is_not_shipped_when_a_run_commits_it_with_a_new_memory(w):
    w.setup("", files={"a.txt": "a"})
    w.sh("git rm -q PRD.md; git commit -qm 'No plan'")
    w.write("PRD.md", plan(boxes(1)))
    w.clew("memory", "init").exits(0)
    w.run().exits(0)
    w.clew("ship", "--branch", "shipped").exits(0)
    assert {*w.sh("git ls-tree --name-only shipped").split()} == {
        ".gitattributes",
        "MEMORY.md",
        "TOOLS.md",
        "a.txt",
        "out",
    }
