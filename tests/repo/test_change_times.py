"""The shortcut past `git status` never misses a change."""

import pytest

from clew.base.files import write_atomic
from clew.repo.git import Repo
from clew.repo.workspace.branch import Branch
from clew.repo.workspace.change_times import ChangeTimes

from support.world import boxes, plan


def watch(w):
    w.setup(plan(boxes(1)), files={"src/deep/a": "old", "src/twin/a": "new", "cache/b": "", ".gitignore": "cache/\n"})
    repo = Repo.open(w.repo)
    repo.store.own.mkdir()
    times = ChangeTimes(repo, Branch(repo, "refs/heads/main", repo.resolve("HEAD")))
    times.start(["cache/"])
    assert times.nothing_changed(["cache/"])
    return times


def write_plan_as_clew_does(w, times):
    write_atomic(w.repo / "PRD.md", b"ticked")
    times.allow({"PRD.md": b"ticked"})


@pytest.mark.parametrize(
    "change",
    [
        'cp -p src/deep/a "$SIDE/a"; printf new > src/deep/a; touch -r "$SIDE/a" src/deep/a',
        'ln src/deep/a "$SIDE/link"; printf new > "$SIDE/link"',
        "touch new",
        "touch src/deep/new",
        "rm src/deep/a",
        "rm -r src",
        "mv src/deep src/other",
        "chmod +x src/deep/a",
        "echo more >> PRD.md",
        "rm PRD.md",
        "cd src; mv deep swap; mv twin deep; mv swap twin",
        "chmod +x PRD.md",
        "mv src/deep/a swap; mv .gitignore src/deep/a; mv swap .gitignore",
        "rm src/deep/a; ln -s ../../PRD.md src/deep/a",
        "rm .gitignore",
        "git commit -q --allow-empty -m more",
        "git switch -qc other",
        "git switch -q --detach",
        "git pack-refs --all",
    ],
)
@pytest.mark.parametrize("after_a_commit", [False, True])
def test_any_change_sends_it_to_git(inside, change, after_a_commit):
    times = watch(inside)
    if after_a_commit:
        write_plan_as_clew_does(inside, times)
    assert inside.passes(change)
    assert not times.nothing_changed(["cache/"])


def test_reading_writing_ignored_files_and_clews_own_writes_are_no_change(inside):
    times = watch(inside)
    assert inside.passes("grep -r old src; touch cache/c")
    write_plan_as_clew_does(inside, times)
    assert times.nothing_changed(["cache/"])


@pytest.mark.quick
def test_an_edit_between_two_checks_is_saved_and_is_no_agents_work(w):
    w.setup(plan(boxes(2)), files={"mine.txt": "old"})
    w.hook("commit-msg", 'grep -q "Create out/t1" "$1" && echo MINE-MARK > mine.txt; sleep .05')
    w.run().exits(0)
    assert w.sh("git show HEAD:mine.txt") == "old"
    assert w.sh("git show refs/clew/leftovers:mine.txt") == "MINE-MARK"
    assert w.clean()
