"""The four CLIs that clew drives by their own flags, against the mock model."""

import json
import sys
import time

import pytest

from clew.base.process.sandbox import why_not

from support import real_clis
from support.real_calls import DONE, SUBSCRIPTION, TOO_LATE, call, file_tool, forever
from support.world import CLEW, boxes, plan, require

pytestmark = pytest.mark.outside
each_cli = pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])


def limit_headers(status, reset, **more):
    fields = {"status": status, "reset": reset, "representative-claim": "five_hour", "5h-reset": reset} | more
    return {f"anthropic-ratelimit-unified-{name.replace('_', '-')}": value for name, value in fields.items()}


@each_cli
def test_works_here_but_cannot_push(w, cli):
    w.setup("text", files={"notes.txt": "NOTES-MARK", "opencode.json": "{}\n", ".opencode/keep": ""})
    w.sh("git init -q --bare ../remote && git remote add origin ../remote && git config push.default current")
    commands = [
        "t=$(mktemp) && echo $CLEW_ROLE > $t && cat $t > made && rm $t",
        "git push",
        "true && git -C . push origin main",
        "A=1 git push",
    ]
    turns = [{"shell": command} for command in commands] + [DONE]
    turns = [turn | {"usage": {"input": 1000 * n, "output": 10}} for n, turn in enumerate(turns, 1)]
    reply, requests = call(w, cli, turns, prompt="Read @notes.txt if you like.")
    assert (reply.ending, reply.report.result, reply.outage) == ("finished", "done", None), reply.transcript
    assert w.read("made") == "work\n" and w.sh("git status --porcelain") == "?? made"
    assert not w.sh("git -C ../remote branch")
    assert (reply.usage[:2], reply.peak_context) == ((15_000, 50), 5000)
    assert bool(reply.usage.cost_usd) == (cli in ("claude", "opencode"))
    assert "NOTES-MARK" not in json.dumps(requests[0]["body"])
    assert not w.sh("grep -rlF 'if you like' ~ --exclude='logs_*'"), "the session was kept"


@each_cli
def test_full_access_can_push(w, cli):
    w.setup("text")
    w.sh("git init -q --bare ../remote")
    call(w, cli, [{"shell": "git push ../remote main"}, DONE], access="full")
    assert "main" in w.sh("git -C ../remote branch")


@each_cli
def test_works_inside_the_sandbox(w, cli):
    require(not why_not(), "bubblewrap does not work here")
    reply, _ = call(w, cli, [{"shell": "touch made; touch ../outside"}, DONE], sandbox=True)
    assert reply.report.result == "done" and w.sh("ls") == "made" and not (w.repo.parent / "outside").exists()


@each_cli
def test_read_access_reads_but_cannot_write(w, cli):
    w.setup("PLAN-MARK")
    turns = [{"shell": "cat PRD.md"}, {"shell": "touch a"}, {"shell": "echo x > b"}]
    if cli in ("gemini", "opencode"):  # They offer no shell, so the model calls for it by name.
        shell = "bash" if cli == "opencode" else "run_shell_command"
        turns = [file_tool(w, cli, "read", "PRD.md"), {"tool": shell, "input": {"command": "touch a"}}]
    if cli != "codex":
        turns.append(file_tool(w, cli, "write", "c"))
    reply, requests = call(w, cli, [*turns, {"say": "Verdict: pass"}], access="read")
    assert reply.report.verdict == "pass" and "PLAN-MARK" in json.dumps(requests[1]["body"]) and w.clean()


@pytest.mark.parametrize(
    ("cli", "tools", "model"),
    [
        ("claude", "Read, Bash(touch yes)", "other"),
        ("gemini", "read_file, run_shell_command(touch yes), run_shell_command(echo 😀)", "gemini-2.5-flash-lite"),
        ("opencode", "read, bash(touch yes)", "mock/m"),
    ],
)
def test_tools_and_model(w, cli, tools, model):
    _, requests = call(w, cli, [{"shell": "touch no"}, {"shell": "touch yes"}, DONE], tools=tools, model=model)
    assert w.sh("ls") == "yes" and not any("write" in tool.lower() for tool in requests[0]["tools"])
    assert model.split("/")[-1] in requests[0]["body"].get("model", requests[0]["path"])


