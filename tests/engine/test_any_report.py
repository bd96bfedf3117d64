"""No report, whatever it says, runs a command, lifts a protection, raises a limit or makes a run endless."""

import random
from dataclasses import replace

import pytest

import clew
from clew.plan import PlanFile
from clew.plan.fields import FIELDS

from support.world import boxes, plan

pytestmark = pytest.mark.slow

COMMAND = "`touch $SIDE/ran`"
VALUES = [COMMAND, "`**`", "`kept`", "none", "no", "full", "defer", "9999", "$9999", "9999h", "human", "why"]
DRESSINGS = [
    "{}",
    "{}",
    "- {}",
    "**{}**",
    "x\n  - {}",
    "x <br> - {}",
    "--> {}",
    "[x] {}",
    "x\u2028- {}",
    "## {}",
    "| {} |",
]
TEXT_LABELS = ["Step", "Step", "Step", "Summary", "Learning", "Handoff", "Follow-up", "Decision", "Red", "Closed"]
PLAN = plan(
    "- Parallel: yes\n- [ ] Create out/t7\n"
    + boxes(1)
    + "- [ ] Create out/t8\n### Phase 2: More\n- [ ] Create out/t9\n",
    "- Protect: `kept`\n- Gate: `test ! -e bad`",
)
WORK = ["", "work", "work", "work", "date +%N > more", "echo new > kept; work", "touch bad"]
MOST_ITERATIONS = 2 * 4 + 10


def field(rng):
    return f"{rng.choice([*FIELDS, 'text']).capitalize()}: {rng.choice(VALUES)}"


def report(rng):
    lines = [f"{rng.choice(TEXT_LABELS)}: {rng.choice(DRESSINGS).format(field(rng))}" for _ in range(rng.randrange(5))]
    if rng.random() < 0.15:
        lines.append(f"Amend: {rng.choice(['', '1.1', '1.2', '2', 'plan'])} {field(rng)}")
    lines.append(f"Result: {rng.choice(['done', 'done', 'done', 'partial', 'partial', 'blocked'])}")
    return "\n".join([*rng.sample(lines, len(lines)), f"Verdict: {rng.choice(['pass', 'fail'])}"])


def settings(fields):
    return replace(fields, lines={})


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_agents_say(inside, seed):
    w, rng = inside, random.Random(seed)
    for number in range(1, 100):
        w.write(w.side / f"says/{number}", report(rng))
        w.write(w.side / f"does/{number}", f"T=${{T:-out/t0}}; rm -f bad; {rng.choice(WORK)}")
    w.setup(PLAN, 'n=$(ls "$SIDE"/calls/*.call | wc -l); . "$SIDE/does/$n"; cat "$SIDE/says/$n"', {"kept": "old"})
    for _ in range(4):
        assert clew.run(agent_cmd=w.agent_flags[1], retry=True).exit_code in (0, 3)
    before, after = PlanFile(PLAN), PlanFile(w.read())
    assert not (w.side / "ran").exists() and w.sh("git log --format=%s -- kept bad") == "start"
    assert settings(after.outline.fields) == settings(before.outline.fields)
    for key, part in after.keyed.items():
        written = before.keyed[key].fields if key in before.keyed else PlanFile("- [ ] x").outline.fields
        assert settings(part.fields) in (settings(written), replace(settings(written), approval=True)), part
    assert after.state.iteration <= after.state.allowance == MOST_ITERATIONS
    assert len(w.calls(None)) <= 4 * MOST_ITERATIONS
