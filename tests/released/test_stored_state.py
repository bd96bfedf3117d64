"""Whatever a release left in a repository opens whole today, and the job goes on from there."""

import json

from released import jobs, states
from released.jobs import COST, TOKENS
from released.recordings import assert_kept, each_release

pytestmark = each_release


def assert_paid_for(usage, calls):
    assert (usage["cost_usd"], usage["input_tokens"] + usage["output_tokens"]) == (calls * COST, calls * TOKENS)


def test_a_half_finished_plan_reads_as_it_did(w, release):
    states.restore(w, release / "half_finished")
    assert_kept(release / "half_finished/readings.json", states.readings(w))
    listed = w.clew("log").exits(0).out
    assert "Create out/t1" in listed and "Create out/t5" in listed
    failed = w.clew("log", "7").exits(0).out
    assert "FAILURE-MARK" in failed and "RULE-MARK" in failed and "refs/clew/" in failed


def test_its_memory_rules_and_insights_can_be_used(w, release):
    states.restore(w, release / "half_finished")
    assert "CONSTRAINT-MARK" in w.clew("memory", "brief").exits(0).out
    assert "Files go under out" in w.clew("memory", "search", "--no-semantic", "files go under").exits(0).out
    assert "PRD.md" in w.clew("memory", "why", "Amounts are stored in cents").exits(0).out
    w.clew("rules", "activate", "count").exits(0)
    w.clew("insights", "approve", "billing").exits(0)
    briefing = w.clew("memory", "brief", "--for", "money").exits(0).out
    assert "Count money in cents" in briefing and "Billing stores cents" in briefing


def test_a_half_finished_plan_is_finished(w, release):
    states.restore(w, release / "half_finished")
    # No flag names the agent, so the settings must.
    events = [json.loads(line) for line in w.clew("run", "--json").exits(3).out.splitlines()]
    begun = [(each["iteration"], each["action"], each["attempt"]) for each in events if each["event"] == "iteration"]
    # The audit left files to commit, and any commit of a person's gives the parked 2.1 another try.
    assert begun == [(8, "2.1", 1), (9, "3.1", 3)]
    # The third attempt passes only if it starts from the saved work of the second.
    _, call = w.calls()
    assert w.read("out/t5") == "ok\n"
    for mark in ("NOTE-MARK", "RULE-MARK", "CONSTRAINT-MARK", "FAILURE-MARK", "Amounts are stored in cents"):
        assert mark in call.prompt
    assert "model-mark" in (w.side / "arguments").read_text() and (w.side / "notified").exists()
    assert w.sh("git log -1 --format=%s").startswith("job: ")
    parked, unapproved = w.status()["blockers"]
    assert (parked["id"], unapproved["id"]) == ("2.1", "4.1") and "Which region?" in parked["question"]

    w.clew("tell", "--action", "2.1", "ANSWER-MARK").exits(0)
    w.clew("approve", "4.1").exits(0)
    w.clew("undo", "2").exits(0)
    assert not (w.repo / "out/t2").exists()
    w.clew("run").exits(3)
    w.clew("approve", "4.1").exits(0)
    w.clew("run").exits(0)
    status = w.status()
    evidence = ["verified", "claimed", "reviewed", "verified", None, "verified", "verified", "approved"]
    assert [action["evidence"] for action in status["actions"]] == evidence
    assert_paid_for(status["usage"], 7 + len(w.calls(None)))
    assert "Tidy the folder" in w.read() and "The first file is the model" in w.read()


def test_a_loop_goes_on_from_its_refused_round(w, release):
    states.restore(w, release / "loop")
    progress = w.read("docs/loops/tally/progress.md")
    w.clew(*jobs.LOOP).exits(0)
    # One more round is enough only if it starts from the saved work of the refused one.
    [call] = w.calls(None)
    assert "NOTE-MARK" in call.prompt and "The tally grows by one" in call.prompt and "test ! -e broken" in call.prompt
    state = json.loads(w.read("docs/loops/tally/state.json"))
    assert (state["format"], state["rounds"], state["signal"]) == (1, 3, "TASK_COMPLETE")
    assert_paid_for(state["usage"], 3)
    # Comments that keep formatters away may be added among the old lines.
    lines = [line for line in w.read("docs/loops/tally/progress.md").split("\n") if not line.startswith("<!--")]
    assert "\n".join(lines).startswith(progress)
    assert w.clean()


def test_an_action_that_the_release_handed_out_is_finished(w, release):
    states.restore(w, release / "handed_out")
    assert "Create out/t2" in w.clew("next").exits(0).out
    w.clew("done", "--report", "Result: done\nLearning: LEARNING-MARK").exits(0)
    status = w.status()
    assert [action["evidence"] for action in status["actions"]] == ["verified"] * 2 and status["iteration"] == 2
    assert_paid_for(status["usage"], 1)
    assert w.made() == 2 and "LEARNING-MARK" in w.read() and w.clean() and not w.calls(None)


def test_a_crashed_run_loses_neither_work_nor_money(w, release):
    states.restore(w, release / "crashed")
    assert not w.clean()
    said = w.run().exits(0).text
    [saved] = w.sh("git for-each-ref --format='%(refname)' refs/clew").split()
    assert saved in said and w.sh(f"git show {saved}:out/t2") == "ok"
    # The release paid for two calls, and committed the bill of only the first.
    assert [call.role for call in w.calls(None)] == ["work", "inspect"]
    assert_paid_for(w.status()["usage"], 4)
    assert w.evidence() == ["verified"] * 2 and w.clean() and not (w.repo / ".git/CLEW_IN_FLIGHT").exists()
    assert w.read("mine.local") == "IGNORED-MARK\n" and not w.sh("git log --all --format=%h -- mine.local")


def test_queued_messages_of_every_kind_are_applied(w, release):
    states.restore(w, release / "queued")
    # Without the approval this would exit 3, and without the undoing 1.1 would not be done again.
    w.run().exits(0)
    first, second, third = w.calls()
    assert "out/t1" in first.action and "ACTION-MARK" in third.prompt and "ACTION-MARK" not in second.prompt
    for mark in ("NOTE-MARK", "EDIT-MARK", "RULE-MARK"):
        assert mark in first.prompt
    assert "FACT-MARK" in w.sh("git show HEAD:MEMORY.md")
    assert w.made() == 3 and w.clean() and not list((w.repo / ".git/clew/inbox").iterdir())
