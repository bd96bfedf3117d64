"""A merge that an agent makes is judged as files, and committed as a merge."""

import pytest

from support.world import DONE, FAKE_KEY, HONEST, boxes, one, plan


def with_upstream(w, script, check="test -f up", *, diverged=True):
    w.setup(one(check), script + DONE, {"shared": "base\n"})
    w.write("fixture", FAKE_KEY)
    w.sh(
        "git switch -qc upstream; echo u | tee up > shared; git add -A; git commit -qm up; git tag v1; git switch -q main"
    )
    if diverged:
        w.sh("touch mine; git add mine; git commit -qm mine")
    return w.sh("git rev-parse main upstream").split()


@pytest.mark.parametrize(
    ("script", "diverged"),
    [
        ("git merge -q --no-edit upstream", True),
        ("git merge -q --no-commit upstream", True),
        ("git merge -q upstream", False),
        ("git rebase -q upstream", True),
        ("git switch -qc work; git merge -q --no-edit upstream; touch more; git add more; git commit -qm more", True),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_it_has_the_branch_and_what_was_merged_as_its_parents(w, script, diverged, flags):
    parents = with_upstream(w, script, diverged=diverged)
    assert "The tag" not in w.run(*flags).exits(0).out
    assert w.sh("git log --merges --format=%P").split() == parents and "agent@" not in w.sh("git log --format=%ce")
    assert w.evidence() == ["verified"] and w.clean() and "+++ b/up" in w.clew("log", "1").out


def test_a_refused_merge_is_no_parent_until_the_retry_is_accepted(w):
    parents = with_upstream(
        w, "first && git merge -q upstream || touch second", "test -f up -a -f second", diverged=False
    )
    w.run("--once").exits(4)
    assert not w.passes("git merge-base --is-ancestor upstream main") and not (w.repo / "up").exists()
    w.run().exits(0)
    assert w.sh("git log --merges --format=%P").split()[1:] == parents[1:]


@pytest.mark.parametrize(("resolve", "code"), [("echo both > shared; git add shared", 0), ("true", 4)])
def test_a_conflict_must_be_resolved_and_needs_no_commit(w, resolve, code):
    with_upstream(w, f"git merge -q upstream; {resolve}")
    w.sh("echo m > shared; git commit -qam conflicting")
    w.run("--once").exits(code)
    assert w.passes("git merge-base --is-ancestor upstream main") == (code == 0) and w.clean()


def test_an_agents_own_branch_is_never_a_parent(w):
    script = (
        "git switch -qc own; work; git add -A; git commit -qm x; git switch -q main; git merge -q --no-ff --no-edit own"
    )
    w.setup(plan(boxes(1)), script + DONE)
    w.run().exits(0)
    assert not w.sh("git log --merges") and w.made() == 1


def test_making_a_branch_does_not_cost_the_evidence(w):
    w.setup(plan(boxes(1)), f"git checkout -qb feature; {HONEST}")
    w.run().exits(0)
    assert w.evidence() == ["verified"]


LIBRARY = (
    "git config --global protocol.file.allow always; git init -q ../lib; git -C ../lib commit -q --allow-empty -m 1"
)
ADD_LIBRARY = "git submodule add -q $(realpath ../lib) lib"


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            f"{LIBRARY}; {ADD_LIBRARY}",
            "git -C ../lib commit -q --allow-empty -m 2; git submodule update -q --remote",
            "git submodule update -q",
        ),
        (LIBRARY, ADD_LIBRARY, "rm -rf lib"),
        ("mkdir b; touch b/x b/y", "echo new | tee b/x > b/z; rm b/y", "git sparse-checkout set a"),
        ("echo dist > .gitignore", "mkdir dist; touch dist/v; git add -f dist", "true"),
        ("touch run", "git config core.fileMode false; git update-index --chmod=+x run", "true"),
    ],
    ids=["bump", "submodule", "sparse", "ignored", "mode"],
)
def test_it_keeps_what_only_gits_index_shows(w, before, change, after, flags):
    w.sh(before)
    w.setup(one("test -f up"), "git merge -q upstream" + DONE)
    w.sh(f"git switch -qc upstream; touch up; {change}; git add -A; git commit -qm up; git switch -q main; {after}")
    w.run("--once", *flags).exits(0)
    assert w.sh("git diff --name-only --ignore-submodules=none upstream main") == "PRD.md" and w.clean()


@pytest.mark.parametrize(
    ("before", "script", "files"),
    [
        ("git sparse-checkout set a", "mkdir b; git mv --sparse a/x b/x", ["b/x", "conf/b.env"]),
        ("echo '*.env' > .git/info/exclude", "git mv conf cfg", ["a/x", "cfg/b.env"]),
    ],
)
def test_so_does_a_move(w, before, script, files):
    w.setup(plan(boxes(1)), f"{script}; {HONEST}", {"a/x": "1", "conf/b.env": "2"})
    w.sh(before)
    w.run("--once").exits(0)
    assert w.sh("git ls-tree -r --name-only HEAD").split() == ["PRD.md", *files, "out/t1"]


def test_markers_of_another_length_are_refused(w):
    with_upstream(w, "git merge -q upstream; git commit -qam merged")
    w.sh("echo 'shared conflict-marker-size=32' > .gitattributes; echo m > shared; git add -A; git commit -qm mine")
    assert "conflict markers in shared" in w.run("--once").exits(4).out
