"""An agent that works in a copy sees what the original holds, and cannot change it."""

import shutil

import pytest

from clew.agents.caller import Call, Caller
from clew.agents.sandboxing import open_sandbox
from clew.base.config import Config
from clew.base.events import Events
from clew.base.options import Options
from clew.base.process import Guardian
from clew.base.process.sandbox import why_not
from clew.base.stopping import StopSwitch
from clew.repo.copies import throwaway_copy
from clew.repo.git import Repo

from support.world import require

VIEW = """git rev-parse HEAD; git branch --show-current; git log --oneline; git diff --cached; git diff
git status --porcelain; git ls-files -co --exclude-standard | xargs cat 2>/dev/null; true"""
FINGERPRINT = "find . -type f -exec md5sum {} + | sort; find . | sort"
HARM = """git add -A; git commit -qm harm; git push --all origin; git gc -q --prune=now; git-crypt lock -f
find -L . -type f -exec sh -c 'echo harm > "$1"' _ {} ';'; rm -rf .git/*/* ./*/* ./*"""


@pytest.fixture(params=[False, True], ids=["plain", "sandbox"])
def sandbox(request):
    require(not request.param or not why_not(), "bubblewrap cannot start here")
    return request.param


def ask(folder, script, sandbox=False):
    options, repo = Options(agent_cmd=f"exec 2>&1; set +e\n{script}", sandbox=sandbox), Repo.open(folder)
    caller = Caller(options, Config(), Events(), StopSwitch())
    with open_sandbox(options, Config(), repo) as confine, Guardian(confine=confine) as guardian:
        _, reply = caller.call_in_copy(Call("review", "Look.", 120, access="read", once=True), guardian, repo)
    return reply.text.strip()


def change_things(w):
    w.setup("plan\n", files={".gitignore": ".env\n", "kept": "1\n", "gone": "2\n", "deep/er/file": "3\n"})
    w.sh("ln -s kept link; echo staged >> kept; git rm -q gone; echo new > new; git add -A")
    w.sh("echo unstaged >> new; echo loose > loose; echo SECRET > .env")


def test_the_copy_shows_the_same_head_files_and_staged_change(inside, sandbox):
    change_things(inside)
    seen = ask(inside.repo, VIEW, sandbox)
    assert seen == inside.sh(VIEW)
    assert "+staged" in seen
    assert ask(inside.repo, "ls .env > /dev/null 2>&1 || echo absent", sandbox) == "absent"


@pytest.mark.parametrize(
    "make",
    [
        "git clone -q --depth 1 file://$PWD ../other",
        "git worktree add -q --detach ../other",
        "git clone -q . ../other; git -C ../other update-index --split-index",
        "git clone -q --sparse . ../other",
        "git init -q --object-format=sha256 ../other; git -C ../other commit -q --allow-empty -m one",
        "git init -q ../other",
    ],
)
def test_other_kinds_of_repository(inside, make):
    inside.setup("plan\n", files={"deep/file": "1\n"})
    inside.sh(f"git commit -q --allow-empty -m two; {make}; cd ../other; echo staged > new; git add new")
    seen = ask(inside.repo.parent / "other", VIEW)
    assert seen == inside.sh(f"exec 2>&1; cd ../other; {VIEW}")
    assert "+staged" in seen


@pytest.mark.slow
def test_submodules_are_copied_with_their_own_edits(inside, sandbox):
    inside.setup("plan\n")
    inside.sh("git init -q ../lib; cd ../lib; echo code > code; git add code; git commit -qm lib")
    add = "git -c protocol.file.allow=always submodule add -q ../lib"
    inside.sh(f"{add} vendor/lib; {add} absent; git commit -qm add; git submodule deinit -q absent")
    inside.sh("cd vendor/lib; echo more >> code; git commit -qam more; echo edit >> code; cd ../..; git add -A")
    view = f"cat vendor/lib/code; git diff --cached --submodule=diff; {VIEW}"
    assert ask(inside.repo, view, sandbox) == inside.sh(view)
    before = inside.sh(FINGERPRINT)
    ask(inside.repo, f"(cd vendor/lib; {HARM}); {HARM}", sandbox)
    assert inside.sh(FINGERPRINT) == before


def test_nothing_reaches_the_original_and_no_hook_runs(inside):
    (inside.side / "outside").write_text("outside\n")
    inside.sh("ln -s $PWD/kept absolute; ln -s $PWD/deep folder; ln -s $SIDE/outside away; ln -s $PWD/.. up")
    inside.sh("ln -s loop loop; ln -s $PWD/.git/config config; git remote add origin $PWD")
    change_things(inside)
    for hook in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        inside.program(f"hooks/{hook}", 'touch "$SIDE/hooked"')
    inside.sh("git config --global core.hooksPath $PWD/hooks")
    before = inside.sh(FINGERPRINT)
    assert ask(inside.repo, "cat absolute folder/er/file away") == "1\nstaged\n3\noutside"
    ask(inside.repo, HARM)
    assert inside.sh(FINGERPRINT) == before
    assert (inside.side / "outside").read_text() == "outside\n"
    assert not (inside.side / "hooked").exists()


def test_a_folder_that_a_link_has_replaced_is_not_written_through(inside):
    inside.setup("plan\n", files={"folder/file": "old\n"})
    inside.sh("mv folder $SIDE/moved; ln -s $SIDE/moved folder")
    ask(inside.repo, "echo harm > folder/file; true")
    assert (inside.side / "moved/file").read_text() == "old\n"


@pytest.mark.parametrize(
    ("program", "set_up"),
    [
        ("git-crypt", "git-crypt init; echo 'data filter=git-crypt diff=git-crypt' > .gitattributes"),
        ("git-lfs", "git lfs install --local; git lfs track data"),
    ],
    ids=["git-crypt", "lfs"],
)
@pytest.mark.outside
def test_filtered_files_read_as_in_the_original(inside, sandbox, program, set_up):
    require(shutil.which(program), f"{program} is not installed")
    inside.sh(set_up)
    inside.setup("plan\n", files={"data": "PLAIN\n"})
    # Git reads a file again if it is as new as the index, and LFS cannot do that where `.git` is read-only.
    inside.sh("echo MORE >> data; touch -d '1 minute ago' data; git add data")
    seen = ask(inside.repo, VIEW, sandbox)
    assert seen == inside.sh(VIEW)
    assert "PLAIN\nMORE" in seen
    before = inside.sh(FINGERPRINT)
    ask(inside.repo, f"git checkout -q HEAD -- data; {HARM}", sandbox)
    assert inside.sh(FINGERPRINT) == before


def test_large_files_can_be_left_out_and_the_copy_is_deleted(inside):
    inside.setup("plan\n", files={"large": "x" * 100})
    with throwaway_copy(inside.repo, max_file_bytes=99) as copy:
        copy.add_work_tree(Repo.open(inside.repo))
        assert sorted(path.name for path in copy.root.iterdir()) == [".git", "PRD.md"]
    assert not copy.root.exists()
