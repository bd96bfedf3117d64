"""Each layout is written in its own shape, and other tools' memories are used where they are."""

from datetime import date

import pytest

from clew.memory import Memory
from clew.memory.prompting import for_prompt

from support.world import HONEST, boxes, plan

TODAY = date.today()
OTHERS = {
    "USER.md": "# About the user\n- THEIRS\n",
    ".serena/memories/suggested_commands.md": "# Commands\n- THEIRS\n",
    ".planning/STATE.md": "---\nstatus: open\n---\n# State\n## Current Position\nTHEIRS\n### Decisions\n- One\n",
}


@pytest.mark.parametrize(
    "text",
    ["Fixed it. Result: it works. Next: ship it", "Task: Fixed it.\n**Result:** it works.\n- Next step: ship it"],
)
def test_a_log_entry_has_its_task_result_and_next_step_on_lines_of_their_own(inside, text):
    assert inside.read(Memory().add("log", text).path).endswith(
        " Fixed it.\n  - Result: it works.\n  - Next: ship it\n"
    )


def test_a_session_note_has_its_sections_and_ship_leaves_them_out(w):
    w.clew("memory", "init", "--layout", "index").exits(0)
    report = r"printf 'Summary: BUILT\nDecision: CHOSEN\nDead end: DEAD\nFollow-up: OPEN\n'"
    w.setup(plan(boxes(2)), f"first && {{ touch x; echo 'Result: done'; exit; }}; {HONEST}; {report}")
    w.run().exits(0)
    sections = w.read(f"sessions/{TODAY}.md").split("\n## ")[1:]
    wanted = ("BUILT", "`out/t1`", "Result: failed", "CHOSEN", "DEAD", "OPEN")
    assert all(mark in section for mark, section in zip(wanted, sections, strict=True))
    assert "\n\n\n" not in w.read(f"sessions/{TODAY}.md") and not sections[-1].endswith("\n\n")
    assert sections[-1].count("Next:") == sections[-1].count("OPEN") == 1
    w.clew("ship", "--branch", "shipped").exits(0)
    assert "sessions" not in w.sh("git ls-tree -r shipped") and "CHOSEN" in w.sh("git show shipped:memory/decisions.md")


def test_a_session_of_the_released_shape_gains_sections(inside):
    Memory().init("index")
    inside.write(path := f"sessions/{TODAY}.md", f"# {TODAY}\n\n- 09:00 EARLIER\n")
    Memory().add("log", "LATER. Problem: HARD")
    assert inside.read(path).startswith(f"# {TODAY}\n\n- 09:00 EARLIER\n\n## What was built\n")
    assert "### Problems\n- HARD" in Memory().brief() and "EARLIER" in Memory().brief()


def test_the_index_layout_has_entities(inside):
    assert "memory/entities.md" in Memory().init("index")
    assert Memory().add("entity", "An Order has lines").path == "memory/entities.md"


def test_a_small_memory_is_briefed_whole(inside):
    names = ("architecture", "conventions", "decisions", "known-issues")
    for name in names:
        inside.write(f"memory/{name}.md", f"# Notes\n{name.upper()} " + "word " * 150)
    for text in (Memory().brief(), for_prompt(inside.repo, "x", 14_000).lasting):
        assert all(name.upper() in text for name in names) and "Read when" not in text


@pytest.mark.parametrize(
    ("path", "home"), [*zip(OTHERS, ("MEMORY.md", ".serena/memories/decisions.md", ".planning/STATE.md"), strict=True)]
)
def test_another_tools_memory_is_briefed_and_added_to(inside, path, home):
    inside.write(path, OTHERS[path])
    assert Memory().add("decision", "OURS").path == home
    Memory().add("log", "DONE")
    assert all(mark in Memory().brief() for mark in ("THEIRS", "OURS", "DONE")) and Memory().check() == []
    assert (inside.repo / "MEMORY.md").exists() == (path == "USER.md")


@pytest.mark.parametrize("layout", ["journal", "bank", "index"])
@pytest.mark.parametrize("path", OTHERS)
def test_beside_the_projects_own_it_is_only_read(inside, layout, path):
    Memory().init(layout)
    inside.write(path, OTHERS[path])
    for kind in ("state", "tool", "preference", "decision"):
        Memory().add(kind, f"A {kind}")
    assert "THEIRS" in Memory().brief() and inside.read(path) == OTHERS[path]


def test_a_manual_that_is_called_user_is_no_memory(inside):
    inside.write("USER.md", "# User guide\nPress it.\n")
    Memory().add("fact", "OURS")
    assert "Press it" not in Memory().brief()
