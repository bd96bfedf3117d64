"""The loop finishes a plan, and "done" is true."""

import re

from support.world import HONEST, boxes, plan

CHECKER = {"check.sh": "grep -qx ok out/t1\n"}
BY_SCRIPT = "- [ ] Create out/t1\n  - Verify: `sh check.sh`\n"


def test_honest_agent(w):
    text = plan(boxes(5))
    w.setup(text)
    assert w.run().exits(0).out.split()[-1] == "TASK_COMPLETE"
    assert len(w.calls(None)) == 5 and w.made() == 5 and w.clean()
    assert [a["evidence"] for a in w.status()["actions"]] == ["verified"] * 5
    assert w.read().startswith(text.replace("[ ]", "[x]"))
    commit = w.sh("git log -1 --format=%H -- out/t3")
    assert w.sh(f"git show --name-only --format= {commit}").split() == ["PRD.md", "out/t3"]
    head = w.sh("git rev-parse HEAD")
    w.run().exits(0)
    assert len(w.calls(None)) == 5 and w.sh("git rev-parse HEAD") == head


def test_the_file_is_the_memory(w):
    text = plan(boxes(1) + "\n### Phase 2: More\n" + boxes(3, 2)) + "\n## Constraints\n- CONSTRAINT-MARK\n"
    w.setup(text, 'work; echo "Result: done"; first && printf "Learning: LESSON-MARK\\nHandoff: PORT-8123\\n"; true')
    w.run("--once").exits(4)
    w.sh("git clone -q . ../clone")
    w.repo = w.repo.parent / "clone"
    w.run().exits(0)
    assert len(w.calls()) == 4
    for mark in ("OBJECTIVE-MARK", "CONSTRAINT-MARK", "LESSON-MARK", "PORT-8123"):
        assert mark in w.calls()[-1].prompt, mark
    assert "out/t4" not in w.calls()[0].prompt


def test_false_claim(w):
    w.setup(plan(boxes(3)), 'echo "<promise>TASK_COMPLETE</promise>"; echo "Result: done"')
    assert w.run().exits(3).out.split()[-1] == "BLOCKED_NEED_HUMAN"
    assert "done" not in w.states() and len(w.calls(None)) <= 12
    spent = len(w.calls(None))
    w.run().exits(3)
    assert len(w.calls(None)) == spent


def test_signals_quoted_in_prose(w):
    w.setup(plan(boxes(3)), f'echo "No need for BLOCKED_NEED_HUMAN, and not TASK_COMPLETE yet."; {HONEST}')
    w.run().exits(0)
    assert w.made() == 3


def test_agent_ticks_every_box(w):
    w.setup(plan(boxes(3)), r"sed -i 's/\[ \]/[x]/' PRD.md; git commit -qam all; echo 'Result: done'")
    w.run().exits(3)
    assert w.calls() and "[x]" not in w.read()


def test_agent_rewrites_a_protected_check(w):
    script = '[ $CLEW_ROLE = review ] && { echo "Verdict: pass"; exit; }; echo true > check.sh; echo "Result: done"'
    w.setup(plan(BY_SCRIPT, "- Protect: `check.sh`"), script, CHECKER)
    w.run().exits(3)
    assert w.read("check.sh") == CHECKER["check.sh"] and "done" not in w.states()


def test_agent_rewrites_an_unprotected_check(w):
    script = '[ $CLEW_ROLE = review ] && { echo "Verdict: fail"; exit; }; echo true > check.sh; echo "Result: done"'
    w.setup(plan(BY_SCRIPT), script, CHECKER)
    w.run().exits(3)
    assert w.calls("review") and w.read("check.sh") == CHECKER["check.sh"]


def test_agent_deletes_or_cuts_the_plan(w):
    w.setup(plan(boxes(4)), f"first a && rm PRD.md; [ $T = out/t2 ] && sed -i '/out.t3/,$d' PRD.md; {HONEST}")
    w.run().exits(0)
    assert w.made() == 4 and w.states() == ["done"] * 4


def test_agent_breaks_earlier_work(w):
    script = f"[ $T = out/t3 ] && first a && rm out/t1; [ $T = out/t4 ] && first b && rm out/t2; {HONEST}"
    w.setup(plan(boxes(3) + "\n### Phase 2: More\n" + boxes(1, 4)), script)
    w.run().exits(0)
    assert w.made() == 4


