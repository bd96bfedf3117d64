"""`decide` needs no repository and no clock."""

import pytest

from clew.loop.decide import Collect, History, Settle, Stop, decide
from clew.loop.options import Options
from clew.plan import Plan
from clew.usage import Usage

from support.world import boxes, plan


@pytest.mark.parametrize(
    ("history", "limits", "signal"),
    [
        (History(iterations=2), Options(max_iterations=2), "CONTINUE"),
        (History(usage=Usage(cost_usd=1.0)), Options(max_cost=1), "CONTINUE"),
        (History(usage=Usage(60, 40)), Options(max_tokens=100), "CONTINUE"),
        (History(), Options(deadline=1000), "CONTINUE"),
        (History(parked_in_a_row=2), Options(), "BLOCKED_NEED_HUMAN"),
    ],
)
def test_limits_stop_iterations_but_not_the_final_checks(history, limits, signal):
    step = decide(Plan(plan(boxes(1))), history, limits, now=1000)
    assert isinstance(step, Stop) and step.signal == signal
    assert isinstance(decide(Plan(plan(boxes(1).replace("[ ]", "[x]"))), history, limits, now=1000), Settle)


def test_work_under_way_is_waited_for():
    parsed = Plan(plan("- Parallel: yes\n" + boxes(2)))
    first, second = parsed.outline.actions
    assert decide(parsed, History(under_way=[[first.key]]), Options(jobs=2), 0).part is second
    assert isinstance(decide(parsed, History(under_way=[[first.key]]), Options(jobs=1), 0), Collect)
    assert isinstance(decide(parsed, History(under_way=[[first.key], [second.key]]), Options(jobs=3), 0), Collect)


def test_a_plan_of_hundreds_of_phases():
    parsed = Plan("".join(f"## Part {n}\n- [{'x' if n < 1500 else ' '}] Do {n}\n" for n in range(1501)))
    assert decide(parsed, History(), Options(), 0).part.text == "Do 1500"
