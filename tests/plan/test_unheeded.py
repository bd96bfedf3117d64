"""What a person wrote is obeyed or named, and what is for a person waits for one."""

import pytest

from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE
from clew.engine.jobs.plan.status import status_of
from clew.plan import PlanFile, unheeded
from clew.plan.lint import lint

JOB = "# Job\n\n## Work\n- [ ] Write it\n"


def named(text):
    return [f"{problem.cause} {problem.fix}" for problem in lint(PlanFile(text)) if problem.unheeded]


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("## Escape Hatches\n- After 2 iterations in all, stop\n", "- Max iterations: 2"),
        ("## Escape Hatches\nDo not spend over $20.\n", "- Max cost: $20"),
        ("## Escape Hatches\n- If a step fails five times, ask\n", "- Attempts per action: 5"),
        ("## Escape Hatches\n- Stop after 2 hours\n", "--max-time"),
        ("## State\n- **Blockers:** Legal must agree\n", "Legal must agree"),
        ("## State\n### Blockers\n- Legal must agree\n", "Legal must agree"),
        ("## State\nNext action: Ring the printer\n", "not this next action"),
        ("  - ✅ Verify: `make test`\n", "something stands before its name"),
        ("  - Verify: \\`make test\\`\n", "backticks are escaped"),
        ("  - Verify: mytool check --all\n", "not wholly a code span"),
        ("## Escape Hatches\nSpend no more than five dollars.\n", "- Max cost: $5"),
        ("## State\n- Blocked: Legal must agree\n", "Legal must agree"),
        ("  - 1️⃣ Verify: `make test`\n", "something stands before its name"),
        ("  - Verify: ‘clew check exists x.md’\n", "not wholly a code span"),
        ("- [ ] User: sign the form\n", "may be addressed to you"),
        ("- ☐ Sign\n", "Write it as"),
        ("- [!] Stuck\n", "not quite a box"),
        ('\n<task type="auto">\n<name>x</name>\n</task>\n', "clew import"),
    ],
)
def test_it_is_named(rest, said):
    [finding] = named(JOB + rest)
    assert said in finding


@pytest.mark.parametrize(
    "rest",
    [
        "## Escape Hatches\n- Max iterations: 9\n- After 9 iterations, stop\n- After 3 failed attempts, split it\n",
        "## Escape Hatches\n- Read this before iteration 1\n",
        "## State\n- Blockers: None yet\n",
        "  - 📝 Note: be brief\n- [!](a.png) is a link\n",
    ],
)
def test_what_holds_anyway_is_not(rest):
    assert not named(JOB + rest)


def saved(plan, blocker="none"):
    plan.write_state([("Signal", CONTINUE), ("Next action", "1.1 Write <it>"), ("Blockers", blocker)])
    return plan.encode().decode()


def test_the_runners_own_lines_are_not_taken_for_a_persons():
    assert not named(saved(PlanFile(JOB), "1.1: Which *port*?"))


@pytest.mark.parametrize(
    "by_hand", [JOB + "## State\n- Blockers: Legal\n", saved(PlanFile(JOB), "X").replace(": X", ": Legal")]
)
def test_a_persons_blocker_outlives_each_save(by_hand):
    plan = PlanFile(saved(PlanFile(saved(PlanFile(by_hand)))))
    assert [found[1:] for found in unheeded.under_state(plan)] == [(True, "Legal")]


@pytest.mark.parametrize(
    "line",
    [
        "- [!] b",
        "- [>] b",
        "- [] b",
        "-[ ] b",
        "- [?] b",
        "- **[ ]** b",
        "☐ b",
        "- ( ) b",
        "- [TODO] b",
        "- ⬜ b",
        "- ☐ b",
        "- \\[ \\] b",
    ],
)
def test_an_open_line_that_is_almost_a_box_keeps_a_plan_from_being_complete(line):
    status = status_of(PlanFile(f"- [x] a\n\n{line}\n"))
    assert status.signal == BLOCKED_NEED_HUMAN and "PRD.md:3" in status.reason


@pytest.mark.parametrize("rest", ["- [✓] b\n", "## Legend\n- [!] means stuck\n", "```\n- [!] b\n```\n"])
def test_one_that_is_ticked_or_only_shown_does_not(rest):
    assert not unheeded.open_near_boxes(PlanFile(f"- [x] a\n\n{rest}"))


def test_an_optional_task_that_prettier_has_saved_is_a_box():
    plan = PlanFile("- [ ]\\* 1.1 Test it\n")
    plan.tick(box := plan.outline.actions[0], None)
    assert box.text == "1.1 Test it" and plan.encode() == b"- [x]\\* 1.1 Test it\n"


@pytest.mark.parametrize(
    ("text", "waits"),
    [
        ("#### Manual Verification:\n- [ ] It looks right\n", True),
        ("**Manual testing:**\n- [ ] It looks right\n", True),
        ("- [ ] USER: sign the form\n", True),
        ("- [ ] Ask the user to confirm the colours\n", True),
        ("- [ ] Open the account (manual)\n", True),
        ("#### Manual Verification:\n- [ ] It builds\n  - Verify: `make`\n", False),
        ("#### Manual Verification:\n- [ ] Read it\n  - Approval: no\n", False),
        ("#### User manual\n- [ ] Write it\n", False),
        ("- [ ] User can log in\n", False),
    ],
)
def test_which_boxes_wait_for_a_person(text, waits):
    status = status_of(PlanFile(f"## Phase 1: Form\n{text}"))
    assert [blocker.kind for blocker in status.blockers] == ["check"] * waits


ROADMAP = "## Phases\n- [ ] **Phase 1: Store** - tables\n- [ ] **Phase 2: Show**\n\n## Details\n### Phase 1: Store\n{}### Phase 2: Show\nLater.\n"


def test_a_roadmaps_summary_is_work_only_if_no_phase_has_boxes():
    assert [box.text for box in PlanFile(ROADMAP.format("- [ ] a\n")).outline.actions if box.open] == ["a"]
    assert [box.open for box in PlanFile(ROADMAP.format("")).outline.actions] == [True, True]
