"""`clew loop`."""

import json
from pathlib import Path

import pytest

from clew.engine.jobs.loop.spec import read_spec

from support.world import HANG, alive, until

SPEC = """\
| Field | Value |
|---|---|
| **Name** | Grow it |
| Objective | OBJECTIVE-MARK |
| Verification | {} |
| Budget | {} |
"""
GROW = 'echo x >> count; echo "Result: partial"'
THREE = '`test "$(cat count \\| wc -l)" -ge 3`'


def loop(w, text, script, *flags):
    w.setup("unused", script, {"PROMPT.md": text})
    return w.clew("loop", "PROMPT.md", *w.agent_flags, *flags)


def test_a_spec_gives_name_verifier_and_budget_and_the_loop_ends_with_proof(w):
    out = loop(w, SPEC.format(THREE, "2 rounds"), GROW).exits(4).out
    assert "Rounds used: 2 of 2" in out and "OBJECTIVE-MARK" in w.calls()[0].prompt
    out = w.clew("loop", "PROMPT.md", *w.agent_flags).exits(0).out
    assert all(
        label in out for label in ("Changes: 1 file: count", "Verifier output", "Remaining risk", "Next decision")
    )
    assert json.loads(w.read("docs/loops/grow-it/state.json"))["rounds"] == 3 and w.clean()
    assert w.read("docs/loops/grow-it/progress.md").count("## Round") == 3
    head = w.sh("git rev-parse HEAD")
    w.clew("loop", "PROMPT.md", *w.agent_flags).exits(0)
    assert w.sh("git rev-parse HEAD") == head and len(w.calls()) == 3 and "+x" in w.clew("log", "2").out


@pytest.mark.parametrize(
    ("script", "flags", "rounds", "cause"),
    [
        ('echo x >> count; echo "Result: done"', ["--until", "false"], 3, "3 rounds in a row"),
        (GROW, ["--gate", "test ! -e count"], 3, "3 rounds in a row"),
        ('echo "Result: partial"', [], 2, "changed nothing"),
        ("echo 'Result: blocked'; echo 'Question: MAY-I?'", [], 1, "MAY-I?"),
    ],
)
def test_it_stops_for_a_person(w, script, flags, rounds, cause):
    assert cause in loop(w, "Do it.", script, *flags).exits(3).out
    assert len(w.calls()) == rounds and w.clean() and ("count" in w.sh("git ls-files")) == ("--until" in flags)


@pytest.mark.quick
def test_the_prompt_is_read_afresh_and_sent_whole(w):
    loop(w, "A long prompt.\n" * 4_000 + "END-MARK\n", "echo ADDED-MARK >> PROMPT.md", "--max-iterations", "2").exits(4)
    assert "END-MARK" in w.calls()[0].prompt and "ADDED-MARK" in w.calls()[1].prompt


def test_an_agent_cannot_rewrite_the_spec_or_the_verifier(w):
    w.write("check.sh", "false\n")
    script = "[ $CLEW_ROLE = review ] && exit; first && sed -i s/sh.check.sh/true/ PROMPT.md || echo true > check.sh"
    loop(w, SPEC.format("`sh check.sh`", "8"), script).exits(3)
    assert w.read("check.sh") == "false\n" and "sh check.sh" in w.read("PROMPT.md")


@pytest.mark.quick
def test_a_verification_in_prose_goes_to_the_reviewer(w):
    script = '[ $CLEW_ROLE = review ] && { echo "Verdict: pass"; exit; }; echo x >> count; first && exit; echo "Result: done"'
    loop(w, SPEC.format("It has grown enough", "8"), script).exits(0)
    assert [call.role for call in w.calls(None)] == ["work", "work", "review"]


def test_a_note_reaches_the_next_round(w):
    loop(w, "Do it.", "echo 'Result: blocked'").exits(3)
    w.clew("tell", "--plan", "PROMPT.md", "NOTE-MARK").exits(0)
    w.clew("loop", "PROMPT.md", *w.agent_flags).exits(3)
    assert "NOTE-MARK" in w.calls()[1].prompt


def test_a_round_that_hangs_is_ended(w):
    loop(w, "Do it.", f"first && {{ {HANG}; }}; {GROW}", "--timeout", "5s", "--until", "test -e count").exits(0)
    assert until(lambda: not any(map(alive, w.pids())))


