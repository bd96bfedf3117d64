from datetime import date, timedelta

import pytest

from clew.memory import Memory

from support.world import FAKE_KEY

TODAY = date.today()


def lessons(count):
    return "".join(f"- Lesson {n} about widget number {n} and its quirks — 数据\n" for n in range(count))


@pytest.mark.parametrize("budget", [1, 10, 40, 120, 500, 4_000])
def test_the_budget_is_hard(inside, budget):
    inside.write("MEMORY.md", f"# M\n## Constraints\n- {'é' * 9_000}\n## Lessons\n{lessons(600)}")
    assert 0 < len(Memory().brief("widget", budget=budget).encode()) <= budget * 4


def test_constraints_blockers_and_the_newest_go_last(inside):
    text = (
        f"# M\n## Lessons\n{lessons(400)}## Constraints\n- HOLD\n## Blockers\n- STUCK\n## Misc\n{lessons(50)}- FOOT\n"
    )
    inside.write("MEMORY.md", text)
    inside.write(f"memory/{TODAY}.md", f"{lessons(2_000)}- LATEST\n")
    briefing = Memory().brief(budget=250, rules=["RULE"])
    assert all(mark in briefing for mark in ("HOLD", "STUCK", "Lesson 399 ", "FOOT", "LATEST", "RULE", str(TODAY)))
    assert "Lesson 200 " not in briefing and "entries of MEMORY.md" in briefing


def test_a_list_with_its_newest_at_the_top_keeps_its_top(inside):
    days = "".join(f"- {TODAY - timedelta(n)}: choice {n} and the reason for it\n" for n in range(200))
    inside.write("MEMORY.md", f"# M\n## Decisions\n{days}")
    assert "choice 0 " in Memory().brief(budget=200) and "choice 199 " not in Memory().brief(budget=200)


def test_a_task_brings_back_older_notes_and_cut_ones(inside):
    inside.write("MEMORY.md", f"# M\n## Lessons\n- The invoice job needs UTC\n{lessons(900)}")
    for day, text in (("2020-01-01", "Invoices are rounded"), ("2021-05-05", "B"), ("2022-02-02", "C")):
        inside.write(f"memory/{day}.md", f"# {day}\n\n- first\n- {text}\n")
    plain, asked = Memory().brief(), Memory().brief("fix the invoice total")
    assert "- B" in plain and "- C" in plain and "nvoice" not in plain
    assert "memory/2020-01-01.md:4: Invoices are rounded" in asked and "needs UTC" in asked


def test_a_log_dated_in_the_future_does_not_hide_todays(inside):
    for day in ("2998-01-01", "2999-01-01"):
        inside.write(f"memory/{day}.md", "- guessed\n")
    Memory().add("log", "REAL")
    assert "REAL" in Memory().brief()


def test_an_index_loads_only_what_the_task_calls_for(inside):
    inside.write("memory/INDEX.md", "| File | When |\n|---|---|\n| entities.md | Touching the database schema |\n")
    inside.write("memory/entities.md", "- ORDERS have lines\n")
    inside.write("memory/architecture.md", "- THREE tiers\n" + "- More on that\n" * 900)
    inside.write("memory/constraints.md", "- ALWAYS this\n")
    inside.write("sessions/2024-01-01.md", "- EARLIER\n")
    inside.write("sessions/2024-01-02.md", "- LATEST\n")
    marks = ("ORDERS", "THREE", "ALWAYS", "EARLIER", "LATEST")
    assert [mark for mark in marks if mark in Memory().brief("fix a typo")] == ["ALWAYS", "LATEST"]
    assert [mark for mark in marks if mark in Memory().brief("migrate the schema")] == ["ORDERS", "ALWAYS", "LATEST"]


@pytest.mark.parametrize("folder", ["cline_docs", ".kilocode/rules/memory-bank"])
def test_other_spellings_of_a_bank_are_used_in_place(inside, folder):
    inside.write(f"{folder}/active_context.md", "# Now\n## Waiting For\n- a key\n")
    assert Memory().add("blocker", "a lock").path == f"{folder}/active_context.md"
    assert f"- a key\n- {TODAY}: a lock" in Memory().brief()


