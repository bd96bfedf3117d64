"""New facts retire old ones, and what is stale is stale everywhere."""

import json
import re
from datetime import date, timedelta

import pytest

from clew.memory import Memory
from clew.memory.layout import LAYOUTS

from support.world import HONEST, boxes, plan

OLD = date.today() - timedelta(days=40)


def printed(text, verb):
    return re.findall(rf"clew memory {verb} .*", text)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_new_next_action_replaces_the_last(inside, layout):
    memory = Memory()
    memory.init(layout)
    memory.add("state", "The shop is open")
    memory.add("state", "Next: write the terms")
    assert "Retired from" in str(memory.add("state", "Next: price the plans"))
    assert "write the terms" not in memory.brief() and "The shop is open" in memory.brief()


@pytest.mark.parametrize(("by_hand", "stays"), [("- Ring the bank\n", False), ("- Ring the bank\n- Sign it\n", True)])
def test_a_list_of_next_steps_by_hand_is_the_persons_to_prune(inside, by_hand, stays):
    inside.write("MEMORY.md", f"# M\n## Next steps\n{by_hand}")
    Memory().add("state", "Next: price the plans")
    assert ("Ring the bank" in inside.read("MEMORY.md")) == stays


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("decision", "The newsletter runs on Quillpost", "The newsletter runs on Mailbarn"),
        ("fact", "The Pro plan costs $12 a month", "Pro plan's price is now $15"),
        ("preference", "Use British spelling", "Prefers American spelling"),
        ("state", "Checkout is half built", "Search works"),
    ],
)
def test_a_rival_is_shown_with_a_command_that_replaces_it(inside, kind, old, new):
    memory = Memory()
    memory.add(kind, old)
    assert "contradict" not in str(memory.add("decision", "Invoices are stored in Postgres"))
    assert "contradict" not in str(memory.add("decision", "Sessions are stored in Redis"))
    said = str(memory.add(kind, new))
    assert old in said and len(memory.rivals()) == 1 and memory.check() == []
    inside.sh(printed(said, "add")[0])
    assert old not in memory.brief() and memory.brief().count(new) == 1 and not memory.rivals()


@pytest.mark.quick
def test_advice_changes_no_exit_code_and_no_json_and_can_be_settled(w):
    w.write("MEMORY.md", "# M\n- The Pro plan costs $12 a month\n")
    w.clew("memory", "add", "--kind", "fact", "The Pro plan costs $9 a month for schools").exits(0)
    assert json.loads(w.clew("memory", "check", "--json").exits(0).out) == []
    w.sh(printed(w.clew("memory", "check").exits(0).out, "confirm")[0])
    assert "The memory is clean." in w.clew("memory", "check").exits(0).out


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Pass `-v` to it", "Pass `-V` to it"),
        ("Pass -v to it", "Pass -V to it"),
        ("The offset is 5", "The offset is -5"),
        ("Call `user_id`", "Call `user id`"),
        ("Call getUser first", "Call getuser first"),
        ("Match `*.md`", "Match `.md`"),
        ("Test `a != b`", "Test `a = b`"),
        ("10:30 is the stand-up", "11:30 is the stand-up"),
    ],
)
def test_one_sign_digit_or_letter_makes_another_entry(inside, one, other):
    memory = Memory()
    assert memory.add("fact", one).added and memory.add("fact", other).added and not memory.add("fact", other).added
    memory.resolve(one)
    assert other in memory.brief() and f": {one}" not in memory.brief()


def test_an_agent_names_what_its_decision_replaces_and_undo_brings_that_back(w):
    w.clew("memory", "add", "--kind", "decision", "Mail goes through Postbox").exits(0)
    w.clew("memory", "add", "--kind", "constraint", "Never mail at night").exits(0)
    report = (
        r"printf 'Decision: Mail goes through Owl\nReplaces: through Postbox\nReplaces: at night\nReplaces: zebra\n'"
    )
    w.setup(plan(boxes(1)), f"{HONEST}; {report}")
    said = w.run().exits(0).text
    assert "Retired from MEMORY.md: Mail goes through Postbox" in said and "for you to do" in said and "zebra" in said
    assert (
        "Replaces:" in w.calls()[0].prompt
        and "Postbox" not in w.read("MEMORY.md")
        and "at night" in w.read("MEMORY.md")
    )
    w.clew("undo", "1").exits(0)
    assert "Postbox <!--clew:decision-->" in w.read("MEMORY.md") and "Owl" not in w.read("MEMORY.md")
    assert "Postbox [stale" not in w.clew("memory", "brief").out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_undo_brings_back_only_what_its_iteration_retired(inside, layout):
    memory = Memory()
    memory.init(layout)
    for text in ("Prices are stored in euros", "Mail goes through Postbox", "Logs are kept for a week"):
        memory.add("decision", text)
    memory.resolve("stored in euros")
    memory.add("log", "Tried the green banner")
    replaces = r"Replaces: stored in euros\nReplaces: through Postbox\nReplaces: green banner\n"
    inside.setup(plan(boxes(2)), rf"{HONEST}; printf 'Decision: Use cents\nDecision: Use Owl\n{replaces}'")
    inside.run().exits(0)
    memory.add("decision", "Invoices go through Postbox")
    memory.resolve("Invoices go")
    inside.sh("git add -A; git commit -qm notes")

    def decided():
        texts = [inside.read(path) for path in inside.sh("git grep -l clew:decision").split() if "retired" not in path]
        return [words for words in ("euros", "Mail goes", "Invoices", "banner", "Logs") if words in "".join(texts)]

    inside.clew("undo", "2").exits(0)
    assert decided() == ["Logs"]
    inside.clew("undo", "1").exits(0)
    assert decided() == ["Mail goes", "Logs"]
    assert not memory.search("green banner", semantic=False)[0].retired


