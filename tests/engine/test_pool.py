"""Workers side by side, and runs in a worktree."""

import pytest

from support.world import HANG, HONEST, WAIT_FOR_GO, alive, boxes, plan, until

PARALLEL = "- Parallel: yes\n"
NEEDS_SET_UP = "- Gate: `test -e built && grep -q MINE local.cfg`"
IGNORES = {".gitignore": "built\nlocal.cfg\n"}


def test_only_independent_work_overlaps(w):
    body = (
        boxes(2)
        + "\n### Phase 2: Free\n- Needs: none\n"
        + boxes(1, 3)
        + "\n### Phase 3: Last\n- Needs: 1, 2\n"
        + boxes(1, 4)
    )
    w.setup(plan(body), f'echo $T $(ls out) >> "$SIDE/saw"; {WAIT_FOR_GO}; {HONEST}')
    runner = w.start("--jobs", "4")
    assert until(lambda: len(w.calls()) == 2) and {call.action[-2:] for call in w.calls()} == {"t1", "t3"}
    (w.side / "go").touch()
    assert runner.wait(120) == 0 and (w.side / "saw").read_text().splitlines()[-1] == "out/t4 t1 t2 t3"
    assert not w.sh("git log --merges --format=%h") and not w.sh("git for-each-ref refs/clew")


def test_a_conflict_costs_no_attempt_and_no_iteration(w):
    w.setup(
        plan(PARALLEL + boxes(3)),
        f'echo $CLEW_ATTEMPT >> "$SIDE/attempts"; echo $T >> list; sleep 1; {HONEST}',
        {"list": ""},
    )
    w.run("--jobs", "3").exits(0)
    assert set((w.side / "attempts").read_text().split()) == {"1"} and w.status()["iteration"] == 3 < len(w.calls())


def test_a_workers_failure_is_retried_from_its_work_and_its_secret_is_refused(w):
    script = f'if [ $CLEW_ATTEMPT = 1 ]; then cp "$KEY_FILE" "key-${{T#out/}}"; work; else rm "key-${{T#out/}}" && {HONEST}; fi'
    w.setup(plan(PARALLEL + boxes(2)), script)
    w.run("--jobs", "2").exits(0)
    assert len(w.calls()) == 4 and "sk-ant" not in w.sh("git log --all -p")


def test_limits_hold_across_workers(w):
    w.setup(plan(PARALLEL + boxes(9)))
    w.run("--jobs", "4", "--max-iterations", "3").exits(4)
    assert len(w.calls()) == 3 == w.made()
    w.as_claude('work; cat "$STREAMS/success.jsonl"')
    w.run("--jobs", "2", "--max-cost", "0.15").exits(4)
    assert len(w.calls()) <= 6


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_no_worker_or_worktree_survives_and_no_work_is_lost(w, end):
    w.setup(
        plan(PARALLEL + boxes(3)),
        f'first "${{T#out/}}" && {{ echo "HALF-$T" > "half-${{T#out/}}"; {HANG}; }}; {HONEST}',
    )
    runner = w.start("--jobs", "3")
    assert until(lambda: len(w.pids()) == 9)
    getattr(runner, end)()
    assert until(lambda: not any(map(alive, w.pids())))
    runner.wait(60)
    w.run().exits(0)
    assert all(w.sh(f"git log --all --format=%h -SHALF-out/t{n}") for n in (1, 2, 3))
    assert len(w.sh("git worktree list").splitlines()) == 1


@pytest.mark.parametrize("flags", [["--worktree"], ["--jobs", "2"], ["--worktree", "--jobs", "2"]])
def test_setup_and_copy_prepare_a_new_worktree(w, flags):
    w.setup(plan(PARALLEL + boxes(2), NEEDS_SET_UP), files=IGNORES)
    w.sh("touch built; echo MINE > local.cfg")
    assert "gate" in w.run(*flags).exits(2, 3).text and not w.calls()
    w.write("PRD.md", w.read().replace("- Gate", "- Setup: `touch built`\n- Copy: `local.cfg`\n- Gate"))
    w.run(*flags).exits(0)
    assert not w.sh("git log --all --format=%h -- local.cfg")


