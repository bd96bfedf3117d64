"""What agents spent before a crash is counted, and counted once."""

import itertools
import json

import pytest

from support.crashing import KILLED, Replays, run_until
from support.world import HANG, WAIT_FOR_GO, boxes, plan, until

SUCCESS = 'work; cat "$STREAMS/success.jsonl"'
COST, TOKENS = 0.10162, 25_293  # Of that stream.


def claude(w, script, text):
    w.setup(text)
    w.as_claude(script)


def tokens(w):
    usage = w.status()["usage"]
    return usage["input_tokens"] + usage["output_tokens"]


def crash_in_a_check(w, start):
    seen, runner = len(w.pids()), start()
    assert until(lambda: len(w.pids()) > seen), w.output()
    runner.kill()
    runner.wait()


def make_the_check_hang(w):
    """It hangs while `side/hang` exists and the work is there."""
    (w.side / "check").write_text(f'test -e out/t1 || exit 1; test ! -e "$SIDE/hang" || {{ {HANG}; }}')
    (w.side / "hang").touch()


def test_calls_before_any_number_of_crashes_are_counted_once(w):
    claude(w, SUCCESS, plan('- [ ] Create out/t1\n  - Verify: `bash "$SIDE/check"`\n'))
    make_the_check_hang(w)
    for _ in range(2):
        crash_in_a_check(w, w.start)
    (w.side / "hang").unlink()
    w.run().exits(0)
    assert len(w.calls()) == 3 and w.status()["usage"]["cost_usd"] == pytest.approx(3 * COST)


def test_a_loop_counts_them_too(w):
    claude(w, f"T=out/t1; {SUCCESS}", "Do it.")
    make_the_check_hang(w)
    flags = ("PRD.md", "--name", "it", "--until", 'bash "$SIDE/check"')
    for _ in range(2):
        crash_in_a_check(w, lambda: w.start(*flags, command="loop"))
    (w.side / "hang").unlink()
    w.clew("loop", *flags, *w.agent_flags).exits(0)
    spent = json.loads(w.read("docs/loops/it/state.json"))["usage"]["cost_usd"]
    assert len(w.calls()) == 3 and spent == pytest.approx(3 * COST)


def test_a_review_before_a_crash_is_counted(w):
    script = f'first || ! first again || {{ {HANG}; }}; sed "s/All done./Verdict: pass/" "$STREAMS/success.jsonl"'
    claude(w, script, "# Job\n## Success Criteria\n- [ ] It is clear\n- [ ] It is kind\n## Work\n- [x] Write it\n")
    crash_in_a_check(w, w.start)
    w.run().exits(0)
    finished = len(w.calls(None)) - 1
    assert w.status()["usage"]["cost_usd"] == pytest.approx(finished * COST)


def test_a_call_that_the_crash_cut_off_counts_as_far_as_it_had_streamed(w):
    said = {"type": "text", "text": "Thinking it over"}
    event = {"type": "assistant", "message": {"id": "a", "content": [said], "usage": {"input_tokens": 9_000}}}
    claude(w, f"first && {{ echo '{json.dumps(event)}'; {HANG}; }}; {SUCCESS}", plan(boxes(1)))
    runner = w.start("--json")
    assert until(lambda: "Thinking it over" in w.output()), w.output()
    runner.kill()
    runner.wait()
    w.run().exits(0)
    assert tokens(w) == 9_000 + TOKENS


def test_a_workers_call_that_ended_while_another_was_being_judged(w):
    body = '- Parallel: yes\n- [ ] Create out/t1\n  - Verify: `bash "$SIDE/check"`\n' + boxes(1, 2)
    claude(w, f"[ $T = out/t1 ] || {{ {WAIT_FOR_GO}; }}; {SUCCESS}", plan(body))
    make_the_check_hang(w)
    runner = w.start("--jobs", "2")
    assert until(w.pids), w.output()
    (w.side / "go").touch()
    assert until(lambda: len(w.sh("git for-each-ref refs/clew/results").splitlines()) == 2), w.output()
    runner.kill()
    runner.wait()
    (w.side / "hang").unlink()
    w.run().exits(0)
    assert len(w.calls()) == 4 and tokens(w) == 4 * TOKENS


@pytest.mark.parametrize("between", [("run", "--agent", "codex"), ("run", "other.md"), ("tell", "Be brief"), ("next",)])
def test_other_commands_between_the_crash_and_the_next_run(w, between):
    w.write("other.md", "- [x] Nothing\n")
    claude(w, SUCCESS, plan('- [ ] Create out/t1\n  - Verify: `bash "$SIDE/check"`\n'))
    make_the_check_hang(w)
    crash_in_a_check(w, w.start)
    (w.side / "hang").unlink()
    w.clew(*between).exits(0, 5)
    if between == ("next",):
        w.write("out/t1", "ok")
        w.clew("done").exits(0)
    w.run().exits(0)
    assert tokens(w) == len(w.calls()) * TOKENS > 0
    assert w.status("other.md")["usage"]["input_tokens"] == 0


@pytest.mark.slow
def test_a_crash_at_any_point_of_judging_and_committing_neither_drops_a_bill_nor_doubles_it(inside):
    w = inside
    claude(w, SUCCESS, plan('- [ ] Create out/t1\n  - Verify: `test -e out/t1 && touch "$SIDE/calls/judged"`\n'))
    replays = Replays(w)
    for point in itertools.count(1):
        replays.rewind()
        w.sh('find "$SIDE/calls" -mindepth 1 -delete')
        if run_until(point, agent="claude") != KILLED:
            break
        if (w.side / "calls/judged").exists():
            assert run_until(None, agent="claude") == 0
            assert tokens(w) == len(w.calls()) * TOKENS, point
    assert point > 80
