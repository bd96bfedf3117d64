"""Whole runs in which an agent asks for a change to the plan, which only a person can make."""

import json

import pytest

from support.world import DONE, HONEST, WAIT_FOR_GO, boxes, one, plan, until

PROTECTS, FILES = "- Protect: `lib/**`", {"lib/a": "old\n"}


def asks(*lines, result="blocked", work="echo half > half", then=HONEST):
    report = "\n".join([f"Result: {result}", *lines])
    return f"if first; then {work}; cat <<'END'\n{report}\nEND\nelse {then}; fi"


@pytest.mark.quick
@pytest.mark.parametrize("result", ["blocked", "done"])
def test_one_approval_makes_the_change_and_keeps_the_work(w, result):
    lines = ["Amend: Verify: `test -e half`", "Step: STEP-MARK", "Question: The check is wrong."]
    w.setup(one('touch "$SIDE/old"; false'), asks(*lines, result=result, then="echo Result: done"))
    out = w.run().exits(3).out
    assert "+  - Verify: `test -e half`" in out and "clew approve 1.1\n" in out and "STEP-MARK" not in w.read()
    (blocker,) = w.status()["blockers"]
    assert (blocker["kind"], blocker["amendment"]["reason"]) == ("approval", "The check is wrong.")
    assert blocker["amendment"]["diff"] in w.clew("report").out
    assert blocker["amendment"]["diff"] in w.clew("approve", "1.1").exits(0).out
    w.run().exits(0)
    assert w.evidence() == ["verified"] and len(w.calls()) == 2 and "a person has made" in w.calls()[1].prompt


def test_nothing_but_an_answer_to_it_ends_the_wait_and_other_work_goes_on(w):
    w.setup(plan("- Parallel: yes\n" + boxes(2)), asks("Amend: [1.2] Skip: not needed", "Amend: plan Max cost: $9"))
    w.run().exits(3)
    w.clew("tell", "In general").exits(0)
    w.sh("git commit -q --allow-empty -m mine")
    w.run("--retry").exits(3)
    assert w.states() == ["blocked", "done"] and len(w.calls()) == 2


def test_a_note_turns_it_down_for_good_and_work_that_needed_it_is_dropped(w):
    again = "[ $CLEW_ATTEMPT = 1 ] && { printf 'Result: blocked\\nAmend: May edit: `lib/a`\\n'; exit; }"
    w.setup(
        plan(boxes(1), PROTECTS),
        asks("Amend: May edit: `lib/a`", "Amend: Timeout: 9h", work="echo new > lib/a", then=f"{again}; {HONEST}"),
        FILES,
    )
    w.run().exits(3)
    assert "Turned down" in w.clew("tell", "--action", "1.1", "NO-MARK").exits(0).out
    w.run().exits(0)
    assert w.read("lib/a") == "old\n" and "NO-MARK" in w.calls()[1].prompt
    assert "Its work was removed" in w.calls()[1].prompt and "turned that down already" in w.calls()[2].prompt


@pytest.mark.parametrize(("summary", "code"), [("I had to change lib/a, where the fault is.", 3), ("Tidied lib/a.", 0)])
def test_clew_offers_may_edit_if_the_agent_says_that_it_needs_the_path(w, summary, code):
    w.setup(plan(boxes(1), PROTECTS), asks(f"Summary: {summary}", result="done", work="echo new > lib/a"), FILES)
    assert ("May edit: `lib/a`" in w.run().exits(code).out) == bool(code)
    if code:
        w.clew("approve", "1.1").exits(0)
        w.run().exits(0)
    assert w.read("lib/a") == ("new\n" if code else "old\n")


def test_a_line_that_cannot_be_used_is_explained_to_the_next_attempt(w):
    w.setup(plan(boxes(1)), asks("Amend: 7.7 Verify: `true`"))
    w.run().exits(0)
    assert "nothing with the id 7.7" in w.calls()[1].prompt


def test_an_approval_from_before_it_was_shown_does_not_apply_it_and_it_settles_no_other(w):
    text = plan(boxes(1) + "  - Approval: required\n", PROTECTS)
    w.setup(text, f"{WAIT_FOR_GO}; " + asks("Amend: May edit: `lib/a`"), FILES)
    w.clew("approve", "1.1").exits(0)
    runner = w.start()
    assert until(w.calls)
    w.clew("approve", "1.1", "--amendment").exits(2)
    w.clew("approve", "1.1").exits(0)
    (w.side / "go").touch()
    assert runner.wait(60) == 3 and "clew approve 1.1 --amendment" in w.output()
    assert (
        "--amendment" in w.clew("approve", "1.1").exits(2).err and "- May edit" not in w.read().partition("## State")[0]
    )
    w.clew("approve", "1.1", "--amendment").exits(0)
    assert "  - May edit: `lib/a`" in w.read()


