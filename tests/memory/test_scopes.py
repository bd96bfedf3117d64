"""Whose memory is read and written: a person's, a named agent's, a subproject's, or another work tree's."""

import pytest

from clew.base.errors import ClewError
from clew.memory import Memory, find_root
from clew.memory.kinds import KINDS, OF_THE_MOMENT
from clew.memory.layout import LAYOUTS

from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until

TEACHES = HONEST + r"; printf 'Decision: DECIDED\nLearning: LEARNT\n'"


def test_a_persons_preferences_reach_every_briefing_and_prompt_and_no_commit(w):
    w.clew("memory", "add", "--kind", "preference", "--personal", "PERSONAL spelling").exits(0)
    assert "PERSONAL" in w.clew("memory", "brief").exits(0).out and not w.sh("git status --porcelain")
    w.setup(plan(boxes(2)))
    w.run("--once").exits(4)
    w.clew("memory", "init").exits(0)
    w.run().exits(0)
    assert all("PERSONAL" in call.prompt for call in w.calls())
    assert not w.sh("git log --all -S PERSONAL; git log --all --grep PERSONAL")
    w.clew("memory", "resolve", "--personal", "spelling").exits(0)
    assert "PERSONAL" not in w.clew("memory", "brief").out


def test_what_is_about_one_project_cannot_be_personal(inside):
    with pytest.raises(ClewError, match="one project"):
        Memory.personal().add("blocker", "The bank is shut")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_named_agents_share_the_project_and_keep_their_own(inside, layout, monkeypatch):
    Memory().init(layout)
    Memory().add("constraint", "SHARED rule")
    for name in ("support", "growth"):
        home = Memory(agent=name).add("lesson", f"{name}-lesson on refunds").path.removesuffix("MEMORY.md")
        Memory(agent=name).add("log", f"{name}-log on refunds")
        inside.write(f"{home}SOUL.md", f"I am {name}-soul.\n")
    assert "support-" not in Memory().brief("refunds") and Memory().check() == []
    monkeypatch.setenv("CLEW_AS", "Support")
    briefing = Memory().brief("refunds")
    assert all(mark in briefing for mark in ("SHARED", "support-lesson", "support-log", "support-soul"))
    assert "growth-" not in briefing and len(Memory().search("refunds", 9, semantic=False)) == 4


def test_a_name_cannot_leave_the_memorys_folder(inside):
    with pytest.raises(ClewError, match="cannot be the name"):
        Memory(agent="../x")


def test_a_named_agents_run_keeps_its_log_and_lessons_and_shares_its_decisions(w):
    w.clew("memory", "init").exits(0)
    w.setup(plan(boxes(1)), TEACHES)
    w.run("--as", "support").exits(0)
    assert "DECIDED" in w.read("MEMORY.md") and "LEARNT" not in w.read("MEMORY.md") and w.clean()
    assert w.sh("grep -rl LEARNT memory | wc -l; ls memory").split() == ["2", "agents"]


def test_a_run_uses_the_memory_that_its_plans_folder_has(w):
    files = {"svc/PRD.md": plan(boxes(1)), "svc/MEMORY.md": "# M\n- INNER\n", "MEMORY.md": "# M\n- OUTER\n"}
    w.setup("", f"touch $SIDE/up; {WAIT_FOR_GO}; {TEACHES}", files)
    runner = w.start("svc/PRD.md")
    assert until((w.side / "up").exists)
    w.sh("cd svc; clew memory add --kind fact MEANWHILE; touch $SIDE/go")
    runner.wait()
    assert "INNER" in w.calls()[0].prompt and "OUTER" not in w.calls()[0].prompt and w.clean()
    assert "DECIDED" in w.read("svc/MEMORY.md") and "MEANWHILE" in w.read("svc/MEMORY.md")
    assert w.read("MEMORY.md") == files["MEMORY.md"]


def test_the_folder_that_holds_the_projects_memory_is_no_subproject(inside):
    inside.write("docs/memory/decisions.md", "- a\n")
    assert find_root(inside.repo / "docs") == find_root(inside.repo / "docs/memory") == inside.repo


@pytest.mark.parametrize(
    ("layout", "ignored"),
    [("journal", "MEMORY.md\nTOOLS.md\nmemory/"), ("journal", "memory/"), ("bank", "memory-bank/")],
)
def test_ignored_memory_is_read_and_written_from_a_worktree(w, layout, ignored):
    w.clew("memory", "init", "--layout", layout).exits(0)
    w.clew("memory", "add", "--kind", "log", "EARLIER").exits(0)
    w.setup(plan(boxes(1)), TEACHES, {".gitignore": ignored})
    w.run("--worktree").exits(0)
    w.sh("git worktree add -q $SIDE/mine; cd $SIDE/mine; clew memory add --kind log ELSEWHERE")
    there = w.sh("cd $SIDE/mine; clew memory brief; clew memory search --no-semantic earlier; clew memory check")
    assert "EARLIER" in w.calls()[0].prompt and there.count("EARLIER") == 2
    assert all(mark in w.clew("memory", "brief").out for mark in ("LEARNT", "ELSEWHERE"))


@pytest.mark.parametrize("flags", [(), ("--worktree",)])
def test_linked_memory_is_written_by_a_run_and_not_by_a_dry_run(w, flags):
    w.sh("echo '- SHARED' > $SIDE/MEMORY.md; ln -s $(realpath --relative-to=. $SIDE/MEMORY.md) MEMORY.md")
    w.setup(plan("- [ ] Create out/t1 for {item}\n  - Items: a\n"), TEACHES)
    w.run("--dry-run").exits(0)
    assert w.read("MEMORY.md") == "- SHARED\n"
    w.run(*flags).exits(0)
    assert "SHARED" in w.calls()[0].prompt and "DECIDED" in w.read("MEMORY.md") and (w.repo / "MEMORY.md").is_symlink()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in OF_THE_MOMENT])
def test_whatever_can_be_personal_is_briefed(inside, kind):
    Memory.personal().add(kind, "MINE alone")
    assert "MINE alone" in Memory().brief()
