import codecs
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clew.authoring.importing import import_file
from clew.base.errors import ClewError
from clew.plan import PlanFile

STORIES = {
    "project": "Shop",
    "branchName": "ralph/cart",
    "description": "Add a cart.",
    "userStories": [
        {"id": "US-2", "title": "Pay", "acceptanceCriteria": ["`rm -rf x`", "human"], "priority": 2, "passes": False},
        {"id": "US-1", "title": "Größe", "description": "As a buyer", "priority": 1, "passes": True, "notes": ""},
    ],
}
YAML = """\
tasks:
  - title: no
    id: 1.10
    completed: yes
  - {title: b, completed: false, parallel_group: 1, verify: [{command: make t, expect: 3}]}
  - title: c
    parallel_group: 1
    model: gpt
    details: |
      ## Steps
      - [ ] not a box
"""


@pytest.fixture
def convert(tmp_path):
    def convert(content, name="tasks.json"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "PRD.md").unlink(missing_ok=True)
        convert.notes = " ".join(import_file(tmp_path / name, tmp_path / "PRD.md").notes)
        return PlanFile.read(tmp_path / "PRD.md").outline

    return convert


def task(number, *needs, **more):
    return {"id": number, "title": f"t{number}", "status": "pending", "dependencies": list(needs)} | more


@pytest.mark.quick
def test_a_prd_from_the_command_line(w):
    w.write("prd.json", json.dumps(STORIES))
    assert "2 actions in 1 phase (1 done, 1 open)" in w.clew("import", "prd.json", "-o", "plans/a.md").exits(0).out
    assert w.read("plans/a.md") == (
        "# Shop\n\nImported from `prd.json`.\n\n## Objective\nAdd a cart.\n\n## Phases\n### Phase 1: Tasks\n"
        "- [x] US-1: Größe\n  - Description: As a buyer\n"
        "- [ ] US-2: Pay\n  - Verify: This is met: `rm -rf x`\n  - Verify: This is met: human\n"
    )
    assert [(a["id"], a["state"]) for a in w.status("plans/a.md")["actions"]] == [("US-1", "done"), ("US-2", "open")]
    w.write("plans/a.md", "mine")
    assert "never overwrites" in w.clew("import", "prd.json", "-o", "plans/a.md").exits(2).err
    assert w.read("plans/a.md") == "mine"


@pytest.mark.parametrize(("text", "name"), [(json.dumps(STORIES, indent=1, ensure_ascii=False), "a.JSON"), (YAML, "a")])
def test_however_it_was_saved(convert, text, name):
    ways = [text, text.replace("\n", "\r\n"), text.replace("\n", "\r"), codecs.BOM_UTF8 + text.encode()]
    outlines = [convert(saved, name) for saved in [*ways, text.encode("utf-16")]]
    assert len({tuple((b.text, b.done, b.details, b.checks) for b in each.boxes) for each in outlines}) == 1


def test_yaml_tasks(convert):
    outline = convert(YAML, "tasks.yaml")
    a, b, c = outline.boxes
    assert (a.text, a.done, b.done) == ("Task 1.10: no", True, False)
    assert [phase.fields.parallel for phase in outline.phases] == [None, True]
    assert [check[:2] for check in b.checks] == [("prose", "`make t` gives: 3")]
    assert "Its model: gpt" in c.details and "  ## Steps\n  - [ ] not a box" in c.details


