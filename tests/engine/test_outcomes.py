"""Retry, split and park."""

import pytest

from support.world import HONEST, boxes, plan

NEVER = 'echo "Result: done"'
SPLITS = (
    "[ $CLEW_ROLE = split ] && { touch by-splitter; printf 'Step: First\\nStep: Run: `touch \"$SIDE/ran\"`\\n'; exit; }"
)


def test_steps_carry_no_commands_and_a_split_that_does_not_help_parks(w):
    w.setup(plan(boxes(1)), f"{SPLITS}; echo $RANDOM$$ >> scribble; {NEVER}")
    assert "splitting it did not help" in w.run().exits(3).text
    assert w.states() == ["blocked", "done", "done"] and not (w.side / "ran").exists()
    assert not w.sh("git log --format=%h -- by-splitter") and len(w.calls("split")) == 1


def test_five_iterations_without_progress_park_the_action(w):
    w.setup(plan(boxes(1)), f"{SPLITS}; echo 'Result: partial'")
    assert "No progress in 5 iterations" in w.run().exits(3).text
    assert [call.role for call in w.calls(None)] == ["work"] * 3 + ["split", "work"]


def test_a_criterion_can_be_split(w):
    script = f'{SPLITS}; case "$CLEW_ACTION" in First) touch a;; Run*) T=out/t1 work;; esac; {NEVER}'
    w.setup("# Job\n\n## Success Criteria\n" + boxes(1), script)
    w.run().exits(0)
    assert w.status()["criteria"][0]["evidence"] == "verified" and not w.calls("review")


def test_two_parked_in_a_row_stop_the_run(w):
    w.setup(plan("- Parallel: yes\n" + boxes(4)), NEVER)
    w.run().exits(3)
    assert w.states() == ["blocked", "blocked", "open", "open"]


@pytest.mark.parametrize(
    "change", ["clew tell 'try harder'", "echo '<!-- hint -->' >> PRD.md", "touch a; git add a; git commit -qm a", ""]
)
def test_a_parked_action_waits_for_something_to_change(w, change):
    w.setup(plan(boxes(1)), NEVER)
    w.run().exits(3)
    w.agent(HONEST)
    w.run().exits(3)
    w.sh(change)
    w.run(*([] if change else ["--retry"])).exits(0)


def test_attempt_counts_follow_the_action(w):
    w.setup(
        plan(boxes(1, 2)), f'echo "$T $CLEW_ATTEMPT $CLEW_ITERATION" >> "$SIDE/log"; [ $T = out/t1 ] && work; {NEVER}'
    )
    w.run("--max-iterations", "2").exits(4)
    w.write("PRD.md", w.read().replace(boxes(1, 2), boxes(2)))
    w.run("--max-iterations", "2").exits(4)
    assert (w.side / "log").read_text().splitlines()[2:] == ["out/t1 1 3", "out/t2 3 4"]


def test_the_default_limit_grows_only_with_added_boxes(w):
    w.setup(plan(boxes(1), "- Attempts per action: 99\n- Iterations without progress: 99"), NEVER)
    assert "Max iterations: 12" in w.run().exits(3).text
    w.run("--retry").exits(3)
    w.write("PRD.md", w.read().replace(boxes(1), boxes(2)))
    w.run().exits(3)
    assert len(w.calls(None)) == 14


def test_a_phase_limit_stops_only_that_phase(w):
    w.setup(plan("- Max iterations: 1\n" + boxes(2) + "\n### Phase 2: Other\n- Needs: none\n" + boxes(1, 3)))
    w.run().exits(3)
    assert w.states() == ["done", "open", "done"] and w.status()["blockers"][0]["kind"] == "limit"


@pytest.mark.quick
def test_a_failing_run_action_is_not_repeated(w):
    w.setup(plan('- [ ] Try it\n  - Run: `echo x >> "$SIDE/ran"; echo WHY-$((1+1)); false`\n'))
    w.clew("run").exits(3)
    assert (w.side / "ran").read_text() == "x\n" and "WHY-2" in w.clew("log", "1").out


def test_a_failed_attempt_commits_only_the_plan_and_can_be_got_back(w):
    w.setup(plan(boxes(1)), f"echo DRAFT-MARK > draft; echo SAID-MARK; {NEVER}")
    w.run("--once").exits(4)
    assert w.sh("git show --name-only --format= HEAD") == "PRD.md" and w.clean()
    shown = w.clew("log", "1").exits(0).out
    assert all(mark in shown for mark in ("OBJECTIVE-MARK", "SAID-MARK", "+DRAFT-MARK", "grep -qx ok out/t1"))
    w.sh(shown.rpartition("To get it back: ")[2])
    assert w.read("draft") == "DRAFT-MARK\n"


def test_old_attempts_are_pruned_only_if_their_work_lives_on(w):
    script = "mkdir -p out; echo no > $T; [ $T = out/t1 ] && first && touch only-copy || rm -f only-copy; [ $CLEW_ATTEMPT = 2 ] && work"
    w.setup(plan(boxes(2)), f"{script}; {NEVER}")
    w.run().exits(0)
    newer = "GIT_COMMITTER_DATE='2099-01-01 00:00' git commit-tree -p HEAD -m x HEAD^{tree}"
    w.sh(f"c=$({newer}); for n in $(seq 100 160); do git update-ref refs/clew/attempts/prd/$n $c; done")
    w.run().exits(0)
    left = w.sh("git for-each-ref --format='%(refname:lstrip=4)' refs/clew/attempts").split()
    assert "1" in left and "3" not in left and len(left) == 62


def test_units_take_several_boxes_at_once(w):
    nested = "- [ ] Group\n" + "".join(f"  {line}\n" for line in boxes(2).splitlines())
    script = 'for T in $(grep -oE "out/t[0-9]" <<<"$CLEW_ACTION"); do work; done; echo "Result: done"'
    w.setup(
        plan("- Unit: parent\n" + nested + boxes(1, 3) + "\n### Phase 2: All\n- Unit: phase\n" + boxes(3, 4)), script
    )
    w.run().exits(0)
    assert len(w.calls()) == 3 and w.evidence() == ["verified"] * 7
