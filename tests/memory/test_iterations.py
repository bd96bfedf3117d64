from datetime import date

import pytest

from clew.memory import Memory
from clew.memory.iterations import Filing
from clew.memory.job_memory import JobMemory
from clew.memory.layout import LAYOUTS
from clew.memory.prompting import for_prompt
from clew.memory.restoring import restore_logs

from support.world import FAKE_KEY, HONEST, WAIT_FOR_GO, boxes, plan, until

LOG = f"memory/{date.today()}.md"


def write(w, contents):
    for path, content in contents.items():
        w.write(path, content)


def file_report(root, filing):
    return JobMemory(root, "PRD.md").file_report(filing)


def refresh_state(root, plan, state, next_action, blockers, over=None):
    return JobMemory(root, plan).refresh_state(state, next_action, blockers, over or {})


def report(n, accepted=True):
    taught = {"decisions": [f"Chose {n}."], "dead_ends": [f"Tried {n}."], "lessons": [f"Learned {n}."]}
    return Filing(f"Task {n}.", "done", "It works", f"Task {n + 1}", **taught, accepted=accepted)


def test_a_project_with_no_memory_gets_none(inside):
    root = inside.repo
    assert not JobMemory(root, "PRD.md").holds("TOOLS.md") and for_prompt(root, "x", 999) == ("", "", [])
    assert file_report(root, report(1)) == refresh_state(root, "PRD.md", "a", "b", []) == {}


def test_which_files_are_memory(inside):
    Memory().init("index")
    paths = ["memory/new.md", "memory/archive/2020-01.md", "sessions/2020-01-01.md", "memory/a.py", "TOOLS.md"]
    assert [JobMemory(inside.repo, "PRD.md").holds(path) for path in paths] == [True, True, True, False, False]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_report_is_returned_not_written(inside, layout):
    Memory().init(layout)
    inside.setup("")
    contents = file_report(inside.repo, report(1)._replace(summary=f"key {FAKE_KEY}\n# heading"))
    assert inside.clean() and FAKE_KEY.encode() not in b"".join(contents.values())
    write(inside, contents)
    briefing = Memory().brief()
    assert [briefing.count(mark) for mark in ("Chose 1.", "Tried 1.", "Learned 1.")] == [1, 1, 1]
    assert Memory().check() == []


def test_a_refused_attempt_changes_only_the_log(inside):
    Memory().init()
    contents = file_report(inside.repo, report(1, accepted=False))
    write(inside, contents)
    assert list(contents) == [LOG] and "Tried 1." in Memory().brief() and "Chose 1." not in Memory().brief()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_prompts_stay_bounded_and_start_alike(inside, layout):
    memory = Memory()
    memory.init(layout)
    for n in range(30):
        memory.add("constraint", f"Rule {n} must hold, for a reason that takes some words to give")
    lasting = []
    for n in range(120):
        write(inside, file_report(inside.repo, report(n)))
        prompt = for_prompt(inside.repo, f"Task {n + 1}", 8_000)
        assert len(prompt.lasting.encode()) + len(prompt.recent.encode()) <= 8_000
        assert f"Learned {n}." in prompt.lasting + prompt.recent and f"Task {n}." in prompt.recent
        lasting.append(prompt.lasting)
    assert sum(map(str.__eq__, lasting, lasting[1:])) >= 75
    assert "Rule 29 " in lasting[0] and all(text.startswith(lasting[0]) for text in lasting)
    assert for_prompt(inside.repo, "architecture", 8_000).lasting == lasting[-1] and memory.check() == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_plans_state_is_replaced_and_nobody_elses(inside, layout):
    Memory().init(layout)
    Memory().add("state", "MINE")
    write(inside, refresh_state(inside.repo, "plans/a b--c.md", "OTHER", "", []))
    pending = file_report(inside.repo, report(1))
    write(inside, pending | refresh_state(inside.repo, "PRD.md", "1 of 2", "SECOND", ["STUCK"], pending))
    assert "STUCK" in Memory().brief() and "Learned 1." in Memory().brief()
    assert refresh_state(inside.repo, "PRD.md", "1 of 2", "SECOND", ["STUCK"]) == {}
    write(inside, refresh_state(inside.repo, "PRD.md", "Finished", "", []))
    marks = ("MINE", "OTHER", "Finished", "1 of 2", "SECOND", "STUCK", "<!--")
    assert [mark for mark in marks if mark in Memory().brief()] == ["MINE", "OTHER", "Finished"]


