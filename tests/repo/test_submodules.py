"""A submodule's checkout follows the index, and work inside one is never lost."""

import re
import time

import pytest

from support.world import DONE, HANG, HONEST, alive, boxes, one, plan, until

SET_UP = "- Setup: `git submodule update --init`"
PLACES = [(), ("--worktree",), ("--jobs", "2"), ("--worktree", "--jobs", "2")]


@pytest.fixture
def library(w):
    w.sh("git config --global protocol.file.allow always; git init -q -b main ../lib")
    w.sh("cd ../lib; echo 1 > f; git add .; git commit -qm 1")
    return w.repo.parent / "lib"


@pytest.fixture
def behind(w, library):
    """The submodule `lib`, one commit behind its origin. Gives the commit that it is at."""
    w.sh(f"git submodule add -q {library} lib; cd ../lib; echo 2 > f; git commit -qam 2")
    return w.sh("git -C lib rev-parse HEAD")


def take(w, flags):
    if "--worktree" in flags:
        assert w.passes("git merge -q clew/prd && git submodule update --init")


@pytest.mark.parametrize("flags", PLACES)
def test_a_commit_made_inside_reaches_the_persons_folder(w, behind, flags):
    w.setup(one("grep -q 3 lib/f", SET_UP), "cd lib; echo 3 > f; git commit -qam work" + DONE)
    assert "no remote has" in w.run(*flags).exits(0).out
    take(w, flags)
    assert w.read("lib/f") == "3\n" and w.clean() and len(w.calls()) == 1


def test_such_a_commit_is_kept_where_the_person_never_checked_the_submodule_out(w, behind):
    w.setup(one("grep -q 3 lib/f", SET_UP), "cd lib; echo 3 > f; git commit -qam work" + DONE)
    w.sh("git submodule deinit -q -f lib; rm -rf .git/modules")
    w.run("--worktree").exits(0)
    take(w, ["--worktree"])
    assert w.read("lib/f") == "3\n"


@pytest.mark.parametrize("flags", PLACES)
def test_a_bump_is_committed(w, behind, flags):
    w.setup(one("grep -q 2 lib/f", SET_UP), "git submodule update --remote" + DONE)
    assert "no remote has" not in w.run(*flags).exits(0).out
    take(w, flags)
    assert w.read("lib/f") == "2\n" and w.clean() and len(w.calls()) == 1


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_a_failed_bump_does_not_ride_with_the_next_action(w, behind, flags):
    body = "- Parallel: yes\n- [ ] Bump lib\n  - Verify: `grep -q 3 lib/f`\n" + boxes(3)
    w.setup(plan(body, SET_UP), 'if [ -n "$T" ]; then work; else git submodule update --remote; fi' + DONE)
    w.run(*flags).exits(3)
    assert w.sh("git rev-parse HEAD:lib") == behind and w.made() == 3 and w.clean()


def test_a_retry_starts_from_the_commit_that_the_last_attempt_made(w, behind):
    script = "if first; then cd lib; echo 3 > f; git commit -qam work; else cp lib/f seen; fi"
    w.setup(one("grep -q 3 seen"), script + DONE)
    w.run().exits(0)
    assert w.read("lib/f") == "3\n" and w.clean()


def test_a_bump_that_a_crash_left_is_put_back(w, behind):
    w.setup(plan(boxes(1)), f"first && {{ git submodule update --remote; {HANG}; }}; {HONEST}")
    w.crash()
    w.run().exits(0)
    assert w.sh("git -C lib rev-parse HEAD") == behind and w.sh("git -C lib branch --show-current") == "main"


def test_a_workers_uncommitted_edit_comes_back_with_the_printed_command(w, behind):
    w.setup(one("grep -q 3 lib/f", SET_UP), "echo 3 > lib/f; echo new > lib/g" + DONE)
    printed = re.search(
        r'git -C "\$\(git rev-parse --show-toplevel\)"/lib restore .*? -- \.', w.run("--jobs", "2").exits(3).out
    )
    assert w.clean() and w.passes(printed[0])
    assert (w.read("lib/f"), w.read("lib/g")) == ("3\n", "new\n")


@pytest.mark.parametrize("flags", PLACES)
def test_an_added_submodule_stays_one(w, library, flags):
    w.setup(one("test -f vendor/lib/f"), f"git submodule add -q {library} vendor/lib" + DONE)
    w.run(*flags).exits(0)
    take(w, flags)
    assert w.sh("git ls-tree HEAD vendor/lib").startswith("160000") and w.read("vendor/lib/f") == "1\n" and w.clean()


@pytest.mark.parametrize("fault", ["true", "touch forbidden"])
def test_a_submodule_that_a_failed_attempt_added_can_be_built_on_or_added_again(w, library, fault):
    script = f"[ -e lib/f ] || git submodule add -q {library} lib; if first; then {fault}; else cp lib/f seen; fi"
    w.setup(one("test -s seen", "- Protect: `forbidden`"), script + DONE)
    w.run("--once").exits(4)
    assert w.clean() and not (w.repo / "lib").exists()
    w.run("--once").exits(0)
    assert w.sh("git ls-tree HEAD lib").startswith("160000") and w.clean()


