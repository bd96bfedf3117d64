import json
import re
import shutil

import pytest

from support.world import FAKE_KEY, HONEST, boxes, plan

MIXED = """\
- [ ] Create out/t1
  - Verify: `grep -x ok out/t1 || { echo WRONG-CONTENT; false; }`
- [ ] Create out/t2
- [x] Done by hand
- [ ] Not this time
  - Skip: out of scope
- [ ] Create out/t3
  - Approval: required
"""
SLIPS_ONCE = 'work; first && echo bad > "$T"; printf "Result: done\\nFollow-up: Tidy the folder\\n"'


def report(w, *args):
    return json.loads(w.clew("report", *args, "--json").exits(0).out)


def test_it_tells_the_whole_story_and_the_same_from_a_clone(w):
    w.setup(plan(MIXED, "- Owner: platform team"), SLIPS_ONCE)
    w.run().exits(3)
    data, text = report(w), w.clew("report").exits(0).out
    assert data["evidence"] == {"verified": 1, "reviewed": 0, "approved": 0, "claimed": 1, "ticked": 1, "outdated": 0}
    assert [(a["state"], a["iteration"]) for a in data["phases"][0]["actions"]] == [
        *(("done", 2), ("done", 3), ("done", None), ("skipped", None), ("blocked", None))
    ]
    assert [one["result"] for one in data["iterations"]] == ["failed", "done", "done"]
    assert [(d["kind"], d["command"]) for d in data["decisions"]] == [("approval", "clew approve --plan PRD.md 1.5")]
    assert data["follow_ups"] == ["Tidy the folder"]
    for wanted in (
        *("**Needs a person.** 3 of 4 done: 1 verified, 1 claimed, 1 ticked.", "Owner: platform team"),
        *("| 1.2 | Create out/t2 | **claimed** |", "no check to prove the work: 1.2.", "no evidence: 1.3."),
        *(
            "Skipped: 1.4.",
            "has no gate",
            "**Iteration 1, failed**",
            "1 refused attempt, fixed since",
            "3 iterations (1 refused)",
        ),
    ):
        assert wanted in text
    w.clew("report", "--html", "../here.html").exits(0)
    assert w.sh("git clone -q . ../clone && cd ../clone && clew report && clew report --html ../there.html >&2") == (
        text.strip()
    )
    page = w.read("../here.html")
    assert page == w.read("../there.html")
    assert page.count('role="img"') == 3 and "WRONG-CONTENT" in page
    assert not re.search(r'<script|<link|src=|href="[^#]', page)
    assert "lacks 3 of 3 iterations" in w.sh('git clone -q --depth 1 "file://$PWD" ../thin; clew report ../thin/PRD.md')
    assert w.clean()


def test_costs_come_from_the_agent(w):
    w.setup(plan(boxes(2)))
    w.as_claude('work; cat "$STREAMS/success.jsonl"')
    w.run().exits(0)
    data = report(w)
    assert data["usage"]["cost_usd"] == w.status()["usage"]["cost_usd"] > 0
    assert sum(one["cost_usd"] for one in data["iterations"]) == pytest.approx(data["usage"]["cost_usd"])
    assert data["phases"][0]["cost_usd"] == pytest.approx(data["usage"]["cost_usd"])


def test_an_earlier_plan_at_the_same_path_is_not_counted_and_an_undo_is(w):
    w.setup(plan(boxes(3)))
    w.run().exits(0)
    w.setup(plan(boxes(2, start=7)))
    assert report(w)["iterations"] == []
    w.run().exits(0)
    w.clew("undo", "2").exits(0)
    data = report(w)
    assert [(i["text"], i["undone"]) for i in data["iterations"]] == [("Create out/t7", False), ("Create out/t8", True)]
    assert data["decisions"][0]["command"] == "clew run PRD.md"


