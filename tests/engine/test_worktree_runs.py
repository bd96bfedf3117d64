"""`--worktree`: it tests its own files, leaves nothing when it is refused, and is followed by the other commands."""

import re
import sys

import pytest

from support.world import DONE, HONEST, boxes, one, plan

IMPORTS = "python -B -c 'import shop.cart; assert shop.cart.OK'"
BREAKS = f"echo 'OK = False' > src/shop/cart.py; {HONEST}"
SHOP = {"src/shop/__init__.py": "", "src/shop/cart.py": "OK = True\n", ".gitignore": ".venv\nnode_modules\n"}


@pytest.fixture
def editable(w):
    """An environment inside the project, in which the project is installed as `pip install -e` does it."""
    w.sh(f"{sys.executable} -m venv --without-pip .venv")
    packages = next(w.repo.glob(".venv/lib/*/site-packages"))
    (packages / "shop.pth").write_text(f"{w.repo}/src\n")
    (packages / "sitecustomize.py").write_text("import builtins; builtins.CUSTOMISED = True\n")
    w.env["PATH"] = f"{w.repo}/.venv/bin:{w.env['PATH']}"


def left_nothing(w):
    return w.sh("git branch --format='%(refname:short)'") == "main" and not list(
        w.home.glob(".cache/clew/worktrees/*/*")
    )


@pytest.mark.parametrize("text", [plan(boxes(1), f"- Gate: `{IMPORTS}`"), one(f"! {IMPORTS}")], ids=["gate", "check"])
def test_an_editable_install_is_caught_before_anything_is_spent(w, editable, text):
    w.setup(text, BREAKS, SHOP)
    ran = w.run("--worktree").exits(2)
    assert "editable install" in ran.err and "PYTHONPATH=src " in ran.err and not w.calls() and left_nothing(w)


def test_so_it_is_when_the_gate_sets_its_own_path(w, editable):
    w.setup(plan(boxes(1), f"- Gate: `A=1 PYTHONPATH=tests {IMPORTS}`"), BREAKS, SHOP)
    assert "editable install" in w.run("--worktree").exits(2).err


def test_a_check_that_only_imports_once_the_work_is_there_is_caught_then(w, editable):
    w.setup(one(f"test -e out/t1 && {IMPORTS}"), BREAKS.replace("work;", "mkdir out; touch out/t1;"), SHOP)
    assert "editable install" in w.run("--worktree").exits(3).out and w.states() == ["open"]


def test_the_printed_fix_works(w, editable):
    w.setup(plan(boxes(1), f"- Gate: `{IMPORTS}`\n- Gate: `python -c CUSTOMISED`"), BREAKS, SHOP)
    w.env["PYTHONPATH"] = "src"
    assert "fails (exit 1)" in w.run("--worktree", "--once").exits(4).out


def test_with_jobs_it_is_a_warning_since_the_persons_folder_judges(w, editable):
    w.setup(plan(boxes(1), f"- Gate: `{IMPORTS}`"), BREAKS, SHOP)
    said = w.run("--jobs", "2", "--once").exits(4).out
    assert "editable install" in said and "fails (exit 1)" in said


@pytest.mark.parametrize(
    "fields",
    [
        "- Gate: `cd {repo} && test -d src`",
        "- Setup: `ln -s {repo}/node_modules .`\n- Gate: `test -d node_modules/shop`",
    ],
)
def test_other_ways_into_the_persons_folder(w, fields):
    w.sh("mkdir node_modules; ln -s ../src/shop node_modules/shop")
    w.setup(plan(boxes(1), fields.format(repo=w.repo)), files=SHOP)
    assert "would not test the worktree's files" in w.run("--worktree").exits(2).err


def test_a_tool_from_the_persons_environment_is_no_fault(w, editable):
    w.setup(plan(boxes(1), f"- Gate: `{w.repo}/.venv/bin/python -c 'import json'`"), files=SHOP)
    w.run("--worktree").exits(0)


@pytest.mark.parametrize(
    ("fields", "more"),
    [
        ("- Gate: `false`", "true"),
        ("- Setup: `touch litter; false`", "true"),
        ("- Copy: `.env`", "true"),
        ("<<<<<<< ours\n=======\n>>>>>>> theirs", "true"),
        ("", "echo false > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg"),
        ("", "git config filter.x.smudge false; git config filter.x.required true"),
        ("", 'echo "$(cat "$KEY_FILE")" >> PRD.md'),
    ],
)
def test_a_refused_run_leaves_no_branch(w, fields, more):
    w.setup("unused", files={".gitattributes": "a filter=x\n", "a": ""})
    w.write("PRD.md", plan(boxes(1), fields))
    w.sh(more)
    w.run("--worktree").exits(2)
    assert left_nothing(w)


