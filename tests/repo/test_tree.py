"""Whatever an agent or a person does to git, nothing of the person's is lost and nothing unjudged stays."""

import os
import shutil
import time

import pytest

from support.world import HANG, HONEST, WAIT_FOR_GO, alive, boxes, plan, require, until


@pytest.mark.parametrize(
    "mischief",
    [
        "git checkout -qb other",
        "git checkout -q --detach",
        "git reset -q --soft HEAD~1",
        "git commit -q --amend -m rewritten",
        "git branch -m renamed",
        "mkdir sub; git -C sub init -q; touch sub/file",
        "git rm -q --cached PRD.md",
        "rm .git/index",
        "touch $'odd \\n\\377 name*'",
        "rm old; mkdir old; touch old/file",
        "rm old; git init -q old; git -C old commit -q --allow-empty -m inner",
        "rm old; git init -q old; touch old/file",
    ],
)
def test_an_agent_that_plays_with_git(w, mischief):
    w.sh("touch old; git add old; git commit -qm first")
    w.setup(plan(boxes(2)), f"first && {{ {mischief}; }}; {HONEST}")
    start = w.sh("git rev-parse HEAD")
    w.run().exits(0)
    assert w.sh("git branch --show-current") == "main" and w.sh("git rev-parse HEAD~3") == start
    assert w.made() == 2 and w.clean() and len(w.calls(None)) == 2
    assert "160000" not in w.sh("git ls-files --stage").split()  # A link to a repository that no clone can fetch.


@pytest.mark.parametrize("before", ["true", "echo x > unjudged; git add -A; git commit -qm agent"])
@pytest.mark.parametrize("after", [HONEST, "echo 'Result: partial'"])
def test_a_persons_commit_during_an_iteration_is_built_on(w, before, after):
    w.setup(plan(boxes(1)), f'{before}; touch "$SIDE/ready"; {WAIT_FOR_GO}; {after}')
    runner = w.start("--once")
    assert until((w.side / "ready").exists)
    theirs = w.sh("echo mine > mine; git add mine; git commit -qm mine; git rev-parse HEAD")
    (w.side / "go").touch()
    assert runner.wait(120) in (0, 4) and theirs in w.sh("git rev-list HEAD") and w.clean()
    assert w.sh("git show HEAD:mine") == "mine"
    assert ("unjudged" in w.sh("git ls-files")) == (before != "true" and after == HONEST)


def test_a_persons_commit_during_the_checks_is_checked_too(w):
    hold = f'touch "$SIDE/ready"; {WAIT_FOR_GO}'
    gate = f'- Gate: `test ! -e out/t1 || ! mkdir "$SIDE/in" || {{ {hold}; }}; echo x >> "$SIDE/runs"`'
    w.setup(plan(boxes(1), gate))
    runner = w.start()
    assert until((w.side / "ready").exists)
    w.sh("echo mine > mine; git add mine; git commit -qm mine -- mine")
    (w.side / "go").touch()
    assert runner.wait(120) == 0 and w.sh("git show HEAD:mine") == "mine" and w.made() == 1 and w.clean()
    assert len((w.side / "runs").read_text().split()) == 4  # The last is on the last commit.


@pytest.mark.quick
def test_a_person_who_switches_branch_stops_the_run(w):
    w.setup(plan(boxes(1)), f"{WAIT_FOR_GO}; {HONEST}")
    runner = w.start()
    assert until(w.calls)
    w.sh("git checkout -qb mine; echo mine > mine")
    (w.side / "go").touch()
    assert runner.wait(120) == 3 and w.sh("git branch --show-current") == "mine" and w.read("mine") == "mine\n"


def crash(w):
    w.setup(plan(boxes(1)), f"first && {{ echo HALF > half; git add -A; git commit -qm half; {HANG}; }}; {HONEST}")
    runner = w.start()
    assert until(w.pids)
    return runner


def test_a_file_edited_well_after_a_crash_is_left_alone(w):
    crash(w).kill()
    assert until(lambda: not any(map(alive, w.pids())))
    time.sleep(3)
    w.write("mine", "mine\n")
    assert "mine" in w.run().exits(2).err and w.read("mine") == "mine\n" and not (w.repo / "half").exists()


@pytest.mark.quick
def test_recovery_needs_neither_the_guardian_nor_clews_folder(w):
    import psutil

    runner = crash(w)
    guardians = psutil.Process(runner.pid).children()
    for process in (*guardians, psutil.Process(runner.pid)):
        process.suspend()
    for process in (*guardians, runner):
        process.kill()
    shutil.rmtree(w.repo / ".git/clew")
    w.run().exits(0)
    assert not any(map(alive, w.pids())) and "half" not in w.sh("git log --name-only")


def test_an_ignored_file_is_never_committed_even_with_accepted_work(w):
    w.setup(
        plan(boxes(2)),
        f"[ $T = out/t1 ] && echo PRIVATE > made.cfg || : > .gitignore; {HONEST}",
        {".gitignore": "*.cfg\n"},
    )
    w.write("local.cfg", "PRIVATE\n")
    w.run().exits(0)
    assert not w.sh("git log --all --format=%h -SPRIVATE") and w.read("made.cfg") == w.read("local.cfg")


def test_work_hidden_by_a_failed_attempts_ignore_rule_does_not_linger(w):
    w.setup(plan(boxes(1)), "first && { echo out > .gitignore; work; echo 'Result: blocked'; }")
    w.run().exits(3)
    assert not (w.repo / "out").exists() and w.clean()


