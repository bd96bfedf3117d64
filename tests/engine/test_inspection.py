"""Whole runs that end with an inspection."""

import json

import pytest

from support.world import HONEST, boxes, plan

UNCHECKED = "- [ ] Create out/t1\n"
PASS = "echo Verdict: pass"
FINDS_T2 = f"if [ -e out/t2 ]; then {PASS}; else printf 'Closed: 1\\nStep: Create out/t2\\nVerdict: fail\\n'; fi"


def agent(inspect=PASS, work=HONEST):
    return f"if [ $CLEW_ROLE = inspect ]; then {inspect}; else {work}; fi"


def report(w):
    return json.loads(w.clew("report", "--json").exits(0).out)


@pytest.mark.quick
def test_it_can_run_the_product_its_edits_go_and_what_it_finds_is_done(w):
    meddles = "cat built >> $SIDE/saw; echo junk > junk; git add junk; git commit -qm junk; echo x >> PRD.md"
    work = f"{HONEST}; first && echo Follow-up: FOLLOW-MARK; true"
    w.setup(plan(UNCHECKED), agent(f"{meddles}; {FINDS_T2}", work), {".gitignore": "built\n", "built": "b"})
    assert "2 agent calls (1 to inspect)" in w.run("--dry-run").out
    w.run().exits(0)
    assert (
        w.made() == 2 and (w.side / "saw").read_text() == "bb" and w.clean() and not w.sh("git log --oneline -- junk")
    )
    assert all(mark in w.calls("inspect")[0].prompt for mark in ("1. FOLLOW-MARK", "OBJECTIVE-MARK", "- out/t1"))
    assert (report(w)["inspection"], report(w)["follow_ups"]) == ("passed", [])
    w.clew("tell", "A note").exits(0)
    w.run().exits(0)
    assert len(w.calls("inspect")) == 2


@pytest.mark.parametrize(
    ("body", "fields", "work", "inspections"),
    [
        (boxes(1), "", HONEST, 0),
        ("- [ ] All\n  - Verify: `test -e out/t1`\n  - [ ] Create out/t1\n", "", HONEST, 0),
        (boxes(1), "", f"{HONEST}; echo Follow-up: More", 1),
        (boxes(1), "- Inspect: end", HONEST, 1),
        (UNCHECKED, "- Inspect: no", HONEST, 0),
        (f"{boxes(1)}### Phase 2: More\n{boxes(1, 2)}", "- Inspect: phase", HONEST, 2),
    ],
)
def test_when_it_is_due(w, body, fields, work, inspections):
    w.setup(plan(body, fields), agent(work=work))
    foreseen = json.loads(w.run("--dry-run", "--json").exits(0).out)["inspections"]
    w.run().exits(0)
    assert len(w.calls("inspect")) == inspections == foreseen + ("Follow-up" in work)


def test_what_is_found_after_a_phase_is_done_before_the_next(w):
    w.setup(
        plan(f"{boxes(1)}### Phase 2: More\n- Gate: `test -e out/t3`\n{boxes(1, 3)}", "- Inspect: phase"),
        agent(FINDS_T2),
    )
    w.run().exits(0)
    assert [call.action[-2:] for call in w.calls()] == ["t1", "t2", "t3"]


@pytest.mark.parametrize("inspect", [":", "exit 1", "echo Result: done"])
def test_with_no_answer_the_run_ends_as_it_would_have_and_the_report_says_so(w, inspect):
    w.setup(plan(UNCHECKED), agent(inspect))
    w.run().exits(0)
    assert len(w.calls("inspect")) == 1 and "The inspection gave no answer" in w.clew("report").out


def test_the_third_that_fails_waits_for_a_person_who_can_let_it_go_on(w):
    inspect = f'grep -q ENOUGH "$CALL.prompt" && {PASS} || echo "Step: Create out/t1$RANDOM"'
    w.setup(plan("- [ ] T1 Create out/t1\n"), agent(inspect))
    assert "still lacking" in w.run().exits(3).out
    w.run().exits(3)
    assert len(w.calls("inspect")) == 3 and [each["id"] for each in w.status()["actions"]] == [
        "T1",
        "FOUND-1",
        "FOUND-2",
    ]
    w.clew("tell", "--action", w.status()["blockers"][0]["id"], "ENOUGH").exits(0)
    w.run().exits(0)


def test_a_failure_with_no_step_is_not_passed_off_as_a_success(w):
    w.setup(plan(UNCHECKED), agent("echo Verdict: fail"))
    assert "The inspection did not pass the work, and `clew report` says why" in w.run().exits(0).out


def test_its_steps_have_every_gate_and_protection_and_the_least_access(w):
    body = "- Access: workspace\n- Gate: `test ! -e bad`\n- [ ] Create out/t1\n  - Protect: `kept`\n"
    work = f"case $T:$CLEW_ATTEMPT in *2:1) touch kept;; *2:2) touch bad;; *) rm -f bad;; esac; {HONEST}"
    w.setup(plan(body, "- Access: full"), agent(FINDS_T2, work))
    w.run().exits(0)
    assert len(w.calls()) == 4 and not w.sh("git ls-files kept bad")


def test_it_cannot_add_what_a_person_skipped_and_what_is_risky_needs_approval(w):
    steps = "Step: Also create out/t9\\nStep: Publish the package to PyPI\\nStep: Run: `touch ran`\\n"
    w.setup(plan(f"{UNCHECKED}- [ ] Create out/t9\n  - Skip: later\n"), agent(f"printf '{steps}'"))
    w.run().exits(3)
    assert [(each["text"], each["kind"]) for each in w.status()["blockers"]] == [
        ("Publish the package to PyPI", "approval")
    ]
    assert len(w.states()) == 4 and report(w)["follow_ups"] == ["Also create out/t9"]


def test_by_hand_it_starts_no_agent_that_was_not_named(w):
    w.setup(plan(UNCHECKED))
    w.as_claude(PASS)
    w.clew("next").exits(0)
    w.write("made", "x")
    w.clew("done").exits(0)
    assert not w.calls(None)
