"""Every recorded stream of the four CLIs, replayed through a stand-in of the same name."""

import json
import time
from datetime import datetime

import pytest

from clew.agents import Quota, Request, choose
from clew.agents.agent import run_request
from clew.agents.codex import reset_time
from clew.agents.outages import classify
from clew.base.config import Config
from clew.base.process import Guardian
from clew.base.usage import Usage

from support.world import STREAMS

NAMES = ["claude", "codex", "gemini", "opencode"]
HANGS = "sleep 300"
# The stream: how the real process ended, and what that means (an ending, or the kind of an outage).
RECORDED = {
    **dict.fromkeys((f"{name}/{case}" for name in NAMES for case in ("success", "denied")), (0, "finished")),
    **dict.fromkeys((f"{name}/auth-401" for name in NAMES), (1, "login")),
    **dict.fromkeys((f"{name}/unreachable" for name in NAMES), (1, "network")),
    **dict.fromkeys((f"{name}/usage-limit" for name in ("claude", "codex")), (1, "limit")),
    **dict.fromkeys((f"{name}/context-overflow" for name in ("claude", "codex")), (1, "overflow")),
    **{
        f"{name}/{case}": (1, "overload")
        for name in ("claude", "codex", "opencode")
        for case in ("rate-limit-429", "server-500", "server-529")
    },
    **{
        f"claude/{case}": (0, "finished")
        for case in ("usage-warning", "structured", "structured-missing", "compacted", "two-results", "fallback")
    },
    "claude/hooks": (0, "finished"),
    "claude/sigterm": (143, "crashed"),
    "claude/sigint": (0, "crashed"),
    "claude/max-turns": (1, "crashed"),
    "claude/max-budget": (1, "budget"),
    **{
        f"codex/{case}": (0, "finished")
        for case in ("workspace-write", "structured-invalid", "compacted", "warning-items")
    },
    "codex/unreachable": (HANGS, "network"),
    "codex/sigterm": (1, "crashed"),
    "gemini/auth-401": (145, "login"),
    "gemini/rate-limit-429": (173, "overload"),
    "gemini/server-500": (244, "overload"),
    "gemini/server-529": (17, "overload"),
    "gemini/context-overflow": (144, "overflow"),
    "gemini/usage-limit": (173, "limit"),
    "gemini/sigterm": (143, "crashed"),
    "gemini/max-turns": (53, "crashed"),
    "gemini/scoped": (0, "finished"),
    "opencode/context-overflow": (HANGS, "overflow"),
    "opencode/sigterm": ("kill $$", "crashed"),
    "opencode/scoped": (0, "finished"),
    "opencode/compacted": (1, "finished"),
}


def stand_in(w, name, script):
    w.agent(script, name)
    with Guardian() as guardian:
        return run_request(choose(name, None, Config()), Request("Do it.", "work", w.repo, timeout=60), guardian)


def replay(w, stream, edit="cat"):
    end = RECORDED[stream][0]
    script = f"{edit} '{STREAMS}/{stream}.jsonl'; {end if isinstance(end, str) else f'exit {end}'}"
    return stand_in(w, stream.partition("/")[0], script)


def test_no_recording_is_left_out():
    assert {f"{path.parent.name}/{path.stem}" for path in STREAMS.glob("*/*.jsonl")} == set(RECORDED)


@pytest.mark.parametrize("stream", RECORDED)
def test_classified(inside, stream):
    reply = replay(inside, stream)
    assert (reply.outage.kind if reply.outage else reply.ending) == RECORDED[stream][1]
    assert bool(reply.detail) == (reply.ending != "finished")
    assert not reply.outage or reply.ending == "crashed"
    assert reply.seconds < 60 and len(inside.calls()) == 1


@pytest.mark.parametrize(
    ("stream", "text", "usage", "peak"),
    [
        ("claude/success", "All done.", Usage(25265, 28, 0, 0.10162), 12671),
        ("claude/two-results", "second", Usage(38290, 18, 0, 0.15352), 12974),
        ("claude/max-budget", "", Usage(25300, 16, 0, 0.10152), 12695),
        ("claude/sigterm", "", Usage(12594, 1), 12594),
        ("codex/success", "All done.", Usage(20684, 27), None),
        ("codex/warning-items", "two", Usage(26240, 9), None),
        ("gemini/success", "All done.", Usage(24489, 28), None),
        ("opencode/success", "All done.", Usage(15418, 28, 0, 0.046674), 7749),
        ("opencode/compacted", "ok", Usage(16038, 17, 0, 0.048369), 7796),
    ],
)
def test_text_and_usage(inside, stream, text, usage, peak):
    reply = replay(inside, stream)
    assert (reply.text, tuple(reply.usage), reply.peak_context) == (text, pytest.approx(tuple(usage)), peak)
    assert reply.session_id


