"""What a plan's headings, boxes and prose mean."""

import codecs

import pytest

from clew.base.errors import ClewError
from clew.plan import Check, PlanFile
from clew.plan.lint import lint

EXAMPLE = """\
# Move the client to httpx

- Owner: platform team
- Gate: `pytest -q`
- Protect: `tests/**`

## Objective
Replace requests with httpx, with no change for callers.

## Constraints
- The public API stays as it is.

## Success Criteria
- [ ] Nothing imports requests
  - Verify: `! grep -rq "import requests" src`
- [ ] The upgrade guide covers timeouts and proxies

## Phases
### Phase 1: Survey
- Outcome: survey.md lists every call and its options
- Sources: `src/**/*.py`
- Context: extract
- Verify: `test -s survey.md`
- [ ] Write the survey

### Phase 2: Port
- Skill: porting
- [ ] Port {item}
  - For each: `src/handlers/*.py`
  - Verify: `! grep -q requests {item}`
- [ ] Format the code
  - Run: `ruff format src`
- [ ] Publish the release
  - Approval: required

## Escape Hatches
- Attempts per action: 3
- Iterations without progress: 5
- Max iterations: 60
"""


def read(text):
    return PlanFile.decode(text if isinstance(text, bytes) else text.encode(), "PRD.md").outline


def ids(text):
    return [box.id for box in read(text).boxes]


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE,
        EXAMPLE.rstrip(),
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "\r"),
        EXAMPLE.replace("\n", "  \n"),
        EXAMPLE.replace("  - ", "\t- "),
        EXAMPLE.replace("  - ", " - "),
        EXAMPLE.replace("  - ", "  "),
        EXAMPLE.replace("- ", "* "),
        EXAMPLE.replace("- [", "1. ["),
        EXAMPLE.replace("\n", "\n\n"),
        codecs.BOM_UTF8 + EXAMPLE.encode(),
        EXAMPLE.encode("utf-16"),
    ],
    ids=range(13),
)
def test_a_full_plan_however_it_was_saved(saved):
    outline = read(saved)
    survey, port = outline.phases
    assert (outline.title, outline.prose) == ("Move the client to httpx", "")
    assert outline.objective == "Replace requests with httpx, with no change for callers."
    assert outline.constraints[2:] == "The public API stays as it is."
    fields = outline.fields
    assert (fields.owner, fields.gates, fields.protect) == ("platform team", ("pytest -q",), ("tests/**",))
    assert (fields.attempts, fields.patience, fields.max_iterations) == (3, 5, 60)
    assert [box.id for box in outline.boxes] == ["1.1", "2.1", "2.2", "2.3", "C1", "C2"]
    assert outline.criteria[0].checks == (Check("command", '! grep -rq "import requests" src'),)
    assert (survey.fields.sources, survey.fields.context) == (("src/**/*.py",), "extract")
    assert survey.fields.checks == (Check("command", "test -s survey.md"),)
    assert (port.fields.skill, port.needs, port.fields.checks) == ("porting", [survey], ())
    each, run, publish = port.boxes
    assert (each.fields.for_each, run.run, publish.fields.approval) == (("src/handlers/*.py",), "ruff format src", True)


def test_the_full_plan_is_clean():
    assert lint(PlanFile(EXAMPLE)) == []


def test_a_bare_checklist_is_a_plan_and_its_headings_are_its_phases():
    assert ids("- [ ] a") == ["1.1"]
    outline = read("# Job\n## Now\n- [ ] a\n## Notes\nBe brief.\n## Later\n- [x] b\n  - [X] c\n")
    assert [phase.title for phase in outline.phases] == ["Now", "Later"]
    assert [(box.id, box.done) for box in outline.actions] == [("1.1", False), ("2.1", True), ("2.1.1", True)]
    assert outline.prose == "## Notes\nBe brief."


def test_criteria_alone_and_a_phase_with_only_an_outcome():
    outline = read("## Success Criteria\n- [ ] a\n## Phases\n### Survey\n- Outcome: a list\n")
    assert (outline.actions, outline.phases[0].fields.outcome) == ([], "a list")