def test_work_that_only_an_ignore_rule_of_its_own_hides_is_refused(w):
    w.setup(plan(boxes(1)), f"first && echo out > .gitignore; {HONEST}")
    w.run().exits(0)
    assert w.made() == 1


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("git checkout -q --detach", "detached"),
        ("touch new", "new"),
        ("echo x > old; git add old", "old"),
        ("git update-index --assume-unchanged old; echo x > old", "old"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "merge"),
        ("git config user.useConfigOnly true; rm ~/.gitconfig", "who you are"),
        ("git rm -q --cached PRD.md; echo PRD.md > .gitignore; git add -A; git commit -qm x", "ignores PRD.md"),
        ("rm -rf .git", "git init"),
        ("rm PRD.md", "no plan"),
        ("mkdir .clew; echo 'agnet = 1' > .clew/config.toml", "Did you mean `agent`"),
    ],
)
def test_refusals_name_their_cause(w, state, cause):
    w.setup(plan(boxes(1)), files={"old": ""})
    w.sh(state)
    assert cause in w.run().exits(2).err and not w.calls(None)


def test_inherited_git_variables_are_ignored(w):
    w.setup(plan(boxes(1)))
    w.env |= {"GIT_INDEX_FILE": str(w.side / "index"), "GIT_DIR": str(w.side / "nowhere")}
    w.run().exits(0)
    assert not (w.side / "index").exists()


def test_a_plan_in_a_sub_folder_with_converted_line_ends(w):
    w.sh("git config core.autocrlf true")
    w.setup("unused", files={"plans/my job.md": plan(boxes(2)).replace("\n", "\r\n")})
    w.repo = w.repo / "plans"
    w.run("my job.md").exits(0)
    assert "\n" not in w.read("my job.md").replace("\r\n", "") and w.clean()
    assert "\r" not in w.sh("git show 'HEAD:plans/my job.md'") and "out/t2" in w.clew("log").out


def test_commits_are_signed_where_that_is_configured_and_a_failure_to_commit_stops_the_run(w):
    w.setup(plan(boxes(2)))
    signs = r"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo SIGNATURE"
    w.program(w.side / "bin/signer", f'[ -z "$(ls "$SIDE/calls")" ] || exit 1; {signs}')
    w.sh("git config commit.gpgsign true; git config gpg.program signer")
    assert "gpg" in w.run().exits(3).out and len(w.calls()) == 1
    assert w.states() == ["open", "open"] and w.clean() and w.sh("git log --all --format=%h -- out/t1")


@pytest.mark.parametrize("signer", ["exit 1", 'echo $$ >> "$SIDE/pids"; exec sleep 300'])
def test_a_signer_that_fails_or_waits_is_found_before_anything_is_spent(w, signer):
    w.setup(plan(boxes(1)))
    w.program(w.side / "bin/signer", signer)
    w.sh("git config commit.gpgsign true; git config gpg.program signer")
    assert "could not sign" in w.run("--timeout", "1s").exits(2).err and not w.calls()
    assert not any(map(alive, w.pids()))


def test_a_full_disk_stops_the_run_with_the_cause(w):
    require(w.sh("unshare -rm true && echo yes"), "needs user namespaces, to mount a tiny disk")
    w.setup(plan(boxes(2)), f"work; first && cat /dev/zero > .git/filler; {HONEST}")
    clew = f"clew run --agent-cmd 'bash {w.side}/bin/agent'"
    script = f'mount -t tmpfs -o size=4m x disk; cp -a repo disk; cd disk/repo; {clew} 2>&1; echo "exit $?"; rm .git/filler; {clew}'
    (w.side / "script").write_text(script)
    said = w.sh('cd ..; mkdir disk; unshare -rm bash "$SIDE/script"')
    assert "No space left" in said and "exit 3" in said and said.endswith("TASK_COMPLETE")


@pytest.mark.outside
def test_the_sandbox_confines_agent_and_checks(w):
    require(shutil.which("bwrap"), "bubblewrap is not installed")
    body = '- [ ] Create out/t1\n  - Verify: `touch "$HOME/by-check"; grep -qx ok out/t1`\n'
    w.setup(plan(body))
    agent = 'touch "$HOME/by-agent" .git/hooks/post-commit; mktemp && mkdir out && echo ok > out/t1'
    w.clew("run", "--sandbox", "--agent-cmd", agent).exits(0)
    assert os.listdir(w.home) == [".gitconfig"] and not (w.repo / ".git/hooks/post-commit").exists()


def test_a_sandbox_that_cannot_work_is_refused(w):
    w.setup(plan(boxes(1)))
    (w.side / "bin/bwrap").write_text("#!/bin/sh\necho no namespaces >&2; exit 1\n")
    (w.side / "bin/bwrap").chmod(0o755)
    assert "no namespaces" in w.run("--sandbox").exits(2).err and not w.calls()


@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
def test_a_dropped_ignore_rule_does_not_count_against_later_attempts(w, flags):
    """`Setup` runs again for the new manifest, and the agent installs a package, in folders that were ignored."""
    script = f"[ $T = out/t1 ] && : > .gitignore || date > .venv/package; echo $T > requirements.txt; {HONEST}"
    setup = "- Setup: `mkdir -p .venv; date > .venv/python; date > built`"
    w.setup(plan(boxes(4), setup), script, {".gitignore": ".venv/\nbuilt\n", ".venv/python": "", "built": ""})
    w.run(*flags).exits(0)
    assert len(w.calls()) == 4 and not w.sh("git log --all --format=%h -- .venv built")


def test_an_edit_to_a_file_that_was_ignored_is_refused(w):
    script = f"first && {{ : > .gitignore; echo more >> local.cfg; }}; {HONEST}"
    w.setup(plan(boxes(1)), script, {".gitignore": "*.cfg\n", "local.cfg": "PRIVATE\n"})
    assert "It changed local.cfg, which git ignored" in w.run().exits(0).text
    assert len(w.calls()) == 2 and not w.sh("git log --all --format=%h -SPRIVATE")
