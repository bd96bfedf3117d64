"""Workers and coordinators that die, freeze and come back."""

import signal

import pytest

from support.world import HANG, HONEST, WAIT_FOR_GO, alive, boxes, plan, until

pytestmark = pytest.mark.outside


def test_every_action_is_committed_once_although_workers_and_the_coordinator_are_lost(farm, w):
    # Each worker's first agent goes on until it is ended, but for the third's, which waits for the restart.
    script = f"""
        if first $WORKER; then
            echo $$ > "$SIDE/agent-$WORKER"
            if [ $WORKER = steady ]; then {WAIT_FOR_GO}; else mkdir -p out; echo $WORKER > "$T"; {HANG}; fi
        fi
        mkdir -p out; echo $WORKER >> "$T.by"; {HONEST}"""
    w.setup(plan("- Parallel: yes\n" + boxes(6)), script)
    w.sh(f"git push -q {farm.remote} main")
    pushed = w.sh("git rev-parse HEAD")
    workers = {name: farm.worker(name) for name in ("killed", "frozen", "steady")}
    run = farm.start("--jobs", "3")
    assert until(lambda: len(list(w.side.glob("agent-*"))) == 3 and len(w.pids()) == 6), farm.log()
    for worker in workers.values():
        farm.says("run", f":{worker.pid}: working")

    workers["killed"].kill()
    workers["frozen"].send_signal(signal.SIGSTOP)
    run.kill()
    run.wait()
    run = farm.start("--jobs", "3")
    farm.says("run", "Picked up 3 attempts")
    farm.says("run", "fell silent", times=2)
    frozen_agent = int((w.side / "agent-frozen").read_text())
    assert alive(frozen_agent)
    workers["frozen"].send_signal(signal.SIGCONT)
    assert until(lambda: not any(map(alive, w.pids())))
    (w.side / "go").touch()
    farm.ends(run, 0)

    assert farm.iterations() == [f"1.{n}" for n in range(1, 7)]
    assert w.evidence() == ["verified"] * 6
    assert w.made() == 6 and w.clean()
    assert len(w.sh("cat out/*.by").split()) == 6
    assert len(w.calls()) == 6 + 2  # The restart repeated none.
    assert not w.sh("git log --merges")
    farm.says("frozen", "The work is kept in")
    assert farm.remote_refs() == ["refs/heads/main"] and w.sh(f"git -C {farm.remote} rev-parse main") == pushed
    assert not farm.tickets() and not w.sh("git for-each-ref refs/clew/attempts")


def test_results_that_came_in_or_were_being_judged_during_a_crash_are_neither_redone_nor_billed_twice(farm, w):
    judging = f'test -e out/t1 && if mkdir "$SIDE/judging"; then {WAIT_FOR_GO}; fi && test -e out/t1'
    (w.side / "check").write_text(judging)
    w.setup(plan('- Parallel: yes\n- [ ] Create out/t1\n  - Verify: `bash "$SIDE/check"`\n' + boxes(1, 2)))
    w.agent(f'[ $T = out/t1 ] || {{ {WAIT_FOR_GO}; }}; work; cat "$STREAMS/success.jsonl"', "claude")
    farm.worker("a", "--agent", "claude", "--jobs", "2")
    run = farm.start("--jobs", "2")
    assert until(lambda: (w.side / "judging").exists() and len(w.calls()) == 2), farm.log()
    run.kill()
    run.wait()
    (w.side / "go").touch()
    farm.says("a", "Handed in", times=2)

    farm.run().exits(0)
    assert len(w.calls()) == 2 and farm.iterations() == ["1.1", "1.2"]
    assert w.evidence() == ["verified"] * 2
    assert w.status()["usage"] == {"input_tokens": 2 * 25265, "output_tokens": 2 * 28, "cost_usd": 2 * 0.10162}
    assert not farm.remote_refs() and not farm.tickets()


def test_an_attempt_whose_action_was_done_meanwhile_is_called_back_and_its_work_is_kept(farm, w):
    w.setup(plan(boxes(1)), f'if [ -n "$WORKER" ]; then echo half > half; {HANG}; fi; {HONEST}')
    farm.worker("a")
    run = farm.start()
    assert until(w.pids), farm.log()
    run.kill()
    run.wait()
    w.run("--agent-cmd", f"bash {w.side}/bin/agent").exits(0)

    assert "is not used" in farm.run().exits(0).out
    assert not any(map(alive, w.pids())) and farm.iterations() == ["1.1"]
    assert w.sh("git show $(git for-each-ref --format='%(refname)' refs/clew/attempts):half") == "half"
    assert not farm.remote_refs() and not farm.tickets()


def test_a_worker_that_is_stopped_passes_its_unfinished_work_on(farm, w):
    w.setup(plan(boxes(1)), f"if first; then echo half > half; {HANG}; fi; test -e half && {HONEST}")
    leaving, run = farm.worker("leaving"), farm.start()
    assert until(w.pids), farm.log()
    farm.worker("next")
    leaving.terminate()
    farm.ends(leaving, 128 + signal.SIGTERM)
    farm.ends(run, 0)
    assert not any(map(alive, w.pids()))
    assert farm.iterations() == ["1.1"] and w.read("half") == "half\n"


def test_an_attempt_that_loses_every_worker_ends_the_run_with_their_bills_and_no_failure(farm, w):
    w.setup(plan(boxes(1)))
    w.agent(f'echo $$ > "$SIDE/agent-$WORKER"; sed -n 1,2p "$STREAMS/success.jsonl"; {HANG}', "claude")
    workers = {name: farm.worker(name, "--agent", "claude") for name in "ab"}
    run = farm.start("--json", prelude=farm.timing("workflow", SILENCE=8, MOST_WORKERS=2))
    for lost in (1, 2):
        farm.says("run", f'"tokens": {lost * 12595}')
        name = next(name for name in workers if (w.side / f"agent-{name}").exists())
        workers.pop(name).kill()
    farm.ends(run, 5)
    assert "2 workers in a row were lost" in farm.log()
    assert w.status()["usage"]["input_tokens"] == 2 * 12594
    assert w.states() == ["open"] and not farm.iterations()


def test_a_worker_whose_agent_finished_while_it_was_frozen_pushes_nothing(farm, w):
    w.setup(plan(boxes(1)), f"[ $WORKER = other ] || {{ {WAIT_FOR_GO}; }}; echo $WORKER > by; {HONEST}")
    hook = w.side / "remote.git/hooks/post-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\necho "${WORKER:-run}" >> "$SIDE/pushers"\n')
    hook.chmod(0o755)
    frozen, run = farm.worker("frozen"), farm.start(prelude=farm.timing("workflow", SILENCE=4))
    assert until(w.calls), farm.log()
    frozen.send_signal(signal.SIGSTOP)
    (w.side / "go").touch()
    farm.worker("other")
    farm.ends(run, 0)
    frozen.send_signal(signal.SIGCONT)
    farm.says("frozen", "Gave it back")
    assert w.read("by") == "other\n" and "frozen" not in (w.side / "pushers").read_text()
    assert not farm.remote_refs()
