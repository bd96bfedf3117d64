"""`decide` needs no repository and no clock."""

import pytest

from clew.base.options import Options
from clew.base.usage import Usage
from clew.engine.jobs.plan.decide import PlanRunState, Settle, decide
from clew.engine.steps import Stop, Wait
from clew.plan import PlanFile

from support.world import boxes, plan


@pytest.mark.parametrize(
    ("state", "limits", "signal"),
    [
        (PlanRunState(iterations=2), Options(max_iterations=2), "CONTINUE"),
        (PlanRunState(usage=Usage(cost_usd=1.0)), Options(max_cost=1), "CONTINUE"),
        (PlanRunState(usage=Usage(60, 40)), Options(max_tokens=100), "CONTINUE"),
        (PlanRunState(), Options(deadline=1000), "CONTINUE"),
        (PlanRunState(parked_in_a_row=2), Options(), "BLOCKED_NEED_HUMAN"),
    ],
)
def test_limits_stop_iterations_but_not_the_final_checks(state, limits, signal):
    step = decide(PlanFile(plan(boxes(1))), state, limits, now=1000)
    assert isinstance(step, Stop) and step.signal == signal
    assert isinstance(decide(PlanFile(plan(boxes(1).replace("[ ]", "[x]"))), state, limits, now=1000), Settle)


def test_work_under_way_is_waited_for():
    parsed = PlanFile(plan("- Parallel: yes\n" + boxes(2)))
    first, second = parsed.outline.actions
    assert decide(parsed, PlanRunState(under_way=[[first.key]]), Options(jobs=2), 0).part is second
    assert isinstance(decide(parsed, PlanRunState(under_way=[[first.key]]), Options(jobs=1), 0), Wait)
    assert isinstance(decide(parsed, PlanRunState(under_way=[[first.key], [second.key]]), Options(jobs=3), 0), Wait)


def test_a_plan_of_hundreds_of_phases():
    parsed = PlanFile("".join(f"## Part {n}\n- [{'x' if n < 1500 else ' '}] Do {n}\n" for n in range(1501)))
    assert decide(parsed, PlanRunState(), Options(), 0).part.text == "Do 1500"
