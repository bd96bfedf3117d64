"""Whole runs in which an action needs steps that the plan lacks, gets only part of the way, or is a command."""

import pytest

from support.world import DONE, HANG, HONEST, boxes, one, plan

NEEDS_BASE = f"""case $CLEW_ACTION in
  "Lay the base") echo b > base; echo "Result: done";;
  *) if [ -e base ]; then {HONEST}; else echo half > half; printf 'Result: %s\\nStep: Lay the base\\n' $RESULT; fi;;
esac"""


@pytest.mark.quick
@pytest.mark.parametrize("result", ["blocked", "partial"])
def test_a_missing_step_goes_first_and_the_action_keeps_its_id_and_its_work(w, result):
    w.setup(plan(boxes(2)), f"RESULT={result}; {NEEDS_BASE}")
    assert "needs 1 step that the plan lacked: Lay the base" in w.run().exits(0).out
    assert [call.action for call in w.calls(None)] == [
        "Create out/t1",
        "Lay the base",
        "Create out/t1",
        "Create out/t2",
    ]
    assert [action["id"] for action in w.status()["actions"]] == ["1.1", "1.1.1", "1.2"]
    assert w.evidence() == ["verified", "claimed", "verified"] and w.sh("git show HEAD:half") == "half"
    assert "grep -qx" not in w.calls()[1].prompt and "which are now done: Lay the base" in w.calls()[2].prompt


@pytest.mark.parametrize(
    "text",
    [
        plan("- [ ] Create out/t1\n", "- Inspect: no"),
        "# Job\n- Inspect: no\n## Success Criteria\n- [ ] Create out/t1\n  - Verify: `test -e out/t1`\n",
        "# Job\n- Inspect: no\n## Phase 1: A\n- Outcome: Create out/t1\n## Phase 2: B\n- [x] Done\n",
    ],
    ids=["no check", "criterion", "outcome"],
)
def test_finishing_the_steps_does_not_finish_the_action(w, text):
    w.setup(text, f"RESULT=blocked; {NEEDS_BASE}")
    w.run().exits(0)
    assert len(w.calls()) == 3 and w.made() == 1


def test_an_undone_action_is_done_again_though_its_steps_are_ticked(w):
    w.setup(plan("- [ ] Create out/t1\n", "- Inspect: no"), f"RESULT=blocked; {NEEDS_BASE}")
    w.run().exits(0)
    w.clew("undo", "3").exits(0)
    w.run().exits(0)
    assert len(w.calls()) == 4 and w.made() == 1


def test_a_step_has_the_actions_restrictions_and_adds_no_steps(w):
    script = "[ $CLEW_ATTEMPT = 1 -a -z \"$T\" ] && { echo new > kept; exit; }; printf 'Result: blocked\\nStep: Do %s\\n' $RANDOM"
    w.setup(plan(boxes(1) + "  - Protect: `kept`\n"), script, {"kept": "old"})
    assert "protected path" in w.run().exits(3).out
    assert len(w.calls(None)) == 3 and len(w.states()) == 2


def test_an_action_gets_only_so_many_steps(w):
    asks = "printf 'Result: blocked\\n'; for n in 1 2 3 4; do echo Step: Make f$RANDOM; done"
    w.setup(plan(boxes(1)), f'if [ -z "$T" ]; then touch ${{CLEW_ACTION#* }}; echo Result: done; else {asks}; fi')
    w.run().exits(3)
    assert w.states() == ["blocked", *["done"] * 6]


def test_a_question_holds_back_the_steps_that_come_with_it(w):
    w.setup(plan(boxes(1)), "printf 'Result: partial\\nStep: Drop the table\\nQuestion: May it go?\\n'")
    w.run().exits(3)
    assert len(w.calls(None)) == 1 and w.status()["blockers"][0]["question"] == "May it go?"


ONE_MORE = "mkdir -p out; n=$(($(ls out | wc -l) + 1)); echo ok > out/t$n"


def test_progress_uses_up_no_attempt_and_patience_still_bounds_it(w):
    w.setup(
        one("test -e out/t7", "- Gate: `true`"),
        f'{ONE_MORE}; printf "Result: partial\\nHandoff: MARK-$n\\nVerdict: pass"',
    )
    assert "Not finished in 5 iterations, though its work is kept" in w.run().exits(3).out
    assert not w.calls("split") and "MARK-1" in w.calls()[1].prompt
    w.run("--retry").exits(0)
    assert w.made() == 7


@pytest.mark.parametrize("work", ["touch same", f"{ONE_MORE}; touch broken"], ids=["nothing new", "breaks a gate"])
def test_other_partial_work_is_an_attempt(w, work):
    w.setup(one("false", "- Gate: `test ! -e broken`"), f"{work}; echo Result: partial")
    w.run().exits(3)
    assert len(w.calls("split")) == 1