def test_a_worker_never_commits_a_copied_file(w):
    w.setup(plan(PARALLEL + boxes(2), "- Copy: `local.cfg`"), f"[ $T = out/t1 ] && : > .gitignore; {HONEST}", IGNORES)
    w.write("local.cfg", "PRIVATE\n")
    w.run("--jobs", "2").exits(0)
    assert not w.sh("git log --all --format=%h -SPRIVATE")


def test_jobs_keeps_a_persons_uncommitted_edit(w):
    """With --jobs, a person's edit to a tracked file is saved under refs/clew/ before it is overwritten."""
    w.setup(plan(boxes(1)), WAIT_FOR_GO + "\n" + HONEST, {"notes.txt": "old\n"})
    run = w.start("--jobs", "2")
    assert until(w.calls)
    w.write("notes.txt", "old\nMY-ONLY-COPY\n")
    (w.side / "go").touch()
    run.wait(60)
    assert w.has_anywhere("MY-ONLY-COPY"), w.output()


def test_jobs_sets_a_direct_plan_edit_aside(w):
    """With --jobs, an edit to the plan during an iteration is set aside and reported, as it is without."""
    w.setup(plan(boxes(1)), WAIT_FOR_GO + "\n" + HONEST)
    run = w.start("--jobs", "2")
    assert until(w.calls)
    w.write("PRD.md", w.read() + "- [ ] MY-NEW-BOX\n")
    (w.side / "go").touch()
    run.wait(60)
    assert w.has_anywhere("MY-NEW-BOX"), w.output()


def test_jobs_keeps_a_persons_new_file(w):
    """With --jobs, a person's untracked file is saved before a worker's file of that name replaces it."""
    w.setup(plan(boxes(1)), WAIT_FOR_GO + "\n" + HONEST)
    run = w.start("--jobs", "2")
    assert until(w.calls)
    w.write("out/t1", "MY-ONLY-COPY\n")
    (w.side / "go").touch()
    run.wait(60)
    assert w.has_anywhere("MY-ONLY-COPY"), w.output()


def test_jobs_keeps_what_a_run_action_builds(w):
    """A plan that finishes without --jobs finishes with it: a Run action's ignored output is there afterwards."""
    w.setup(plan("- [ ] Build\n  - Run: `mkdir -p dist && echo ok > dist/app`\n"), files={".gitignore": "dist/\n"})
    ran = w.run("--jobs", "2").exits(0)
    assert w.sh("cat dist/app") == "ok", ran.text


def test_worktree_keeps_ignored_results(w):
    """Ignored files that a --worktree run made are not removed without a word."""
    w.setup(plan("- [ ] Build\n  - Run: `mkdir -p dist && echo ok > dist/app`\n"), files={".gitignore": "dist/\n"})
    ran = w.run("--worktree").exits(0)
    assert w.sh("find .git/clew/aside -name app") and "dist/" in ran.out


def test_jobs_does_not_run_a_command_twice(w):
    """A `Run` command that has passed is not executed again because its files conflict."""
    w.setup(
        plan(
            "- Parallel: yes\n"
            + "".join(
                f"- [ ] Mail {i}\n  - Run: `echo {i} >> $SIDE/sent; sleep 1; echo {i} >> sent.log`\n" for i in "ab"
            )
        )
    )
    ran = w.run("--jobs", "2").exits(0)
    assert sorted((w.side / "sent").read_text().split()) == ["a", "b"], ran.text


@pytest.mark.quick
def test_a_refused_worktree_run_keeps_a_plan_that_only_its_branch_has(w):
    w.setup(plan(boxes(1), '- Gate: `test ! -e "$SIDE/red"`'))
    (w.side / "red").touch()
    w.sh("git switch -qc clew/prd; echo MY-WORDS >> PRD.md; git commit -qam mine; git switch -q main")
    w.run("--worktree").exits(2)
    assert w.has_anywhere("MY-WORDS")