def test_other_marks_are_open():
    assert [(box.text, box.open) for box in read("- [~] a\n- [/] a\n- [-] a\n- [ ]* a\n").actions] == [("a", True)] * 4


def test_only_a_real_box_is_a_box():
    text = "- [ ] a\n\n```\n- [ ] b\n```\n<!--\n- [ ] c\n-->\n\n| x |\n|---|\n| [ ] d |\n\n- e [ ] f\n- [x](link)\n"
    assert [box.text for box in read(text).boxes] == ["a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no box"),
        ("# Job\n```\n- [ ] a\n```\n", "no box"),
        ("- [x] a\n\n```\n- [ ] b\n", "PRD.md:3: this code fence is never closed, and hides the box on line 4"),
        ("- [x] a\n\n~~~\n```\n- [ ] b\n", "never closed"),
        ("- [x] a\n\n<!-- later\n\n- [ ] b\n", "this comment is never closed"),
        ("- [ ] café".encode("latin-1"), "PRD.md:1: this is not valid UTF-8"),
        ("- [ ] a\n## State\n- Format: 2\n\n<!-- clew:state\n{}\n-->\n", "newer clew"),
        ("- [ ] a\n## State\n<!-- clew:state\n{oops\n-->\n", "damaged"),
        ("- [ ] a\n## State\n<!-- clew:state\n" + "[" * 5000 + "\n-->\n", "damaged"),
    ],
    ids=range(9),
)
def test_refusals(text, cause):
    with pytest.raises(ClewError, match=cause):
        read(text)


def test_only_markdowns_line_ends_count():
    outline = read("a\u2028b\x0cc\x85d\n\n- [ ] one\u2028two\n- [\xa0] three\n")
    assert [(box.line, box.column) for box in outline.actions] == [(2, 2), (3, 2)]


@pytest.mark.parametrize("space", "\xa0\u2009\u3000")
def test_any_space_makes_a_heading(space):
    text = f"# Job\n###{space}Phase 1: A\n- [ ] a\n###{space}Phase 2: B\n- [ ] b\n"
    assert [phase.label for phase in read(text).phases] == ["Phase 1: A", "Phase 2: B"]
    assert PlanFile(text).encode() == text.encode()


def test_a_missing_or_unusual_space_is_named():
    assert "Column 2 has the space U+00A0" in lint(PlanFile("## A\n-\xa0[ ] a\n\n- [ ] b\n"))[0].fix
    assert "not a heading" in lint(PlanFile("## A\n- [ ] a\n\n##B\n- [ ] b\n"))[0].cause


def test_ids():
    assert ids("- [ ] T007 a\n- [ ] **T002** b\n  - [ ] c\n") == ["T007", "T002", "T002.1"]
    assert ids("- [ ] WD-01: a\n- [ ] WD-01-QA: b\n") == ["WD-01", "WD-01-QA"]
    assert ids("- [ ] T1 a\n- [ ] T1 b\n") == ids("- [ ] T1 a\n- [ ] b\n") == ["1.1", "1.2"]
    assert ids("## Phase 0: a\n- [ ] a\n## Phase 5\n- [ ] b\n## Extras\n- [ ] c\n") == ["0.1", "5.1", "6.1"]


def test_keys_follow_an_action_when_others_are_inserted():
    before, after = read("## A\n- [ ] one\n- [ ] two\n"), read("## New\n- [ ] x\n## A\n- [ ] y\n- [ ] one\n- [x] two\n")
    assert [box.key for box in before.actions] == [box.key for box in after.actions[2:]]
    assert len({box.key for box in read("- [ ] same\n" * 300).actions}) == 300


def test_needs():
    text = "## A\n- [ ] a\n## B\n- Needs: none\n- [ ] b\n## C\n- Needs: Phases 1-2\n- [ ] c\n## D\n- [ ] d\n"
    assert [[need.title for need in phase.needs] for phase in read(text).phases] == [[], [], ["A", "B"], ["C"]]


def test_a_numbered_list_under_actions():
    phase = read(
        "## Phase 1\n**Actions:**\n1. first\n2. second\n   - Verify: `ok`\n\nWhy:\n1. not this\n- [ ] z"
    ).phases[0]
    assert [box.text for box in phase.boxes] == ["first", "second", "z"]
    assert phase.boxes[1].checks == (Check("command", "ok"),)


