"""Real agents that speak the Agent Client Protocol, against the mock model."""

import json
import sys

import pytest

from clew.base.process.sandbox import why_not

from support import real_clis
from support.real_calls import DONE, TOO_LATE, call, forever
from support.world import CLEW, boxes, plan, require

pytestmark = pytest.mark.outside
each_agent = pytest.mark.parametrize("cli", ["copilot", "qwen", "gemini", "opencode"])
SETTINGS = """
agents.gemini.acp = "gemini --acp"
agents.opencode.acp = """ + json.dumps("""OPENCODE_PERMISSION='{"bash": "ask", "edit": "ask"}' opencode acp""")


@pytest.fixture(autouse=True)
def _settings(w):
    w.write(w.home / ".config/clew/config.toml", SETTINGS)


def shell(command, **turn):
    return {"shell": command, "input": {"description": "A step"}, **turn}


@each_agent
def test_works_here_and_goes_on_after_its_push_is_denied(w, cli):
    w.setup("text")
    w.sh("git init -q --bare ../remote && git remote add origin ../remote")
    turns = [shell("echo $CLEW_ROLE > made"), shell("true && git -C . push origin main"), shell("touch after"), DONE]
    turns = [turn | {"usage": {"input": 1000 * n, "output": 10}} for n, turn in enumerate(turns, 1)]
    reply, requests = call(w, cli, turns)
    assert (reply.ending, reply.report.result, reply.outage) == ("finished", "done", None), reply.transcript
    assert w.read("made") == "work\n" and w.sh("git status --porcelain").split()[1::2] == ["after", "made"]
    assert not w.sh("git -C ../remote branch") and reply.denied == ("$ true && git -C . push origin main",)
    assert len(requests) == 4 and "$ touch after" in reply.transcript
    # OpenCode counts only the last request of each turn.
    assert reply.usage[:2] == (10_000, 40) or (cli == "opencode" and reply.usage.tokens)


@each_agent
def test_read_access_cannot_write(w, cli):
    w.setup("text")
    turns = [shell("touch a"), {"say": "Verdict: pass"}]
    reply, _ = call(w, cli, turns, access="read")
    assert reply.report.verdict == "pass" and w.clean(), reply.transcript


@each_agent
def test_a_stop_cancels_the_turn_and_ends_its_command(w, cli):
    script = f"echo $$ > {w.side}/pid; exec tail -f /dev/null"
    reply, _ = call(w, cli, [shell(f"sh -c '{script}'"), TOO_LATE], stop_at=str(w.side / "pid"))
    assert reply.ending == "stopped" and not w.sh(f"ls /proc | grep -x $(cat {w.side}/pid) || true"), reply.transcript


@each_agent
def test_an_expired_login_is_an_outage(w, cli):
    reply, _ = call(w, cli, forever(401))
    assert reply.outage and reply.outage.kind == "login", reply.transcript


@pytest.mark.parametrize("cli", ["copilot", "gemini", "opencode"])  # Qwen Code retries for minutes.
def test_a_rate_limit_is_an_outage_even_after_some_work(w, cli):
    reply, _ = call(w, cli, [shell("true"), *forever(429, headers={"retry-after": "0"})])
    assert reply.outage and reply.outage.kind == "overload", reply.transcript


@pytest.mark.parametrize("cli", ["copilot", "qwen", "gemini"])
def test_a_full_context_is_no_outage(w, cli):
    reply, _ = call(w, cli, [shell("true"), *forever("context")])
    assert (reply.ending, reply.outage) == ("overflow", None), reply.transcript


@pytest.mark.parametrize(
    ("cli", "model"),
    [("copilot", "gpt-5"), ("qwen", "other"), ("gemini", "gemini-3.5-flash-lite"), ("opencode", "mock/other")],
)
def test_the_model_and_the_effort_are_set_where_they_are_offered(w, cli, model):
    settings = json.loads(json.dumps(real_clis.OPENCODE))
    settings["provider"]["mock"]["models"]["other"] = {"reasoning": True}
    w.write(w.home / real_clis.SETTINGS["opencode"][0], json.dumps(settings))
    reply, requests = call(w, cli, [DONE], model=model, effort="low")
    assert model.split("/")[-1] in requests[0]["body"].get("model", requests[0]["path"])
    has_effort = 'effort": "low"' in json.dumps(requests[0]["body"])
    assert has_effort == (cli in ("copilot", "opencode")) and bool(reply.warnings) != has_effort


@pytest.mark.parametrize("cli", ["copilot", "qwen", "opencode"])
def test_works_inside_the_sandbox(w, cli):
    require(not why_not(), "bubblewrap does not work here")
    reply, _ = call(w, cli, [shell("touch made; touch ../outside"), DONE], sandbox=True)
    assert reply.report.result == "done" and w.sh("ls") == "made" and not (w.repo.parent / "outside").exists()


@pytest.mark.parametrize(("cli", "key"), [("copilot", "COPILOT_PROVIDER_BASE_URL"), ("qwen", "OPENAI_API_KEY")])
def test_probe_finds_that_it_is_not_logged_in(w, cli, key):
    code = f"from clew import agents; print(*agents.load('{cli}').probe()[:3])"
    ran, requests = real_clis.run(
        w, cli, [[DONE]], [sys.executable, "-c", code], env={key: None, "COPILOT_OFFLINE": None}
    )
    version, logged_in, broken = ran.exits(0).out.split()
    assert (version.count("."), logged_in, broken) == (2, "False", "False") and not requests


@pytest.mark.parametrize("cli", ["copilot", "qwen"])
def test_finishes_a_plan_with_no_settings_and_a_fresh_context_for_each_action(w, cli):
    w.setup(plan(boxes(2)))
    script = [[shell(f"mkdir -p out; echo ok > out/t{n}"), DONE] for n in (1, 2)]
    ran, requests = real_clis.run(w, cli, script, [CLEW, "run", "--agent", cli])
    ran.exits(0)
    assert w.evidence() == ["verified"] * 2 and w.clean() and w.status()["usage"]["input_tokens"] > 0
    assert [(request["conversation"], request["history"]) for request in requests] == [(0, 0), (0, 1), (1, 0), (1, 1)]
