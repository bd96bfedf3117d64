"""Prompts and messages say what is so now."""

import re

import pytest

from clew.engine.judging.review import in_order

from support.world import DONE, HONEST, boxes, one, plan


def patch(path, lines):
    return f"diff --git a/{path} b/{path}\n" + f"+a line of {path}\n" * lines


def test_a_reviewers_diff_has_the_files_in_question_first_and_lock_files_last():
    sizes = {"a/yarn.lock": 9_000, "b.py": 9_000, "c.py": 3, "named.py": 3, "verify.sh": 200}
    diff = in_order("".join(patch(*each) for each in sizes.items()), ["It edits verify.sh."], "Fix named.py")
    assert re.findall(r"^diff --git a/(\S+)", diff, re.M) == ["verify.sh", "named.py", "b.py", "c.py"]
    assert patch("verify.sh", 200) in diff and patch("c.py", 3) in diff and len(diff) <= 22_000
    assert diff.startswith("Changed: verify.sh, named.py, b.py, c.py, a/yarn.lock\n")


@pytest.mark.parametrize("layout", ["journal", "bank", "index"])
def test_undone_work_leaves_the_prompt(w, layout):
    report = "".join(
        f"; echo '{label}: UNDONE-MARK as {label}'" for label in ("Summary", "Decision", "Handoff", "Learning")
    )
    w.clew("memory", "init", "--layout", layout).exits(0)
    w.setup(
        plan(boxes(2)),
        f"[ $T = out/t2 ] && {{ {HONEST}; echo 'Learning: KEPT-MARK'; exit; }}; touch stray.bak; {HONEST}{report}",
    )
    w.run().exits(0)
    w.clew("undo", "1").exits(0)
    prompt = w.clew("next").exits(0).out
    assert "UNDONE-MARK" not in prompt and "stray.bak" not in prompt and "KEPT-MARK" in prompt


def test_what_two_iterations_decided_stands_until_both_are_undone(w):
    w.clew("memory", "init").exits(0)
    w.setup(plan(boxes(2)), f"{HONEST}; echo 'Decision: BOTH-MARK'")
    w.run().exits(0)
    w.clew("undo", "2").exits(0)
    assert "BOTH-MARK" in w.read("MEMORY.md") and "BOTH-MARK (iteration 1)" in w.read()
    w.clew("undo", "1").exits(0)
    assert "BOTH-MARK" not in w.clew("next").exits(0).out


def test_a_retry_keeps_the_first_attempts_summary(w):
    script = 'if first; then work; echo "Summary: WORK-MARK"; else touch "$SIDE/up"; echo "Summary: No change"; fi'
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `test -e out/t1 -a -e $SIDE/up`\n"), script + DONE)
    w.run().exits(0)
    assert "WORK-MARK" in w.calls()[1].prompt and "WORK-MARK" in w.sh("git log -1 --format=%B -- out")


def test_the_report_names_a_red_gate_until_it_passes(w):
    w.setup(plan(boxes(3), "- Gate: `test -e out/t2`"))
    w.run("--once", "--allow-red").exits(4)
    assert re.search("Failing since.*test -e out/t2", w.clew("report").out)
    w.run("--once", "--allow-red").exits(4)
    assert "Failing since" not in w.clew("report").out


@pytest.mark.parametrize("iteration", ["1", "2"])
def test_undo_in_a_shallow_clone_names_the_cause(w, iteration):
    w.setup(plan(boxes(3)))
    w.run("--max-iterations", "2").exits(4)
    w.sh("git reset -q --hard $(git log --format=%H -1 -- out); git clone -q --depth 1 file://$PWD ../clone")
    w.repo = w.repo.parent / "clone"
    assert "git fetch --unshallow" in w.clew("undo", iteration).exits(2).err


@pytest.mark.parametrize("names", [["a b", "it's", "[x]"], [f"file{n}" for n in range(9)]])
def test_the_printed_way_back_works_from_any_folder(w, names):
    w.write(w.side / "litter", "\n".join(names))
    w.setup(one('test -e made && xargs -d "\\n" touch < "$SIDE/litter"'), "touch made" + DONE, {"sub/x": ""})
    printed = re.search("To get it back: (.*)", w.run().exits(0).out)[1]
    assert w.passes(f"cd sub; {printed}") and all((w.repo / name).exists() for name in names)


def test_the_printed_way_to_add_an_ignored_plan_works_from_its_folder(w):
    w.setup("unused", files={".gitignore": "sub/PRD.md\n", "sub/PRD.md": plan(boxes(1))})
    w.repo /= "sub"
    printed = re.search("git add -f.*", w.run().exits(2).err)[0]
    assert w.passes(printed)
    w.run().exits(0)


@pytest.mark.parametrize("folder", [".", "sub"])
def test_the_printed_way_to_ship_an_ignored_plan_works_from_any_folder(w, folder):
    w.setup("unused", files={".gitignore": "job.md\n", f"{folder}/job.md": plan(boxes(1))})
    w.repo /= folder
    assert w.passes(re.search("clew ship .*", w.run("job.md", "--worktree").exits(0).out)[0])
    assert w.sh("git diff --name-only main job") == "out/t1"


def test_the_printed_way_to_keep_hidden_edits_works_from_any_folder(w):
    w.setup(plan(boxes(1)), files={"my settings": "theirs", "sub/x": ""})
    w.sh("git update-index --assume-unchanged 'my settings'; echo mine > 'my settings'")
    w.repo /= "sub"
    printed = re.search("git update-index.*", w.run("../PRD.md").exits(2).err)[0]
    assert w.passes(printed)
    w.run("../PRD.md").exits(0)
    assert w.read("../my settings") == "mine\n"


def test_next_names_a_plan_that_is_not_the_default(w):
    w.setup("unused", files={"other.md": plan(boxes(2))})
    w.clew("next", "other.md").exits(0)
    w.sh("mkdir out; echo ok > out/t1")
    assert "To continue: clew next other.md" in w.clew("done").exits(4).out