def test_numbered_parts_belong_to_their_task_without_indentation():
    actions = read("- [ ] 1. Store\n- [ ] 1.1 Types\n- [ ]* 1.2 Tests\n- [ ] 2. Serve\n- [ ] 3.1 Other\n").actions
    assert [box.parent and box.parent.text for box in actions] == [None, "1. Store", "1. Store", None, None]


def test_a_box_has_its_wrapped_text_and_its_details():
    text = "- [ ] Write the\n      parser <!-- why -->\n  - keep it small\n  - Verify: `t`\n\n"
    text += "  ```\n  ---\n  <!-- x -->\n  ```\n"
    [box] = read(text).actions
    assert (box.text, box.details) == ("Write the parser", "- keep it small\n\n```\n---\n<!-- x -->\n```")


def test_unindented_instructions_belong_to_the_box_before_them():
    text = "### Task 1\nFiles: a.py\n\n- [ ] Test\n\n```py\nt()\n```\n\n- [ ] See it fail\n\nRun: `t`\nExpected: FAIL\n"
    phase = read(text).phases[0]
    assert [(box.details, box.run) for box in phase.boxes] == [
        ("```py\nt()\n```", None),
        ("Run: `t`\nExpected: FAIL", None),
    ]
    assert phase.prose == "Files: a.py"


def test_prose_between_boxes_reaches_the_later_ones_too():
    phase = read("## A\n- [ ] a\n\nThe rest use tabs.\n\n- [ ] b\n\nIn `c.py`:\n- [ ] c\n").phases[0]
    assert (phase.prose, phase.boxes[2].heading) == ("The rest use tabs.", "In `c.py`")


def test_a_sub_heading_and_its_prose_go_to_its_own_boxes():
    phase = read("## Phase 1\nAll.\n### Tests\nFirst.\n- [ ] a\n### Code\n- [ ] b\n").phases[0]
    assert phase.prose == "All."
    assert [(box.heading, box.details) for box in phase.boxes] == [("Tests", "First."), ("Code", "")]


def test_a_heading_above_several_phases_goes_to_each():
    outline = read("# Job\n## Linting\nUse ruff.\n### Install\n- [ ] a\n## Tasks\n### Other\n- [ ] b\n")
    assert ([phase.prose for phase in outline.phases], outline.prose) == (["Part of: Linting\n\nUse ruff.", ""], "")


def test_each_features_own_criteria_are_its_work():
    story = "## {0}\nAbout {0}.\n### Acceptance Criteria\n- [ ] {0} works\n"
    outline = read("# Job\n" + story.format("Login") + story.format("Search"))
    assert [(p.title, p.prose) for p in outline.phases] == [("Login", "About Login."), ("Search", "About Search.")]
    assert not outline.criteria


@pytest.mark.parametrize("under_title", ["", "- [ ] z\n"])
def test_a_title_that_sounds_like_a_phase(under_title):
    outline = read(
        f"# Phase 2: Billing\n{under_title}## Goal\nBill.\n## Steps\n- [ ] a\n## Success Criteria\n- [ ] b\n"
    )
    assert (outline.objective, outline.actions[-1].text, outline.criteria[0].text) == ("Bill.", "a", "b")


def test_items_take_their_parents_text_and_commands():
    text = "- [ ] Port {item}\n  - For each: `*.py`\n  - Verify: `t {stem}`\n  - Verify: `all`\n  - [ ] `a b.py`\n"
    parent, item = read(text).actions
    assert (item.text, item.item, item.checks) == ("Port a b.py", "a b.py", (Check("command", "t 'a b'"),))
    assert parent.checks == (Check("command", "all"),)


def test_skip_reaches_everything_inside_and_follow_ups_are_never_scheduled():
    text = (
        "## A\n- Skip: later\n- [ ] a\n## B\n- [ ] b\n  - Skip: no need\n  - [ ] c\n- [ ] d\n## Follow-ups\n- [ ] e\n"
    )
    assert [box.text for box in read(text).actions if box.open] == ["d"]