def test_a_splits_first_step_and_an_attempt_after_a_refusal_start_from_the_sound_work(w):
    script = """case $CLEW_ROLE:$CLEW_ACTION in
      split:*) printf 'Step: One\\nStep: Two\\n';;
      *:One | *:Two) touch $CLEW_ACTION; echo "Result: done";;
      *) ls good >> "$SIDE/saw"; if first; then touch good; echo "Result: partial"; else echo x > kept; fi;;
    esac"""
    w.setup(one("test -e Two", "- Protect: `kept`\n- Iterations without progress: 9"), script)
    w.run().exits(0)
    assert (w.side / "saw").read_text() == "good\n" * 3 and w.sh("git ls-files good kept") == "good"
    assert "Its own changes were removed" in w.calls()[2].prompt


def test_the_next_agent_hears_what_the_last_was_doing_at_its_timeout(w):
    w.setup(plan(boxes(1), "- Timeout: 2s"), f"if first; then echo DOING-MARK; {HANG}; fi; {HONEST}")
    w.run().exits(0)
    assert "The last things it did:\n- DOING-MARK" in w.calls()[1].prompt


def test_a_blocked_batch_asks_once_and_the_answer_reaches_all_of_it(w):
    script = "first && { printf 'Result: blocked\\nQuestion: Which?\\n'; exit; }; echo x | tee -a $CLEW_ITEM"
    text = plan("- [ ] Edit {item}\n  - For each: `d/*`\n  - Batch: 3\n  - Verify: `grep -q x {item}`\n")
    w.setup(text, script + DONE, {f"d/{n}": "" for n in range(3)})
    w.run().exits(3)
    assert len(w.calls()) == len(w.status()["blockers"]) == 1
    w.clew("tell", "--action", "1.1.1", "ANSWER-MARK").exits(0)
    w.run().exits(0)
    assert len(w.calls()) == 2 and "ANSWER-MARK" in w.calls()[1].prompt


BREAKS = '- [ ] Regenerate\n  - Run: `echo x >> "$SIDE/runs"; echo made > made; echo bad > state`\n'
GOOD = "- Gate: `grep -q good state`\n- Protect: `kept`"


def test_an_agent_repairs_what_a_command_broke_and_its_output_outlives_a_bad_try(w):
    w.setup(plan(BREAKS, GOOD), f"first && echo x > kept; echo good > state{DONE}", {"state": "good\n"})
    w.run().exits(0)
    assert w.sh("git show HEAD:made") == "made" and (w.side / "runs").read_text() == "x\n"
    assert len(w.calls()) == 2 and "Do not run it again" in w.calls()[0].prompt


def test_with_no_agent_a_command_that_breaks_a_gate_is_parked(w):
    w.setup(plan(BREAKS, GOOD), files={"state": "good\n"})
    assert "grep -q good state" in w.clew("run").exits(3).out


@pytest.mark.parametrize("work", ["touch input", 'touch "$SIDE/input"'], ids=["changes a file", "changes none"])
def test_a_note_on_a_failed_command_goes_to_an_agent_first(w, work):
    w.setup(plan('- [ ] Build\n  - Run: `ls input || ls "$SIDE/input"`\n'), work + DONE)
    w.run().exits(3)
    w.clew("tell", "--action", "1.1", "NOTE-MARK").exits(0)
    w.run().exits(0)
    (call,) = w.calls(None)
    assert "NOTE-MARK" in call.prompt and "No such file" in call.prompt and w.evidence()[0] == "verified"


def test_a_step_cannot_do_what_needs_a_persons_approval(w):
    text = plan("- [ ] T1 Create out/t1\n- [ ] T2 Rotate the signing keys\n  - Approval: required\n")
    w.setup(text, "printf 'Result: blocked\\nStep: Rotate the signing keys\\nStep: Publish the package to PyPI\\n'")
    w.run().exits(3)
    assert len(w.calls(None)) == 1 and len(w.states()) == 3 and w.status()["blockers"][0]["kind"] == "approval"


def test_saved_work_that_a_step_conflicts_with_is_kept_as_far_as_it_fits(w):
    w.setup(
        plan(boxes(1)),
        NEEDS_BASE.replace("echo half >", "echo mine > clash; echo half >").replace("b > base", "b | tee clash > base"),
    )
    w.env["RESULT"] = "partial"
    assert "The saved changes to clash conflict" in w.run().exits(0).out
    assert (w.read("half"), w.read("clash")) == ("half\n", "b\n") and "git show refs/clew" in w.calls()[2].prompt


@pytest.mark.parametrize("undone", ["2", "3"])
def test_a_criterion_with_a_step_is_finished_again_after_an_undo(w, undone):
    text = "# Job\n- Inspect: no\n## Success Criteria\n- [ ] Create out/t1\n  - Verify: `test -e out/t1`\n"
    w.setup(text, f"RESULT=blocked; {NEEDS_BASE}")
    w.run().exits(0)
    w.clew("undo", undone).exits(0)
    w.run().exits(0)
    assert "[ ]" not in w.read() and len(w.calls(None)) == 4
