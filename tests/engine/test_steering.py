"""What people do to a run, from another terminal or between runs."""

import os
import signal

import pytest

from support.world import HANG, HONEST, WAIT_FOR_GO, alive, boxes, plan, until

SEND = '- [ ] Publish\n  - Run: `echo x >> "$SIDE/sent"; {}`\n  - Approval: required\n'


def live(w, text, script=f"{WAIT_FOR_GO}; {HONEST}", *flags):
    w.setup(text, script)
    runner = w.start(*flags)
    assert until(w.calls)
    return runner


def finish(w, runner):
    (w.side / "go").touch()
    return runner.wait(120)


def editor(w, script):
    (w.side / "bin/editor").write_text(f'#!/bin/bash\nF="$1"; {script}\n')
    (w.side / "bin/editor").chmod(0o755)
    w.env["EDITOR"] = "editor"


def test_an_edit_keeps_what_was_ticked_while_the_editor_was_open(w):
    runner = live(
        w,
        plan(boxes(2)),
        f'[ $T = out/t2 ] && {{ touch "$SIDE/second"; until ls .git/clew/inbox/*.json; do sleep .1; done; }}; {WAIT_FOR_GO}; {HONEST}',
    )
    editor(w, 'touch "$SIDE/go"; until [ -e "$SIDE/second" ]; do sleep .1; done; echo "- [ ] Create out/t3" >> "$F"')
    w.clew("edit").exits(0)
    assert finish(w, runner) == 0 and w.evidence() == ["verified", "verified", "claimed"] and len(w.calls()) == 3


def test_a_bad_edit_is_refused_and_not_lost(w):
    w.setup(plan(boxes(1)))
    editor(w, 'echo "MY-WORDS" > "$F"')
    kept = w.clew("edit").exits(2).err.split()[-1]
    assert w.sh(f"cat {kept}") == "MY-WORDS" and w.clean()


def test_an_edit_made_directly_is_set_aside_and_its_boxes_become_follow_ups(w):
    runner = live(w, plan(boxes(1)))
    w.write("PRD.md", w.read() + "- [ ] ADDED-MARK\n")
    assert finish(w, runner) == 0 and "ADDED-MARK" in w.read().partition("## Follow-ups")[2]
    assert w.sh("git log --format=%h --glob=refs/clew/kept -S'[ ] ADDED-MARK'") and len(w.calls()) == 1


def test_undo_during_a_run(w):
    runner = live(w, plan(boxes(2)), f"[ $T = out/t2 ] && {{ {WAIT_FOR_GO}; }}; {HONEST}")
    assert until(lambda: len(w.calls()) == 2)
    w.clew("undo", "1").exits(0)
    assert finish(w, runner) == 0 and [call.action[-2:] for call in w.calls()] == ["t1", "t2", "t1"]


def test_undo_refuses_what_it_cannot_do(w):
    w.setup(plan(boxes(2)), f"echo $T > shared; first && exit; {HONEST}")
    w.run().exits(0)
    for number, cause in (("1", "no work"), ("2", "later work builds on it"), ("9", "no iteration 9")):
        assert cause in w.clew("undo", number).exits(2).err
    w.clew("undo", "3").exits(0)
    assert "already" in w.clew("undo", "3").exits(2).err
    w.clew("undo", "2").exits(0)
    assert w.sh("git ls-files") == "PRD.md" and w.clean() and w.states() == ["open", "open"]


@pytest.mark.parametrize("prefix", ["", "env -u CLEW_RUN -u CLEW_ROLE"])
def test_the_runs_own_agent_cannot_steer(w, prefix):
    tries = "; ".join(
        f'{prefix} clew {command}; echo $? >> "$SIDE/codes"' for command in ("approve 1.2", "tell hi", "stop", "done")
    )
    w.setup(plan(boxes(1) + SEND.format("true")), f"{tries}; {HONEST}")
    w.run().exits(3)
    assert (w.side / "codes").read_text().split() == ["2"] * 4 and not (w.side / "sent").exists()


@pytest.mark.quick
def test_an_approval_is_for_that_command_only(w):
    w.setup(plan(SEND.format("true")))
    assert "echo x" in w.clew("approve", "1.1").exits(0).out
    w.write("PRD.md", w.read().replace("; true", "; echo other"))
    w.run().exits(3)
    assert not (w.side / "sent").exists()


def test_an_approval_is_used_up_by_a_failure(w):
    w.setup(plan(SEND.format("false")))
    w.clew("approve", "1.1").exits(0)
    w.run().exits(3)
    assert "clew approve 1.1" in w.run("--retry").exits(3).text and (w.side / "sent").read_text() == "x\n"


def test_an_approval_is_used_up_by_a_crash(w):
    w.setup(plan(SEND.format(HANG)))
    w.clew("approve", "1.1").exits(0)
    w.crash()
    w.run().exits(3)
    assert (w.side / "sent").read_text() == "x\n"


def test_one_approval_covers_a_phase(w):
    w.setup(plan("- Approval: required\n" + boxes(3)))
    w.run().exits(3)
    w.clew("approve", "1").exits(0)
    w.sh("rm -rf .git/clew")
    w.run().exits(0)


@pytest.mark.quick
def test_a_note_waits_while_the_tree_is_dirty(w):
    w.setup(plan(boxes(1)))
    w.write("mine", "x")
    assert "next run" in w.clew("tell", "NOTE-MARK").exits(0).out
    w.sh("rm mine")
    w.run().exits(0)
    assert "NOTE-MARK" in w.calls()[0].prompt


