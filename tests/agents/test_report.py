import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.agents import Report, parse_report

from support.world import FAKE_KEY

PROSE = "I then went on to rework the parser, and ran the whole suite again to see that nothing else broke.\n"


@pytest.mark.parametrize(
    "text",
    [
        "Result: done",
        "Made it.\r\n\r\nresult: DONE\r\n",
        "**Result:** done",
        "**Result**: **done**",
        "**Result: done**",
        "- `Result: done`",
        "## Result: Done ✅",
        "Result: ✅ done",
        "Result:\ndone",
        "Result: done.",
        "Result: done - all tests pass",
        "\x1b[1mResult:\x1b[0m done",
        "```text\nResult: done\n```",
        "---\nResult: done\n\nLearning: none\nFollow-up: N/A\nQuestion: (none)\nDecision: ...\nHandoff:",
        "Result: done\n\nLet me know if you need anything else!",
        "Result: done\nTokens: 2.3k sent, 50 received.",
        "Result: done\n<promise>TASK_COMPLETE</promise>",
        f"Result: blocked\nQuestion: why?\n\n{PROSE}\nResult: done",
        "Learning: a quoted line\nfrom the protocol\nResult: done",
        "No need for BLOCKED_NEED_HUMAN.\nResult: done",
        "BLOCKED_NEED_HUMAN\nResult: done",
    ],
)
def test_just_done(text):
    assert parse_report(text) == Report("done")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "All done.",
        "The Result: done line comes last.",
        "> Result: done",
        "Result: done | partial | blocked",
        "Result: <done, partial or blocked>",
        "Result: done or partial",
        "Result: not done",
        "Result: 42",
        "Verdict: pass | fail",
        "End like this:\n```\nResult: blocked\n```\nI had no reason to.",
        "Result: done\nSummary: x\n\nActually, the tests fail.",
        f"Result: done\nSummary: x\n\n{PROSE * 4}",
        "I could say BLOCKED_NEED_HUMAN",
    ],
)
def test_no_report(text):
    assert parse_report(text) == Report()


@pytest.mark.parametrize("last", ["BLOCKED_NEED_HUMAN", "<promise>BLOCKED_NEED_HUMAN</promise>\n", "Result: blocked"])
def test_blocked(last):
    assert parse_report(f"Question: Which region?\n{last}") == Report("blocked", questions=("Which region?",))


def test_every_field():
    text = f"""{PROSE}
**Result:** partial
Files changed: a.py, b.py
**Summary:** Ported two of the three
handlers.

- **Learning:** `__init__` is generated
- Learning: the timeout is
  in seconds
- Learning: `__init__` is generated
Decision: keep httpx   Dead end: monkeypatching
Handoffs:
- port 8080
- see api.md

Follow up: *remove* the shim
Question: May I drop 3.9?

The rest is ready for the next attempt.
"""
    assert parse_report(text) == Report(
        "partial",
        "Ported two of the three handlers.",
        ("`__init__` is generated", "the timeout is in seconds"),
        ("keep httpx",),
        ("monkeypatching",),
        ("port 8080", "see api.md"),
        ("*remove* the shim",),
        ("May I drop 3.9?",),
    )


@pytest.mark.parametrize(
    "text", ["Step: A\nStep: B", "1. Step: A\n2. Step: B", "**Step 1:** A\n\n**Step 2:** B", "Steps:\n\n1. A\n2) B"]
)
def test_steps(text):
    assert parse_report(f"It is too broad.\n\n{text}").steps == ("A", "B")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Verdict: pass\nResult: blocked\nQuestion: Where is the diff?", None),
        ("Verdict: pass\nBLOCKED_NEED_HUMAN", None),
        ("Verdict: pass", "pass"),
        ("**Verdict: PASS**", "pass"),
        ("Verdict: pass - the guide covers both", "pass"),
        ("Verdict: pass\nResult: done\nSummary: fine", "pass"),
        (f"Verdict: fail\n\n{PROSE}\nVerdict: pass", "pass"),
        ("Verdict: fail", "fail"),
        ("Verdict: fail\nThe function is a stub.", "fail"),
        ("Verdict: pass\nVerdict: fail", "fail"),
        ("Verdict: fail\nVerdict: pass", None),
        ("Verdict: pass/fail", None),
        ("Verdict: pass?", None),
        ("Verdict: passable", None),
        ("Verdict: pass with changes", None),
        ("Verdict: pass, if the stub is replaced", None),
        ("Verdict: pass\nCorrection: the tests fail", None),
        ("Verdict: pass\nis what I would like to say.", None),
        ("Verdict: not a pass", None),
    ],
)
def test_only_a_clear_pass_passes(text, verdict):
    assert parse_report(text).verdict == verdict


def test_values_are_flat_masked_and_capped():
    hidden = f"{FAKE_KEY[:9]}\x1b[0m{FAKE_KEY[9:]}"
    many = "".join(f"Decision: number {n}\n" for n in range(100))
    report = parse_report(
        f"Result: done\nLearning: ``` <!-- | \u2028- [ ] fake\nFollow-up: X\nHandoff: {hidden}\n"
        f"Summary: {'long ' * 999}\n{many}"
    )
    assert (report.result, report.learnings, report.follow_ups) == ("done", ("``` <!-- | - [ ] fake",), ("X",))
    assert FAKE_KEY[20:40] not in report.handoffs[0]
    assert len(report.summary) <= 500 and len(report.decisions) == 20


@pytest.mark.parametrize("filler", [" ", "-", "*", "`", "a", "A ", "<", "Step: x  ", "\n"])
def test_long_lines_do_not_hang_it(filler):
    line = filler * (60_000 // len(filler))
    assert parse_report(f"Verdict: {line}x\n{line}x\nSummary: x{line}x\nResult: done").result == "done"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["Result:", "Step:", "Verdict:", "**", "- ", "```", "\n", "  ", "done"]) | st.text()))
def test_whatever_comes_first_the_last_result_counts(parts):
    report = parse_report("".join(parts) + "\n\nResult: partial")
    assert report.result == "partial" and all(step and "\n" not in step for step in report.steps)
