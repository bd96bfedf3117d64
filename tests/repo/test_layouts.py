"""Repositories that git keeps in a less usual way."""

import os
import subprocess

import pytest

from support import tools
from support.world import CLEW, DONE, HANG, HONEST, boxes, plan

PLACES = [(), ("--worktree",), ("--jobs", "2")]
FAILS_ONCE = f"first && {{ echo x > wrong; echo 'Result: done'; exit; }}; {HONEST}"


@pytest.mark.outside
@pytest.mark.parametrize("flags", PLACES)
def test_reftable_with_sha256(w, flags):
    tools.use(w, "git")
    assert w.passes("rm -rf .git; git init -b main --ref-format=reftable --object-format=sha256")
    w.setup(plan("- Parallel: yes\n" + boxes(2)), FAILS_ONCE)
    w.run(*flags).exits(0)
    w.sh("git merge -q clew/prd")
    assert w.made() == 2 and w.clean()
    w.clew("undo", "3").exits(0)
    assert "Create out/t" in w.run("--dry-run").exits(0).out


@pytest.mark.outside
def test_reftable_after_a_crash_that_left_its_lock(w):
    tools.use(w, "git")
    assert w.passes("rm -rf .git; git init -b main --ref-format=reftable")
    w.setup(plan(boxes(1)), f"first && {{ touch half; {HANG}; }}; {HONEST}")
    w.crash()
    w.write(".git/reftable/tables.list.lock", "")
    w.run().exits(0)
    assert w.made() == 1


@pytest.mark.parametrize("how", ["--cone", "--cone --sparse-index", "--no-cone /PRD.md"])
@pytest.mark.parametrize("flags", PLACES)
def test_work_outside_a_sparse_checkout(w, how, flags):
    body = "- Parallel: yes\n" + boxes(2) + "- [ ] Edit b/y\n  - Verify: `grep -q new b/y`\n"
    script = f'[ -z "$T" ] && {{ mkdir -p b; echo new > b/y{DONE}; exit; }}; [ $T = out/t2 ] && {FAILS_ONCE}'
    w.setup(plan(body), script, {"a/x": "1", "b/y": "2", "c/z": "3"})
    assert w.passes(f"git sparse-checkout set {how} a")
    w.run(*flags).exits(0)
    w.sh("git merge -q clew/prd")
    assert w.made() == 2 and w.sh("git show HEAD:b/y HEAD:c/z").split() == ["new", "3"] and len(w.calls()) == 4
    assert not (w.repo / "c").exists() and w.clean()


def test_a_log_outside_a_sparse_checkout_is_added_to(w):
    w.clew("memory", "add", "--kind", "log", "EARLIER-MARK").exits(0)
    w.setup(plan(boxes(1)), files={"a/x": "1"})
    w.sh("git sparse-checkout set a")
    w.run().exits(0)
    assert w.sh("git grep -l -e EARLIER-MARK HEAD") == w.sh("git grep -l -e 'Result: verified' HEAD") != ""


def test_a_loops_record_outside_a_sparse_checkout_stays_in_git(w):
    w.setup("unused", "date +%N > a/x", {"PROMPT.md": "Go on.\n", "a/x": "1"})
    w.clew("loop", "PROMPT.md", "--max-iterations", "1", *w.agent_flags).exits(4)
    w.sh("git sparse-checkout set a")
    w.clew("loop", "PROMPT.md", "--max-iterations", "1", *w.agent_flags).exits(4)
    assert w.sh("git show HEAD:docs/loops/prompt/progress.md").count("## Round") == 2


@pytest.mark.parametrize("flags", [("--jobs", "2"), ("--worktree",)])
def test_a_read_only_cache_does_not_keep_a_worktree_alive(w, flags):
    script = f"mkdir -p gopath/m$$; echo 1 > gopath/m$$/f; mkdir -p c$$/__pycache__; touch c$$/__pycache__/a.pyc; chmod -R a-w gopath/m$$ c$$; {HONEST}"
    w.setup(plan("- Parallel: yes\n" + boxes(2)), script, {".gitignore": "gopath\n"})
    # Root would not notice the permissions, so it gives up that privilege.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    ran = subprocess.run([*plain, CLEW, "run", *w.agent_flags, *flags], cwd=w.repo, env=w.env, capture_output=True)
    assert ran.returncode == 0, ran.stdout
    assert not list(w.home.glob(".cache/clew/worktrees/*/*"))


@pytest.mark.outside
def test_a_half_done_cherry_pick_is_seen_under_reftable(w):
    tools.use(w, "git")
    assert w.passes("rm -rf .git; git init -b main --ref-format=reftable")
    w.setup(plan(boxes(1)), f"git cherry-pick side; echo both > f; git add f; {HONEST}", {"f": "base"})
    w.sh(
        "git switch -qc side; echo side > f; git commit -qam side; git switch -q main; echo main > f; git commit -qam main"
    )
    assert "cherry-pick was left half done" in w.run("--once").exits(4).out