OLD = b"# Day\n\n- one\n  - detail\n- two\n"


@pytest.mark.parametrize(
    ("now", "restored"),
    [
        (None, OLD),
        (OLD[:-3], OLD),
        (b"# Day\n\n- new\n", OLD + b"- new\n"),
        (b"# Day\n\n- two\n- new\n", OLD + b"- new\n"),
        (OLD + b"- new\n", None),
        (OLD.replace(b"- one", b"- new\n- one"), None),
    ],
)
def test_a_log_only_grows(inside, now, restored):
    if now is not None:
        inside.write(LOG, now)
    assert restore_logs(inside.repo, [LOG, "notes.md"], lambda _: OLD).get(LOG) == restored


def test_a_banks_log_comes_back_into_the_agents_file(inside):
    Memory().init("bank")
    path = Memory().add("log", "EARLIER").path
    old = (inside.repo / path).read_bytes()
    inside.write(path, "# Progress\n\n## What works\n- ADDED\n")
    restored = restore_logs(inside.repo, [path], lambda _: old)[path]
    assert b"EARLIER" in restored and b"ADDED" in restored


def test_a_link_is_followed_inside_the_repository_only(inside):
    inside.sh("mkdir docs; echo '# M' > docs/notes.md; ln -s docs/notes.md MEMORY.md; ln -s $SIDE memory")
    assert list(file_report(inside.repo, report(1))) == ["docs/notes.md"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_memory_that_git_ignores_keeps_its_log_and_its_origins(inside, layout):
    Memory().init(layout)
    log = Memory().add("log", "EARLIER").path
    script = f'echo "- MINE" > {log}; {HONEST}; echo "Learning: Taught by $T"'
    inside.setup(plan(boxes(2)), script, {".gitignore": "*.md\n!PRD.md\n"})
    inside.run().exits(0)
    assert all(mark in inside.read(log) for mark in ("EARLIER", "MINE", "Taught by out/t1")) and inside.clean()
    assert [origin.iteration for origin in Memory().why("Taught by")] == ["1", "2"]


def test_a_run_marks_an_entry_once_its_file_changes(inside):
    files = {"MEMORY.md": "# M\n- The limit is in `a/b.py`\n", "a/b.py": "1\n"}
    inside.setup(plan(boxes(3)), f"[ $T = out/t2 ] && echo 2 > a/b.py; {HONEST}", files)
    inside.run().exits(0)
    assert ["[stale: `a/b.py` changed" in call.prompt for call in inside.calls()] == [False, False, True]


def test_the_line_that_announces_a_task_hides_no_older_note(inside):
    task = "Rework the quarterly invoice export for Danish resellers"
    for day, text in (("2020-01-01", "Each invoice is ROUNDED"), ("2021-01-01", "B"), ("2022-01-01", "C")):
        inside.write(f"memory/{day}.md", f"- {text}\n")
    write(inside, file_report(inside.repo, report(1)._replace(next_action=task)))
    write(inside, refresh_state(inside.repo, "PRD.md", "1 of 2", task, []))
    assert "ROUNDED" in for_prompt(inside.repo, task, 8_000).recent


def test_a_prompt_holds_all_of_a_persons_latest_session(inside):
    Memory().init("index")
    inside.write("sessions/2024-01-01.md", "".join(f"- Point {n}.\n" for n in range(20)))
    assert "Point 0." in for_prompt(inside.repo, "x", 8_000).recent


@pytest.mark.parametrize(("jobs", "work"), [("1", 'echo "Result: done"'), ("1", HONEST), ("2", HONEST)])
def test_what_a_person_adds_during_a_run_is_kept(w, jobs, work):
    notes = {"MEMORY.md": "# M\n## Blockers\n- LIFTED\n"}
    w.setup(plan("- Parallel: yes\n" + boxes(2)), f"touch $SIDE/up; {WAIT_FOR_GO}; {work}", notes)
    runner = w.start("--jobs", jobs)
    assert until((w.side / "up").exists)
    w.clew("memory", "add", "--kind", "constraint", "MEANWHILE").exits(0)
    w.clew("memory", "add", "--kind", "fact", FAKE_KEY).exits(2)
    assert "No entry holds" in w.clew("memory", "add", "--kind", "fact", "x", "--replaces", "zebra").exits(2).err
    w.clew("memory", "resolve", "LIFTED").exits(0)
    (w.side / "go").touch()
    runner.wait()
    assert "MEANWHILE" in w.read("MEMORY.md") and "LIFTED" not in w.read("MEMORY.md") and w.clean()
