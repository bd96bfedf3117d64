"""A back end needs only `run` and a line in the registry. The Caller gives it budgets, retries and masking."""

from pathlib import Path
from typing import ClassVar

import pytest

import clew
from clew.agents import Activity, Agent, Outage, Reply, names, parse_report, registry
from clew.agents.caller import Call, Caller, OverBudget
from clew.base.config import Config
from clew.base.events import Events
from clew.base.named_agents import BUILT_IN
from clew.base.options import Options
from clew.base.stopping import StopSwitch
from clew.base.usage import Usage
from clew.cli.options import _AGENT_HELP
from clew.plan import PlanFile
from clew.plan.lint import lint

from support.world import FAKE_KEY, boxes, plan

USAGE = Usage(input_tokens=90, output_tokens=10)


class ScriptedAgent(Agent):
    """A back end that starts no process."""

    name = "scripted"
    label = "Scripted"
    enforces: ClassVar[dict[str, str]] = {}

    def __init__(self):
        self.outages = []
        self.requests = []

    def run(self, request, guardian, on_activity, should_stop):
        self.requests.append(request)
        on_activity(Activity(f"Reading {FAKE_KEY}", USAGE))
        outage = self.outages.pop() if self.outages else None
        text = f"Saw {FAKE_KEY}\n\nResult: done"
        return Reply(
            text=text,
            report=parse_report(text),
            usage=USAGE,
            ending="crashed" if outage else "finished",
            detail="",
            exit_code=0,
            seconds=0,
            transcript=text,
            outage=outage,
        )


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setattr(registry, "_BACK_ENDS", dict(registry._BACK_ENDS))
    scripted = ScriptedAgent()
    registry.register("scripted", lambda: scripted)
    return scripted


def caller_with(events, **flags):
    return Caller(Options(agent="scripted", **flags), Config(), Events(events.append), StopSwitch())


def work(caller):
    return caller.call(Call("work", "Do it.", timeout=60), None, Path())[1]


def test_a_registered_back_end_streams_its_activity_and_replies(agent):
    events = []
    reply = work(caller_with(events))
    assert reply.report.result == "done"
    assert [event.text for event in events] == ["Reading [masked]"]
    assert FAKE_KEY not in reply.text + reply.transcript


def test_it_is_told_what_is_left_of_the_budget_and_not_called_beyond_it(agent):
    caller = caller_with([], max_tokens=200)
    work(caller)
    work(caller)
    with pytest.raises(OverBudget):
        work(caller)
    assert [request.max_tokens for request in agent.requests] == [200, 100]


def test_its_outage_is_waited_out_and_paid_for(agent):
    events = []
    agent.outages.append(Outage("overload", "Busy"))
    reply = work(caller_with(events))
    assert reply.ending == "finished"
    assert reply.usage.tokens == 200
    assert "waiting" in [event.event for event in events]


def test_the_flags_offer_every_back_end():
    assert list(BUILT_IN) == names() and all(name in _AGENT_HELP for name in names())


@pytest.mark.parametrize("name", names())
def test_a_plan_may_name_every_back_end(name):
    assert registry.load(name).name == name
    assert not [problem for problem in lint(PlanFile(plan(boxes(1), f"Agent: {name}\n"))) if name in problem.cause]


def test_only_the_caller_runs_a_request():
    source = Path(clew.__file__).parent
    users = {path.relative_to(source).as_posix() for path in source.rglob("*.py") if "run_request" in path.read_text()}
    assert users == {"agents/agent.py", "agents/caller.py"}