@pytest.mark.parametrize("name", NAMES)
def test_transcript_is_readable(inside, name):
    transcript = replay(inside, f"{name}/success").transcript
    assert '$ echo hello > a.txt && git add a.txt && git commit -qm "add a" && echo committed\n' in transcript
    assert transcript.split()[-3:] == ["committed", "All", "done."] and '"type"' not in transcript


@pytest.mark.parametrize("name", NAMES)
def test_the_models_prose_is_never_an_outage(inside, name):
    edit = "sed 's/All done./API Error: 401, usage limit reached, context window exceeded./; s/committed/429/'"
    reply = replay(inside, f"{name}/success", edit)
    assert (reply.ending, reply.outage) == ("finished", None)


@pytest.mark.parametrize("name", NAMES)
def test_events_of_any_shape_are_survived(inside, name):
    def spoil(value, junk, depth):
        if depth and isinstance(value, dict):
            return {key: item if key == "type" else spoil(item, junk, depth - 1) for key, item in value.items()}
        return [spoil(item, junk, depth) for item in value] if depth and isinstance(value, list) else junk

    events = [json.loads(line) for path in STREAMS.glob(f"{name}/*") for line in path.read_text().splitlines()]
    junk = (None, "\ud800", float("nan"), [1], {"a": -1}, 10**400)
    lines = [json.dumps(spoil(event, value, depth)) for event in events for value in junk for depth in (1, 2, 3)]
    inside.agent("", name)
    stream = choose(name, None, Config()).stream(inside.side)
    stream.stdout("\n".join([*lines, '{"type":' + "[" * 100_000, '{"type": 1}', ""]).encode() + b"\xff\n")
    stream.stdout((STREAMS / name / "success.jsonl").read_bytes())
    stream.finish(0)
    assert stream.text().endswith("All done.")


def test_limits_and_quota(inside):
    assert replay(inside, "claude/usage-limit").outage.resets_at == 1798176878
    assert replay(inside, "claude/usage-warning").quota == Quota(0.92, 1798176878)
    assert datetime.fromtimestamp(replay(inside, "codex/usage-limit").outage.resets_at).strftime("%H:%M") == "05:35"


def test_gemini_joins_its_deltas_and_counts_thinking(inside):
    deltas = [{"type": "message", "role": "assistant", "content": part} for part in ("Res", "ult: do", "ne")]
    stats = {"total_tokens": 150, "input_tokens": 100, "output_tokens": 20, "cached": 60}
    inside.write("s", "\n".join(map(json.dumps, [*deltas, {"type": "result", "status": "success", "stats": stats}])))
    reply = stand_in(inside, "gemini", "cat s")
    assert (reply.report.result, reply.usage) == ("done", Usage(100, 50, 60))


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("5:34 AM.", "2027-03-01 05:35"),
        ("12:05 PM.", "2027-03-01 12:06"),
        ("3:00 AM.", "2027-03-01 03:01"),
        ("12:10\u202fAM.", "2027-03-02 00:11"),
        ("Mar 3rd, 2027 9:01 PM.", "2027-03-03 21:02"),
        ("Feb 30th, 2027 9:01 PM.", None),
        ("your leisure", None),
    ],
)
def test_codex_reset_time(stated, expected):
    moment = reset_time(f"You’ve hit your usage limit. Try again at {stated}", datetime(2027, 3, 1, 3, 0, 30))
    assert (moment and f"{datetime.fromtimestamp(moment):%F %H:%M}") == expected


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("Credit balance is too low", 400, "limit"),
        ("API key not valid. Please pass a valid API key.", 400, "login"),
        ("Your access token could not be refreshed. Please log out and sign in again.", None, "login"),
        ("unexpected status 404 Not Found: no such model", None, "setup"),
        ("stream disconnected before completion", None, "network"),
        ("Wrote 429 lines to port 500", None, None),
    ],
)
def test_causes(message, status, kind):
    assert getattr(classify(message, status), "kind", None) == kind


@pytest.mark.parametrize(
    ("stated", "seconds"),
    [
        ("Your quota will reset after 2h10m5s.", 7805),
        ("Please retry in 539.477544ms.", 0.539477544),
        ("Please retry in 23.5s. Details follow.", 23.5),
        ("Try again in 5 minutes. See the pricing page.", 300),
        ("It will reset in 1 day, 2 hours and 10 minutes.", 94_200),
        ("It resets in 1 month.", None),
        ("Retry after 99999999999999 days.", None),
    ],
)
def test_a_stated_wait_gives_the_reset(stated, seconds):
    before, outage, after = time.time(), classify(f"You exceeded your current quota. {stated}"), time.time()
    assert outage.kind == "limit"
    assert before + seconds <= outage.resets_at <= after + seconds if seconds else outage.resets_at is None


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_a_denied_tool_call_is_named(inside, name):
    assert replay(inside, f"{name}/denied").denied[0].startswith("$ echo hello")
    assert not replay(inside, f"{name}/success").denied
