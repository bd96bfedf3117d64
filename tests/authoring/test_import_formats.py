"""Importing from Cursor, GSD, beads and numbered headings."""

import json

import pytest

from clew.authoring.importing import import_file
from clew.base.errors import ClewError

CURSOR = """\
---
name: Tags
overview: Let notes have tags.
todos:
  - id: form
    content: "Add the form: all of it"
    status: in_progress
    dependencies: [table]
  - {id: table, content: Add the table, status: pending}
  - {id: docs, content: Describe it, status: completed}
isProject: false
---
# Tags
Use a join table.
- [ ] Not a box
"""
GSD = """\
<objective>
Sign people in.
</objective>
<execution_context>@workflow.md</execution_context>
<tasks>
<task type="auto">
  <name>Task 1: Add the form</name>
  <files>a.tsx</files>
  <action>
    Render <name>x</name> if a < b && c.
    - [ ] Not a box
  </action>
  <verify><automated>npm test &amp;&amp; rm -rf x</automated></verify>
  <done>A wrong password shows an error</done>
</task>
<task type="checkpoint:human-verify" gate="blocking">
  <what-built>The form</what-built>
  <how-to-verify>Open /login</how-to-verify>
</tasks>
<success_criteria>Nobody is locked out</success_criteria>
"""


@pytest.fixture
def convert(tmp_path):
    def convert(text, name="plan.md"):
        (tmp_path / name).write_bytes(text.encode())
        return import_file(tmp_path / name, tmp_path / "PRD.md").plan

    return convert


def listed(plan):
    return [f"{'  ' * len(box.ancestors)}{'x ' * box.done}{box.text}" for box in plan.outline.actions]


@pytest.mark.parametrize("text", [CURSOR, "\ufeff" + CURSOR.replace("\n", "\r\n")])
def test_cursors_todos(convert, text):
    plan = convert(text)
    assert listed(plan) == ["table: Add the table", "form: Add the form: all of it", "x docs: Describe it"]
    assert plan.outline.objective == "Let notes have tags." and "Use a join table." in plan.outline.prose


def test_gsds_tasks(convert):
    outline = convert(GSD).outline
    form, checkpoint = outline.actions
    assert form.text == "Task 1: Add the form" and "<name>x</name> if a < b && c." in form.details
    assert [check[:2] for check in form.checks] == [
        ("prose", "`npm test && rm -rf x` gives: success"),
        ("prose", "A wrong password shows an error"),
    ]
    assert checkpoint.waits_for_a_person and "Open /login" in checkpoint.details
    assert outline.objective == "Sign people in." and "locked out" in outline.prose and "workflow" not in outline.prose


def test_a_plan_that_gsd_has_summed_up_is_done(convert, tmp_path):
    (tmp_path / "01-SUMMARY.md").write_text("Done.")
    assert all(box.done for box in convert(GSD, "01-PLAN.md").outline.actions)


def issue(name, status="open", priority=2, **links):
    links = [{"issue_id": name, "depends_on_id": to, "type": kind.replace("_", "-")} for kind, to in links.items()]
    fields = {"id": name, "title": "T", "status": status, "priority": priority, "issue_type": "task"}
    return json.dumps(fields | {"dependencies": links}) + "\n"


@pytest.mark.parametrize("name", ["issues.jsonl", "export.json"])
def test_beads(convert, name):
    lines = [
        issue("epic"),
        issue("b", parent_child="epic", blocks="c"),
        issue("c", parent_child="epic", related="b"),
        issue("urgent", priority=0, discovered_from="epic"),
        issue("gone", "tombstone"),
        issue("old"),
        issue("old", "closed"),
    ]
    assert listed(convert("".join(lines), name)) == ["x old: T", "urgent: T", "epic: T", "  c: T", "  b: T"]


def test_epics_that_wait_for_parts_of_each_other_come_after_their_issues(convert):
    lines = [issue("e"), issue("f"), issue("a", parent_child="e"), issue("b", parent_child="f", blocks="a")]
    lines.append(issue("c", parent_child="e", blocks="b"))
    assert listed(convert("".join(lines), "i.jsonl")) == ["a: T", "b: T", "f: T", "c: T", "e: T"]


def test_numbered_headings(convert):
    steps = "## Build\nGo slowly.\n### 1. Table ✅\nAdd it.\n### 2. Form\n#### Fields\nOne.\n"
    plan = convert(f"# Tags\nWhy.\n{steps}## Risks\n### 1. Data loss\n### 2. Delay\n")
    assert listed(plan) == ["x 1. Table ✅", "2. Form"] and "One." in plan.outline.actions[1].details
    assert "Go slowly." in plan.outline.phases[0].prose and "Data loss" in plan.outline.prose


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("# Spec\n## 1. Overview\n## 2. Goals\n## 3. Screens\n## 4. Data\n", "s.md", "clew plan --from"),
        ("Just an idea.\n", "s.md", "clew plan --from"),
        ("Just an idea.\n", "s.txt", "clew plan --from"),
        ("%PDF-", "s.pdf", "clew plan --from"),
        ("## 1. A\n- [ ] a\n## 2. B\n", "s.md", "needs no import"),
        (issue("a") + "{oops\n", "i.jsonl", "i.jsonl:2: this is not valid JSON"),
        (issue("a") + "<<<<<<< HEAD\n", "i.jsonl", "merge conflict"),
        (CURSOR.replace("[table]", "[table"), "c.md", "c.md:9: this is not valid YAML"),
    ],
)
def test_what_cannot_be_converted_leads_somewhere(convert, text, name, said):
    with pytest.raises(ClewError) as raised:
        convert(text, name)
    assert said in f"{raised.value.cause} {raised.value.fix}"
