"""Calls through the Agent Client Protocol, to a scripted agent in a real process."""

import json
import sys

import pytest

from clew.agents import Request, choose
from clew.agents.acp import backend
from clew.agents.acp.events import AcpStream
from clew.agents.agent import run_request
from clew.base import config
from clew.base.errors import ClewError
from clew.base.process import Guardian

from support import acp_agent
from support.world import FAKE_KEY, boxes, plan

pytestmark = pytest.mark.slow
DONE = {"say": "Result: done"}
WORK = {"shell": 'mkdir -p out; echo ok > "${CLEW_ACTION##* }"'}


def define(w, *turns, command=None, **script):
    (w.side / "script.json").write_text(json.dumps({"turns": turns, **script}))
    command = command or f"{sys.executable} {acp_agent.__file__} {w.side}/script.json"
    w.write(w.home / ".config/clew/config.toml", f"agents.mine.acp = {json.dumps(command)}")


def call(w, activity=None, **fields):
    request = Request(**{"prompt": "Do it.", "role": "work", "cwd": w.repo, "timeout": 60} | fields)
    with Guardian() as guardian:
        agent = choose("mine", None, config.load(w.repo))
        return run_request(agent, request, guardian, on_activity=(activity if activity is not None else []).append)


def received(w, method):
    messages = map(json.loads, (w.side / "acp").read_text().splitlines())
    return [message["params"] for message in messages if message.get("method") == method]


def runs(command):
    return {"ask": {"toolCallId": command, "kind": "execute", "title": command}, "shell": command}


