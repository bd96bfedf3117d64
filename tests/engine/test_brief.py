"""What a prompt holds, and how it stays bounded."""

import os
import re
from itertools import pairwise

import pytest

from clew.engine.prompts import Part, assemble
from clew.engine.prompts.settling import SettledStart

from support.world import FAKE_KEY, HONEST, boxes, plan


def test_an_action_comes_with_its_details_parents_and_prose(w):
    body = "PHASE-PROSE\n\n- [ ] PARENT-MARK\n  - [ ] Create out/t1\n    - DETAIL-MARK\n- [ ] NEXT-MARK\n- [ ] LATER-MARK\n"
    w.setup(plan(body + "\n### Phase 2: Other\nOTHER-PROSE\n\n- [ ] More\n", f"PLAN-PROSE {FAKE_KEY}"))
    w.run("--once").exits(4)
    prompt = w.calls()[0].prompt
    order = [
        prompt.index(mark)
        for mark in ("OBJECTIVE-MARK", "PLAN-PROSE", "PHASE-PROSE", "NEXT-MARK", "DETAIL-MARK", "PARENT-MARK")
    ]
    assert order == sorted(order) and not any(mark in prompt for mark in ("OTHER-PROSE", FAKE_KEY))


def test_the_cap_never_cuts_the_action_or_the_constraints_and_names_what_it_cut(w):
    filler = "Some prose that goes on.\n" * 4_000
    constraints = "".join(f"- Constraint {n} of a long list\n" for n in range(600))
    learnings = "".join(f"- Lesson number {n} of many\n" for n in range(900))
    w.setup(
        plan(f"{filler}\n{boxes(1)}", filler) + f"\n## Constraints\n{constraints}\n## Running Learnings\n{learnings}"
    )
    w.run("--once").exits(0)
    prompt = w.calls()[0].prompt
    assert len(prompt.encode()) <= 32_768 and constraints.strip() in prompt and "grep -qx ok out/t1" in prompt
    assert "number 899 " in prompt and "number 1 " not in prompt and "Learnings" in prompt.rpartition("Left out")[2]


def test_the_start_of_the_prompt_stays_the_same_within_a_phase(w):
    w.setup(plan(boxes(3)), f"{HONEST}; echo Learning: of $T", {"MEMORY.md": "# Memory\n\n- FACT-MARK\n"})
    w.run().exits(0)
    assert "FACT-MARK" in os.path.commonprefix([call.prompt for call in w.calls()])


def test_a_memory_log_that_an_agent_overwrites_comes_back(w):
    files = {"MEMORY.md": "# Memory\n", "memory/2026-01-05.md": "# 2026-01-05\n\n- EARLIER-MARK\n"}
    w.setup(plan(boxes(1)), f"echo '- NEWER-MARK' > memory/2026-01-05.md; {HONEST}", files)
    w.run().exits(0)
    assert (
        all(mark in w.sh("git show HEAD:memory/2026-01-05.md") for mark in ("EARLIER-MARK", "NEWER-MARK")) and w.clean()
    )


def test_the_start_of_a_prompt_seldom_changes_though_its_lists_grow():
    start, lessons = SettledStart(), [f"Lesson number {n} of many" for n in range(200)]
    divided = [start.divide([Part("Job", "text")], [Part("Learnings", lessons[:n])]) for n in range(200)]
    assert sum(earlier[0] != later[0] for earlier, later in pairwise(divided)) < 10
    for n, (settled, new) in enumerate(divided):
        assert re.findall(r"number (\d+)", assemble([*settled, *new])) == list(map(str, range(n)))


@pytest.mark.parametrize(("job", "lessons"), [("Changed", ["a", "b", "c"]), ("Job", ["a", "c"])])
def test_the_start_of_a_prompt_never_keeps_what_has_changed_or_gone(job, lessons):
    start, parts = SettledStart(), [Part("", job), Part("Learnings", lessons)]
    start.divide([Part("", "Job")], [Part("Learnings", ["a", "b"])])
    assert start.divide(parts[:1], parts[1:]) == (parts, [])


def test_a_lesson_is_not_repeated_from_the_memory(w):
    w.setup(plan(boxes(2)), f"{HONEST}; echo Learning: LESSON-MARK", {"MEMORY.md": "# Memory\n"})
    w.run().exits(0)
    assert (
        "LESSON-MARK" in w.read("MEMORY.md")
        and w.calls()[1].prompt.partition("Recent memory")[0].count("LESSON-MARK") == 1
    )
    assert "Lessons" not in w.calls()[1].prompt


def test_an_agent_is_told_where_its_action_stands_and_how_it_will_be_judged(w):
    body = "- [ ] Create out/t1\n  - Verify: `true`\n  - Gate: defer\n- [ ] Port {item}\n  - For each: `a*`\n"
    later = "### Phase 2: LATER-MARK\n- [ ] HIDDEN-MARK\n## Success Criteria\n- [ ] CRITERION-MARK\n"
    w.setup(plan(body + later, "- Gate: `test -d .`"), f"{HONEST}; echo Follow-up: FOLLOW-MARK", {"a": ""})
    w.hook("pre-commit", "true")
    w.run("--max-iterations", "2").exits(4)
    first, second = (call.prompt for call in w.calls())
    for told in ("CRITERION-MARK", "LATER-MARK", "- 1.2 Port FILE", "`true` (it passes already", "pre-commit hook"):
        assert first.count(told) == 1, told
    assert (
        "may leave them failing:\n- `test -d .`" in first and "{item}" not in first + second and "HIDDEN" not in first
    )
    assert "- FOLLOW-MARK" in second and "`test -d .` (the last action was allowed to leave it failing)" in second


def test_follow_ups_that_repeat_are_merged(w):
    said = "case $T in *1) t='The README needs a retry section';; *2) t='README: no section on retries or limits';; "
    said += "*) t='The README still needs a section on retries and proxies';; esac"
    w.setup(plan(boxes(3), "- Inspect: no"), f'{HONEST}; {said}; echo "Follow-up: $t"')
    assert "lists 2 follow-ups" in w.run().exits(0).out and "retries and proxies" in w.read()
