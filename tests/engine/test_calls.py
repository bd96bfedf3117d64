"""Budgets and outages, with a stand-in for the claude CLI that replays recorded streams."""

import json

import pytest

from support.world import HANG, HONEST, STREAMS, alive, boxes, plan, until

SUCCESS = 'work; cat "$STREAMS/success.jsonl"'  # $0.1016 a call
CODEX = f'work; cat "{STREAMS}/codex/success.jsonl"'


def limited(seconds):
    return (
        f"""sed -E "s/(resetsAt.:)[0-9]+/\\1$(date -d '+{seconds} sec' +%s)/g" "$STREAMS/usage-limit.jsonl"; exit 1"""
    )


def quota(**info):
    return f"echo '{json.dumps({'type': 'rate_limit_event', 'rate_limit_info': {'status': 'allowed', **info}})}'"


def claude(w, script, text=None):
    w.setup(text or plan(boxes(3)))
    w.as_claude(script)


def test_the_plans_own_budget_lasts_across_runs_and_counts_reviews(w):
    script = 'work; sed "s/All done./Verdict: pass/" "$STREAMS/success.jsonl"'
    claude(w, script, plan(boxes(3), "- Max cost: $0.40"))
    w.run("--review", "--once").exits(4)
    assert "Max cost" in w.run("--review").exits(3).text
    w.run().exits(3)
    assert len(w.calls(None)) == 4 and w.status()["usage"]["cost_usd"] == pytest.approx(0.4064, abs=0.001)


def test_a_call_that_streams_past_the_cap_is_cut_off(w):
    claude(w, f'touch half; grep -v \'"type":"result"\' "$STREAMS/success.jsonl"; {HANG}')
    w.run("--max-tokens", "100").exits(4)
    assert w.status()["usage"]["input_tokens"] > 100 and w.status()["iteration"] == 0
    assert w.sh("git log --all --format=%h -- half") and not any(map(alive, w.pids()))


@pytest.mark.parametrize("flag", ["--max-cost", "--max-tokens"])
def test_a_budget_that_cannot_be_measured_is_refused(w, flag):
    w.setup(plan(boxes(1)))
    assert "cannot be enforced" in w.run(flag, "5").exits(2).err and not w.calls()


def test_configured_prices_make_it_measurable(w):
    w.setup(plan(boxes(3)))
    w.agent(CODEX, "codex")
    w.clew("run", "--agent", "codex", "--max-cost", "0.001").exits(2)
    w.write(".clew/config.toml", "prices.codex = {input = 10, output = 10}\n")
    w.clew("run", "--agent", "codex", "--max-cost", "0.001").exits(4)
    assert w.status()["usage"]["cost_usd"] > 0.001 and len(w.calls()) == 1


def test_time_runs_out_in_mid_call(w):
    w.setup(plan(boxes(1)), HANG)
    assert "time is up" in w.run("--max-time", "6s").exits(4).out and not any(map(alive, w.pids()))


@pytest.mark.quick
def test_a_bad_deadline_is_named(w):
    w.setup(plan(boxes(1)))
    assert "07:30" in w.run("--deadline", "25:00").exits(2).err


def test_overload_is_waited_out_and_costs_no_attempt(w):
    claude(w, f'first && {{ cat "$STREAMS"/server-529.jsonl; exit 1; }}; echo $CLEW_ATTEMPT > "$SIDE/n"; {SUCCESS}')
    assert "Waiting" in w.run("--once").exits(4).out
    assert w.made() == 1 == w.status()["iteration"] and (w.side / "n").read_text() == "1\n"


def test_a_limit_that_outlasts_the_run_ends_it_at_once(w):
    claude(w, limited(3600))
    assert w.run("--max-time", "10m").exits(5).out.split()[-1] == "AGENT_UNAVAILABLE" == w.status()["signal"]


def test_stop_ends_a_wait(w):
    claude(w, limited(3600))
    runner = w.start()
    assert until(lambda: "Waiting" in (w.side / "output").read_text())
    w.clew("stop").exits(0)
    assert runner.wait(60) == 4


@pytest.mark.parametrize("down", [limited(3600), 'cat "$STREAMS/auth-401.jsonl"; exit 1'])
def test_the_fallback_takes_over_without_the_first_agents_model(w, down):
    claude(w, down)
    w.agent(f'echo "$@" >> "$SIDE/arguments"; {CODEX}', "codex")
    w.run("--fallback", "codex", "--model", "MODEL-MARK").exits(0)
    assert len(w.calls()) == 4 and "MODEL-MARK" not in (w.side / "arguments").read_text()


def test_the_reserve_is_left_alone(w):
    claude(w, f"{quota(resetsAt=4_000_000_000, unifiedWindows={'five_hour': {'utilization': 0.85}})}; {SUCCESS}")
    assert "reserve" in w.run("--reserve", "20%").exits(5).out and w.made() == 1


def test_paid_overage_needs_permission(w):
    claude(w, f"{quota(isUsingOverage=True)}; {SUCCESS}")
    w.run().exits(5)
    w.run("--allow-overage").exits(0)


def test_a_missing_agent_exits_5(w):
    w.setup(plan(boxes(1)))
    for flags in ([], ["--agent", "gemini"], ["--agent-cmd", "no-such-agent"]):
        assert w.clew("run", *flags).exits(5).out.split()[-1] == "AGENT_UNAVAILABLE"
    assert w.status()["iteration"] == 0


def test_the_plan_can_pick_an_agent_and_a_flag_overrules_it(w):
    claude(w, SUCCESS, plan(boxes(1) + "  - Agent: `codex`\n" + boxes(1, 2) + boxes(1, 3) + "  - Agent: `codex`\n"))
    w.agent(CODEX, "codex")
    w.clew("run", "--max-iterations", "2").exits(4)
    w.run().exits(0)
    assert w.sh("git log --reverse --format='%(trailers:key=Clew-Agent,valueonly)'").split() == [
        "codex",
        "claude",
        "claude",
    ]


@pytest.mark.quick
def test_control_characters_from_an_agent_never_reach_the_terminal(w):
    w.setup(plan(boxes(1)), rf"printf 'a\033]0;title\007\033[2Jb\n'; {HONEST}; printf 'Summary: \033[31mred\302\233\n'")
    shown = w.run().exits(0).text + w.clew("log", "1").text + w.clew("status").text + w.sh("git log")
    assert "red" in shown and not set(shown) & set("\x1b\x07\x9b")


@pytest.mark.parametrize(
    "fields, flags", [("", ["--max-cost", "0.15"]), ("- Max cost: $0.15", [])], ids=["flag", "plan"]
)
def test_a_budget_that_ends_in_the_final_review_is_not_complete(w, fields, flags):
    """A run whose budget runs out before the criteria are reviewed does not say TASK_COMPLETE."""
    w.setup(plan(boxes(2) + "\n## Success Criteria\n- [ ] The guide covers proxies\n", fields))
    w.as_claude('[ -z "$T" ] || work; cat "$STREAMS/success.jsonl"')
    ran = w.run(*flags)
    assert ran.code == (4 if flags else 3) and w.status()["criteria"][0]["state"] == "open"
