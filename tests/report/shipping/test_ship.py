"""`clew ship`, through real runs and real git."""

import pytest

from support.hub import add_hub
from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until

SUMMARY = f'{HONEST}; echo "Summary: Wrote $T with care"'
TWO_PHASES = f"{boxes(2)}\n### Phase 2: More\n- Needs: none\n{boxes(2, 3)}"


def begin(w, text, script=SUMMARY, files=None, subjects=("Begin", "Go on")):
    """The plan is not committed, as when a person has just written it."""
    for path, content in {"README": "x\n", **(files or {})}.items():
        w.write(path, content)
    w.sh("git add -A")
    for subject in subjects:
        w.sh(f"git commit -q --allow-empty -m '{subject}'")
    w.sh("git tag base")
    w.write("PRD.md", text)
    w.agent(script)


def ship(w, *flags, code=0):
    before = w.sh("git rev-parse HEAD; git status --porcelain --branch")
    ran = w.clew("ship", "--branch", "clean", *flags).exits(code)
    assert w.sh("git rev-parse HEAD; git status --porcelain --branch") == before
    return ran


def subjects(w, branch="clean"):
    return w.sh(f"git log --reverse --first-parent --format=%s base..{branch}").splitlines()


def differences(w, run="main"):
    return w.sh(f"git diff --name-only {run} clean").split()


@pytest.mark.quick
def test_one_commit_for_each_action_and_the_summary_offers_it(w):
    begin(w, plan(boxes(2), "- Gate: `test -e README`"), f"first && echo no > wrong || {{ rm -f wrong; {SUMMARY}; }}")
    offered = w.run().exits(0).out.partition("no bookkeeping in it: ")[2].partition("\n")[0]
    assert "Every gate passes" in w.sh(offered)
    assert subjects(w, "job") == ["Create out/t1", "Create out/t2"]
    assert w.sh("git log -1 --format=%b job") == "Wrote out/t2 with care"
    assert w.sh("git diff --name-only main job") == "PRD.md" and "Clew-" not in w.sh("git log base..job")


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--by", "phase"], ["Files", "More"]),
        (["--by", "plan"], ["Job"]),
        (["--by", "plan", "--with-plan"], ["Job"]),
        (["--by", "phase", "--with-plan"], ["Files", "More", "Record the plan of this work"]),
    ],
)
def test_phases_that_took_turns_are_each_one_commit(w, flags, wanted):
    begin(w, plan(TWO_PHASES))
    for action in ("1.1", "2.1", "1.2"):
        w.run("--only", action).exits(4)
    w.run().exits(0)
    ship(w, *flags)
    assert subjects(w) == wanted and differences(w) == ([] if "--with-plan" in flags else ["PRD.md"])
    assert "- Wrote out/t1 with care" in w.sh("git log --format=%b base..clean")


def test_messages_follow_the_convention_and_pass_the_hooks(w):
    offers = f'{SUMMARY}; case $T in *1) echo "Commit: fix(out): mend the frist file";; *2) echo "Commit: fix(out): mend it";; esac'
    begin(w, plan(boxes(3)), offers, subjects=("feat: begin", "fix: go on"))
    w.run().exits(0)
    w.hook(
        "commit-msg",
        '! grep -q frist "$1" && grep -qE "^[a-z]+(\\(.*\\))?: " "$1" && printf "\\nChange-Id: I1\\n" >> "$1"',
    )
    ship(w)
    assert subjects(w) == ["feat: create out/t1", "fix(out): mend it", "feat: create out/t3"]
    assert w.sh("git log --format=%B base..clean").count("Change-Id: I1") == 3


def test_a_persons_commit_keeps_its_author_date_and_words_and_loses_only_the_plan(w):
    begin(w, plan(boxes(2)))
    w.run("--once").exits(4)
    w.sh("echo mine > mine; echo >> PRD.md; git add -A")
    w.sh("git commit -qm 'Mine: Grüße' -m '# Why' --author 'Ö <o@example.com>' --date '2020-02-02 02:02:02 +0530'")
    own = w.sh("git log -1 --format='%an %ae %aI %B'")
    w.run().exits(0)
    w.sh("echo later >> mine; git commit -qam 'Mend it in the morning'")
    ship(w, "--by", "plan")
    assert subjects(w) == ["Job", "Mine: Grüße", "Job", "Mend it in the morning"] and differences(w) == ["PRD.md"]
    assert w.sh("git log -1 --format='%an %ae %aI %B' clean~2") == own


