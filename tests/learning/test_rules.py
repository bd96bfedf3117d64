import json

import pytest

from clew.base import frontmatter
from clew.base.errors import ClewError
from clew.learning import rulebook
from clew.memory import rules

from support.world import FAKE_KEY, HONEST, WAIT_FOR_GO, boxes, plan, until


def listed(w):
    return {rule["name"]: rule for rule in json.loads(w.clew("rules", "--json").exits(0).out)}


def test_rules_load_where_they_apply_and_their_uses_are_counted(w):
    files = {
        ".clew/rules/always.md": "ALWAYS-MARK\n",
        ".clew/rules/path.md": "---\npaths: ['out/t2*']\n---\nPATH-MARK\n",
        ".clew/rules/word.md": "---\nkeywords: [gently]\n---\nWORD-MARK\n",
        ".clew/rules/source.md": "---\npaths: docs/**\n---\nSOURCE-MARK\n",
        ".clew/rules/idle.md": "---\nkeywords: [zebra]\n---\nIDLE-MARK\n",
        ".clew/rules/proposed.md": "---\nstatus: proposed\n---\nPROPOSED-MARK\n",
        ".clew/rules/retired.md": "---\nstatus: retired\n---\nRETIRED-MARK\n",
        "docs/a.txt": "a\n",
    }
    later = "### Phase 2: More\n- Sources: `docs/*`\n" + boxes(1, 3).replace("Create", "Gently create")
    w.setup(plan(boxes(2) + later), 'first || work; echo "Result: done"', files)
    w.run().exits(0)
    marks = [sorted(word for word in call.prompt.split() if word.endswith("-MARK")) for call in w.calls()]
    scoped = [[mark for mark in each if mark not in ("ALWAYS-MARK", "OBJECTIVE-MARK")] for each in marks]
    assert all("ALWAYS-MARK" in each for each in marks)
    assert scoped == [[], [], ["PATH-MARK"], ["SOURCE-MARK", "WORD-MARK"]]
    found = listed(w)
    assert found["always"]["outcomes"] == {"done": 3, "failed": 1} and found["path"]["uses"] == 1
    shown = w.clew("rules").out
    assert "4 uses: 3 done, 1 failed" in shown and 'idle  for "zebra"  never used' in shown


@pytest.mark.quick
def test_rules_past_the_budget_are_named_and_not_counted(w):
    w.setup(plan(boxes(1)), files={f".clew/rules/r{n}.md": f"RULE-{n} " + "word " * 350 for n in (1, 2)})
    w.run().exits(0)
    prompt = w.calls()[0].prompt
    assert "RULE-1" in prompt and "RULE-2" not in prompt and ".clew/rules/r2.md" in prompt
    assert listed(w)["r2"]["uses"] == 0 and "Give some of them paths or keywords" in w.clew("rules").out


def test_add_retire_and_activate(w):
    w.clew("rules", "add", "Quote every shell variable.", "--path", "*.sh", "--keyword", "no").exits(0)
    rule = listed(w)["quote-every-shell-variable"]
    assert (rule["status"], rule["paths"], rule["keywords"]) == ("active", ["*.sh"], ["no"])
    assert json.loads(w.clew("rules", "--json", "list").out) == [rule]
    w.clew("rules", "retire", "quote").exits(0)
    assert listed(w)["quote-every-shell-variable"]["status"] == "retired"
    assert "is active" in w.clew("rules", "activate", ".clew/rules/quote-every-shell-variable.md").exits(0).out
    assert "Did you mean" in w.clew("rules", "retire", "quote-evry-shell-variable").exits(2).err


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (" ", None, "empty"),
        (f"Use {FAKE_KEY}", None, "secret"),
        ("word " * 700, None, "room for"),
        ("be  BRIEF", None, "already"),
        ("Other", "../out", "cannot be"),
        ("Other", "Be-Brief", "already"),
    ],
)
def test_a_bad_rule_is_refused(inside, text, name, cause):
    rulebook.add(inside.repo, "Be brief")
    with pytest.raises(ClewError, match=cause):
        rulebook.add(inside.repo, text, name=name)
    assert len(rules.load(inside.repo)) == 1


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---\r\n# mine\r\nStatus: proposed # why\r\n---\r\nÉ", "---\r\n# mine\r\nStatus: retired # why\r\n---\r\nÉ"),
        ("---\npaths: [a]\n---\nstatus: x\n", "---\npaths: [a]\nstatus: retired\n---\nstatus: x\n"),
        ("---\n---\nText\n", "---\nstatus: retired\n---\nText\n"),
        ("Text\n", "---\nstatus: retired\n---\nText\n"),
    ],
)
def test_a_change_of_status_keeps_every_other_byte(inside, codec, before, after):
    inside.write(".clew/rules/a.md", before.encode(codec))
    rulebook.set_status(inside.repo, "a", "retired")
    assert (inside.repo / ".clew/rules/a.md").read_bytes() == after.encode(codec)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nstatus: proposed\nText\n", "a.md:1: the front matter is not closed"),
        ("---\nstatus: active\npaths: *.py\n---\nText\n", "a.md:3: the front matter is not valid YAML"),
        ("---\nstatus: draft\n---\nText\n", "`draft` is not a status"),
    ],
)
def test_a_broken_rule_is_named(text, cause):
    with pytest.raises(ClewError, match=cause):
        rules.parse("a", text.encode())


def test_settings_stay_as_written():
    assert frontmatter.settings("---\nkeywords: [no, 3.10]\n---\n", "a") == {"keywords": ["no", "3.10"]}


def test_a_briefing_gets_the_active_rules(inside):
    rulebook.add(inside.repo, "Avoid floats", keywords=["invoice"])
    rulebook.add(inside.repo, "Be\nbrief")
    rulebook.add(inside.repo, "Not yet", status="proposed")
    assert rules.for_briefing(inside.repo) == ["Be brief", 'For "invoice": Avoid floats']
    assert rules.for_briefing(inside.repo, "Mend the login") == ["Be brief"]


def test_changes_during_a_run_wait_for_its_boundary(w):
    w.setup(plan(boxes(2)), f'clew rules add "Mine" 2>> "$SIDE/refused"; {WAIT_FOR_GO}; {HONEST}')
    runner = w.start()
    assert until(lambda: (w.side / "refused").exists() and (w.side / "refused").read_text())
    for text in ("one two three four five six SEVEN", "one two three four five six EIGHT"):
        assert "Sent" in w.clew("rules", "add", text).exits(0).out
    assert not (w.repo / ".clew").exists() and len(listed(w)) == 2
    (w.side / "go").touch()
    assert runner.wait(120) == 0
    assert [("SEVEN" in call.prompt, "EIGHT" in call.prompt) for call in w.calls()] == [(False, False), (True, True)]
    assert "Only a person" in (w.side / "refused").read_text() and "mine" not in listed(w) and w.clean()
