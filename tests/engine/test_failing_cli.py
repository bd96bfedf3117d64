"""An agent's CLI that fails is not the action's fault."""

import json

import pytest

from clew.agents.report import merge_reports
from clew.agents.tools import offered

from support.world import HONEST, boxes, one, plan


def replies(w, *messages, **result):
    """A command that prints a Claude Code stream in which the model sends these messages."""
    events = [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}} for text in messages]
    events.append({"type": "result", "is_error": False, "result": messages[-1], **result})
    (w.side / "stream").write_text("".join(json.dumps(event) + "\n" for event in events))
    return 'cat "$SIDE/stream"'


@pytest.mark.parametrize(
    "crash", ["echo 'Error: nothing came back' >&2; exit 1", "echo Come back later; exit 1", "kill -9 $$"]
)
@pytest.mark.parametrize("plain", [False, True])
def test_one_crash_costs_no_attempt(w, crash, plain):
    w.setup(plan(boxes(1)), f"first && {{ {crash}; }}; {HONEST}")
    if not plain:
        w.as_claude(f"first && {{ {crash}; }}; work; {replies(w, 'Result: done')}")
    assert "Waiting" in w.run().exits(0).out and w.status()["iteration"] == 1


def test_crashes_that_go_on_end_the_run_with_the_action_untouched(w):
    w.setup(plan(boxes(1)), "echo Come back later >&2; exit 1")
    assert "Come back later" in w.run("--max-time", "6s").exits(4, 5).out
    assert w.states() == ["open"] and w.status()["iteration"] == 0


@pytest.mark.parametrize("trace", ["touch half", "echo 'Result: partial'"])
def test_a_failure_with_something_to_show_is_an_attempt(w, trace):
    w.setup(plan(boxes(1)), f"{trace}; exit 1")
    w.run("--once").exits(4)
    assert w.status()["iteration"] == 1


def test_a_report_outlives_a_stop_hook(w):
    w.setup(plan(boxes(1)))
    report = "Result: done\nLearning: LESSON-MARK"
    w.as_claude(f"work; {replies(w, report, 'Nothing is left.')}")
    w.run().exits(0)
    assert "LESSON-MARK" in w.read()


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("Result: done\nLearning: a", "Result: partial\nLearning: b", ("partial", None, ("a", "b"))),
        ("Result: blocked", "Nothing is left.", ("blocked", None, ())),
        ("Verdict: pass", "All is saved.", (None, "pass", ())),
        ("Verdict: pass", "Wait, the test fails.", (None, None, ())),
        ("Verdict: pass", "Verdict: fail", (None, "fail", ())),
    ],
)
def test_later_words_win(first, last, expected):
    report = merge_reports([first], last)
    assert (report.result, report.verdict, report.learnings) == expected


def test_a_flag_that_managed_settings_forbid_is_dropped_once(w):
    w.setup(plan(boxes(2)))
    refusal = "You cannot use --strict-mcp-config when an enterprise MCP config is present"
    w.as_claude(f'[[ "$*" = *--strict-mcp* ]] && {{ echo {refusal} >&2; exit 1; }}; work; {replies(w, "Result: done")}')
    assert "Waiting" not in w.run().exits(0).out and len(w.calls()) == 3


@pytest.mark.parametrize(
    ("listed", "tools"),
    [
        (None, "Bash Read"),
        ("WebFetch(domain:a.b), mcp__x", "Bash Read WebFetch(domain:a.b) mcp__x"),
        ("Read, WebFetch", "Read WebFetch"),
    ],
)
def test_a_list_with_no_tool_for_files_adds_to_the_defaults(listed, tools):
    assert " ".join(map(str, offered(listed, ["Bash", "Read"], ["Bash", "Read"]))) == tools


def test_a_denied_permission_is_named(w):
    w.setup(one("test -s .npmrc"))
    w.as_claude(
        replies(
            w, "Result: partial", permission_denials=[{"tool_name": "Write", "tool_input": {"file_path": ".npmrc"}}]
        )
    )
    assert "denied it permission for: Write .npmrc" in w.run("--once").exits(4).out


def test_a_loop_misses_its_reviewer_before_it_spends(w):
    w.setup("Write the result.")
    w.clew("loop", "PRD.md", "--review", "--reviewer", "codex", *w.agent_flags).exits(5)
    assert not w.calls(None)


@pytest.mark.quick
def test_doctor_says_when_a_key_is_billed(w):
    w.setup(plan(boxes(1)))
    w.as_claude("true")
    w.env["ANTHROPIC_API_KEY"] = "dummy"
    assert "bills that API key" in w.clew("doctor").out
