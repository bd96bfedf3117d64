"""The run's lock lasts as long as anything of the run's could still write, and no longer."""

import subprocess

import pytest

from support.world import HANG, HONEST, alive, boxes, plan, until

NOTES_THE_LOCK = r"""
how=free
for open in /dev/fd/*; do for lock in "$SIDE"/../repo/.git/clew/lock-*; do [ "$open" -ef "$lock" ] && how=held; done; done
(while [ "$1" = -c ]; do shift 2; done; echo "$how $1" >> "$SIDE/gits")
"""
WRITERS = {"status", "update-index", "read-tree", "write-tree", "restore", "update-ref", "symbolic-ref", "worktree"}


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_each_git_that_writes_inherits_it_and_none_that_may_start_a_key_agent(w, jobs):
    """`git status` writes too: it refreshes the index, under a lock file that the next run's git would trip over."""
    strays = 'git checkout -qb other; touch wrong; git add wrong; git commit -qm wrong; echo "Result: done"; exit'
    body = "- Parallel: yes\n" + boxes(1) + "- [ ] Create out/t2\n  - Verify: `test -e out/t2 && touch litter`\n"
    w.setup(plan(body), f"first && {{ {strays}; }}; {HONEST}")
    w.before_git(NOTES_THE_LOCK)
    w.run("--jobs", jobs).exits(0)
    calls = [line.split() for line in (w.side / "gits").read_text().splitlines()]
    held, free = ({name for how, name in calls if how == wanted} for wanted in ("held", "free"))
    assert {"status", "update-ref"} <= held and not WRITERS & free
    assert "commit-tree" in free - held


def test_what_a_git_hook_leaves_running_does_not_keep_it(w):
    w.setup(plan(boxes(2)))
    indexer = 'sleep 300 < /dev/null > /dev/null 2>&1 & echo $! >> "$SIDE/pids"'
    w.hook("reference-transaction", indexer)
    w.run("--once").exits(0, 4)
    assert any(map(alive, w.pids()))
    w.run().exits(0)
    assert w.made() == 2


def test_a_lock_that_a_killed_git_left_on_a_ref_of_clews(w):
    body = "- [ ] Create out/t1\n  - Verify: `test -e out/t1 && touch litter`\n"
    w.setup(plan(body), f"first && {{ {HANG}; }}; {HONEST}")
    w.crash()
    w.write(".git/refs/clew/leftovers.lock", "")
    w.run().exits(0)
    assert w.made() == 1 and w.sh("git ls-tree --name-only refs/clew/leftovers litter") == "litter"


def test_the_lock_of_a_commit_that_waits_in_an_editor_is_waited_for(w):
    w.setup(plan(boxes(1)), f'until [ -e "$SIDE/editing" ]; do sleep .05; done; {HONEST}', {"a": "1"})
    waiting = 'grep -q "Waiting for that git" "$SIDE/output"'
    w.program(
        w.side / "bin/editor",
        f'touch "$SIDE/editing"; for _ in $(seq 600); do {waiting} && break; sleep .1; done; echo mine > "$1"',
    )
    runner = w.start()
    assert until(w.calls)
    assert w.passes("echo 2 > a; GIT_EDITOR=editor git commit -a")
    assert runner.wait(120) == 0 and "Waiting for that git" in w.output()
    assert w.sh("git log --format=%s -1 -- a") == "mine" and w.made() == 1 and len(w.calls()) == 1


def test_a_lock_that_no_git_holds_is_removed_although_a_git_is_running(w):
    w.setup(plan(boxes(1)), f"touch .git/index.lock; {HONEST}")
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=w.repo, stdin=subprocess.PIPE):
        w.run().exits(0)
    assert w.made() == 1 and w.clean()
