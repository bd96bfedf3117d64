"""What a person has added comes before what clew writes for itself."""

from datetime import date

import pytest

from clew.memory import Memory
from clew.memory.iterations import Filing
from clew.memory.job_memory import JobMemory
from clew.memory.layout import LAYOUTS

from support.world import HONEST, boxes, plan

TODAY = date.today()
FILLER = " ".join(["word"] * 40)


def save(w, files):
    for path, content in files.items():
        w.write(path, content)


def test_a_finished_plan_leaves_the_current_state(w):
    w.clew("memory", "init").exits(0)
    before = w.read("MEMORY.md")
    w.setup(plan(boxes(2)))
    w.run("--once").exits(4)
    assert "1 of 2 boxes" in w.read("MEMORY.md")
    w.run().exits(0)
    assert w.read("MEMORY.md") == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_run_displaces_a_persons_entry_and_archiving_is_announced(inside, layout):
    memory, told = Memory(), []
    memory.init(layout)
    for n in range(28):
        path = memory.add("preference", f"Mine{n} {FILLER}").path
    for n in range(25):
        job = JobMemory(inside.repo, f"p{n}.md", told.append)
        save(inside, job.file_report(Filing("Task", "done", "", "", lessons=[f"Theirs{n} {FILLER}"], accepted=True)))
        save(inside, job.refresh_state("1 of 2", "Go on", [], {}))
    text = inside.read(path)
    assert text.count("Mine") == 28 and "Theirs0 " not in text and text.count("1 of 2") <= 5
    assert any("went to" in remark for remark in told) and memory.check() == []


def test_in_a_bank_a_run_displaces_older_reports_and_not_a_persons_log_with_a_result(inside):
    memory = Memory()
    memory.init("bank")
    path = memory.add("log", "Mine. Result: it works").path
    older = "- 2020-01-02 10:00 {} <!--clew:log-->\n  - Result: done\n"
    inside.write(path, inside.read(path) + older.format("p.md 1.1 Older") + older.format("Loop Older, round 1"))
    for n in range(40):
        save(inside, JobMemory(inside.repo, "p.md").file_report(Filing(f"p.md 2.{n} Task", "done", FILLER, "")))
    assert "Mine" in inside.read(path) and "Older" not in inside.read(path)


def test_a_persons_new_entry_displaces_what_agents_reported_first(inside):
    memory = Memory()
    memory.add("decision", f"Mine {FILLER}")
    for n in range(30):
        report = Filing("Task", "done", "", "", lessons=[f"Theirs{n} {FILLER}"], accepted=True)
        save(inside, JobMemory(inside.repo, "p.md").file_report(report))
    for n in range(28):
        memory.add("fact", f"Mine{n} {FILLER}")
    assert inside.read("MEMORY.md").count("Mine") == 29


def test_many_entries_of_one_kind_leave_room_for_the_others(inside):
    memory = Memory()
    memory.add("preference", "British spelling")
    for n in range(60):
        memory.add("fact", f"Fact{n} {FILLER}")
    assert "British spelling" in inside.read("MEMORY.md") and "Fact0 " not in inside.read("MEMORY.md")


def test_what_the_released_version_left_is_cleared_and_what_it_pushed_out_comes_back(inside):
    states = "".join(
        f"- 2020-01-02: p{n}.md: Job: 1 of 1 boxes done (TASK_COMPLETE) <!--clew:state:p{n}.md-->\n" for n in range(50)
    )
    nexts = "".join(f"- 2020-01-02: p{n}.md: none <!--clew:next:p{n}.md-->\n" for n in range(50))
    inside.write("MEMORY.md", f"# M\n\n## Current state\n\n{states}\n## Next action\n\n{nexts}\n## Decisions\n")
    archived = (
        "- 2020-01-01: Amounts are in cents <!--clew:decision-->\n- 2020-01-01: Mail is free <!--clew:decision-->\n"
    )
    inside.write("memory/archive/2020-01.md", f"# Archived\n\n## From MEMORY.md: Decisions\n\n{archived}")
    inside.write("memory/archive/retired.md", "# Retired\n\n- 2020-01-01: Mail is free\n")
    memory = Memory()
    assert "p1.md" not in memory.brief() and memory.check() == []
    said = str(memory.add("fact", "It is written in Go"))
    assert "Removed 100 lines" in said and "1 entry came back" in said
    text = inside.read("MEMORY.md")
    assert "p1.md" not in text and "## Decisions\n\n- 2020-01-01: Amounts are in cents" in text and "Mail" not in text


def test_a_prompt_carries_each_lesson_once(w):
    lesson, ruled = "The cache must be cleared after a migration", "The mock server needs a fixed port"
    files = {"MEMORY.md": f"# M\n## Lessons\n- {lesson}\n- {ruled}\n", ".clew/rules/port.md": f"{ruled}\n"}
    report = (
        rf"printf 'Learning: {lesson}\nLearning: {ruled}\nDecision: Amounts are in cents\nDead end: Polling is slow\n'"
    )
    w.setup(plan(boxes(3)), f"{HONEST}; {report}", files | {"b.md": plan(boxes(1, 4))})
    w.run().exits(0)
    w.run("b.md").exits(0)
    for call in w.calls()[1:]:
        assert [call.prompt.count(text) for text in (lesson, ruled, "Amounts are in cents", "Polling is slow")] == [
            1
        ] * 4