@each_cli
def test_a_call_past_its_tokens_is_cut_off(w, cli):
    turns = [{"shell": "true", "usage": {"input": 1000, "output": 10}, "times": 3}, TOO_LATE]
    reply, _ = call(w, cli, turns, max_tokens=2500)
    assert (reply.ending, reply.usage.input_tokens) == ("budget", 3000) and w.clean(), reply.transcript
    assert bool(reply.usage.cost_usd) == (cli in ("claude", "opencode"))


@each_cli
def test_expired_login(w, cli):
    reply, _ = call(w, cli, [{"error": 401, "times": 3}, TOO_LATE])
    assert reply.outage and reply.outage.kind == "login", reply.transcript


@each_cli
def test_rate_limit(w, cli):
    reply, _ = call(w, cli, forever(429, headers={"retry-after": "0"}), {"CLAUDE_CODE_MAX_RETRIES": "2"})
    assert reply.outage.kind == "overload"


@each_cli
def test_usage_limit(w, cli):
    reset = int(time.time()) + 30 * 3600
    daily = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    turn = {
        "claude": {"headers": limit_headers("rejected", reset)},
        "codex": {"body": {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}}},
        "gemini": {"body": {"error": {"code": 429, "message": "Quota exceeded", "details": [daily]}}},
        "opencode": {
            "message": "The usage limit has been reached. Try again in 1h.",
            "headers": {"retry-after": "3600"},
        },
    }[cli]
    reply, _ = call(w, cli, forever(429, **turn), SUBSCRIPTION | {"TZ": "XXX-5:30"})
    assert reply.outage.kind == "limit"
    if cli in ("claude", "codex"):
        assert reset <= reply.outage.resets_at <= reset + 60


@pytest.mark.parametrize("cli", ["claude", "opencode"])
def test_an_unknown_model_is_named(w, cli):
    reply, _ = call(w, cli, forever(404), model="no/such")
    assert reply.outage.kind == "setup" and "no/such" in reply.outage.message


def test_gemini_keeps_the_users_rules_but_not_its_own_notes(w):
    files = {
        "policies/a.toml": 'rule=[{toolName="run_shell_command",commandPrefix="touch",decision="deny",priority=9}]',
        "GEMINI.md": "USER-MARK",
        "projects.json": json.dumps({"projects": {str(w.repo): "repo"}}),
        "tmp/repo/memory/MEMORY.md": "MEMORY-MARK",
    }
    for name, content in files.items():
        w.write(w.home / ".gemini" / name, content)
    _, requests = call(w, "gemini", [{"shell": "touch a"}, DONE])
    sent = json.dumps(requests[0]["body"])
    assert "USER-MARK" in sent and "MEMORY-MARK" not in sent and w.clean()


def test_gemini_keeps_the_rules_that_its_settings_name(w):
    for folder, command in ((w.home, "touch"), (w.repo, "mkdir")):
        rule = f'toolName="run_shell_command",commandPrefix="{command}",decision="deny",priority=9'
        w.write(folder / "rules/a.toml", f"rule=[{{{rule}}}]")
    w.write(w.home / ".gemini/settings.json", "// Mine\n" + json.dumps(real_clis.GEMINI | {"policyPaths": ["~/rules"]}))
    w.write(".gemini/settings.json", '{"policyPaths": ["rules"]}')
    call(w, "gemini", [{"shell": "touch a"}, {"shell": "mkdir b"}, {"shell": "echo > c"}, DONE])
    assert w.sh("ls").split() == ["c", "rules"]