def test_what_is_stale_is_marked(inside):
    notes = "# M\n- Login is in `app/auth.py`\n- Run `make lint`\n## Blockers\n- 2020-01-01: no licence\n"
    inside.setup("", files={"MEMORY.md": notes, "app/auth.py": "", "Makefile": "lint:\n"})
    assert Memory().brief().count("[stale:") == 1
    inside.sh("git rm -q app/auth.py; echo 'test:' > Makefile; git commit -qam gone")
    assert (
        "[stale: `app/auth.py` is gone]" in Memory().brief() and "`make lint` is not in Makefile]" in Memory().brief()
    )


def test_secrets_escapes_hints_and_blank_templates_stay_out(inside):
    inside.write("MEMORY.md", f"# M\n<!-- HINT -->\n- \x1b[2Jkey {FAKE_KEY}\n- **Database:** [which one]\n- [ ] task\n")
    assert Memory().brief().endswith("MEMORY.md\n- key [masked]\n- [ ] task\n")
    assert FAKE_KEY[:20] not in Memory().brief(budget=35)


def test_a_cited_file_that_changed_is_marked_until_its_entry_is_edited(inside):
    notes = "# M\n- `a/b.py` holds the limit\n- If it is slow, see `a/b.py`\n- `a/c.py` parses\n- Run `python a/b.py`\n"
    inside.setup("", files={"MEMORY.md": notes, "a/b.py": "1\n", "a/c.py": ""})
    assert "stale" not in Memory().brief()
    inside.sh("echo 2 > a/b.py; git commit -qam change")
    assert Memory().brief().count("[stale: `a/b.py` changed after this was written]") == 2
    inside.sh("sed -i.old 's/the limit/the new limit/' MEMORY.md; git commit -qam confirm")
    assert Memory().brief().count("[stale:") == 1


def test_an_undated_blocker_is_marked_by_its_commit(inside):
    inside.write("MEMORY.md", "# M\n## Blockers\n- no licence\n")
    inside.sh("git add -A; git commit -qm old --date 2020-01-01T12:00")
    assert "no licence [stale: " in Memory().brief()


def test_a_log_says_each_thing_once_and_older_logs_are_named(inside):
    for day in (1, 2, 3):
        inside.write(f"memory/2024-01-0{day}.md", "## Check\n- All the tests pass, as before\n- None\n" * 3)
    briefing = Memory().brief()
    assert (briefing.count("as before"), briefing.count("None")) == (1, 6) and "Left out: 1 older log." in briefing


def test_the_product_context_stands_in_for_an_unwritten_brief(inside):
    inside.write("memory-bank/productContext.md", "# Product\nSells HATS\n\n" + "More. " * 2_000)
    inside.write("memory-bank/projectbrief.md", "# Brief\n_The goals will be written here._\n")
    assert "HATS" in Memory().brief() and "goals" not in Memory().brief() and "Read when" not in Memory().brief()
    inside.write("memory-bank/projectbrief.md", "# Brief\nA shop\n")
    assert "HATS" not in Memory().brief()


def test_a_list_of_values_is_not_a_blank_template(inside):
    values = "- Ports: [8080]\n- Systems: [linux, macos]\n"
    blanks = "- Store: [e.g., Redis, none]\n- Feature: [name]\n  - Story:\n    - As a [role], I want [thing] soon\n"
    inside.write("MEMORY.md", f"# M\n{values}{blanks}")
    assert Memory().brief().endswith(f"MEMORY.md\n{values}")


def test_an_ascii_locale_costs_no_briefing(w):
    w.setup("", files={"MEMORY.md": "# M\n- MARK `docs/设计.md`, `docs/旧.md`\n", "docs/设计.md": ""})
    w.env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "MARK" in w.clew("memory", "brief").exits(0).out
