import pytest

from clew.engine.jobs.plan.editing import replay
from clew.plan import PlanFile
from clew.plan.escaping import escaped, unescaped
from clew.plan.ledger import LogRow


def again(plan):
    return PlanFile.decode(plan.encode(), "PRD.md")


def save(plan):
    plan.ledger.write_state([("Signal", "CONTINUE"), ("Anything", "new")], plan.state.dump(plan.keyed))
    return again(plan)


def test_the_five_sections_go_where_the_author_put_them_or_else_at_the_end():
    plan = PlanFile("# Job\n## Running Learnings\nMine.\n## Work\n- [ ] a")
    plan.ledger.note("learnings", "Use tabs", 1)
    assert plan.encode().decode() == (
        "# Job\n## Running Learnings\nMine.\n\n- Use tabs (iteration 1)\n\n## Work\n- [ ] a\n"
        "\n## State\n\n## Phase Handoffs\n\n## Follow-ups\n\n## Iteration Log\n"
    )


def test_state_is_replaced_and_keeps_a_persons_lines():
    plan = PlanFile("- [ ] a\n")
    plan.tick(plan.outline.actions[0], "verified")
    text = save(plan).encode().decode().replace("- Signal", "Ask me first.\n- Signal")
    twice = save(save(PlanFile(text)))
    assert [twice.encode().decode().count(part) for part in ("Format: 1", "Anything", "Ask me first.")] == [1, 1, 1]
    assert list(twice.state.evidence.values()) == ["verified"]


@pytest.mark.parametrize("heading", ["State", "Follow-ups", "Iteration Log"])
def test_a_box_put_at_the_top_of_a_runners_section_hides_nothing(heading):
    plan = PlanFile("- [ ] a\n")
    plan.state.iteration = 7
    plan.ledger.note("follow-ups", "later", 7)
    plan.ledger.log(LogRow("7", "d", "1", "a", "failed", ""))
    plan = save(PlanFile(save(plan).encode().decode().replace(f"## {heading}\n", f"## {heading}\n- [ ] b\n")))
    assert (plan.state.iteration, plan.ledger.entries("follow-ups"), len(plan.ledger.rows())) == (7, ["later"], 1)
    assert [box.text for box in plan.outline.actions] == ["a", "b"]


def test_repeats_are_merged_and_differences_are_not():
    plan = PlanFile("- [ ] a\n")
    for number, text in enumerate(["Use the cache.", "x < 5", "x > 5", "use cache", "🎉", "-1", "1"], 1):
        plan.ledger.note("learnings", text, number)
    assert again(plan).ledger.entries("learnings") == ["x < 5", "x > 5", "use cache", "🎉", "-1", "1"]
    assert b"(iterations 1, 4)" in plan.encode()


def test_past_thirty_rows_the_older_ones_fold_into_one():
    plan = PlanFile("- [ ] a\n")
    for number in range(1, 41):
        plan.ledger.log(LogRow(str(number), "2026-01-01", "a|b", "x", "failed" if number < 4 else "verified", ""))
    rows = again(plan).ledger.rows()
    assert (len(rows), rows[0].number, rows[0].result, rows[-1].phase) == (31, "1–10", "7 verified, 3 failed", "a|b")


@pytest.mark.parametrize("text", ["use `grep 'a\\.b\\[0\\]'`", "- [ ] a <b> ![c](d)", "1. x", "**Run: `x`**", "# a"])
def test_report_text_comes_back_as_it_was_written(text):
    assert unescaped(escaped(text)) == text


def test_reopening_opens_the_boxes_around_it():
    plan = PlanFile("- [X] a\n  - [x]* b\n  - [x] c\n")
    plan.reopen(plan.outline.actions[1])
    assert plan.encode() == b"- [ ] a\n  - [ ]* b\n  - [x] c\n"


def test_a_numbered_action_gets_its_box_when_it_is_ticked():
    plan = PlanFile("## Phase 1\nActions:\n1. a\n2. b\n")
    plan.tick(plan.outline.actions[0], None)
    plan = plan.prepend(plan.outline.phases[0], ["[ ] first"])
    assert [(box.text, box.done) for box in again(plan).outline.actions] == [
        ("first", False),
        ("a", True),
        ("b", False),
    ]


def test_nesting_matches_the_authors_indentation():
    plan = PlanFile("10. [ ] a\r\n    - Verify: `t`\r\n11. [ ] b")
    a, b = plan.outline.actions
    assert plan.nest({a: ["[ ] x"], b: ["[ ] y"]}).encode() == (
        b"10. [ ] a\r\n    - Verify: `t`\r\n    - [ ] x\r\n11. [ ] b\r\n    - [ ] y\r\n"
    )


def test_an_edit_is_replayed_onto_a_plan_whose_empty_sections_were_only_just_added():
    current = PlanFile("- [ ] One\n- [ ] Two\n")
    current.write_state([("Signal", "CONTINUE")])
    saved = current.encode().decode()
    assert b"- [ ] Four" in replay(PlanFile(saved), current, PlanFile(saved.replace("Two", "Four"))).encode()