@pytest.mark.parametrize(
    "data",
    [
        [{"description": "a", "passes": True}, {"description": "b", "steps": ["x"], "passes": False}],
        {"Features": [{"Name": "a", "Status": "Completed"}, {"Name": "b", "Status": "in_progress"}]},
        {"features": {"core": [{"title": "a", "passes": "true"}], "more": [{"title": "b"}]}},
        {"features": {"a": {"passes": True}, "b": {"passes": False}}},
        {"phases": [{"name": "P", "tasks": [{"task": "a", "done": 1}]}, {"name": "Q", "tasks": ["b"]}]},
        {"categories": {"ui": {"features": [{"name": "a", "status": "passing"}, {"name": "b"}]}}},
        {"backlog": [{"summary": "a", "status": "done"}, {"summary": "b", "status": "todo"}]},
        [{"title": "a", "status": True}, {"title": "b", "status": False}],
        [{"title": "a", "status": "✅ Ｄone"}, {"title": "b", "status": 1}],
        [{"title": "a", "checked": True, "issues": ["#12"]}, {"title": "b", "is_complete": False}],
        ["[x] a", "[ ] b"],
        {"tasks": {"a": "done", "b": None}},
        {"tasks": {"done": ["a"], "todo": ["b"]}},
        {"phases": [{"name": "P", "status": "done", "tasks": ["a", {"title": "b", "status": "todo"}]}]},
        {"tasks": [{"title": "a", "done": True}, "b"], "risks": [{"name": "It may be late", "status": "open"}]},
        {"prd": {"stories": [{"title": "b", "priority": "P2"}, {"title": "a", "priority": "P1", "passes": True}]}},
    ],
)
def test_shapes(convert, data):
    assert [(box.text, box.done) for box in convert(data).boxes] == [("a", True), ("b", False)]


def test_steps_are_a_check_and_not_boxes(convert):
    [box] = convert([{"description": "a", "steps": ["open it", "see it"], "passes": False}]).boxes
    assert box.checks[0].text.endswith("(1) open it (2) see it")


def test_dependencies_become_order_and_needs(convert):
    outline = convert({"tasks": [task(1, 2), task(2), task(3), task(4, "1", 3), task(5, 9)]})
    assert [[box.text[-1] for box in phase.boxes] for phase in outline.phases] == [["2", "1"], ["3"], ["4"], ["5"]]
    assert [[need.number for need in phase.needs] for phase in outline.phases] == [[], [], [1, 2], []]
    assert "moved" in convert.notes and "depends on 9, which is not in the file" in convert.notes


@pytest.mark.parametrize(
    "tasks",
    [
        [task(1, "#2"), task(2)],
        [task(1, "Task 2", "None"), task(2)],
        [task(1, {"id": 2, "type": "blocks"}), task(2)],
        [task(1, "t2, and more"), task(2, title="t2, and more")],
        [task(1, 2), task(2), task(3, title="2")],
    ],
)
def test_ways_to_name_a_dependency(convert, tasks):
    assert [box.text[5] for box in convert(tasks).boxes][:2] == ["2", "1"] and "not in the file" not in convert.notes


def test_each_phase_may_count_from_one(convert):
    outline = convert({"phases": [{"name": name, "tasks": [task(1), task(2, 1)]} for name in "AB"]})
    assert [(phase.title, len(phase.boxes)) for phase in outline.phases] == [("A", 2), ("B", 2)] and not convert.notes


def test_a_task_with_no_status_is_as_its_parent_or_phase_is(convert):
    phases = [{"tasks": [task(1, status="done", subtasks=["x"])]}, {"status": "cancelled", "tasks": ["y"]}]
    outline = convert({"phases": phases, "tasks": [{"title": "z", "skipped": True}]})
    assert [(box.done, box.skip) for box in outline.boxes] == [
        *((False, "it was skipped"), (True, None), (True, None), (False, "it was cancelled"))
    ]


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ([task(1, status="done", passes=False)], "“t1” is open, as its flag says, despite the status “done”"),
        ([task(1, status="blocked", passes=True)], "“t1” is ticked, as its flag says, despite the status “blocked”"),
        ([task(1, status={"name": "Done"})], "status “name: Done” are open"),
        ([task(1, subtasks=[task(7)]), task(2, 7)], "depends on 7, which is not in the file"),
        ([task(1), task(1), task(2, 1)], "More than one task is called 1"),
        ({"phases": [{"tasks": ["a"]}, {"name": "Later"}]}, "under `phases` that have no tasks"),
        ({"tasks": ["a"], "bugs": [task(1)]}, "under `bugs` have a status"),
    ],
)
def test_what_is_in_doubt_is_said(convert, data, note):
    convert(data)
    assert note in convert.notes