def test_undone_work_is_left_out_unless_later_work_needed_it(w):
    begin(w, plan(boxes(3)))
    w.run().exits(0)
    w.clew("undo", "1").exits(0)
    assert "not finished: 2 of 3" in ship(w).out
    assert subjects(w) == ["Create out/t2", "Create out/t3"]
    w.sh("echo more >> out/t2; git commit -qam Add; sed -i 2d out/t2; git commit -qam Remove")
    w.clew("undo", "2").exits(0)
    ship(w)
    assert subjects(w) == ["Create out/t2", "Create out/t3", "Add", "Remove", "Revert: Create out/t2"]
    assert differences(w) == ["PRD.md"]


def test_a_branch_of_the_persons_is_never_moved(w):
    begin(w, plan(boxes(2)))
    w.run("--once").exits(4)
    w.sh("git branch job base; git branch clean base; git branch in/the-way base")
    assert "--branch clean-2" in ship(w, code=2).err
    assert "in the way" in w.clew("ship", "--branch", "in").exits(2).err
    for name in ("a b", "-x", "HEAD", "clew/prd"):
        w.clew("ship", f"--branch={name}").exits(2)
    assert "There is a branch called job" in w.clew("ship").exits(0).out and subjects(w, "job-2") == ["Create out/t1"]
    w.sh("git switch -q job-2; git commit -q --allow-empty -m Mine; git switch -q main")
    w.run().exits(0)
    assert "job-2 has changed since it was shipped" in w.clew("ship").exits(0).out
    assert [subjects(w, name) for name in ("job", "clean", "job-2")] == [[], [], ["Create out/t1", "Mine"]]
    assert len(subjects(w, "job-3")) == 2


def test_a_second_time_its_own_branch_is_rebuilt_and_once_pushed_only_added_to(w):
    begin(w, plan(boxes(4)))
    add_hub(w)
    for _ in range(2):
        w.run("--once").exits(4)
        ship(w, "--by", "plan")
        assert subjects(w) == ["Job"]
    assert "pull/7" in ship(w, "--by", "plan", "--pr").out and "--draft" in (w.side / "gh").read_text()
    pushed = w.sh("git rev-parse clean")
    assert "up to date" in ship(w).out
    w.clew("undo", "1").exits(0)
    w.run().exits(0)
    ship(w, "--pr")
    assert w.sh("git rev-parse clean~4") == pushed and differences(w) == ["PRD.md"]
    assert w.sh('git -C "$SIDE/app.git" rev-parse clean') == w.sh("git rev-parse clean")


def test_a_gate_that_fails_on_the_shipped_files_is_told_and_nothing_is_pushed(w):
    begin(w, plan(boxes(1), "- Gate: `test -e PRD.md && test -e deps/x`"), files={".gitignore": "deps/\n"})
    w.write("deps/x", "installed")
    add_hub(w)
    w.run().exits(0)
    assert "--with-plan" in ship(w, "--pr", code=3).out and not w.sh('git -C "$SIDE/app.git" branch --list clean')
    assert "Every gate passes" in ship(w, "--with-plan").out and w.read("deps/x") == "installed"


def test_after_a_worktree_run_with_jobs_and_after_its_merge(w):
    fields = "- Setup: `touch ready`\n- Gate: `test -e ready`"
    begin(w, plan(f"- Parallel: yes\n{boxes(3)}", fields), files={".gitignore": "ready\n"})
    merge = w.run("--worktree", "--jobs", "2").exits(0).out.partition("To merge it: ")[2].partition("\n")[0]
    ship(w)
    assert sorted(subjects(w)) == [f"Create out/t{n}" for n in (1, 2, 3)] and differences(w, "clew/prd") == ["PRD.md"]
    assert len(w.sh("git worktree list").splitlines()) == 1
    w.sh(merge.replace("git merge", "git merge --no-ff --no-edit"))
    ship(w)
    assert len(subjects(w)) == 3 and differences(w) == ["PRD.md"]


def test_merges_keep_the_other_branch_and_bring_no_bookkeeping(w):
    begin(w, plan(boxes(2)))
    w.run("--once").exits(4)
    w.sh("git switch -qc upstream base; echo u > up; git add up; git commit -qm Upstream")
    w.sh("git switch -qc side main; echo s > side; git add side; git commit -qm Side --author 'O <o@example.com>'")
    w.sh("git switch -q main; git merge -q --no-edit upstream; git merge -q --no-edit side")
    w.run().exits(0)
    ship(w)
    assert subjects(w) == ["Create out/t1", "Merge branch 'upstream'", "Side", "Create out/t2"]
    assert w.passes("git merge-base --is-ancestor upstream clean") and differences(w) == ["PRD.md"]
    assert "Clew-" not in w.sh("git log clean") and w.sh("git log -1 --format=%ae clean -- side") == "o@example.com"