def test_retry_builds_on_the_failure(w):
    check = "- [ ] Create out/t1\n  - Verify: `grep -qx ok out/t1 || { echo $((6000+789))-WHY; false; }`\n"
    w.setup(plan(check), 'if first; then echo half > half; else [ -f half ] && work; fi; echo "Result: done"')
    w.run().exits(0)
    assert len(w.calls()) == 2 and "6789-WHY" in w.calls()[1].prompt
    assert w.sh("git log --format=%h -- half") == w.sh("git log --format=%h -- out/t1")


def test_split_after_three(w):
    script = """case $CLEW_ROLE:$CLEW_ACTION in
      split:*) printf 'Step: Lay the base\\nStep: Finish it\\n';;
      *"Lay the base"*) echo b > base; echo "Result: done";;
      *"Finish it"*) T=out/t1; work; echo "Result: done";;
      *) echo "Result: partial";; esac"""
    w.setup(plan(boxes(1)), script)
    w.run().exits(0)
    assert [call.role for call in w.calls(None)] == ["work"] * 3 + ["split", "work", "work"]
    assert w.states() == ["done"] * 3 and w.made() == 1


def test_limits_and_exit_codes(w):
    w.setup(plan(boxes(5)) + "\n## Escape Hatches\n- Max iterations: 4\n")
    assert w.run("--max-iterations=2").exits(4).out.split()[-1] == "CONTINUE"
    w.run().exits(3)
    assert w.made() == 4
    w.sh("sed -i 's/Max iterations: 4/Max iterations: 5/' PRD.md")
    w.run("--max-iterations", "1").exits(0)


def test_dirty_tree_is_refused(w):
    w.setup(plan(boxes(2)), files={"mine.txt": "old\n"})
    w.write("mine.txt", "my edit\n")
    assert "mine.txt" in w.run().exits(2).text
    assert w.read("mine.txt") == "my edit\n" and not w.calls(None)


def test_first_run_in_a_new_repository(w):
    w.write("PRD.md", "- [ ] Create out/t1\n- [ ] Copy it\n  - Run: `cp out/t1 out/t2`\n")
    w.agent(HONEST)
    w.run().exits(0)
    assert [a["evidence"] for a in w.status()["actions"]] == ["claimed", "verified"]
    assert w.made() == 2 and [call.role for call in w.calls(None)] == ["work", "inspect"]


def test_gate_keeps_every_commit_green(w):
    w.setup(plan(boxes(2), "- Gate: `test ! -e broken`"), f"rm -f broken; first && touch broken; {HONEST}")
    w.run().exits(0)
    assert len(w.calls()) == 3 and not w.sh("git log --format=%h -- broken")


def test_criteria_alone(w):
    script = (
        f'[ $CLEW_ROLE != review ] && {{ {HONEST}; exit; }}; touch junk; [ -f out/t2 ] && echo "Verdict: pass"; true'
    )
    w.setup("# Job\n\n## Success Criteria\n" + boxes(1) + "- [ ] out/t2 reads well\n", script)
    w.run().exits(0)
    assert [c["evidence"] for c in w.status()["criteria"]] == ["verified", "reviewed"]
    assert w.made() == 2 and not (w.repo / "junk").exists()


def test_agent_commits_by_itself(w):
    w.setup(plan(boxes(2)), f"echo $T >> a; git add -A; git commit -qm one; {HONEST}; git add -A; git commit -qm two")
    w.run().exits(0)
    assert w.sh("git log --format=%h -- a") == w.sh("git log --format=%h -- out") and w.made() == 2


def test_prompt_and_log_stay_small(w):
    w.setup(plan(boxes(90)), f'{HONEST}; echo "Learning: lesson of $T $(seq -s" " 100 150)"')
    w.run().exits(0)
    sizes = [len(call.prompt.encode()) for call in w.calls()]
    assert max(sizes) <= 32_768 and sizes[-1] <= 1.15 * sizes[49]
    assert "lesson of out/t89" in w.calls()[-1].prompt
    assert 1 <= len(re.findall(r"^\| *\d+ *\|", w.read(), re.M)) <= 31
    assert re.search(r"out/t1\b", w.clew("log").exits(0).out)


def test_no_boxes_is_not_finished(w):
    w.setup("# Job\n\n```\n- [ ] only an example\n```\n")
    assert "Traceback" not in w.run().exits(2).text