CLOSES_GAPS = r"""
if [ $CLEW_ROLE = handoff ]; then
  quote() { echo "$1: as quoted"; echo "Quote: $(grep -m1 -oiE "$2.*" "$CALL.prompt")"; }
  quote Goal "Sell hats"; quote "Current state" "The shop"; quote Commands "Test with"
  quote Blockers "(None|No blockers)"; quote "Next action" "Build the"
  exit
fi
case $(grep -m1 -oE 'clew memory add --kind [a-z]+ "[^"]*"' "$CALL.prompt") in
  *Goal*) clew memory add --kind fact "Goal: Sell hats online";;
  *Next*) clew memory add --kind state "Next: Build the refund page";;
  *state*) clew memory add --kind state "The shop takes orders";;
  *tool*) clew memory add --kind tool 'Test with `make test`';;
  *blocker*) clew memory add --kind blocker None;;
esac
echo "Result: partial"
"""


@pytest.mark.parametrize("layout", ["journal", "bank", "index"])
def test_the_shipped_spec_fills_an_empty_memory(w, layout):
    text = (Path(__file__).parents[2] / "examples/loops/memory-continuity.md").read_text()
    spec = read_spec(text, "spec.md", None, None)
    assert (spec.name, spec.rounds, spec.seconds) == ("memory-continuity", 5, 1800)
    w.clew("memory", "init", "--layout", layout).exits(0)
    loop(w, text, CLOSES_GAPS).exits(0)
    assert w.calls() and w.calls("handoff") and w.clean() and "Sell hats" in w.clew("memory", "brief").out


def test_undo_in_a_loop(w):
    """`clew undo` of a loop's round reverts it or refuses truthfully."""
    w.setup("unused", 'echo x >> count; echo "Result: partial"', {"PROMPT.md": "Grow it\n"})
    flags = ("loop", "PROMPT.md", *w.agent_flags, "--until", "test $(wc -l < count) -ge 2")
    w.clew(*flags).exits(0)
    assert "not for a loop" in w.clew("undo", "1", "--plan", "PROMPT.md").exits(2).err


def test_a_verifier_that_calls_an_agent_gets_the_loops_own(w):
    loop(w, "Do it.", GROW, "--until", "clew doctor absent.md | grep 'bash agent is the agent'").exits(0)
    assert not w.calls()


def test_the_report_on_an_unfinished_loop_says_that_nothing_has_verified_it(w):
    loop(w, "Do it.", GROW, "--max-iterations", "1").exits(4)
    assert "No verifier has passed" in w.clew("report", "PROMPT.md").exits(0).out


def test_a_round_may_move_the_prompt_file(w):
    w.setup("", "mkdir moved; mv PROMPT.md moved", {"PROMPT.md": "Move this file."})
    w.clew("loop", "PROMPT.md", "--until", "test -f moved/PROMPT.md", *w.agent_flags).exits(0)
    assert w.sh("git ls-files moved") == "moved/PROMPT.md"


def test_a_round_that_loses_a_race_with_a_persons_commit_still_counts_against_the_limit(w):
    w.setup("", "touch made", {"PROMPT.md": "Make it."})
    commit = "git update-ref HEAD $(GIT_COMMITTER_EMAIL=t@example.com git commit-tree -p HEAD -m mine HEAD^{tree})"
    w.hook("commit-msg", f'grep -q "round 1" "$1" && mkdir "$SIDE/once" 2>/dev/null && {commit}; true')
    ran = w.clew("loop", "PROMPT.md", "--until", "test -f made", "--max-iterations", "1", *w.agent_flags).exits(4)
    assert len(w.calls()) == 1
    assert "1 of 1" in ran.out


def test_under_a_spec_the_agent_is_told_that_the_runner_keeps_the_progress_files(w):
    rows = (
        "| Name | tidy |\n| Objective | Tidy up |\n| Verification | `test -e done` |\n| Safe output | progress.md |\n"
    )
    loop(w, f"| Field | Value |\n|---|---|\n{rows}", 'touch done; echo "Result: done"').exits(0)
    assert "The runner keeps the loop's progress files, in docs/loops/tidy/" in w.calls()[0].prompt