@pytest.mark.parametrize("layout", ["journal", "bank", "index"])
def test_the_memory_ships_what_was_learned_and_not_the_progress(w, layout):
    w.clew("memory", "init", "--layout", layout).exits(0)
    begin(w, plan(boxes(2)), f'{SUMMARY}; first && echo "Decision: Keep DECISION-MARK small"; true')
    w.run().exits(0)
    ship(w)
    assert len(subjects(w)) == 2 and "DECISION-MARK" in w.sh("git show --format= clean~1")
    assert not w.sh("git grep -l PRD.md clean") and w.sh("git show --format= --name-only clean") == "out/t2"


def test_an_earlier_job_at_the_same_path_stays_beneath(w):
    begin(w, plan(boxes(1)))
    w.run().exits(0)
    w.sh("git tag -f base")
    w.write("PRD.md", plan(boxes(1, 7)))
    w.clew("tell", "A note before any work").exits(0)
    w.run().exits(0)
    ship(w)
    assert subjects(w) == ["Create out/t7"] and w.sh("git rev-parse clean~1") == w.sh("git rev-parse base")


def test_a_loop_ships_the_rounds_that_were_kept(w):
    begin(w, "unused", 'echo x >> log; echo "Summary: Added line $(wc -l < log)"', {"PROMPT.md": "Add a line.\n"})
    w.sh("rm PRD.md")
    w.clew("loop", "PROMPT.md", *w.agent_flags, "--until", "test $(wc -l < log) = 2").exits(0)
    ship(w)
    assert subjects(w) == ["Added line 1", "Added line 2"] and w.sh("git diff --name-only base clean") == "log"


def test_what_cannot_be_shipped_says_why(w):
    begin(w, plan(boxes(2)), f"first || {{ {WAIT_FOR_GO}; }}; {SUMMARY}")
    assert "nothing to ship" in ship(w, code=2).err
    runner = w.start()
    assert until(lambda: len(w.calls()) == 2)
    assert "clew stop" in w.clew("ship").exits(2).err
    (w.side / "go").touch()
    assert runner.wait(240) == 0
    assert "--unshallow" in w.sh('git clone -q --depth 2 "file://$PWD" ../thin; cd ../thin; clew ship 2>&1')


def test_an_ignored_plan_is_only_ever_on_its_runs_branch(w):
    begin(w, plan(boxes(1)), files={".gitignore": "PRD.md\n"})
    add_hub(w)
    for flags in ([], ["--dry-run"]):
        assert "--worktree" in w.run(*flags).exits(2).err
    assert "clew ship PRD.md --pr" in w.run("--worktree", "--pr").exits(2).err
    assert "Create out/t1" in w.run("--worktree", "--dry-run").exits(0).out
    assert "git merge" not in w.run("--worktree").exits(0).out + w.clew("report").out + w.clew("status").out
    assert "complete" in w.clew("status", "--all").out
    w.write("PRD.md", plan(boxes(2)))
    w.run("--worktree").exits(0)
    assert (
        len(w.calls()) == 2
        and w.states() == ["done", "done"]
        and w.sh("git rev-parse main") == w.sh("git rev-parse base")
    )
    ship(w, "--with-plan", code=2)
    ship(w, "--pr")
    assert len(subjects(w)) == 2 and "PRD.md" not in w.sh('git -C "$SIDE/app.git" log --all --name-only')
    body = (w.side / "body").read_text()
    assert "Wrote out/t2 with care" in body and "OBJECTIVE-MARK" not in body

    w.sh("git merge -q clean; git tag -f base")
    w.write("PRD.md", plan(boxes(1, 9)))
    assert "an earlier plan's work" in w.run("--worktree").exits(0).out
    w.clew("ship").exits(0)
    assert subjects(w, "job") == ["Create out/t9"]


def test_the_commit_with_which_a_run_begins_does_not_name_the_plan(w):
    begin(w, plan(boxes(1)))
    w.write("MEMORY.md", "# Memory\n\n- Use tabs.\n")
    w.run().exits(0)
    ship(w)
    assert subjects(w) == ["Update MEMORY.md", "Create out/t1"]