@pytest.mark.quick
def test_a_batch_is_credited_to_its_iteration(w):
    w.setup(plan(boxes(2), "- Unit: phase"), 'mkdir out; echo ok | tee out/t1 out/t2; echo "Result: done"')
    w.run().exits(0)
    assert [action["iteration"] for action in report(w)["phases"][0]["actions"]] == [1, 1]


def test_it_follows_a_worktree_run_to_its_branch(w):
    w.setup(plan(boxes(1, start=5)), HONEST, {"plans/b.md": plan(boxes(2))})
    w.run("plans/b.md", "--worktree", "--once").exits(4)
    assert report(w)["decisions"][0]["command"] == "clew run plans/b.md --worktree"
    w.run("plans/b.md", "--worktree").exits(0)
    data = report(w)
    assert (data["done"], len(data["iterations"]), data["decisions"][0]["command"]) == (2, 2, "git merge clew/plans-b")
    w.sh("git merge --squash clew/plans-b && git commit -qm squashed")
    assert report(w, "plans/b.md")["decisions"][0]["command"] is None


def test_it_needs_no_repository_and_shows_no_secret(w):
    shutil.rmtree(w.repo / ".git")
    w.write("PRD.md", f"# Use {FAKE_KEY}\n- [ ] Send {FAKE_KEY} \x1b[2J\n  - Verify: `curl -H {FAKE_KEY}`\n")
    w.clew("report", "--html", "r.html").exits(0)
    for shown in (w.clew("report").exits(0).out, w.clew("report", "--json").out, w.read("r.html")):
        assert "Send" in shown
        assert FAKE_KEY[13:40] not in shown and "[2J" not in shown


def test_markdown_is_utf_8_in_any_locale(w):
    w.write("PRD.md", "# Café\n- [ ] Do it\n".encode("utf-16"))
    w.env |= {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert w.clew("report").exits(0).out.startswith("# Café\n")


def test_bad_input_is_refused_and_nothing_is_overwritten(w):
    assert "There is no plan at PRD.md" in w.clew("report").exits(2).err
    assert "There is no plan at" in w.clew("report", "no/such.md").exits(2).err
    w.setup(plan(boxes(1)))
    assert "not an HTML file" in w.clew("report", "--html", "PRD.md").exits(2).err
    w.clew("report", "--html", "r.html", "--json").exits(2)
    assert w.clean()


def test_a_phase_with_no_box_is_shown_as_claimed_or_skipped_and_undone_work_is_no_risk(w):
    phases = "- Outcome: Create out/t1\n### Phase 2: B\n- Outcome: B\n- Skip: later\n### Phase 3: C\n- [x] By hand\n"
    skill = ".claude/skills/port/SKILL.md"
    w.setup(plan(phases), f"echo more >> {skill}; {HONEST}", {skill: "Port it.\n"})
    w.run().exits(0)
    risks = " ".join(report(w)["risks"])
    assert "prove the work: Phase 1." in risks and "Skipped: Phase 2." in risks and "prompts: port." in risks
    w.clew("undo", "1").exits(0)
    risks = " ".join(report(w)["risks"])
    assert "claimed" not in risks and "skills" not in risks


def test_the_command_for_a_missing_program_works(w):
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `no-such-tool`\n"))
    w.run("--worktree").exits(3)
    assert [one["command"] for one in report(w)["decisions"]] == ["clew run PRD.md --worktree --retry"]
    w.agent("test -f out/t1", "no-such-tool")
    w.run("PRD.md", "--worktree", "--retry").exits(0)


def test_a_loop_that_ran_since_does_not_hide_the_last_plan(w):
    w.setup(plan(boxes(1, start=2)), f"T=${{T:-out/tidy}}; {HONEST}", {"job.md": plan(boxes(1)), "tidy.md": "Tidy.\n"})
    w.run("job.md").exits(0)
    w.clew("loop", "tidy.md", *w.agent_flags, "--max-iterations", "1").exits(4)
    assert report(w)["plan"] == "job.md"
    assert report(w, "tidy.md")["loop"] == "tidy"