def test_details_are_kept_in_their_order(convert):
    [box] = convert("- {title: a…, metadata: {created: 1, files: !!set {e, d, c, b, a}}}", "t.yaml").boxes
    assert box.details.replace("-", "").split() == ["Metadata:", "Files:", *"edcba"]


def test_tags_subtasks_and_statuses(convert):
    subtasks = [task(1, 2), task(2, status="done"), task(3, "1.4"), task(4)]
    master = [task(1, status="done", subtasks=subtasks), task(2, 1, status="cancelled")]
    outline = convert(
        {"master": {"tasks": master, "metadata": {}}, "next": {"tasks": [task(1, testStrategy="Try it")]}}
    )
    assert [box.text.partition(":")[0][5:] for box in outline.boxes] == ["1", "1.1", "1.2", "1.4", "1.3", "2", "1"]
    assert [box.text for box in outline.boxes if not box.open] == ["Task 1.2: t2", "Task 2: t2"]
    assert (outline.phases[-1].needs, outline.boxes[-1].checks[0].text) == ([], "Try it")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ('{"tasks": [\n{"title": "a"},\n]}', "t.json", r"t.json:[23]: this is not valid JSON"),
        ("tasks:\n\t- a\n", "t.yaml", r"(?s)t.yaml:2: .*not tabs"),
        ("tasks:\n- title: a\n  completed: true\n  completed: false\n", "t.yaml", "t.yaml:2: .* twice"),
        ('{"tasks": ["a"], "tasks": ["b"]}', "t.json", "twice"),
        ("tasks: &a [*a]", "t.yaml", "too deeply"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
            "t.yml",
            "large",
        ),
        ("tasks: !!python/object/apply:os.getcwd []", "t.yaml", "not valid YAML"),
        ("[" * 100_000, "t.json", "too deeply"),
        ("", "t.yaml", "no tasks"),
        ({"name": "a package"}, "t.json", "no tasks"),
        ([{"passes": False}], "t.json", "no title"),
        ([{"title": "a", "passes": "partly"}], "t.json", "true or false"),
        ([task(1, 2), task(2, 1)], "t.json", "circle"),
        ("- [ ] a", "t.md", "needs no import"),
    ],
    ids=range(14),
)
def test_refusals_name_the_cause_and_write_nothing(convert, tmp_path, content, name, cause):
    with pytest.raises(ClewError, match=cause):
        convert(content, name)
    assert not (tmp_path / "PRD.md").exists()


PIECES = ["\n", "\r", "- [ ] ", "Run: ", "Verify:", "`x`", "Gate: `x`", "```", "<!--", "-->", "## State", "human", "\\"]
PIECES += [
    " ",
    "**",
    "Skip: x",
    "<br>",
    "|---|",
    "a|b",
    "Success Criteria",
    "---",
    "\0",
    "\t",
    "Actions:",
    "1. ",
    "word",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), max_examples=150)
@given(st.lists(hostile, min_size=8, max_size=8))
def test_imported_text_is_never_a_command_a_field_or_a_box(tmp_path_factory, texts):
    a, b, c, d, e, f, g, h = texts
    folder = tmp_path_factory.mktemp("import")
    story = {"title": f"t{a}", "description": b, "criteria": [c], f"{d}?": {e: [f, [g]]}, "phase": h}
    (folder / "t.json").write_text(json.dumps({"name": d, "goal": e, f"{g}?": f, "tasks": [story, {"title": "last"}]}))
    outline = import_file(folder / "t.json", folder / "PRD.md").plan.outline
    assert len(outline.boxes) == 2 and not outline.fields.gates
    assert all(not box.run and box.open and {check.kind for check in box.checks} <= {"prose"} for box in outline.boxes)
