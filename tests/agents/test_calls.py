import json
import subprocess
import sys
import tracemalloc

import pytest

from clew.agents import AgentSession, Probe, Request, choose, installed, load, names
from clew.agents.agent import run_request
from clew.agents.consultant import Consultant
from clew.agents.watch import Watch
from clew.base.config import Config
from clew.base.errors import ClewError
from clew.base.options import Options
from clew.base.process import Guardian
from clew.base.usage import Price
from clew.repo.copies import throwaway_copy

from support.world import FAKE_KEY, HANG, STREAMS, alive

SUCCESS = '"$STREAMS/success.jsonl"'


def run(w, script, name=None, *, watch=None, **options):
    w.agent(script, name or "agent")
    agent = choose(name, None if name else "agent", Config())
    with Guardian() as guardian:
        return run_request(
            agent, Request("The prompt.", "work", w.repo, **{"timeout": 60} | options), guardian, **watch or {}
        )


def command(text):
    return choose(None, text, Config())


def ask(w, prompt, **flags):
    with throwaway_copy(w.repo) as copy:
        return Consultant(w.repo, Options(**flags), print).ask(prompt, role="plan", copy=copy)


def refusal(function, *args, **options):
    with pytest.raises(ClewError) as caught:
        function(*args, **options)
    return caught.value


def test_choosing(inside):
    missing = refusal(choose, None, None, Config())
    assert missing.exit_code == 5 and "npm install -g @openai/codex" in missing.fix
    inside.agent("", "opencode")
    inside.agent("", "codex")
    assert installed() == ["codex", "opencode"]
    assert choose(None, None, Config()).name == "codex"
    assert choose(None, None, Config(agent="opencode")).name == "opencode"
    assert choose(None, None, Config(agent_cmd="x")).name == "command"
    assert choose("Codex", None, Config(agent_cmd="x")).name == "codex"
    assert choose(None, "x", Config(agent="codex")).name == "command"
    assert refusal(choose, "claude", None, Config()).exit_code == 5
    assert "`claude`" in refusal(choose, "cluade", None, Config()).fix
    for name, text, config in [("codex", "x", Config()), (None, " ", Config()), (None, None, Config("codex", "x"))]:
        assert refusal(choose, name, text, config).exit_code == 2
    assert not inside.calls(None)


@pytest.mark.parametrize("name", names())
def test_each_says_what_it_enforces(inside, name):
    inside.program(inside.side / "bin" / load(name).starts, "echo 2.1.358")
    agent = choose(name, None, Config())
    assert set(agent.enforces) == {"read", "workspace", "tools"} and agent.probe().version == "2.1.358"


def test_a_command_is_not_probed(inside):
    assert command("touch ran").probe() == Probe(None, None) and inside.clean()


def test_adapters_are_imported_late():
    code = "import sys, clew.agents; print([n for n in ('clew.agents.claude', 'psutil', 'rich') if n in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_plain_command(inside):
    reply = run(inside, 'pwd; echo "Result: done"; echo "Result: blocked" >&2', env={"CLEW_ACTION": "Make it"})
    assert (reply.ending, reply.report.result, reply.usage.cost_usd) == ("finished", "done", None)
    assert reply.text.startswith(f"{inside.repo}\n") and "Result: blocked" in reply.transcript
    assert [(made.action, made.prompt) for made in inside.calls()] == [("Make it", "The prompt.")]


def test_a_crash_keeps_its_report_and_says_why(inside):
    reply = run(inside, 'echo "Result: partial"; echo "401 usage limit" >&2; exit 3')
    assert (reply.ending, reply.outage, reply.report.result) == ("crashed", None, "partial")
    assert reply.detail == "it exited with code 3: 401 usage limit"


@pytest.mark.parametrize("text", ["no-such-agent -p", "A=1 ./absent", "bash absent.sh", "cat | absent", "./plain"])
def test_a_missing_command(inside, text):
    inside.write("plain", "not executable")
    error = refusal(ask, inside, "x", agent_cmd=text)
    assert error.exit_code == 5 and "Install it" in str(error)


