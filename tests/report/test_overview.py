import json
import shlex

import pytest

from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until

NEEDS_APPROVAL = "- [ ] Create out/t9\n  - Approval: required\n"


def listed(w):
    return [(one["plan"], one["state"]) for one in w.status("--all")["plans"]]


def test_plans_come_by_workstream_with_those_that_wait_first(w):
    files = {
        "plans/a.md": plan(boxes(1), "- Workstream: Alpha"),
        "plans/b.md": plan(boxes(2, start=2), "- Workstream: Zeta"),
        "plans/it's $late.md": plan(NEEDS_APPROVAL, "- Workstream: zeta"),
    }
    w.setup(plan(boxes(1, start=5)), HONEST, files)
    w.run("plans/a.md").exits(0)
    w.run("plans/b.md", "--once").exits(4)
    assert listed(w) == [
        *(("plans/it's $late.md", "waiting"), ("plans/b.md", "paused"), ("plans/a.md", "complete"), ("PRD.md", "new"))
    ]
    shown = w.clew("status", "--all").exits(0).out
    assert shown.startswith("zeta\n  waiting ") and "4 plans: 1 waiting, 1 paused, 1 new, 1 complete." in shown
    assert w.clean()
    w.clew(*shlex.split(shown.split("→ clew ")[1].split("\n")[0])).exits(0)
    assert ("plans/it's $late.md", "new") in listed(w)


@pytest.mark.quick
def test_what_counts_as_a_plan(w):
    checklist = "# List\n- [ ] Create out/t1\n"
    files = {
        **dict.fromkeys(("README.md", ".github/pull_request_template.md", "plans/bare.md", "TODO.md"), checklist),
        "jobs/checked.md": plan(boxes(1)),
        "plans/wide.md": checklist.encode("utf-16"),
        "plans/notes.md": "# How to write a plan\n```\n- [ ] An example\n```\n",
        "plans/latin.md": "- [ ] Caf\xe9\n".encode("latin-1"),
        "build/PRD.md": checklist,
        ".gitignore": "build\n",
    }
    w.setup("No box here.\n", HONEST, files)
    w.run("TODO.md").exits(0)
    (w.side / "outside.md").write_text(plan(boxes(1)))
    (w.repo / "plans/link.md").symlink_to(w.side / "outside.md")
    w.write("plans/untracked.md", checklist)
    assert dict(listed(w)) == {
        "plans/latin.md": "unreadable",
        **dict.fromkeys(("jobs/checked.md", "plans/bare.md", "plans/untracked.md", "plans/wide.md"), "new"),
        "TODO.md": "complete",
    }
    assert "plans/latin.md:1: this is not valid UTF-8" in w.clew("status", "--all").exits(0).out


def test_a_live_run_is_shown_as_git_has_it(w):
    w.setup(plan(boxes(1)), f'sed -i "s/\\[ \\]/[x]/" PRD.md; touch "$SIDE/edited"; {WAIT_FOR_GO}; {HONEST}')
    runner = w.start()
    assert until((w.side / "edited").exists)
    (one,) = json.loads(w.clew("status", "--all", "--json").out)["plans"]
    assert (one["state"], one["running"], one["done"]) == ("running", True, 0)
    (w.side / "go").touch()
    assert runner.wait(240) == 0


@pytest.mark.quick
def test_with_no_plan_or_with_one_named(w):
    assert "has no plan" in w.clew("status", "--all").exits(0).out
    assert "not both" in w.clew("status", "PRD.md", "--all").exits(2).err