@pytest.mark.parametrize("ignored", ["", "MEMORY.md\nmemory/\n"])
def test_undo_leaves_a_decision_that_the_agent_only_repeated(w, ignored):
    w.write(".gitignore", ignored)
    w.clew("memory", "add", "--kind", "decision", "Mail goes through Postbox").exits(0)
    w.setup(plan(boxes(1)), rf"{HONEST}; printf 'Decision: Mail goes through Postbox\nDecision: Use cents\n'")
    w.run().exits(0)
    assert "cents" in w.read("MEMORY.md")
    w.clew("undo", "1").exits(0)
    assert "Postbox" in w.read("MEMORY.md") and "cents" not in w.read("MEMORY.md")


ODD = f"""\
# M
## Current state
- {OLD}: It's "half" built, at $5 <!--clew:state-->
## Next action
- {OLD}: --force the one and the same long start of a sentence, then A
- {OLD}: --force the one and the same long start of a sentence, then B
## Facts
- Parts
  - The limit is in `a/b.py`
  - This one is sound

| Name | Place |
|---|---|
| Limit | `a/b.py` |
"""


@pytest.mark.parametrize("verb", ["confirm", "resolve"])
def test_each_finding_quotes_its_entry_and_its_commands_work_as_printed(inside, verb):
    inside.setup("", files={"MEMORY.md": ODD, "a/b.py": "1"})
    inside.sh("echo 2 > a/b.py; git commit -qam change")
    findings = Memory().check()
    assert len(findings) == Memory().brief().count("[stale: ") == 5 and '“It\'s "half" built' in findings[0].message
    for finding in findings:
        inside.sh(printed(finding.fix, verb)[0])
    assert Memory().check() == [] and "[stale" not in Memory().brief() and "This one is sound" in Memory().brief()
    inside.sh("git add -A; git commit -qm settle; echo 3 > a/b.py; git commit -qam again")
    assert len(Memory().check()) == (2 if verb == "confirm" else 0)


def test_a_state_with_no_date_goes_by_its_commit_and_counts_once(inside):
    inside.write("MEMORY.md", "# M\n## Current state\n- Half built\n- No tests\n")
    inside.sh(f"git add -A; git commit -qm old --date {OLD}T12:00")
    assert [finding.message for finding in Memory().check()] == ["a current state 40 days old: “Half built”"]
    inside.write("MEMORY.md", inside.read("MEMORY.md") + "- Search works\n")
    assert Memory().check() == []


@pytest.mark.parametrize(
    ("kind", "text"),
    [("convention", "Changes are listed in `docs/news.md`"), ("lesson", "Always add a line to `docs/news.md`")],
)
def test_obeying_a_rule_does_not_make_it_stale(inside, kind, text):
    Memory().add(kind, text)
    inside.setup("", files={"docs/news.md": "1"})
    inside.sh("echo 2 > docs/news.md; git commit -qam obey")
    assert Memory().check() == []
    inside.sh("git rm -q docs/news.md; git commit -qm gone")
    assert [finding.kind for finding in Memory().check()] == ["path"]


@pytest.mark.quick
def test_an_old_next_action_fails_the_handoff_and_costs_no_call(w):
    sections = f"## Goal\nSell hats\n## Current state\nOpen\n## Commands\n`make`\n## Blockers\n## Next\n- {OLD}: Ship\n"
    w.setup("", files={"MEMORY.md": f"# M\n{sections}"})
    said = w.clew("memory", "handoff", *w.agent_flags).exits(3).out
    assert "next action: it is stale" in said and "40 days old" in said and not w.calls(None)


@pytest.mark.parametrize("verb", ["confirm", "resolve"])
def test_a_command_reaches_each_copy_of_a_nested_bullet_and_no_other_bullet(inside, verb):
    notes = "# M\n- Modules\n  - `a/b.py` has the cache\n    - CHILD\n  - SIBLING\n"
    inside.setup("", files={"MEMORY.md": notes, "TOOLS.md": notes, "a/b.py": "1", "memory/_template.md": notes[:3]})
    inside.sh("echo 2 > a/b.py; git commit -qam change")
    assert "cache [stale" in Memory().brief()
    inside.sh(printed(Memory().check()[0].fix, verb)[0])
    assert Memory().check() == [] and Memory().brief().count("SIBLING") == 2
    assert ("CHILD" in Memory().brief()) == (verb == "confirm")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_replacing_a_lists_only_entry_leaves_no_stray_comment(inside, layout):
    Memory().init(layout)
    for n in range(3):
        paths = {
            Memory().add("state", f"Next: step {n} " + "word " * 30).path,
            Memory().add("decision", f"Choice {n} " + "word " * 30, replaces=f"Choice {n - 1}" if n else None).path,
        }
    assert not any("prettier-ignore -->\n\n" in inside.read(path) for path in paths)