def test_a_typo_inside_a_script_is_not_a_missing_agent(inside):
    reply = run(inside, "pytset")
    assert (reply.exit_code, reply.ending, reply.outage) == (127, "crashed", None)


@pytest.mark.parametrize("name", [name for name in names() if not load(name).extra])
def test_refused_flags_are_a_fault_of_setup(inside, name):
    reply = run(inside, "echo \"error: unknown option '--x'\" >&2; exit 2", name)
    assert reply.outage[:2] == ("setup", "error: unknown option '--x'")
    assert run(inside, "echo dying >&2; kill -9 $$", name).outage is None


def test_a_cli_that_has_gone(inside):
    inside.agent("", "claude")
    agent = choose("claude", None, Config())
    (inside.side / "bin/claude").unlink()
    with Guardian() as guardian:
        assert agent.install in agent.advice(run_request(agent, Request("x", "plan", inside.repo), guardian).outage)


def test_ask(inside):
    assert ask(inside, "hi", agent_cmd="echo $CLEW_ROLE; cat") == "plan\nhi"
    assert refusal(ask, inside, "hi", agent_cmd="exit 1").exit_code == 3


def test_requests_that_cannot_be_honoured(inside):
    assert "resume" in refusal(run, inside, "", session=AgentSession()).cause
    assert "access" in refusal(run, inside, "", access="write").cause
    assert not inside.calls()


def test_timeout_and_stop_leave_nobody(inside):
    assert run(inside, HANG, watch={"should_stop": inside.pids}).ending == "stopped"
    assert run(inside, HANG, timeout=0.5).ending == "timeout"
    assert not any(map(alive, inside.pids()))


@pytest.mark.slow
def test_lingering_after_the_closing_event_is_finished(inside):
    reply = run(inside, f"cat {SUCCESS}; {HANG}", "claude")
    assert (reply.ending, reply.text) == ("finished", "All done.") and 10 <= reply.seconds < 60
    assert not any(map(alive, inside.pids()))


def test_tokens_past_the_cap_cut_the_call(inside):
    reply = run(inside, f"head -2 {SUCCESS}; exec sleep 300", "claude", max_tokens=10_000)
    assert (reply.ending, reply.detail) == ("budget", "it used 12,595 tokens, and 10,000 were left")


def test_cost_past_the_cap_cuts_the_call(inside):
    reply = run(inside, f"head -3 {STREAMS}/opencode/success.jsonl; {HANG}", "opencode", max_cost=0.02)
    assert (reply.ending, reply.usage.cost_usd) == ("budget", 0.023382)


def test_a_price_stands_in_only_for_a_missing_cost(inside):
    price = Price(100, 0, 0)
    assert run(inside, f"cat {STREAMS}/codex/success.jsonl", "codex", price=price).usage.cost_usd == 2.0684
    reply = run(inside, f"cat {SUCCESS}", "claude", price=price, max_cost=2)
    assert reply.usage.cost_usd == pytest.approx(0.10162)


def test_a_call_that_ends_over_its_budget_has_still_finished(inside):
    at_once = f"sed -n '2p;$p' {SUCCESS} > short; cat short"  # One write to a pipe, so that no reader sees half.
    assert run(inside, f"{at_once}; sleep .3", "claude", max_cost=0.01, max_tokens=5).ending == "finished"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_expired_login_is_not_waited_out(inside, name):
    assert run(inside, f"head -4 {STREAMS}/{name}/auth-401.jsonl; {HANG}", name).seconds < 60


def test_one_refusal_that_is_recovered_from_is_no_outage(inside):
    reply = run(inside, f'head -2 "$STREAMS/auth-401.jsonl"; sleep .3; cat {SUCCESS}', "claude")
    assert (reply.ending, reply.outage) == ("finished", None)


def test_endless_retries_are_an_outage(inside):
    retry = 'sed -n 2p "$STREAMS/server-500.jsonl"'
    assert run(inside, f"while :; do {retry}; done", "claude").outage.kind == "overload"


def test_a_timeout_during_retries_is_an_outage(inside):
    inside.agent("", "claude")
    stream = choose("claude", None, Config()).stream(inside.side)
    stream.stdout((STREAMS / "claude/server-500.jsonl").read_bytes().splitlines(keepends=True)[1])
    watch = Watch(stream, Request("x", "work", inside.repo, timeout=-1), ["claude"], print, bool)
    assert watch.should_kill() and watch.outcome().outage.kind == "overload"