def test_an_ignored_plan_keeps_the_edits_of_both_copies_and_can_be_steered_when_it_is_finished(w):
    begin(w, plan(boxes(2)), files={".gitignore": "PRD.md\n"})
    w.run("--worktree", "--once").exits(4)
    w.env["EDITOR"] = "sed -i -e '1a - Protect: `README`' -e 's/Create out.t2/Make out\\/t2/'"
    w.clew("edit").exits(0)
    w.write("PRD.md", plan(boxes(3)).replace("Create out/t2", "Write out/t2"))
    assert "has changed this line too" in w.run("--worktree").exits(2).err
    w.write("PRD.md", plan(boxes(3)))
    w.run("--worktree").exits(0)
    assert all(text in w.sh("git show clew/prd:PRD.md") for text in ("Protect", "[x] Make out/t2", "[x] Create out/t3"))
    w.write("PRD.md", plan(boxes(3)).replace("-qx ok out/t1", "-q ok out/t1"))
    assert w.evidence() == [None, "verified", "verified"] and "final checks have not passed" in ship(w).out
    w.clew("undo", "3").exits(0)
    assert w.states() == ["done", "done", "open"]
    w.write("PRD.md", plan(boxes(1, 9)))
    assert "an earlier plan's work" in w.run("--worktree").exits(0).out


def test_a_pull_request_does_not_carry_an_earlier_jobs_bookkeeping(w):
    begin(w, plan(boxes(1)))
    add_hub(w)
    w.sh("git fetch -q")
    w.run().exits(0)
    w.write("two.md", plan(boxes(1, 2)))
    w.run("two.md").exits(0)
    assert "clew's commits for PRD.md" in ship(w, "--pr", code=2).err
    assert "also has the work of two.md" in ship(w, "PRD.md", "--pr").out
    assert w.sh("git diff --name-only base clean").split() == ["out/t1", "out/t2"]


def test_a_rebased_and_reworded_job_keeps_its_branch_and_an_agent_closes_no_issue(w):
    begin(w, plan(boxes(2)), f'{HONEST}; echo "Summary: Fixes #12 for @someone"')
    w.run().exits(0)
    ship(w)
    w.sh("git switch -qc up base; echo u > up; git add up; git commit -qm Up; git tag -f base; git switch -q main")
    w.sh("""GIT_SEQUENCE_EDITOR="sed -i '2s/^pick/reword/'" GIT_EDITOR="sed -i '1s/.*/My words/'" git rebase -qi up""")
    ship(w)
    assert subjects(w) == ["My words", "Create out/t2"] and differences(w) == ["PRD.md"]
    assert w.sh("git log -1 --format=%b clean") == "Fixes issue #12 for `@someone`"


@pytest.mark.parametrize("history", [("Begin", "Go on"), ("feat: begin", "fix: go on", "fix: more")])
def test_work_that_no_person_has_approved_is_named(w, history):
    begin(w, plan("- [ ] Draw it\n  - Verify: human\n"), "echo more >> picture", subjects=history)
    w.run().exits(3)
    assert "has yet to check: 1.1." in ship(w).text
    w.clew("tell", "--action", "1.1", "Too dark").exits(0)
    assert "turned down, or has yet to check: 1.1." in ship(w).text
    text = w.clew("report").out
    assert "Turned down: Too dark" in text and "still waiting for their check: 1.1." in text
    w.run().exits(3)
    w.clew("approve", "1.1").exits(0)
    text = w.clew("report").out
    assert text.count("Turned down") == 1 and "their check" not in text and "yet to check" not in ship(w).text


@pytest.mark.parametrize("is_under_way", [False, True])
def test_a_renamed_plan_keeps_its_history(w, is_under_way):
    begin(w, plan(boxes(2)), f"first && echo no > wrong || {{ rm -f wrong; {SUMMARY}; }}")
    w.run(*(["--only", "1.1"] if is_under_way else [])).exits(4 if is_under_way else 0)
    w.sh("mkdir done; git mv PRD.md 'done/[1] job.md'; git commit -qm Archive")
    w.run("done/[1] job.md").exits(0)
    said = ship(w, "done/[1] job.md").text
    assert subjects(w) == ["Create out/t1", "Create out/t2"] and "also has" not in said and "starts at" not in said
    assert w.sh("git diff --name-only main clean") == "done/[1] job.md" and "Clew-" not in w.sh("git log clean")
    text = w.clew("report", "done/[1] job.md").out
    assert "**1.1 Create out/t1.**" in text and "squash" not in text


def test_an_earlier_jobs_commits_beneath_the_branch_are_named_without_a_remote(w):
    begin(w, plan(boxes(1)))
    w.run().exits(0)
    w.write("B.md", plan(boxes(1, 2)))
    w.run("B.md").exits(0)
    assert "starts from clew's commits for PRD.md" in ship(w).text
