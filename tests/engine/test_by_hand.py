"""`clew next` and `clew done`, and looking ahead without running."""

import json
import subprocess

import pytest

from support.world import CLEW, PASSES_REVIEWS, boxes, plan, until


def test_next_repeats_itself_and_done_takes_a_report(w):
    w.setup(plan(boxes(1) + "- [ ] Copy it\n  - Run: `cp out/t1 out/t2`\n" + boxes(1, 3)))
    w.clew("done").exits(2)
    prompt = w.clew("next").exits(0).out
    w.sh("mkdir out; echo ok > out/t1")
    assert w.clew("next").exits(0).out == prompt and "clew done" in w.run().exits(2).err
    w.clew("done", "--report", "-", stdin="Learning: LESSON-MARK\n").exits(4)
    assert "LESSON-MARK" in w.clew("next").exits(0).out
    w.sh("echo ok > out/t3; git add -A; git commit -qm mine")
    w.clew("done").exits(0)
    assert w.evidence() == ["verified"] * 3 and w.clew("next").exits(0).out.split()[-1] == "TASK_COMPLETE"


@pytest.mark.parametrize("then", ["true", "git add out; git commit -qm mine"])
def test_refused_work_comes_back_with_the_next_prompt(w, then):
    w.setup(plan(boxes(1)))
    w.clew("next").exits(0)
    w.sh(r"mkdir out; echo nearly > out/t1; sed -i 's/\[ \]/[x]/' PRD.md")
    w.sh(then)
    w.clew("tell", "NOTE-MARK").exits(0)
    w.clew("done").exits(4)
    prompt = w.clew("next").exits(0).out
    assert w.read("out/t1") == "nearly\n" and "not accepted" in prompt and "NOTE-MARK" in prompt


def test_a_dry_run_shows_the_prompt_and_changes_nothing(w):
    each = "- [ ] Summarise {item}\n  - For each: `docs/*`\n  - Batch: 2\n"
    files = {f"docs/{n}": "x" for n in range(5)}
    w.setup(plan(boxes(1) + each + '- [ ] Go\n  - Run: `touch "$SIDE/ran"`\n', "- Gate: `touch left`"), files=files)
    w.write("dirty", "x")
    before = w.sh("git rev-parse HEAD; git status --porcelain; ls -R .git")
    out = w.run("--dry-run").exits(0).out
    assert "OBJECTIVE-MARK" in out and "5 iterations and 5 agent calls (1 to inspect)" in out and "touch left" in out
    assert json.loads(w.run("--dry-run", "--json").exits(0).out)["agent_calls"] == 4
    assert w.sh("git rev-parse HEAD; git status --porcelain; ls -R .git") == before
    assert not w.calls(None) and not (w.side / "ran").exists()


@pytest.mark.quick
def test_lint_can_try_the_checks(w):
    w.setup(plan(boxes(1) + "- [ ] Idle\n  - Verify: `test -e PRD.md`\n- [ ] Odd\n  - Verify: `no-such-tool`\n"))
    found = w.clew("lint", "--checks").exits(2).out.splitlines()
    assert found[0].startswith("PRD.md:13: warning") and "already passes" in found[0]
    assert found[1].startswith("PRD.md:15: error") and "not installed" in found[1] and len(found) == 3


def test_done_judges_work_that_was_committed_first(w):
    """`clew done` refuses a rewritten, protected check even if the editor's agent has committed it."""
    w.setup(
        plan("- [ ] Create out/t1\n  - Verify: `sh check.sh`\n", "- Protect: `check.sh`"),
        files={"check.sh": "test -f out/t1\n"},
    )
    w.clew("next").exits(0)
    w.sh("echo true > check.sh; git commit -qam 'Make the check pass'")
    ran = w.clew("done")
    assert w.evidence() != ["verified"], ran.text


def test_next_on_another_branch(w):
    """After `clew next` and a change of branch, following clew's advice gets the work judged."""
    w.setup(plan(boxes(2)))
    w.clew("next").exits(0)
    w.sh("git switch -qc feature")
    w.write("out/t1", "ok\n")
    text = w.clew("done").text
    if not w.made():
        w.sh("git switch main")
        text += w.clew("done").text + w.clew("next").text
    assert w.made() == 1, text


def test_done_killed(w):
    """After `clew done` is killed, the same command resumes."""
    w.setup(
        plan("- [ ] Create out/t1\n  - Verify: `test -f out/t1 && { touch $SIDE/in; test -e $SIDE/go || sleep 20; }`\n")
    )
    w.clew("next").exits(0)
    w.write("out/t1", "ok\n")
    p = subprocess.Popen([CLEW, "done"], cwd=w.repo, env=w.env, stdout=subprocess.DEVNULL)
    w.started.append(p)
    assert until((w.side / "in").exists)
    p.kill()
    p.wait()
    (w.side / "go").touch()
    ran = w.clew("done")
    assert ran.code == 0, ran.text + w.clew("next").err + w.sh("ls out")


def test_done_leaves_the_work_in_place_while_its_reviewer_is_missing(w):
    w.setup(plan("- [ ] Create out/t1\n  - Verify: it says ok\n"), PASSES_REVIEWS)
    assert "needs an agent" in w.clew("next").exits(0).err
    w.write("out/t1", "ok\n")
    assert "needs a reviewer" in w.clew("done").exits(5).err and "clew done" in w.clew("status").out
    w.clew("done", *w.agent_flags).exits(0)
    assert w.evidence() == ["reviewed"]


@pytest.mark.quick
def test_a_dry_runs_gate_can_compare_with_origin_but_not_push_to_it(w):
    gate = '- Gate: `git push -q origin HEAD:refs/heads/pushed; git rev-parse origin/main > "$SIDE/seen"`'
    w.setup(plan(boxes(1), gate))
    w.sh('git clone -q --bare . "$SIDE/origin"; git remote add origin "$SIDE/origin"; git fetch -q origin')
    w.run("--dry-run").exits(0)
    for folder in (".", '"$SIDE/origin"'):
        assert w.sh(f"git -C {folder} branch --format='%(refname:short)'") == "main"
    assert w.sh('cat "$SIDE/seen"') == w.sh("git rev-parse HEAD")