def test_accepting_it_does_not_pass_a_human_check(w):
    w.setup(plan("- [ ] Create out/t1\n  - Verify: human\n"), asks("Amend: Text: Create out/t2"))
    w.run().exits(3)
    w.clew("approve", "1.1", "--amendment").exits(0)
    w.run().exits(3)
    assert w.status()["blockers"][0]["kind"] == "check" and w.sh("git ls-files half out").split() == ["half", "out/t2"]


@pytest.mark.parametrize("check", ["test -e half", "ls half"])
def test_it_lapses_when_a_person_changes_those_lines_themselves(w, check):
    w.setup(one("false"), asks("Amend: Verify: `test -e half`", then="echo Result: done"))
    w.run().exits(3)
    w.sh(f"sed -i '0,/`false`/s//`{check}`/' PRD.md")
    w.run().exits(0)


def test_it_lapses_when_the_box_that_it_would_reword_is_done_meanwhile(w):
    w.setup(plan("- Parallel: yes\n" + boxes(2)), asks("Amend: 1.2 Text: Create out/t2 and more"))
    w.run().exits(0)
    assert "Create out/t2 and more" not in str(w.status()["actions"]) and "has changed since" in w.calls()[2].prompt


def test_a_batchs_work_goes_on_when_its_first_box_is_skipped(w):
    text = plan("- [ ] Edit {item}\n  - For each: `lib/*`\n  - Batch: 2\n", "- Inspect: no")
    w.setup(text, asks("Amend: 1.1.1 Skip: generated", then="echo Result: done"), FILES | {"lib/b": ""})
    w.run().exits(3)
    w.clew("approve", "1.1.1").exits(0)
    w.run().exits(0)
    assert w.sh("git ls-files half") == "half"


@pytest.mark.parametrize(
    ("fields", "line", "shown"),
    [
        ("- Gate: `true`", "Gate: `test -d .`", "@@ the whole plan @@\n-- Gate: `true`"),
        ("", "Verify: `test -e {item}`", "@@ 1.1 @@\n-  - Verify: `false {item}`"),
    ],
)
def test_a_line_with_no_id_goes_to_where_the_field_is_set(w, fields, line, shown):
    text = plan("- [ ] Edit {item}\n  - For each: `lib/*`\n  - Verify: `false {item}`\n", fields)
    w.setup(text, asks(f"Amend: {line}"), FILES)
    w.run().exits(3)
    assert w.status()["blockers"][0]["amendment"]["diff"].startswith(shown)


def waiting_run(w, *flags):
    w.write(w.home / ".config/clew/config.toml", """notify_cmd = 'echo "$CLEW_EVENT $CLEW_MESSAGE" >> "$SIDE/told"'""")
    runner = w.start("--wait", *flags)
    assert until(lambda: "Waiting for you" in w.output())
    return runner


def told(w):
    return [line.split()[0] for line in (w.side / "told").read_text().splitlines() if line.startswith(("wait", "fini"))]


def test_a_waiting_run_notifies_once_with_the_diff_and_goes_on_when_it_is_answered(w):
    w.setup(one("false"), asks("Amend: Verify: `test -e half`", then="echo Result: done"))
    runner = waiting_run(w)
    w.clew("tell", "Something else").exits(0)
    assert until(lambda: "Noted" in w.output())
    w.clew("approve", "1.1").exits(0)
    assert runner.wait(60) == 0 and told(w) == ["waiting", "finished"]
    assert "+  - Verify: `test -e half`" in (w.side / "told").read_text()


@pytest.mark.parametrize("flags", [[], ["--max-time", "5s"]], ids=["clew stop", "time limit"])
def test_a_waiting_run_can_be_ended(w, flags):
    w.setup(plan(boxes(1)), asks("Question: Which?"))
    runner = waiting_run(w, *flags)
    if not flags:
        w.clew("stop").exits(0)
    assert runner.wait(60) == 3 and told(w) == ["waiting"]


def test_a_waiting_run_leaves_a_persons_edits_alone_and_builds_on_their_commit(w):
    w.setup(plan(boxes(1)), asks("Question: Which?", then=f"test -e mine && {HONEST}"))
    runner = waiting_run(w)
    w.write("mine", "x")
    w.clew("tell", "--action", "1.1", "That one").exits(0)
    assert until(lambda: "uncommitted changes in mine" in w.output())
    w.sh("git add mine; git commit -qm Mine")
    assert runner.wait(60) == 0 and w.sh("git log -1 --format=%s -- mine") == "Mine"


def test_by_hand(w):
    w.setup(one("false"), DONE)
    w.clew("next").exits(0)
    w.clew("done", "--report", "Amend: Verify: `true`").exits(3)
    assert json.loads(w.clew("report", "--json").out)["decisions"][0]["diff"].endswith("+  - Verify: `true`")
