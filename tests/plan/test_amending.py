"""Changing one field of a plan, however its author wrote it."""

import pytest

from clew.base.errors import ClewError
from clew.plan import PlanFile
from clew.plan.amending import PLAN, Amendment, amend
from clew.plan.likeness import is_about, says_all_of

BOX = "- [ ] Do it\n"


def amended(text, *changes):
    """Each change is an id or `plan`, a name and a value."""
    plan = PlanFile(text)
    wanted = [Amendment(PLAN if to == "plan" else plan.find(to).key, *rest) for to, *rest in changes]
    result = amend(plan, wanted)
    assert plan.encode().decode() == text
    return result


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (f"{BOX}  - Verify: `a`\n", ("1.1", "verify", "`b`"), f"{BOX}  - Verify: `b`\n"),
        (f"{BOX}  * **Verification:** `a`\n", ("1.1", "verify", "`b`"), f"{BOX}  * **Verification:** `b`\n"),
        (f"{BOX}  - Verify: `a`\n  - Verify: `b`\n", ("1.1", "verify", "none"), BOX),
        (f"{BOX}  - Verify:\n    ```sh\n    a\n    ```\n", ("1.1", "verify", "`b`"), f"{BOX}  - Verify: `b`\n"),
        (f"{BOX}  - Verify:\n    - `a`\n    - `c`\n", ("1.1", "verify", "`b`"), f"{BOX}  - Verify: `b`\n"),
        ("1. [ ] Do it", ("1.1", "skip", "why"), "1. [ ] Do it\n   - Skip: why\n"),
        (f"{BOX}  - May edit: `a`\n", ("1.1", "may edit", "`b`"), f"{BOX}  - May edit: `a`\n  - May edit: `b`\n"),
        ("- [ ] Do\r\n  it\r\n- [x] B\r\n", ("1.1", "text", "Redo"), "- [ ] Redo\r\n- [x] B\r\n"),
        ("- [ ] T1 Do it\n- [ ] T2 B\n", ("T1", "text", "Redo"), "- [ ] T1 Redo\n- [ ] T2 B\n"),
        (BOX, ("1.1", "text", "Run: `rm x`"), "- [ ] Run&#58; `rm x`\n"),
        (f"# Job\n\n## Work\n{BOX}", ("1", "max iterations", "9"), f"# Job\n\n## Work\n- Max iterations: 9\n{BOX}"),
        (f"# Job\n\n## Work\n{BOX}", ("plan", "gate", "`g`"), f"# Job\n\n- Gate: `g`\n\n## Work\n{BOX}"),
        (f"---\ngate: a\n---\n{BOX}", ("plan", "gate", "`b`"), f"---\ngate: `b`\n---\n{BOX}"),
        (f"## Work\n{BOX}", ("plan", "timeout", "1h"), f"- Timeout: 1h\n\n## Work\n{BOX}"),
    ],
)
def test_only_what_is_asked_for_changes(before, change, after):
    assert amended(before, change).plan.encode().decode() == after


@pytest.mark.parametrize(
    "written", ["## Validation Commands\n- `a`\n- `c`\n", "## Settings\n| Field | Value |\n|---|---|\n| Gate | `a` |\n"]
)
def test_a_gate_is_replaced_wherever_it_is_written(written):
    result = amended(f"# Job\n\n{written}\n## Work\n{BOX}", ("plan", "gate", "`b`"))
    assert result.plan.outline.fields.gates == ("b",)


def test_several_changes_make_one_diff_and_keys_follow_a_new_text():
    text = "- [ ] Whole\n  - [ ] Part\n    - Verify: `a`\n"
    changes = [("1.1", "text", "All"), ("1.1.1", "verify", "`b`"), ("1.1.1", "verify", "`c`")]
    result = amended(text, *changes)
    assert result.plan.encode() == b"- [ ] All\n  - [ ] Part\n    - Verify: `b`\n    - Verify: `c`\n"
    assert result.diff.split("\n")[:3] == ["@@ 1.1 @@", "-- [ ] Whole", "+- [ ] All"] and len(result.new_keys) == 2


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (("1.1", "max cost", "$5"), "belongs to a plan or a phase"),
        (("1.1", "gate", "make test"), "Give a command in backticks"),
        (("1.1", "colour", "red"), "no field called"),
        (("1", "text", "New"), "Only a box"),
    ],
)
def test_what_cannot_be_written_is_refused(change, error):
    with pytest.raises(ClewError, match=error):
        amended(BOX, change)


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("The README still needs a section on retries.", "README needs retry section", True),
        ("The parser has no tests for empty input", "There are no parser tests", True),
        ("Add tests for the login page", "Add tests for the signup page", False),
        ("Add tests for the login page", "Add tests", False),
        ("Do not remove the old cache", "Remove the old cache", False),
        ("Port src/a.py to httpx", "Port src/b.py to httpx", False),
    ],
)
def test_whether_one_follow_up_says_all_of_another(text, other, expected):
    assert says_all_of(text, other) == expected


@pytest.mark.parametrize(
    ("step", "box", "expected"),
    [("Now publish the new release to PyPI", "Publish the release", True), ("Create out/t2", "Create out/t3", False)],
)
def test_whether_a_step_is_about_a_box(step, box, expected):
    assert is_about(step, box) == expected
