"""Whole runs with `Minimize` and `Maximize`, in plans and in loops."""

import json
from xml.etree import ElementTree

import pytest

from support.world import DONE, plan


def scoring(*scores):
    """An agent that writes the next of these to the file `score` on each call."""
    chosen = f"set -- {' '.join(map(str, scores))}; shift $(($(ls $SIDE/calls/*.call | wc -l) - 1))"
    return f'{chosen}; echo $1 > score; echo >> work; echo "Summary: tried $1"'


def kept(w):
    return [w.sh(f"git show {commit}:score") for commit in w.sh("git log --reverse --format=%h -- score").split()]


def test_a_plans_number_may_not_creep_past_its_tolerance(w):
    text = plan("- [ ] One\n- [ ] Two\n", "- Minimize: `cat score`\n- Tolerance: 2%")
    w.setup(text, scoring(102, 104, 101) + DONE, {"score": "100"})
    assert "went from 100 to 104, and may not go up by more than 2%" in w.run().exits(0).out
    assert kept(w) == ["100", "102", "101"] and w.evidence() == ["claimed"] * 2
    assert "`cat score` may not go up from 100" in w.calls()[0].prompt


def test_a_boxs_number_must_get_better_which_verifies_it(w):
    w.setup(plan("- [ ] Raise it\n  - Maximize: `cat score`\n"), scoring(5, 6) + DONE, {"score": "5\n"})
    w.run().exits(0)
    (action,) = w.status()["actions"]
    assert (action["evidence"], action["proof"], len(w.calls())) == ("verified", "check", 2)


def test_a_parent_is_compared_with_how_it_began(w):
    text = plan("- [ ] Shrink it\n  - Minimize: `cat score`\n  - [ ] Prepare\n  - [ ] Cut\n")
    w.setup(text, scoring(12, 8) + DONE, {"score": "10\n"})
    w.run().exits(0)
    assert w.evidence() == ["verified", "claimed", "claimed"] and len(w.calls()) == 2


def test_a_plans_measure_that_prints_no_number_starts_no_agent(w):
    w.setup(plan("- [ ] One\n", "- Minimize: `echo none`"))
    assert "prints no number" in w.run().exits(2).err and not w.calls()
    assert "prints no number now" in w.clew("lint", "--checks").out


def loop(w, *flags):
    return w.clew("loop", "PRD.md", *w.agent_flags, *flags)


def test_a_loop_keeps_only_better_rounds_and_goes_on_from_them(w):
    w.setup("Make it faster.\n", scoring(120, 110, 100, 80, 95, 60) + "; echo Result: partial", {"score": "100\n"})
    loop(w, "--minimize", "cat score", "--target", "60", "--max-iterations", "4").exits(4)
    assert "60, meets the target" in loop(w, "--minimize", "cat score", "--target", "60").exits(0).out
    assert kept(w) == ["100", "80", "60"]
    assert (
        "Round 1 scored 120, and was dropped. tried 120" in w.calls()[-1].prompt
        and "It is 80 now" in w.calls()[-1].prompt
    )
    scores = json.loads(w.read("docs/loops/prd/state.json"))["scores"]
    assert [score["value"] for score in scores] == [100, 120, 110, 100, 80, 95, 60]
    assert ElementTree.fromstring(w.read("docs/loops/prd/scores.svg")).tag.endswith("svg")
    assert "(scores.svg)" in w.read("docs/loops/prd/progress.md")


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--minimize", "a", "--maximize", "b"], "not both"),
        (["--target", "1"], "need --minimize or --maximize"),
        (["--minimize", "echo 1", "--target", "nan"], "must be a number"),
        (["--minimize", "echo 1", "--tolerance", "some"], "such as 2%"),
        (["--minimize", "echo none"], "prints no number"),
    ],
)
def test_a_loop_that_could_not_compare_rounds_does_not_start(w, flags, error):
    w.setup("Make it faster.\n")
    assert error in loop(w, *flags).exits(2).err and not w.calls()
