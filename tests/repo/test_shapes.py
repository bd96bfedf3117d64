"""A path can turn from any kind of thing into any other, and git has special cases for most of those changes."""

import itertools
import os

import pytest

from clew.repo.git import Repo
from clew.repo.workspace.index import Index

from support.world import HANG, HONEST, WAIT_FOR_GO, boxes, plan, until

SHAPES = {
    "nothing": ":",
    "file": "echo {mark} > {path}",
    "folder": "mkdir -p {path}/deep; echo {mark} | tee {path}/inner {path}/deep/{mark} > /dev/null",
    "link": "ln -s ../target/inner {path}",
    "folderlink": "ln -s ../target {path}",
    "deadlink": "ln -s {mark} {path}",
    "emptyfolder": "mkdir {path}",
    "pipe": "mkfifo {path}",
}
PAIRS = list(itertools.product(list(SHAPES)[:-2], SHAPES))  # The last two cannot be committed.
BEFORE = "mkdir -p s target/deep; echo target | tee s/keep target/inner target/deep/old > /dev/null; " + "; ".join(
    SHAPES[old].format(path=f"s/{old}-{new}", mark="old") for old, new in PAIRS
)
RESHAPE = "rm -rf s/*-*; " + "; ".join(SHAPES[new].format(path=f"s/{old}-{new}", mark="new") for old, new in PAIRS)


def on_disk(folder):
    found = {}
    for top in ("s", "target"):
        for parent, folders, files in os.walk(folder / top):
            for path in (os.path.join(parent, name) for name in folders + files):
                if os.path.islink(path):
                    found[os.path.relpath(path, folder)] = f"-> {os.readlink(path)}"
                elif os.path.isfile(path):
                    with open(path) as file:
                        found[os.path.relpath(path, folder)] = file.read()
    return found


@pytest.fixture
def shapes(w):
    """What is on disk before and after the change. The repository holds the first."""
    w.sh(f"{BEFORE}; git add -A; git commit -qm shapes")
    w.sh(f'cd "$SIDE"; {BEFORE}; {RESHAPE}')
    (w.side / "reshape").write_text(RESHAPE)
    return {"before": on_disk(w.repo), "after": on_disk(w.side)}


CHANGE = 'bash "$SIDE/reshape"'


@pytest.mark.parametrize("backwards", [False, True])
def test_files_are_staged_in_any_order(inside, shapes, backwards):
    index = Index(Repo.open(inside.repo))
    index.adopt()
    inside.sh(RESHAPE)
    index.stage(sorted(index.scan().changed, reverse=backwards))
    assert index.tree() == inside.sh("git read-tree --empty; git add -A; git write-tree")


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_accepted_work_is_committed_and_can_be_undone(w, shapes, flags):
    w.setup(plan("- Parallel: yes\n" + boxes(2)), f"[ $T = out/t1 ] && {CHANGE}; {HONEST}")
    w.run(*flags).exits(0)
    assert on_disk(w.repo) == shapes["after"] and w.clean() and len(w.calls()) == 2
    w.clew("undo", w.sh("git log --format='%(trailers:key=Clew-Iteration,valueonly)' -1 -- s")).exits(0)
    assert on_disk(w.repo) == shapes["before"] and w.clean()


def test_refused_work_is_put_back(w, shapes):
    w.setup(plan(boxes(1), "- Protect: s/**"), f"first && {CHANGE}; {HONEST}")
    w.run().exits(0)
    assert on_disk(w.repo) == shapes["before"] and w.clean() and len(w.calls()) == 2


def test_what_a_check_leaves_is_put_back(w, shapes):
    w.setup(plan(boxes(1), f"- Gate: `{CHANGE}`"))
    w.run().exits(0)
    assert on_disk(w.repo) == shapes["before"] and w.clean()


def test_what_a_crash_leaves_is_saved_and_put_back(w, shapes):
    w.setup(plan(boxes(1)), f"first && {{ {CHANGE}; {HANG}; }}; {HONEST}")
    w.crash()
    w.run().exits(0)
    assert on_disk(w.repo) == shapes["before"] and w.clean()
    w.sh("git checkout -q $(git for-each-ref --format='%(objectname)' refs/clew/kept)")
    assert on_disk(w.repo) == shapes["after"]


def test_a_commit_from_elsewhere_reaches_the_disk(w, shapes):
    w.setup(plan(boxes(1)), f"{WAIT_FOR_GO}; {HONEST}")
    runner = w.start()
    assert until(w.calls)
    w.sh(f"git worktree add -qf ../other main; cd ../other; {CHANGE}; rm s/*-pipe; git add -A; git commit -qm mine")
    (w.side / "go").touch()
    assert runner.wait(120) == 0, w.output()
    assert on_disk(w.repo) == shapes["after"] and w.clean()


@pytest.mark.quick
def test_work_done_by_hand_is_committed(w, shapes):
    w.setup(plan(boxes(1)))
    w.clew("next").exits(0)
    w.sh(f"{CHANGE}; mkdir out; echo ok > out/t1")
    w.clew("done").exits(0)
    assert on_disk(w.repo) == shapes["after"] and w.clean()


def test_a_dry_run_sees_uncommitted_changes(w, shapes):
    w.setup(plan("- [ ] Reshape\n  - Verify: `grep -q new s/file-folder/inner && test -L s/folder-folderlink`\n"))
    w.sh(CHANGE)
    assert "already pass" in w.clew("lint", "--checks").text
    assert on_disk(w.repo) == shapes["after"]
