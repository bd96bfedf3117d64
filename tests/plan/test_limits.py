import pytest

from clew.base.errors import ClewError
from clew.plan import PlanFile, document
from clew.plan.ledger import LogRow
from clew.plan.lint import lint


def nested(levels):
    return "".join(f"{'  ' * level}- [ ] a\n" for level in range(levels))


def test_what_is_just_within_the_limits_is_read_whole():
    assert PlanFile(nested(50) + "- [ ] last\n").outline.actions[-1].id == "1.2"
    full = PlanFile("- [ ] a\n" * 10_000)
    with pytest.raises(ClewError, match="would have more than 10,000 boxes"):
        full.nest({full.outline.actions[0]: ["[ ] one more"]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- [ ] a" + " " * 5_000_000, "larger than 5 MB"),
        ("- [ ] a\n" * 10_001, "more than 10,000 boxes"),
        (nested(51), "PRD.md:5[01]: lists are nested more than 50 levels"),
        ("- [ ] a\n\n" + "> " * 5_000 + "b\n", "more than 50 levels"),
        ("- " * 5_000 + "[ ] a\n", "more than 50 levels"),
        ("- [ ] a\n" + "- b\n" * 1_200_000, "more than 200,000 lines"),
        ("- [ ] a\n" + "- - - - - - - - b\n" * 20_000, "more than about 100,000 bullets"),
    ],
    ids=range(7),
)
@pytest.mark.slow
def test_refusals(text, cause):
    with pytest.raises(ClewError, match=cause):
        PlanFile.decode(text.encode(), "PRD.md")


def test_a_field_cannot_repeat_without_end():
    assert [problem.fatal for problem in lint(PlanFile("- [ ] a\n" + "  Verify: `t`\n" * 1_001))] == [True]


def test_an_iteration_does_not_parse_the_plan_again(monkeypatch):
    plan = PlanFile("- [ ] a\n" * 50)
    for number, box in enumerate(plan.outline.actions):
        plan.tick(box, "claimed")
        plan.ledger.note("learnings", f"lesson {number}", number)
        plan.ledger.log(LogRow(str(number), "2026-01-01", "1", "a", "claimed", ""))
        plan.ledger.write_state([], plan.state.dump(plan.keyed))
        data = plan.encode()
        monkeypatch.setattr(document, "read_blocks", None)
    assert data.count(b"[x]") == 50
