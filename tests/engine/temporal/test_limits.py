"""Budgets, stopping, and workers that cannot work."""

import signal
import time

import pytest

from clew.base.process.sandbox import why_not

from support.world import HANG, HONEST, WAIT_FOR_GO, alive, boxes, plan, require, until

pytestmark = pytest.mark.outside
PARALLEL = "- Parallel: yes\n"
CLOCK = """
import os, time
now, later = time.time, os.environ["SIDE"] + "/later"
time.time = lambda: now() + 3600 * os.path.exists(later)
"""
"""A prelude. The clock jumps an hour when the test says so, and no deadline comes while a slow machine is starting."""


def test_calls_that_each_keep_to_the_budget_are_cut_off_when_together_they_do_not(farm, w):
    w.setup(plan(PARALLEL + boxes(3)))
    w.agent(f'sed -n 1,2p "$STREAMS/success.jsonl"; {HANG}', "claude")  # 12,595 tokens, and no end
    farm.worker("a", "--agent", "claude", "--jobs", "2")
    assert "20,000 tokens" in farm.run("--jobs", "2", "--max-tokens", "20k").exits(4).out
    assert len(w.calls()) == 2 and not any(map(alive, w.pids()))
    assert w.status()["usage"]["input_tokens"] == 2 * 12594


def test_stop_lets_running_attempts_finish_and_two_interrupts_or_the_deadline_save_their_work(farm, w):
    script = f"if first; then {WAIT_FOR_GO}; {HONEST}; else echo more >> half; {HANG}; fi"
    w.setup(plan(PARALLEL + boxes(2)), script)
    farm.worker("a")
    run = farm.start("--jobs", "2")
    farm.says("run", ": working")
    assert until(lambda: len(farm.tickets()) == 2), farm.log()
    w.clew("stop").exits(0)
    assert until(lambda: len(farm.tickets()) == 1)  # The attempt that no worker had taken is withdrawn.
    (w.side / "go").touch()
    farm.ends(run, 4)
    assert w.made() == 1 and len(w.calls()) == 1

    run = farm.start()
    assert until(w.pids), farm.log()
    # Two signals that come close together count as one, so they are sent until they have worked.
    assert until(lambda: not any(map(alive, w.pids())) or run.send_signal(signal.SIGINT)), farm.log()
    farm.ends(run, 130)

    run = farm.start("--max-time", "1h", prelude=CLOCK)
    assert until(lambda: len(w.pids()) == 6), farm.log()
    (w.side / "later").touch()
    farm.ends(run, 4)
    assert "time is up" in farm.log()
    assert not any(map(alive, w.pids())) and len(farm.iterations()) == 1
    saved = w.sh("git for-each-ref --format='%(refname)' refs/clew/attempts").split()
    assert sorted(w.sh(f"git show {ref}:half") for ref in saved) == ["more", "more\nmore"]
    assert not farm.remote_refs() and not farm.tickets()


def test_a_worker_keeps_to_the_deadline_when_the_coordinator_has_gone(farm, w):
    w.setup(plan(boxes(1)), HANG)
    farm.worker("a", prelude=CLOCK)
    run = farm.start("--max-time", "1h")
    assert until(w.pids), farm.log()
    run.kill()
    (w.side / "later").touch()
    farm.says("a", "Cut off. This run's time is up.")
    assert not any(map(alive, w.pids()))


def test_workers_that_are_logged_out_or_out_of_quota_step_back_for_one_that_is_not(farm, w):
    w.setup(plan(boxes(2)))
    limited = f'sed -E "s/(resetsAt.:)[0-9]+/\\1{int(time.time()) + 7200}/g" "$STREAMS/usage-limit.jsonl"'
    cases = f'spent) {limited}; exit 1;; out) cat "$STREAMS/auth-401.jsonl"; exit 1;;'
    w.agent(f'case $WORKER in {cases} esac; work; cat "$STREAMS/success.jsonl"', "claude")
    for name in ("spent", "out"):
        farm.worker(name, "--agent", "claude", prelude=farm.timing("worker", _RESTS=[600]))
    assert until(lambda: len(farm.pollers()) == 2), farm.pollers()
    run = farm.start()
    farm.says("run", "back, which costs no attempt", times=2)
    farm.says("run", "No worker's agent is available. Waiting")
    farm.worker("good", "--agent", "claude")
    farm.ends(run, 0)
    assert farm.iterations() == ["1.1", "1.2"] and len(w.calls()) == 2 + 2
    assert "Log in" in farm.log() and "Asking for no attempts" in farm.log("spent")


def test_the_runs_sandbox_and_reserve_bind_its_workers(farm, w):
    require(not why_not(), "bubblewrap does not work here")
    w.setup(plan(boxes(1)))
    nearly_spent = f'sed -E "s/(resetsAt.:)[0-9]+/\\1{int(time.time()) + 7200}/g" "$STREAMS/usage-warning.jsonl"'
    w.agent(f'touch "$SIDE/outside"; work; {nearly_spent}', "claude")
    farm.worker("a", "--agent", "claude")
    assert "keeps the rest of its quota in reserve" in farm.run("--sandbox", "--reserve", "20%").exits(0).out
    assert w.made() == 1 and not (w.side / "outside").exists()
    assert "Asking for no attempts" in farm.log("a")


def test_the_run_says_that_no_worker_serves_it_and_ends_when_its_gate_fails_on_the_only_one(farm, w):
    w.setup(plan(boxes(1), "- Gate: `test -e built`"), files={".gitignore": "built\n", "built": ""})
    w.sh(f"git init -q --bare {w.side}/other.git")
    farm.worker("other", remote=f"{w.side}/other.git")
    run = farm.start()
    farm.says("other", "serves")
    farm.says("run", "No worker is asking for attempts")
    farm.worker("a")
    farm.ends(run, 3)
    assert "No worker is able to work" in farm.log() and "Give the plan a `Setup` command" in farm.log()
    assert not w.calls() and not farm.iterations() and "Taking" not in farm.log("other")
    assert not farm.remote_refs() and not farm.tickets()


def test_a_wrong_remote_or_temporal_setting_is_refused_before_anything_starts(farm, w):
    w.setup(plan(boxes(1)))
    for command in (["run"], ["worker", "--agent-cmd", "true"]):
        ran = w.clew(*command, "--temporal", farm.server.address, "--remote", f"{w.side}/absent.git").exits(2)
        assert f"git cannot push to {w.side}/absent.git" in ran.err
    w.env["TEMPORAL_API_KEY"] = "a-made-up-key"
    assert "does not speak TLS" in farm.run().exits(2).err
    w.env |= {"TEMPORAL_NAMESPACE": "absent", "TEMPORAL_TLS": "false"}
    assert "Namespace absent is not found" in farm.run().exits(2).err
    assert w.sh("git log --oneline | wc -l") == "1"