def test_overage(inside):
    paid = "sed 's/isUsingOverage\":false/isUsingOverage\":true/' $STREAMS/usage-warning.jsonl"
    outage = run(inside, f"{paid} | grep rate_limit_event; {HANG}", "claude").outage
    assert (outage.kind, outage.resets_at) == ("overage", 1798176878)
    assert run(inside, paid, "claude", allow_overage=True).ending == "finished"


@pytest.mark.parametrize("name", [None, "claude"])
def test_a_flood_costs_little_memory(inside, name):
    flood = "head -c 50000000 /dev/zero | tr '\\0' x; yes 'some text here' | head -c 50000000; echo"
    end = f"sed 's/All done./Result: done/' {SUCCESS}" if name else "echo Result: done"
    seen = []
    tracemalloc.start()
    reply = run(inside, f"{flood}; ({flood}) >&2; {end}", name, watch={"on_activity": seen.append})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reply.report.result == "done" and peak < 20_000_000
    assert len(reply.text) <= 200_000 and len(reply.transcript) < 1_100_000 and len(seen) < 5 * reply.seconds + 5


@pytest.mark.parametrize("name", [None, "claude"])
def test_nothing_shown_holds_a_secret_or_a_control(inside, name):
    nasty = f"\x1b]0;title\x07key {FAKE_KEY} \x1b[2J"
    event = {"type": "assistant", "message": {"content": [{"type": "text", "text": nasty}]}}
    inside.write("out", f"{json.dumps(event) if name else nasty}\n")
    inside.write("err", f"{nasty}\n")
    seen = []
    reply = run(inside, "cat out; cat err >&2; exit 1", name, watch={"on_activity": seen.append})
    for shown in (reply.text, reply.transcript, reply.detail, seen[-1].text):
        assert "key " in shown and FAKE_KEY[20:40] not in shown and "\x1b" not in shown


def test_activity_comes_while_it_runs(inside):
    seen = []
    watch = {"on_activity": seen.append, "should_stop": lambda: bool(seen)}
    assert run(inside, f"head -2 {SUCCESS}; exec sleep 300", "claude", watch=watch).ending == "stopped"
    assert seen[0].text.startswith("$ echo hello") and seen[0].usage.input_tokens == 12594


def test_a_sandbox_is_told_the_clis_own_folders(inside):
    inside.agent(f"cat {SUCCESS}", "claude")
    writable = []
    with Guardian(confine=lambda argv, cwd, paths: writable.extend(paths) or list(argv)) as guardian:
        run_request(choose("claude", None, Config()), Request("x", "work", inside.repo), guardian)
    assert inside.home / ".claude" in writable


def test_gemini_is_given_the_policies_from_all_of_its_settings(inside):
    inside.write(inside.home / ".gemini/settings.json", '// Mine\n{"policyPaths": ["~/a", /* "b", */ "$SIDE//c"]}')
    inside.write(".gemini/settings.json", '{"policyPaths": ["project", "~/a", 7]}')
    inside.write(inside.side / "system.json", '{"policyPaths": ["/system"]}')
    inside.write(inside.side / "system-defaults.json", "not JSON")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", f"{inside.side}/system.json")
        given = run(inside, r"printf '%s\n' $@ | sed -n s/--policy=//p", "gemini").text.split()
    assert given[:-1] == [f"{inside.home}/a", f"{inside.side}//c", "project", "/system"]


def test_opencode_keeps_a_database_that_holds_a_login(inside):
    import sqlite3

    (folder := inside.home / ".local/share/opencode").mkdir(parents=True)
    database = sqlite3.connect(folder / "opencode.db", isolation_level=None)
    database.execute("CREATE TABLE account (id)")
    assert run(inside, 'echo "[$OPENCODE_DB]"', "opencode").text == "[:memory:]\n"
    database.execute("INSERT INTO account VALUES (1)")
    database.close()
    assert run(inside, 'echo "[$OPENCODE_DB]"', "opencode").text == "[]\n"
