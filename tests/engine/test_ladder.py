"""Agents, models and efforts that change from one attempt to the next."""

import json

import pytest

from clew.plan import PlanFile
from clew.plan.lint import lint

from support.world import HONEST, boxes, one, plan

RECORDS = 'echo "$CLEW_ROLE:$CLEW_MODEL/$CLEW_EFFORT" >> "$SIDE/used"'


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("- Model: `a`, `a` → `b`", "model", "a, a, b"),
        ("---\nmodel: [a, b]\n---", "model", "a, b"),
        ("- Model: `User` and `Order`", "model", None),
        ("- Model: `User`, `Order`", "model", None),
        ("- Agent: `Claude`, `codex`", "agent", "claude, codex"),
        ("- Effort: Low, High", "effort", "low, high"),
        ("- Effort: max", "effort", "max"),
        ("- Effort: Medium", "effort", None),
        ("- Effort: 2 days", "effort", None),
    ],
)
def test_reading_a_list(line, name, value):
    assert getattr(PlanFile(f"{line}\n\n## Work\n- [ ] Do it\n").outline.fields, name) == value


def test_lint_warns_of_one_model_for_two_agents():
    (problem,) = lint(PlanFile(plan(boxes(1), "- Agent: `claude`, `codex`\n- Model: `opus`")))
    assert "several agents" in problem.cause


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ("- Model: `a`, `b`, `b`, `top`\n- Effort: low, high", []),
        ("- Model: `x`", ["--model=a,b,b,top", "--effort=low,high"]),
    ],
)
def test_each_attempt_takes_the_next_and_a_split_takes_the_last(w, fields, flags):
    w.setup(one("false", fields), f"{RECORDS}; date +%N > x; echo Result: done")
    w.run(*flags).exits(3)
    assert (w.side / "used").read_text().split() == ["work:a/low", "work:b/high", "work:b/high", "split:top/high"]


def test_a_review_and_an_inspection_take_the_last(w):
    w.setup(
        plan("- [ ] Create out/t1\n  - Verify: it is tidy\n", "- Inspect: end"),
        f"{RECORDS}; {HONEST}; echo Verdict: pass",
    )
    w.run("--model=a,top").exits(0)
    assert (w.side / "used").read_text().split() == ["work:a/", "review:top/", "inspect:top/"]


def test_a_retry_can_go_to_another_agent_and_the_report_has_the_cost_of_each_model(w):
    w.setup(plan(boxes(1), "- Agent: `gemini`, `claude`\n- Model: `small`, `big`\n- Effort: high"))
    w.agent('echo "gemini $*" >> "$SIDE/used"; cat "$STREAMS/../gemini/success.jsonl"', "gemini")
    w.agent('echo "claude $*" >> "$SIDE/used"; work; cat "$STREAMS/success.jsonl"', "claude")
    assert "Gemini CLI has no control for effort" in w.clew("run").exits(0).text
    first, second = (w.side / "used").read_text().splitlines()
    assert "--model=small" in first and "--model=big --effort=high" in second
    report = json.loads(w.clew("report", "--json").out)
    assert [each["model"] for each in report["models"]] == ["small", "big"] and "- big: " in w.clew("report").out
    assert report["models"][1]["cost_usd"] == report["usage"]["cost_usd"]


def test_a_loop_climbs_after_a_round_that_fails(w):
    w.setup("Do it.\n", f"{RECORDS}; date +%N > x; echo Result: done")
    w.clew("loop", "PRD.md", "--until", "false", "--model", "a,b", *w.agent_flags).exits(3)
    assert (w.side / "used").read_text().split() == ["work:a/", "work:b/", "work:b/"]


def test_an_unknown_effort_is_refused(w):
    w.setup(plan(boxes(1)))
    assert "not low, medium, high or max" in w.run("--effort", "lots").exits(2).err
