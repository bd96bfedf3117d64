"""A release's workers and tickets outlive an upgrade of the coordinator, so their messages must keep their form.

No command shows a message without a Temporal server, so this file alone imports clew's private modules. When they move,
change the imports and leave the recordings as they are.
"""

import json
from dataclasses import fields, is_dataclass

import pytest

from released.recordings import assert_kept, each_release, losses, read

pytest.importorskip("temporalio")

from clew.agents import Outage, Quota, Reply, Report
from clew.agents.caller import Call
from clew.base.usage import Usage
from clew.checks import CheckResult
from clew.engine.attempt import Assignment
from clew.engine.executors.temporal import messages, remote, workflow
from clew.engine.executors.temporal.messages import Dispatch, Heartbeat, Order, OrderResult, Refusal
from clew.engine.executors.temporal.tickets import Ticket
from clew.repo.store import TRANSFER_REFS
from clew.repo.workspace.work import Work

# The keys are the recordings' names for them, and stay if a class is renamed.
KINDS = {"order": Order, "dispatch": Dispatch, "beat": Heartbeat, "outcome": OrderResult, "ticket": Ticket}


def recording():
    """What `record.py` has the release write. Values differ from their defaults, so that a dropped one shows."""
    usage = Usage(1000, 100, 10, 0.25)
    call = Call(
        "work", "Do it.", 60.0, "1.1", "phase", {"CLEW_ITEM": "a"}, "claude", "m", "Read", "full", 2.5, 900, True
    )
    assignment = Assignment(
        ["key"], "base", call, "make", 60.0, "resume", ["a/*"], ["b/*"], ["rule"], ["key", "sum"], 9.0
    )
    report = Report("done", "Made it", ("a",), ("b",), ("c",), ("d",), ("e",), ("f",), ("g",), "pass")
    outage, quota = Outage("limit", "No quota", 9.0), Quota(0.5, 9.0)
    reply = Reply("Text", report, usage, "crashed", "Detail", 1, 2.0, "Transcript", outage, quota, 500, "session")
    work = Work({}, ["secret"], ["bulk"], ["hook"], ["hidden"], ["exposed"], ["submodule"], ["merge"])
    ran, refusal = (
        CheckResult("make", False, "exit 127", "Output", "make"),
        Refusal("No quota", "AGENT_UNAVAILABLE", 9.0),
    )
    samples = {
        "order": Order(assignment, "1.1 Do it", "run", "make setup", (".env",), ["make test"], 30.0, 99.0, 0.2, True),
        "dispatch": Dispatch("name", "order", 3600.0),
        "beat": Heartbeat("worker", "Reading", usage, True),
        "outcome": OrderResult(
            "worker", usage, "commit", "claude", reply, ran, work, refusal, "Stopped", True, True, 9.0
        ),
        "ticket": Ticket(
            "name",
            assignment,
            "1.1",
            "Do it",
            "head",
            {"key": "red"},
            ["key"],
            "order",
            usage,
            ["work"],
            3,
            "paid",
            True,
        ),
    }
    found = {kind: {"sent": messages.dump(sample), "means": meaning(sample)} for kind, sample in samples.items()}
    return found | {"addresses": addresses()}


def meaning(value):
    """A tuple travels as a bare list, so only its names show whether two of its places have been swapped."""
    if is_dataclass(value):
        return {each.name: meaning(getattr(value, each.name)) for each in fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else value


def addresses():
    return {
        "activity": workflow.ACTIVITY,
        "workflow": workflow.OrderWorkflow.__temporal_workflow_definition.name,
        "queue": remote.Remote("https://git.invalid/team/app.git").queue,
        "order": f"{TRANSFER_REFS}/{remote.order_ref('name', 'commit')}",
        "work": f"{TRANSFER_REFS}/{remote.work_ref('name', 'commit')}",
        "format": messages.FORMAT,
    }


def as_json(value):
    return json.loads(json.dumps(value))


@each_release
@pytest.mark.parametrize("kind", KINDS)
def test_a_message_of_the_release_is_read_and_written_back_with_the_same_fields(release, kind):
    then = read(release / "temporal.json")[kind]
    message = messages.load(KINDS[kind], then["sent"])
    assert not list(losses(then, as_json({"sent": messages.dump(message), "means": meaning(message)})))


@each_release
def test_the_same_messages_are_written_today_and_sent_to_the_same_places(release):
    assert_kept(release / "temporal.json", as_json(recording()))