def test_ctrl_c_once_stops_after_the_iteration(w):
    runner = live(w, plan(boxes(2)))
    os.killpg(runner.pid, signal.SIGINT)
    assert finish(w, runner) == 130 and w.made() == 1 and w.clean()


@pytest.mark.parametrize("signals", [(signal.SIGINT, signal.SIGINT), (signal.SIGTERM,), (signal.SIGHUP,)])
def test_stopping_at_once_saves_the_attempt_and_does_not_count_it(w, signals):
    runner = live(
        w, plan(boxes(1)), f"first && {{ touch half; {HANG}; }}; [ -e half ] && [ $CLEW_ATTEMPT = 1 ] && {HONEST}"
    )
    assert until(w.pids)
    for number in signals:
        assert not until(lambda: runner.poll() is not None, 0.5)
        runner.send_signal(number)
    assert runner.wait(60) == 128 + signals[0] and w.clean() and not any(map(alive, w.pids()))
    w.run("--once").exits(0)
    assert w.status()["iteration"] == 1


def test_steering_finds_a_run_in_a_worktree(w):
    w.setup(plan(boxes(1) + SEND.format("true")))
    w.run("--worktree").exits(3)
    assert "--worktree run" in w.clew("status").out
    w.clew("approve", "1.2").exits(0)
    assert "git merge clew/prd" in w.run("--worktree").exits(0).out
    assert "[x]" not in w.read() and len(w.sh("git worktree list").splitlines()) == 1
    w.sh("git merge -q clew/prd")
    assert w.states() == ["done", "done"] and "--worktree" not in w.clew("status").out


def test_undo_does_not_overwrite_an_ignored_file(w):
    """Undo saves or refuses before it overwrites a person's ignored file."""
    w.setup(
        plan("- [ ] Move local.cfg to an example, and ignore it\n"),
        'mv local.cfg local.cfg.example; echo local.cfg > .gitignore; echo "Result: done"',
        {"local.cfg": "x\n"},
    )
    w.run().exits(0)
    w.write("local.cfg", "MY-ONLY-COPY\n")
    ran = w.clew("undo", "1")
    assert w.has_anywhere("MY-ONLY-COPY"), ran.text


def test_undo_reopens_a_box_that_was_reworded(w):
    """After undo, the box is open again even if a person has since mended a typo in it."""
    w.setup(plan("- [ ] Create out/t1 for teh users\n"))
    w.run().exits(0)
    w.sh("sed -i '/^- .x/s/teh/the/' PRD.md; git commit -qam typo")
    ran = w.clew("undo", "1")
    assert ran.code == 0 and w.states() == ["open"]


def test_a_person_renames_the_plan_during_a_run(w):
    """The run stops with exit 3 and says that a commit removed the plan."""
    w.setup(plan(boxes(2)), WAIT_FOR_GO + "\n" + HONEST)
    run = w.start()
    assert until(w.calls)
    w.sh("git mv PRD.md OLD.md; git commit -qm rename")
    (w.side / "go").touch()
    assert run.wait(60) == 3 and "removed" in w.output(), w.output()


def test_a_person_commits_a_broken_plan_during_a_run(w):
    """The run ends with a signal, not as "refused before starting"."""
    w.setup(plan(boxes(2)), WAIT_FOR_GO + "\n" + HONEST)
    run = w.start()
    assert until(w.calls)
    w.write("PRD.md", w.read().replace("- [ ] Create out/t2", "```\n- [ ] Create out/t2"))
    w.sh("git commit -qam oops")
    (w.side / "go").touch()
    assert run.wait(60) == 3, w.output()


def test_a_person_can_turn_down_a_human_check(w):
    """A note on an action that waits for a person's check gets it worked on again, or says how to turn it down."""
    w.setup(plan("- [ ] Create out/t1\n  - Verify: human\n"))
    t = w.run().exits(3).text
    t += w.clew("tell", "--action", "1.1", "No: the colour is wrong").exits(0).text
    t += w.run().text
    assert "the colour is wrong" in w.calls()[1].prompt and "clew tell --action 1.1" in t


@pytest.mark.quick
def test_undo_and_criteria(w):
    """After undo, status does not show as verified a criterion that only the undone work met."""
    w.setup(plan(boxes(1) + "\n## Success Criteria\n- [ ] It is there\n  - Verify: `test -f out/t1`\n"))
    w.run().exits(0)
    w.clew("undo", "1").exits(0)
    assert w.status()["criteria"][0]["state"] == "open", w.status()


def test_a_note_that_starts_with_an_id_is_for_that_action(w):
    w.setup(plan(boxes(2)))
    assert "for 1.2" in w.clew("tell", "1.2", "NOTE-MARK").exits(0).out
    w.run().exits(0)
    assert ["NOTE-MARK" in call.prompt for call in w.calls()] == [False, True]


@pytest.mark.quick
def test_an_edit_that_removes_for_each_while_a_run_lists_its_files(w):
    w.setup(plan("- [ ] Port {item}\n  - For each: `src/*`\n"), files={"src/a": ""})
    editor(w, "clew run --max-iterations 0 --agent-cmd true; sed -i '/For each/d' \"$F\"")
    w.clew("edit").exits(0)
    assert w.read().count("- [ ] `src/a`") == 1 and "For each" not in w.read()