def update(kind, /, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def select(category, *values):
    options = [{"value": value, "name": f"The {value}"} for value in values]
    return {"id": f"its-{category}", "category": category, "currentValue": values[0], "options": options}


def test_activity_usage_and_the_last_message_are_read(inside):
    tool = {"toolCallId": "1", "kind": "read", "title": "Read a.py"}
    output = [{"type": "content", "content": {"type": "text", "text": f"key = {FAKE_KEY}"}}]
    usage = {"inputTokens": 100, "outputTokens": 20, "cachedReadTokens": 800, "thoughtTokens": 5, "totalTokens": 925}
    turn = [
        {"say": "Looking."},
        update("tool_call", **tool),
        update("tool_call_update", toolCallId="1", status="completed", content=output),
        update("from_a_later_version", anything=[1]),
        {"request": "cursor/ask_question"},
        update("usage_update", used=900, size=9000, cost={"amount": 0.25, "currency": "USD"}),
        {"say": "Result: do"},
        {"say": "ne"},
        {"shell": "echo 'a banner that is not JSON'"},
        {"result": {"stopReason": "end_turn", "usage": usage}},
    ]
    define(inside, turn)
    reply = call(inside, activity := [])
    assert (reply.ending, reply.text, reply.report.result) == ("finished", "Result: done", "done")
    assert (reply.usage, reply.peak_context) == ((900, 25, 800, 0.25), 900)
    assert [each.text for each in activity] == ["Looking.", "Read a.py", "Result: done"]
    assert "key = [masked]" in reply.transcript


def test_an_agent_that_stops_at_a_denial_is_told_to_go_on_but_not_for_ever(inside):
    define(inside, [runs("git push")], [runs("touch made"), DONE])
    reply = call(inside)
    assert (reply.report.result, reply.denied, inside.sh("ls")) == ("done", ("$ git push",), "made")
    (inside.side / "acp").unlink()
    define(inside, *[[runs("git push")]] * 20)
    assert call(inside).ending == "finished" and len(received(inside, "session/prompt")) == 6


def test_a_request_for_permission_is_judged_with_what_was_said_of_the_call_before(inside):
    announced = update("tool_call", toolCallId="1", kind="execute", title="Tidy", rawInput={"command": "npm publish"})
    define(inside, [announced, {"ask": {"toolCallId": "1"}, "shell": "touch published"}, DONE])
    assert call(inside).denied == ("$ npm publish",) and inside.clean()


def test_a_command_is_shown_once_it_is_written_and_so_is_its_denial(inside):
    announced = update("tool_call", toolCallId="1", kind="execute", title="Shell", rawInput={})
    define(inside, [announced, {"ask": {"toolCallId": "1", "rawInput": {"command": "git push"}}}, DONE])
    call(inside, activity := [])
    assert [each.text for each in activity] == ["$ git push", "[denied] $ git push", "Result: done"]


def test_mode_model_and_effort_are_set_where_they_are_offered(inside):
    options = [
        select("mode", "yolo", "default"),
        select("model", "big", "small"),
        select("thought_level", "low", "xhigh"),
    ]
    define(inside, [DONE], session={"configOptions": options})
    assert not call(inside, model="the SMALL", effort="max").warnings
    changes = [(each["configId"], each["value"]) for each in received(inside, "session/set_config_option")]
    assert changes == [("its-mode", "default"), ("its-model", "small"), ("its-thought_level", "xhigh")]


def test_the_older_lists_of_modes_and_models_are_used_too(inside):
    modes = {"currentModeId": "agent", "availableModes": [{"id": "agent"}, {"id": "ask"}]}
    define(inside, [DONE], session={"modes": modes, "models": {"availableModels": [{"modelId": "small"}]}})
    reply = call(inside, model="small", effort="low", access="read")
    assert received(inside, "session/set_mode") == [{"sessionId": "s", "modeId": "ask"}]
    assert received(inside, "session/set_model") == [{"sessionId": "s", "modelId": "small"}]
    assert reply.warnings == ("It offers no effort called low, so it uses its own.",)


def test_a_model_that_is_refused_is_not_replaced_by_a_dearer_one(inside):
    errors = {"session/set_config_option": {"code": -32602, "message": "Invalid params"}}
    define(inside, [DONE], session={"configOptions": [select("model", "big", "small")]}, errors=errors)
    outage = call(inside, model="smal").outage
    assert outage.kind == "setup" and "small" in outage.message and not received(inside, "session/prompt")


def test_a_timeout_cancels_the_turn_and_its_usage_still_counts(inside):
    cancelled = {"result": {"stopReason": "cancelled", "usage": {"totalTokens": 70}}}
    define(inside, [{"wait": True}, cancelled])
    reply = call(inside, timeout=8)
    assert (reply.ending, reply.usage.tokens) == ("timeout", 70) and received(inside, "session/cancel")


def error(code, message, **data):
    return {"error": {"code": code, "message": message, "data": data}}


@pytest.mark.parametrize(
    ("steps", "ending", "kind"),
    [
        ([error(-32000, "Authentication required")], "crashed", "login"),
        ([runs("true"), error(-32000, "The disk is full")], "crashed", None),
        ([runs("true"), error(-32000, "The prompt is too long: 300000 tokens")], "overflow", None),
        ([runs("true"), {"shell": "sleep 300 &"}, {"exit": 3}], "crashed", None),
        ([error(-32000, "Rate limit exceeded")], "crashed", "overload"),
        ([runs("true"), error(-32003, "Quota exceeded")], "crashed", "limit"),
        ([runs("true"), error(-32603, "Internal error", details="503 Unavailable")], "crashed", "overload"),
        ([runs("true"), error(429, "Slow down")], "crashed", "overload"),
        ([runs("true"), {"say": "Error: fetch failed"}], "crashed", "network"),
        ([error(-32603, "Internal error")], "crashed", "crash"),
        ([{"exit": 3}], "crashed", "crash"),
        ([runs("true"), error(-32603, "Internal error")], "crashed", None),
        ([runs("true"), {"exit": 3}], "crashed", None),
        ([error(-32603, "Internal error", details="prompt is too long")], "overflow", None),
        ([{"result": {"stopReason": "refusal"}}], "finished", None),
        ([{"say": "I fixed the rate limit. It gave 429 Too many requests."}], "finished", None),
    ],
)
def test_an_outage_is_told_from_a_failure(inside, steps, ending, kind):
    define(inside, steps)
    reply = call(inside)
    assert (reply.ending, reply.outage and reply.outage.kind) == (ending, kind), reply.transcript
    assert "Traceback" not in reply.transcript


@pytest.mark.parametrize(
    ("command", "kind", "cause"),
    [
        ("no-such-agent --acp", "missing", "no-such-agent"),
        ("echo Hello", "setup", "Does the command speak ACP?"),
        ("cat", "setup", "Method not found"),
        ("echo 'unknown option --acp' >&2; exit 2", "setup", "unknown option --acp"),
    ],
)
def test_a_command_that_is_no_agent_is_named_as_the_cause(inside, command, kind, cause):
    define(inside, command=command)
    outage = call(inside).outage
    assert outage.kind == kind and cause in outage.message and "Traceback" not in outage.message


@pytest.mark.parametrize("limit", ["timeout", "idle_timeout"])
def test_an_agent_that_never_opens_a_session_costs_no_attempt(inside, limit):
    define(inside, command="sleep 300")
    assert call(inside, **{limit: 2}).outage == ("setup", "it opened no session. Does the command speak ACP?", None)


def test_a_long_answer_shows_as_activity_now_and_then(monkeypatch):
    def shown_at(seconds):
        clock[0] = seconds
        stream.on_event("update", update("agent_thought_chunk"))
        return stream.take_activity()

    clock = [0]
    monkeypatch.setattr("clew.agents.stream.time.monotonic", lambda: clock[0])
    stream = AcpStream()
    assert [shown_at(seconds) for seconds in (1, 9, 10, 18)] == [[], ["[thinking]"], [], ["[thinking]"]]


def test_it_needs_the_extra(inside, monkeypatch):
    define(inside)
    monkeypatch.setattr(backend, "find_spec", lambda _: None)
    with pytest.raises(ClewError, match="mine needs the `acp` extra"):
        call(inside)


def test_a_run_gives_each_action_a_new_session_and_warns_once_of_a_model_that_it_cannot_set(w):
    w.setup(plan(boxes(2), "- Agent: `mine`\n- Model: `small`"))
    define(w, [WORK, DONE])
    ran = w.clew("run").exits(0)
    assert w.made() == 2 and len(received(w, "initialize")) == len(received(w, "session/new")) == 2
    assert ran.text.count("no choice of model") == 1 and "no agent called" not in ran.text


@pytest.mark.parametrize("budget", ["--max-cost=5", "--max-tokens=5000"])
def test_a_budget_stops_an_agent_that_turns_out_to_report_no_usage(w, budget):
    w.setup(plan(boxes(3)))
    define(w, [WORK, DONE])
    ran = w.clew("run", "--agent", "mine", budget).exits(3)
    assert "the budget cannot be enforced" in ran.text and len(received(w, "session/prompt")) == 1


def test_doctor_opens_a_session_and_sends_no_prompt(w):
    w.setup(plan(boxes(1)))
    define(w, [DONE])
    assert "mine is the agent" in w.clew("doctor", "--agent", "mine").exits(0).out
    define(w, errors={"session/new": {"code": -32000, "message": "Authentication required"}})
    assert "mine is not logged in" in w.clew("doctor", "--agent", "mine").exits(2).out
    assert not received(w, "session/prompt")


def test_cursor_is_started_as_its_documentation_says(w):
    w.setup(plan(boxes(1)))
    define(w, [WORK, DONE])
    w.program(
        w.side / "bin/cursor-agent",
        f'echo "$*" > $SIDE/flags; exec {sys.executable} {acp_agent.__file__} $SIDE/script.json',
    )
    w.clew("run", "--agent", "cursor", "--model", "small").exits(0)
    assert w.made() == 1 and w.read(w.side / "flags") == "--trust --model small acp\n"
