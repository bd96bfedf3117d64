"""Files that hold more on disk than git stores: stripped, encrypted, under LFS, or hidden by a flag."""

import shutil

import pytest

from support.world import DONE, FAKE_KEY, HANG, HONEST, PASSES_REVIEWS, boxes, one, plan, require

NOTEBOOK = "code\nOUT three hours\n"


def with_notebook(w, text, script):
    w.sh('git config filter.strip.clean "grep -v ^OUT"; git config filter.strip.smudge cat')
    w.setup(text, PASSES_REVIEWS + script + DONE, {".gitattributes": "*.ipynb filter=strip\n", "n.ipynb": NOTEBOOK})


def aside(w):
    return w.sh("cat $(find .git/clew/aside -type f) < /dev/null")


@pytest.mark.parametrize(
    "edit",
    ["echo more >> n.ipynb", "rm n.ipynb", "git mv n.ipynb m.ipynb", "echo new > n.ipynb", "echo code > n.ipynb"],
)
def test_a_failed_attempt_gives_the_outputs_back(w, edit):
    with_notebook(w, one("test -e never"), edit)
    w.run("--once").exits(4)
    assert w.read("n.ipynb") == NOTEBOOK and w.clean()


@pytest.mark.quick
def test_so_does_a_crash(w):
    with_notebook(w, plan(boxes(1)), f"first && {{ echo new > n.ipynb; {HANG}; }}; work")
    w.crash()
    w.run().exits(0)
    assert w.read("n.ipynb") == NOTEBOOK and w.clean()


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_outputs_that_accepted_work_replaces_are_set_aside(w, flags):
    with_notebook(w, one("grep -q new n.ipynb"), "echo new > n.ipynb")
    assert "n.ipynb" in w.run(*flags).exits(0).out and "three hours" in aside(w)


@pytest.mark.parametrize(
    ("check", "flags"), [("false", ["--once"]), ("true", ["--worktree"]), ("true", ["--jobs", "2"])]
)
def test_an_agents_own_outputs_are_kept(w, check, flags):
    with_notebook(w, one(f"grep -q new n.ipynb && {check}"), r"printf 'new\nOUT by agent\n' > n.ipynb")
    w.run(*flags).exits(0, 4)
    assert "by agent" in aside(w)


def test_a_notebook_that_was_only_run_again_is_no_uncommitted_change(w):
    with_notebook(w, plan(boxes(1)), "work")
    w.write("n.ipynb", NOTEBOOK + "OUT and more\n")
    w.run().exits(0)
    assert w.read("n.ipynb").endswith("and more\n") and w.clean()


def test_a_secret_that_the_filter_strips_is_not_refused(w):
    with_notebook(w, plan(boxes(1)), 'echo "OUT $(cat "$KEY_FILE")" >> n.ipynb; echo more >> n.ipynb; work')
    w.run("--once").exits(0)
    assert FAKE_KEY not in w.sh("git cat-file --batch-all-objects --batch")


def test_clews_own_files_go_through_a_filter_with_a_relative_path(w):
    w.program("rot", "tr a-zA-Z n-za-mN-ZA-M")
    w.sh("git config filter.rot.clean ./rot; git config filter.rot.smudge ./rot")
    w.setup(plan(boxes(2)), files={".gitattributes": "PRD.md filter=rot\n"})
    w.run().exits(0)
    assert "OBJECTIVE-MARK" not in w.sh("git log -p -- PRD.md") and w.states() == ["done"] * 2 and w.clean()


@pytest.mark.outside
@pytest.mark.parametrize("flags", [(), ("--worktree",), ("--jobs", "2")])
def test_git_crypt(w, flags):
    require(shutil.which("git-crypt"), "git-crypt is not installed")
    w.sh("git-crypt init")
    files = {".gitattributes": "*.env filter=git-crypt diff=git-crypt\n", "prod.env": "OLD-MARK\n"}
    script = 'first && echo wrong >> prod.env || cat "$KEY_FILE" >> prod.env'
    w.setup(one("grep -q OLD-MARK prod.env && grep -q sk-ant prod.env"), PASSES_REVIEWS + script + DONE, files)
    w.run("--review", *flags).exits(0)
    w.sh("git merge -q clew/prd")
    assert FAKE_KEY in w.read("prod.env") and "+wrong" in w.calls("review")[0].prompt
    assert FAKE_KEY not in w.sh("git cat-file --batch-all-objects --batch") and not w.sh(f"grep -rl {FAKE_KEY} .git")