def test_a_refusal_keeps_the_work_of_earlier_runs(w):
    w.setup(plan(boxes(2), '- Gate: `test ! -e "$SIDE/red"`'))
    w.run("--worktree", "--once").exits(4)
    (w.side / "red").touch()
    w.run("--worktree").exits(2)
    assert w.sh("git show clew/prd:out/t1") == "ok"


@pytest.mark.parametrize(
    "before", ["true", "git add 'my plan.md'", "git add -A; git commit -qm p; echo >> 'my plan.md'"]
)
def test_the_printed_merge_works_with_an_uncommitted_plan_from_any_folder(w, before):
    w.setup("unused", files={"sub/x": ""})
    w.write("my plan.md", plan(boxes(1)))
    w.sh(before)
    printed = re.search("To merge it: (.*)", w.run("my plan.md", "--worktree").exits(0).out)[1]
    assert printed in w.clew("report").out and printed in w.clew("status").out
    assert w.passes(f"cd sub; {printed}") and w.made() == 1 and w.clean()


def test_status_and_log_follow_the_run_and_the_plan_that_ran_last(w):
    w.setup(plan(boxes(5)), files={"other.md": plan(boxes(2))})
    w.run("other.md", "--worktree", "--once").exits(4)
    assert w.states() == ["done", "open"] and "clew/other" in w.clew("status").out
    w.run("other.md", "--worktree").exits(0)
    assert w.states() == ["done", "done"] and "out/t2" in w.clew("log").out
    assert len(w.status("PRD.md")["actions"]) == 5


def test_status_does_not_follow_an_earlier_job_with_the_same_path(w):
    w.setup(plan(boxes(1)))
    w.run("--worktree").exits(0)
    w.write("PRD.md", plan(boxes(2, start=5)))
    assert w.states() == ["open", "open"]


def test_a_revision_is_of_the_worktrees_copy(w):
    w.write(w.side / "revised", plan(boxes(3)).replace("[ ]", "[x]", 1))
    revise = '[ $CLEW_ROLE = plan ] && { cp out/t1 "$SIDE/saw"; cat "$SIDE/revised"; exit; }'
    w.setup("unused", f"{revise}; {HONEST}", {"other.md": plan(boxes(2))})
    w.run("other.md", "--worktree", "--once").exits(4)
    assert w.passes(w.clew("plan", "--revise", *w.agent_flags).exits(0).out.strip().split("\n")[-1])
    w.run("other.md", "--worktree").exits(0)
    assert w.states() == ["done"] * 3 and (w.side / "saw").exists()
    assert "git merge clew/other" in w.clew("plan", "--revise", *w.agent_flags).exits(2).err


def test_the_command_for_a_blocker_reaches_the_plan_that_was_shown(w):
    waits = plan("- [ ] Create out/t1\n  - Approval: required\n")
    w.setup(waits, "work" + DONE, {"other.md": waits})
    w.run("other.md", "--worktree").exits(3)
    w.run().exits(3)
    assert w.passes(re.search("→ (.*)", w.clew("status", "other.md").out)[1])
    assert w.status("PRD.md")["blockers"] and not w.status("other.md")["blockers"]


def test_so_does_the_one_of_a_run_that_made_no_commit(w):
    waits = plan("- [ ] Create out/t1\n  - Approval: required\n")
    w.setup(waits, "work" + DONE, {"other.md": waits})
    w.run().exits(3)
    w.run("other.md").exits(3)
    assert w.passes(re.search("→ (.*)", w.run().exits(3).out)[1])
    assert not w.status("PRD.md")["blockers"] and w.status("other.md")["blockers"]


@pytest.mark.parametrize("keep", ["git commit -qam more", "true"])
def test_an_edit_to_the_persons_own_plan_is_named_with_the_way_to_have_it_done(w, keep):
    def add(number):
        w.write("PRD.md", w.read("PRD.md").replace("- [ ] Create out/t3", f"- [ ] Step {number}\n- [ ] Create out/t3"))
        w.sh(keep)

    w.setup(plan(boxes(3)))
    w.write("PRD.md", w.read("PRD.md") + "\nAn uncommitted remark.\n")
    assert "lacks" not in w.run("--worktree", "--only", "1.1").exits(4).text
    add(1)
    said = w.run("--worktree", "--only", "1.2").exits(4).text
    assert "since it began: “- [ ] Step 1”. To add it there: clew edit PRD.md" in said
    w.program("../editor", r"sed -i 's/^- . . Create out.t3/- [x] Step 1\n&/' $1")
    assert w.passes(f"EDITOR={w.repo.parent}/editor VISUAL= clew edit PRD.md")
    assert "lacks" not in w.run("--worktree").exits(0).text
    add(2)
    assert "“- [ ] Step 2”. Merge clew/prd, keep that" in w.run("--worktree").text
