import json

import pytest

from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until

FILES = {
    ".clew/insights/cents.md": "Billing stores cents, so reports must divide by 100.\n",
    ".clew/insights/other.md": "---\nstatus: pending\n---\nSearch ignores accents.\n",
    "MEMORY.md": "# Memory\n\n## Lessons\n",
}


def statuses(w):
    return {each["name"]: each["status"] for each in json.loads(w.clew("insights", "--json").exits(0).out)}


def test_only_an_approved_insight_enters_memory(w):
    w.setup("unused\n", files=FILES)
    assert statuses(w) == {"cents": "pending", "other": "pending"}
    assert "Added to MEMORY.md" in w.clew("insights", "approve", "cents").exits(0).out
    assert "already" in w.clew("insights", "approve", "cents").exits(0).out
    w.clew("insights", "dismiss", "other").exits(0)
    assert statuses(w) == {"cents": "approved", "other": "dismissed"}
    briefing = w.clew("memory", "brief").out
    assert briefing.count("Billing stores cents") == 1 and "accents" not in briefing
    w.clew("insights", "dismiss", "cents").exits(0)
    assert statuses(w)["cents"] == "dismissed" and "Billing stores cents" not in w.clew("memory", "brief").out


@pytest.mark.quick
def test_an_insight_that_memory_would_refuse_stays_pending(w):
    w.write(".clew/insights/key.md", f"The key is {(w.side / 'key').read_text()}\n")
    w.clew("insights", "approve", "key").exits(2)
    assert statuses(w) == {"key": "pending"} and "Zq7Lm2" not in w.clew("insights").out


@pytest.mark.quick
def test_an_approval_during_a_run_loses_nothing_that_the_run_remembers(w):
    w.setup(plan(boxes(1)), f'{WAIT_FOR_GO}; {HONEST}; echo "Learning: Tabs matter in Makefiles"', FILES)
    runner = w.start()
    assert until(w.calls)
    assert "Sent" in w.clew("insights", "approve", "cents").exits(0).out
    assert w.clean() and statuses(w)["cents"] == "approved"
    (w.side / "go").touch()
    assert runner.wait(120) == 0 and statuses(w)["cents"] == "approved"
    assert "Tabs matter" in w.read("MEMORY.md") and w.read("MEMORY.md").count("Billing stores cents") == 1


def test_active_rules_reach_the_briefing(w):
    w.clew("memory", "init").exits(0)
    w.write(".clew/rules/always.md", "RULE-MARK\n")
    assert "RULE-MARK" in w.clew("memory", "brief").exits(0).out
