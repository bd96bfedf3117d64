"""Things that people and honest agents do with git, which recovery and judging must not get wrong."""

import time

import pytest

from support.world import HANG, HONEST, PASSES_REVIEWS, WAIT_FOR_GO, alive, boxes, plan, until


def crash_and_wait(w):
    """Until what happens next can only be a person's doing."""
    w.crash()
    assert until(lambda: not any(map(alive, w.pids())))
    time.sleep(2.5)


def test_a_folder_replaced_by_a_link(w):
    """An agent may move a folder and leave a symbolic link in its place; at the least, the next run recovers."""
    w.setup(plan(boxes(1)), "[ -L d ] || { mv d e; ln -s e d; }\n" + HONEST, {"d/a": "a\n"})
    w.run().exits(0)
    assert w.sh("git ls-files").split() == ["PRD.md", "d", "e/a", "out/t1"]


def test_a_persons_merge_after_a_crash_is_left_alone(w):
    """A merge that a person began after a crash is refused as under way, not silently dropped."""
    w.setup(plan(boxes(1)), HANG, {"f": "base\n"})
    w.sh(
        "git switch -qc side; echo side > f; echo s > g; git add g; git commit -qam side; git switch -q main; echo main > f; git commit -qam main"
    )
    crash_and_wait(w)
    w.sh("git merge side")
    assert (w.repo / ".git/MERGE_HEAD").exists()
    w.agent(HONEST)
    ran = w.run()
    assert (w.repo / ".git/MERGE_HEAD").exists(), ran.text + w.sh("git status")


def test_a_rebase_after_a_crash(w):
    """A rebase that a person began after a crash is not ended by clew."""
    w.setup(plan(boxes(1)), HANG, {"f": "base\n"})
    w.sh(
        "git switch -qc side; echo side > f; git commit -qam side; git switch -q main; echo main > f; git commit -qam main"
    )
    crash_and_wait(w)
    w.sh("git rebase side")
    assert (w.repo / ".git/rebase-merge").exists()
    ran = w.run()
    assert (w.repo / ".git/rebase-merge").exists(), ran.text + w.sh("git status")


def test_a_persons_merge_during_a_run(w):
    """A person's conflicted merge is not dropped and committed, markers and all, as the agent's work."""
    w.setup(plan(boxes(1)), WAIT_FOR_GO + "\n" + HONEST, {"f": "base\n"})
    w.sh(
        "git switch -qc side; echo side > f; git commit -qam side; git switch -q main; echo main > f; git commit -qam main"
    )
    run = w.start()
    assert until(w.calls)
    w.sh("git merge side")
    (w.side / "go").touch()
    run.wait(60)
    assert "<<<<" not in w.sh("git show HEAD:f"), w.output()


def test_an_agent_can_stop_tracking_a_file(w):
    """An honest `git rm --cached` plus an ignore rule is work that can be accepted."""
    w.setup(
        plan("- [ ] Stop tracking local.cfg\n  - Verify: `! git ls-files --error-unmatch local.cfg`\n"),
        PASSES_REVIEWS + 'git rm -q --cached local.cfg; echo local.cfg > .gitignore; echo "Result: done"',
        {"local.cfg": "x\n"},
    )
    w.run().exits(0)


def test_an_ignored_file_is_committed_only_once_a_person_has_named_it(w):
    w.setup(
        plan("- [ ] Commit the lock file\n  - Verify: `git ls-files --error-unmatch app.lock`\n"),
        PASSES_REVIEWS + 'echo > .gitignore; echo l > app.lock; git add app.lock; echo "Result: done"',
        {".gitignore": "app.lock\n", "app.lock": "l\n"},
    )
    assert "May edit" in w.run("--once").exits(4).out
    w.write("PRD.md", w.read().replace("  - Verify", "  - May edit: `app.lock`\n  - Verify", 1))
    w.run().exits(0)


def test_a_run_action_that_tags_a_release(w):
    w.setup(plan("- [ ] Bump\n  - Run: `echo 2 > V; git add V; git commit -qm v2; git tag v2`\n"))
    ran = w.run().exits(0)
    assert "The tag v2 is on a commit that is not on the branch" in ran.out


def test_a_file_moved_by_a_person_after_a_crash(w):
    """A file that a person renames or deletes long after a crash is left as they have it."""
    w.setup(plan(boxes(1)), HANG, {"old.txt": "x\n"})
    crash_and_wait(w)
    w.sh("git mv old.txt new.txt")
    w.agent(HONEST)
    ran = w.run()
    assert (w.repo / "new.txt").exists(), ran.text


def test_an_agent_cannot_point_git_at_other_hooks(w):
    w.setup(plan(boxes(1)), f"git config core.hooksPath /dev/null; {HONEST}")
    w.sh("echo true > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    assert "core.hooksPath" in w.run("--once").exits(4).out and not w.sh("git config core.hooksPath")


def test_a_test_suites_own_repositories_keep_their_committer(w):
    check = 'cd "$(mktemp -d)" && git init -q && git var GIT_COMMITTER_IDENT | grep -q t@example.com'
    w.setup(plan(boxes(1), f"- Gate: `{check}`"))
    w.run().exits(0)
    assert w.made() == 1


def test_status_never_shows_an_agents_own_ticks(w):
    w.setup(plan(boxes(2)), rf"sed -i 's/\[ \]/[x]/' PRD.md; {HANG}")
    runner = w.start()
    assert until(w.pids) and w.states() == ["open", "open"]
    runner.kill()
    assert w.states() == ["open", "open"]


@pytest.mark.quick
def test_a_commit_that_loses_a_race_with_a_persons_is_not_forced(w):
    w.setup(plan(boxes(1)))
    theirs = "git update-ref HEAD $(GIT_COMMITTER_EMAIL=t@example.com git commit-tree -p HEAD -m Mine HEAD^{tree})"
    w.hook("commit-msg", f'grep -q out/t1 "$1" && mkdir "$SIDE/raced" && {theirs}\nexit 0')
    w.run().exits(0)
    assert w.sh("git log --format=%s").split("\n") == ["Finish PRD.md", "Create out/t1", "Mine", "start"] and w.clean()