def test_a_submodule_that_a_failed_attempt_removed_is_checked_out_again(w, behind):
    w.setup(one("test -e never"), "git rm -q lib" + DONE)
    w.run("--once").exits(4)
    assert w.read("lib/f") == "1\n" and w.clean()


def test_undoing_a_bump(w, behind):
    w.setup(one("grep -q 2 lib/f"), "git submodule update --remote" + DONE)
    w.run().exits(0)
    w.clew("undo", "1").exits(0)
    assert w.sh("git rev-parse HEAD:lib") == behind and w.clean()


@pytest.mark.parametrize("dirt", ["touch lib/scratch", "echo mine > lib/f"])
def test_an_edit_is_noticed_in_a_submodule_that_had_changes_already(w, behind, dirt):
    w.setup(one("grep -q 3 lib/f"), "echo 3 > lib/f" + DONE)
    w.sh(dirt)
    assert "uncommitted changes in the submodule lib" in w.run().exits(3).out


def test_a_persons_changes_in_one_park_nothing(w, behind):
    w.setup(plan(boxes(2)))
    w.sh("echo mine > lib/f")
    w.clew("next").exits(0)
    w.sh("mkdir out; echo ok > out/t1")
    w.clew("done").exits(4)
    w.run().exits(0)
    assert w.read("lib/f") == "mine\n"


@pytest.mark.parametrize(
    ("script", "flags"), [("git submodule update --remote", ["--jobs", "2"]), ("git -C lib commit -qam x", [])]
)
def test_a_persons_changes_that_must_make_way_come_back_with_the_printed_command(w, behind, script, flags):
    w.setup(one("test -e never", SET_UP), script + DONE)
    w.sh("echo mine > lib/f")
    printed = re.search("To get the changes in lib: (.*)", w.run("--once", *flags).exits(4).out)
    assert w.passes(f"mkdir sub; cd sub; {printed[1]}") and w.read("lib/f") == "mine\n"


@pytest.mark.parametrize(
    "script", ["git mv lib other", "rm lib/.git", "git submodule deinit -q -f lib; touch lib/my.env"]
)
def test_a_failed_attempt_leaves_the_checkout_as_it_was(w, behind, script):
    w.setup(one("test -e never"), script + DONE)
    w.sh("echo my.env > .git/modules/lib/info/exclude; touch lib/my.env")
    w.run("--once").exits(4)
    assert w.sh("git -C lib rev-parse HEAD") == behind and (w.repo / "lib/my.env").exists() and w.clean()


def test_a_submodule_can_become_plain_files(w, behind):
    w.setup(one("test ! -e .gitmodules"), "git rm -q --cached lib; rm lib/.git .gitmodules; git add -A" + DONE)
    w.run("--once").exits(0)
    assert w.sh("git ls-tree -r --name-only HEAD").split() == ["PRD.md", "lib/f"] and w.clean()


def test_a_commit_that_a_person_makes_in_one_after_a_crash_is_left_alone(w, behind):
    w.setup(plan(boxes(1)), HANG)
    w.crash()
    assert until(lambda: not any(map(alive, w.pids())))
    time.sleep(3)
    w.sh("cd lib; echo mine > f; git commit -qam mine")
    assert "uncommitted changes in lib" in w.run().exits(2).err and w.read("lib/f") == "mine\n"


@pytest.mark.quick
def test_a_bump_that_git_is_told_to_ignore_comes_back_from_a_worker(w, behind):
    w.sh("git config -f .gitmodules submodule.lib.ignore all")
    w.setup(one("grep -q 2 lib/f", SET_UP), "git submodule update --remote" + DONE)
    w.run("--jobs", "2", "--once").exits(0)


@pytest.mark.parametrize("flags", [("--worktree",), ("--jobs", "2")])
def test_a_commit_in_a_nested_submodule(w, library, flags):
    w.sh(
        f"git clone -q {library} ../inner; cd {library}; git submodule add -q $(realpath ../inner); git commit -qm inner"
    )
    w.sh(f"git submodule add -q {library} lib; git submodule update -q --init --recursive")
    script = "cd lib/inner; echo 3 > f; git commit -qam work; cd ..; git commit -qam bump"
    w.setup(one("grep -q 3 lib/inner/f", "- Setup: `git submodule update --init --recursive`"), script + DONE)
    w.run(*flags).exits(0)
    w.sh("git merge -q clew/prd; git submodule update --recursive")
    assert w.read("lib/inner/f") == "3\n"


def test_each_of_many_submodules_gets_its_whole_command(w, library):
    paths = [f"third_party/a_library_with_a_long_name_{n}" for n in range(5)]
    w.sh("; ".join(f"git submodule add -q {library} {path}" for path in paths))
    w.setup(one("test -e never", SET_UP), "for each in third_party/*; do echo 3 > $each/f; done" + DONE)
    ran = w.run("--jobs", "2").exits(3)
    for command in set(re.findall(r"git -C \S+ rev-parse \S+ restore \S+ \S+ -- \.", ran.out)):
        assert w.passes(command)
    assert [w.read(f"{path}/f") for path in paths] == ["3\n"] * 5, ran.out