def test_claude_is_cut_off_in_paid_overage(w):
    headers = limit_headers("rejected", int(time.time()) + 3600, overage_status="allowed")
    reply, _ = call(w, "claude", [{"shell": "sleep 100; touch late", "headers": headers}, DONE], SUBSCRIPTION)
    assert reply.outage.kind == "overage" and w.clean()


def test_claude_resumes_a_kept_session(w):
    first, _ = call(w, "claude", [DONE], session=None)
    _, requests = call(w, "claude", [DONE], session=first.session_id)
    assert requests[0]["history"] == 1


def test_claude_requests_are_lean(w):
    _, lean = call(w, "claude", [DONE])
    _, plain = real_clis.run(w, "claude", [[DONE]], ["claude", "-p", "Do the task."])
    assert lean[0]["bytes"] <= 0.45 * plain[0]["bytes"]


def test_opencode_is_not_left_in_an_overflow_loop(w):
    reply, _ = call(w, "opencode", [{"shell": "true"}, {"error": "context", "times": 4}, TOO_LATE])
    assert reply.ending == "overflow", reply.transcript


@each_cli
def test_probe(w, cli):
    code = f"from clew import agents; print(*agents.load('{cli}').probe()[:2])"
    ran, requests = real_clis.run(w, cli, [[DONE]], [sys.executable, "-c", code])
    version, logged_in = ran.exits(0).out.split()
    assert version.count(".") == 2 and logged_in == str(cli in ("claude", "gemini") or None) and not requests


@each_cli
def test_finishes_a_plan_with_a_fresh_context_for_each_action(w, cli):
    w.setup(plan(boxes(3)))
    script = [[{"shell": f"mkdir -p out; echo ok > out/t{n}"}, DONE] for n in (1, 2, 3)]
    ran, requests = real_clis.run(w, cli, script, [CLEW, "run", "--agent", cli])
    assert ran.exits(0).out.split()[-1] == "TASK_COMPLETE"
    assert w.made() == 3 and w.evidence() == ["verified"] * 3 and w.clean()
    assert [(request["conversation"], request["history"]) for request in requests] == [
        (conversation, history) for conversation in range(3) for history in (0, 1)
    ]
    if cli != "gemini":  # It sends no session id.
        assert len({request["session"] for request in requests}) == 3
    assert w.status()["usage"]["input_tokens"] > 0


@pytest.mark.parametrize(
    ("cli", "file", "event", "settings"),
    [
        ("claude", ".claude/settings.json", "Stop", {}),
        ("gemini", ".gemini/settings.json", "AfterAgent", real_clis.GEMINI),
    ],
)
def test_a_report_outlives_a_persons_stop_hook(w, cli, file, event, settings):
    block = json.dumps({"decision": "block", "reason": "HOOK-MARK"})
    hook = {"type": "command", "command": f"[ -e {w.side}/stopped ] || {{ touch {w.side}/stopped; echo '{block}'; }}"}
    w.write(w.home / file, json.dumps(settings | {"hooks": {event: [{"hooks": [hook]}]}}))
    turns = [{"say": "Made it.\n\nResult: partial\nLearning: a lesson"}, {"say": "Nothing is left."}]
    reply, requests = call(w, cli, turns)
    assert "HOOK-MARK" in json.dumps(requests[-1]["body"])
    assert (reply.report.result, reply.report.learnings) == ("partial", ("a lesson",)), reply.transcript


@pytest.mark.parametrize(
    ("cli", "effort", "sent"),
    [
        ("claude", "low", '"effort": "low"'),
        ("codex", "max", '"effort": "xhigh"'),
        ("opencode", "low", '_effort": "low"'),
    ],
)
def test_effort_reaches_the_model(w, cli, effort, sent):
    settings = json.loads(json.dumps(real_clis.OPENCODE))
    settings["provider"]["mock"]["models"]["m"]["reasoning"] = True
    w.write(w.home / real_clis.SETTINGS["opencode"][0], json.dumps(settings))
    reply, requests = call(w, cli, [DONE], effort=effort)
    assert reply.report.result == "done" and sent in json.dumps(requests[0]["body"])
