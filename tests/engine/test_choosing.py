"""`--only`, boxes marked `[P]`, and what `--jobs` says when it has nothing to do side by side."""

import pytest

from clew.base.errors import ClewError
from clew.engine.jobs.plan import choosing
from clew.engine.jobs.plan.frontier import Act, Close, Frontier
from clew.plan import PlanFile

from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until

NESTED = "- [ ] A\n- [ ] B\n  - Verify: `true`\n  - [ ] B1\n  - [ ] B2\n\n### Phase 2: Later\n- [ ] C\n- [ ] D\n"


def moves(body, *ids):
    read = PlanFile(plan(body))
    return [(type(move), move.part.id) for move in Frontier(read, only=choosing.keys_of(read, ids))]


@pytest.mark.parametrize(
    ("body", "ids", "wanted"),
    [
        (NESTED, ["1.2"], [(Act, "1.2.1")]),
        (NESTED, ["1.2.2"], [(Act, "1.2.2")]),
        (NESTED, ["2"], [(Act, "2.1")]),
        (NESTED, ["2.2", "1.1"], [(Act, "1.1")]),
        (NESTED.replace("[ ] B2", "[x] B2"), ["1.2.2"], []),
        (NESTED.replace("[ ] B2", "[x] B2").replace("[ ] B1", "[x] B1"), ["1.2.2"], [(Close, "1.2")]),
    ],
)
def test_only_the_chosen_work_comes_next(body, ids, wanted):
    assert moves(body, *ids) == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("- [ ] [P] A\n- [ ] [P] B\n- [ ] C\n- [ ] [P] D\n", ["1.1", "1.2"]),
        ("- [ ] T1 [P] [US1] A\n- [x] T2 [P] B\n- [ ] **T3** \\[P] C\n", ["T1", "T3"]),
        ("- [ ] A\n- [ ] [P] B\n", ["1.1"]),
        ("- [ ] [P] A\n- [x] B\n- [ ] [P] C\n", ["1.1"]),
        ("- [ ] [P](a.md) A\n- [ ] [P](b.md) B\n", ["1.1"]),
        ("#### Tests first\n- [ ] [P] A\n#### Code\n- [ ] [P] B\n", ["1.1"]),
    ],
)
def test_neighbours_that_are_marked_are_independent(body, wanted):
    assert [name for _, name in moves(body)] == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (boxes(2), "mark neighbouring boxes"),
        (boxes(1), "Fewer than two"),
        (f"{boxes(1)}### Phase 2: B\n{boxes(1, 2)}", "mark neighbouring boxes"),
        ("- Parallel: yes\n- [ ] A\n  - Run: `a`\n- [ ] B\n", "runs alone: 1.1"),
        (f"- Parallel: yes\n{boxes(2)}", ""),
        ("- [ ] A\n- [ ] [P] B\n- [ ] [P] C\n", ""),
        ("- [ ] A {item}\n  - For each: `src/*`\n", ""),
        (f"{boxes(1)}### Phase 2: B\n- Needs: none\n{boxes(1, 2)}", ""),
    ],
)
def test_why_jobs_has_nothing_to_do(body, wanted):
    why = choosing.why_one_at_a_time(PlanFile(plan(body)))
    assert wanted in why and bool(why) == bool(wanted)


def test_a_criterion_cannot_be_chosen():
    with pytest.raises(ClewError, match="success criterion"):
        choosing.keys_of(PlanFile(plan(boxes(1)) + "\n## Success Criteria\n- [ ] It works\n"), ["C1"])


def test_a_run_does_only_what_was_chosen_even_where_a_unit_would_take_more(w):
    w.setup(plan(f"- Unit: phase\n{boxes(3)}\n### Phase 2: Later\n{boxes(1, 4)}"))
    assert "9.9" in w.run("--only", "1.2,9.9").exits(2).err and not w.calls()
    assert "Create out/t4" in w.run("--only", "2", "--dry-run").exits(0).out
    said = w.run("--only", "1.2").exits(4).out
    assert w.states() == ["open", "done", "open", "open"] and "comes first in the plan: 1.1" in said
    assert "--only" not in said.partition("To continue:")[2]
    w.agent(f"[ $T = out/t1 ] && echo ok > out/t3; {HONEST}")
    w.run("--only", "1", "--only", "2.1").exits(0)


def test_marked_boxes_run_side_by_side_and_others_say_why_not(w):
    w.setup(plan(boxes(2).replace("Create", "[P] Create") + boxes(2, 3)), f"{WAIT_FOR_GO}; {HONEST}")
    runner = w.start("--jobs", "3", "--max-iterations", "2")
    assert until(lambda: len(w.calls()) == 2)
    (w.side / "go").touch()
    assert runner.wait(240) == 4 and "side by side" not in w.output()
    assert "nothing to do side by side" in w.run("--jobs", "3").exits(0).out


def test_a_run_names_what_the_chosen_work_waits_for(w):
    w.setup(plan(f"- Approval: required\n{boxes(1)}\n### Phase 2: Later\n{boxes(1, 2)}  - Approval: required\n"))
    said = w.run("--only", "2.1").exits(3).out
    assert "clew approve 2.1" in said and "clew approve 1" not in said