@pytest.mark.outside
def test_a_secret_that_leaves_an_encrypted_file_is_new_to_git(w):
    require(shutil.which("git-crypt"), "git-crypt is not installed")
    w.sh("git-crypt init")
    files = {".gitattributes": "*.env filter=git-crypt\n", "prod.env": FAKE_KEY}
    w.setup(plan(boxes(1)), f"mv prod.env plain.txt; {HONEST}", files)
    assert "It added a secret: plain.txt" in w.run("--once").exits(4).out and w.read("prod.env") == FAKE_KEY


@pytest.mark.outside
@pytest.mark.parametrize("flags", [(), ("--worktree",), ("--jobs", "2")])
def test_lfs(w, flags):
    require(shutil.which("git-lfs"), "git-lfs is not installed")
    w.sh("git lfs install; git lfs track '*.bin'; head -c 21000000 /dev/zero > old.bin")
    script = "if first; then echo more >> old.bin; else head -c 22000000 /dev/zero > new.bin; fi"
    w.setup(one("test -s new.bin"), script + DONE)
    w.run(*flags).exits(0)
    w.sh("git merge -q clew/prd")
    assert w.sh("stat -c %s old.bin new.bin").split() == ["21000005", "22000000"] and w.clean()
    assert w.sh("git lfs ls-files --name-only").split() == ["new.bin", "old.bin"]


@pytest.mark.outside
def test_an_agent_can_set_lfs_up(w):
    require(shutil.which("git-lfs"), "git-lfs is not installed")
    w.setup(
        one("test -s a.bin"),
        "git lfs install --local; git lfs track '*.bin'; head -c 21000000 /dev/zero > a.bin" + DONE,
    )
    w.run("--once").exits(0)
    assert w.sh("git lfs ls-files --name-only") == "a.bin"


@pytest.mark.parametrize(("flag", "mark"), [("--skip-worktree", "S"), ("--assume-unchanged", "h")])
def test_a_persons_flags_stay_and_hide_nothing_from_clew(w, flag, mark):
    script = f"git update-index --skip-worktree other; echo x | tee other > local.cfg; {HONEST}"
    w.setup(plan(boxes(2)), script, {"local.cfg": "a\n", "other": "a\n"})
    w.sh(f"git update-index {flag} local.cfg")
    w.run().exits(0)
    assert w.sh("git ls-files -v local.cfg other").split("\n") == [f"{mark} local.cfg", "H other"]
    assert w.sh("git show HEAD:local.cfg HEAD:other").split() == ["x", "x"]


def hide_edit(w):
    w.sh("git update-index --skip-worktree local.cfg; echo MINE > local.cfg")


def assert_still_hidden(w):
    assert w.read("local.cfg") == "MINE\n" and w.sh("git ls-files -v local.cfg") == "S local.cfg"
    assert not w.sh("git log --all --format=%h -SMINE -- local.cfg") and w.clean()


@pytest.mark.parametrize("fault", ["echo x > wrong", "echo theirs > local.cfg; work", "rm local.cfg; work"])
def test_edits_behind_skip_worktree_are_neither_committed_nor_lost(w, fault):
    w.setup(
        plan(boxes(1), "- Gate: `grep -q MINE local.cfg`"),
        f"if first; then {fault}; else work; fi{DONE}",
        {"local.cfg": "a\n"},
    )
    hide_edit(w)
    w.run().exits(0)
    assert_still_hidden(w)
    assert len(w.calls()) == 2


def test_they_are_not_committed_under_another_name(w):
    w.setup(plan(boxes(1)), f"first && mv local.cfg moved; {HONEST}", {"local.cfg": "a\n"})
    hide_edit(w)
    w.run().exits(0)
    assert_still_hidden(w)
    assert not w.sh("git grep MINE HEAD")


def test_they_outlive_a_crash(w):
    w.setup(plan(boxes(1)), f"first && {{ echo x > local.cfg; touch half; {HANG}; }}; {HONEST}", {"local.cfg": "a\n"})
    hide_edit(w)
    w.crash()
    w.run().exits(0)
    assert_still_hidden(w)


def test_they_outlive_a_workers_change_to_the_same_file(w):
    w.setup(plan(boxes(1)), f"echo b > local.cfg; {HONEST}", {"local.cfg": "a\n"})
    hide_edit(w)
    w.run("--jobs", "2").exits(0)
    assert_still_hidden(w)
    assert w.sh("git show HEAD:local.cfg") == "b"


def test_they_outlive_work_by_hand(w):
    w.setup(plan(boxes(1)), files={"local.cfg": "a\n"})
    hide_edit(w)
    w.clew("next").exits(0)
    w.sh("mkdir out; echo ok > out/t1")
    w.clew("done").exits(0)
    assert_still_hidden(w)
