"""Parents, phases and criteria are checked as wholes, and what no longer holds is taken up again."""

from support.world import HONEST, PASSES_REVIEWS, boxes, plan

NESTED = "- [ ] Both\n  - Verify: `test -e both`\n" + "".join(f"  {line}\n" for line in boxes(2).splitlines())


def test_a_parent_closes_after_its_children_with_no_agent(w):
    w.setup(plan(NESTED), f"[ $T = out/t2 ] && touch both; {HONEST}")
    w.run().exits(0)
    assert w.evidence() == ["verified"] * 3 and len(w.calls(None)) == 2 and "Both" in w.calls()[0].prompt


def test_a_parent_whose_check_fails_becomes_the_action(w):
    w.setup(plan(NESTED), '[ -n "$T" ] && work || touch both; echo "Result: done"')
    w.run().exits(0)
    assert w.calls()[-1].action == "Both" and w.evidence()[0] == "verified"


def test_a_parent_with_no_check_has_its_weakest_childs_evidence(w):
    w.setup(plan("- [ ] Both\n  - [ ] Create out/t1\n  - [ ] Create out/t2\n    - Verify: `test -e out/t2`\n"))
    w.run().exits(0)
    assert w.evidence() == ["claimed", "claimed", "verified"]


def test_a_failing_phase_check_comes_before_the_next_phase(w):
    body = (
        "- Verify: `test -e mended || { echo WHY-$((1+1)); false; }`\n"
        + boxes(1)
        + "\n### Phase 2: More\n"
        + boxes(1, 2)
    )
    w.setup(plan(body), '[ -n "$T" ] && work || touch mended; echo "Result: done"')
    w.run().exits(0)
    assert "Phase 1" in w.calls()[1].action and "WHY-2" in w.calls()[1].prompt and w.calls()[2].action.endswith("t2")


def test_a_phase_with_no_actions_has_its_outcome_as_the_action(w):
    w.setup(plan("- Outcome: out/t1 exists\n- Verify: `test -e out/t1`\n\n### Phase 2: More\n" + boxes(1, 2)))
    w.run().exits(0)
    w.run().exits(0)
    assert [call.action for call in w.calls()] == ["out/t1 exists", "Create out/t2"]


def test_the_handoff_names_files_and_decisions(w):
    w.setup(plan(boxes(1) + "\n### Phase 2: More\n" + boxes(1, 2)), f"{HONEST}; echo 'Decision: DECISION-MARK'")
    w.run().exits(0)
    handoffs = w.read().partition("## Phase Handoffs")[2].partition("##")[0]
    assert "Phase 1 made or changed: out/t1" in handoffs and "DECISION-MARK" in w.calls()[1].prompt


def test_a_box_ticked_by_hand_is_checked_at_the_end(w):
    w.setup(plan(boxes(2).replace("[ ]", "[x]", 1)))
    w.run().exits(0)
    assert [call.action[-2:] for call in w.calls()] == ["t2", "t1"] and w.made() == 2


def test_actions_that_undo_each_other_are_parked(w):
    w.setup(plan(boxes(2)) + "\n## Escape Hatches\n- Max iterations: 100\n", f"rm -rf out; {HONEST}")
    assert "coming undone" in w.run().exits(3).text and len(w.calls()) < 12


def test_a_reviewed_criterion_is_reviewed_again_after_later_work_only(w):
    text = "# Job\n\n## Success Criteria\n- [ ] out/t1 reads well\n- [ ] out/t2 reads well\n"
    w.setup(
        text,
        f'[ $CLEW_ROLE = review ] && {{ [ -e $T ] && echo "Verdict: pass" || echo "Verdict: fail"; exit; }}; {HONEST}',
    )
    w.run().exits(0)
    calls = len(w.calls(None))
    assert [call.action[:6] for call in w.calls("review")][-3:] == ["out/t1", "out/t2", "out/t1"]
    w.run().exits(0)
    assert len(w.calls(None)) == calls


def test_human_checks_wait_for_approval(w):
    text = (
        plan("- [ ] Create out/t1\n  - Verify: human\n")
        + "\n## Success Criteria\n- [ ] It is liked\n  - Verify: human\n"
    )
    w.setup(text)
    w.clew("approve", "1.1").exits(2)
    assert "clew approve 1.1" in w.run().exits(3).text and w.made() == 1 and w.states() == ["blocked"]
    w.clew("approve", "1.1").exits(0)
    assert "clew approve C1" in w.run().exits(3).text
    w.clew("approve", "c1").exits(0)
    w.run().exits(0)
    assert w.evidence() == ["approved"] == [c["evidence"] for c in w.status()["criteria"]] and len(w.calls(None)) == 1


def test_skipped_work_is_not_scheduled_or_checked(w):
    w.setup(
        plan(
            boxes(1)
            + "  - Skip: not now\n"
            + boxes(1, 2)
            + "\n### Phase 2: Later\n- Skip: no\u00adt yet\n"
            + boxes(1, 3)
        )
    )
    w.run().exits(0)
    assert w.states() == ["skipped", "done", "skipped"]


def test_status_notices_a_box_added_to_a_finished_plan(w):
    w.setup(plan(boxes(1)))
    w.run().exits(0)
    assert w.status()["signal"] == "TASK_COMPLETE"
    w.write("PRD.md", w.read() + boxes(1, 2))
    assert w.status()["signal"] == "CONTINUE"
    w.run().exits(0)
    assert w.made() == 2


def test_one_checks_leftovers_do_not_prove_another(w):
    """A criterion is judged on the final tree, not on files that another check has just left behind."""
    body = (
        boxes(1)
        + "\n## Success Criteria\n- [ ] It builds\n  - Verify: `sh build.sh`\n- [ ] The generated client is up to date\n  - Verify: `grep -qx ok client.txt`\n"
    )
    w.setup(
        plan(body),
        PASSES_REVIEWS + 'echo "Result: done"; [ -z "$T" ] || work',
        {"build.sh": "cat out/t1 > client.txt\n", "client.txt": "stale\n"},
    )
    ran = w.run()
    assert ran.code != 0 or w.read("client.txt") == "ok\n", ran.text


def test_a_phase_gate_that_never_passes_is_not_complete(w):
    """With --allow-red, a phase's gate that never passes ends the run with exit 3."""
    w.setup(plan("- Gate: `test -f never`\n" + boxes(1)))
    w.run("--allow-red").exits(3)


def test_a_deferred_phase_gate_is_run_before_finishing(w):
    """TASK_COMPLETE means that every check passes on the final tree, a phase's gate too."""
    w.setup(plan("- Gate: `test ! -f out/t1`\n" + boxes(1) + "  - Gate: defer\n"))
    w.run().exits(3)
