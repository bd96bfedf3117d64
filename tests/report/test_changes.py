"""The report says what changed, and says of no check that it passed unless that very check did."""

import json
import re

import pytest

from clew.report import dependencies, html

from support.world import HONEST, boxes, plan


def report(w, *args):
    return json.loads(w.clew("report", "--json", *args).exits(0).out)


def test_it_leads_with_the_changes_folds_what_was_fixed_and_ends_with_the_way_on(w):
    script = f"""case $T in
      *1) first && {{ echo WRONG-MARK > wrong; exit; }}; rm -f wrong; echo 'httpx>=1' >> requirements.txt; seq 50 > big.py;;
      *2) echo "Result: blocked"; echo "Question: Which **colour**?"; exit;;
    esac; {HONEST}; echo "Summary: Wrote it"; echo "Decision: Chose httpx" """
    w.setup(plan(boxes(2)), script, {"requirements.txt": "click\n", "MEMORY.md": "# Memory\n"})
    w.run().exits(3)
    data, text = report(w), w.clew("report").out
    assert [(one["files"], one["decisions"]) for one in data["changes"]] == [
        (["big.py", "out/t1", "requirements.txt"], ["Chose httpx"])
    ]
    assert data["dependencies"] == [{"name": "httpx", "file": "requirements.txt", "action": "1.1"}]
    assert [one["file"] for one in data["read_first"]] == ["requirements.txt", "big.py", "out/t1"]
    assert text.split("\n## ")[1].startswith("What changed\n\n- **1.1 Create out/t1.** Wrote it")
    assert "Attempts refused" not in text and "1 refused attempt, fixed since" in text
    assert "Which **colour**?" in text and text.endswith("```sh\nclew run PRD.md\n```\n")


@pytest.mark.parametrize(
    ("edit", "evidence"),
    [
        ("s/grep -qx ok/grep -q ok/", [None]),
        ("s/^- Gate: `true`/- Gate: `true; true`/", ["verified"]),
        (r"s/^- \[x\] Create out.t1/- [x] Also this\n  - Verify: `true`\n&/", [None, "verified"]),
    ],
)
def test_after_an_edit_nothing_says_that_the_new_check_passed(w, edit, evidence):
    w.setup(plan(boxes(1), "- Gate: `true`"))
    w.run().exits(0)
    w.sh(f"sed -i '{edit}' PRD.md; git commit -qam Edit")
    assert w.evidence() == evidence and w.status()["signal"] == "CONTINUE"
    assert "every check passes" not in (w.clew("report").out + w.clew("status").out + w.clew("status", "--all").out)
    assert "every check passes" in w.run().exits(0).out and w.evidence() == evidence and len(w.calls(None)) == 1
    assert report(w)["evidence"]["outdated"] == (evidence == [None])


def test_a_tick_by_hand_does_not_bring_back_old_evidence_or_pass_a_review(w):
    w.setup(plan(boxes(1) + "- [x] Write well\n  - Verify: It reads well\n"))
    assert "Nothing has tried all the checks of 1.2" in w.run().exits(0).out
    w.sh(r"sed -i 's/\[x\] Create/[ ] Create/' PRD.md")
    w.clew("tell", "Again, please").exits(0)
    w.sh(r"sed -i 's/\[ \] Create/[x] Create/' PRD.md")
    assert w.evidence() == [None, None]


def test_a_note_leaves_a_finished_plan_finished_and_can_be_withdrawn(w):
    w.setup(plan(boxes(1)))
    w.run().exits(0)
    for note in ("Use tabs", "Use spaces"):
        w.clew("tell", note).exits(0)
    assert "More than one" in w.clew("tell", "--withdraw", "use").exits(2).err
    assert "Use spaces" in w.clew("tell", "--withdraw", "absent").exits(2).err
    assert "Give a few words" in w.clew("tell", "--withdraw", "").exits(2).err
    w.clew("tell", "--withdraw", "TABS").exits(0)
    w.write("dirty", "x")
    w.clew("tell", "Waits in the inbox").exits(0)
    w.clew("tell", "--withdraw", "inbox").exits(0)
    shown = w.clew("status").out
    assert "TASK_COMPLETE" in shown and "Use spaces" in shown and "tabs" not in shown and "message" not in shown


def test_a_loop_has_a_row_and_a_report(w):
    w.setup("unused\n", 'echo x >> log; echo "Summary: Added a line"', {"tidy.md": "Tidy up.\n- [ ] Not a plan\n"})
    w.sh("git rm -q PRD.md; git commit -qm 'No plan'")
    w.clew("loop", "tidy.md", *w.agent_flags, "--until", "test $(wc -l < log) = 2").exits(0)
    listed = json.loads(w.clew("status", "--all", "--json").out)
    assert listed["plans"] == [] and [(one["loop"], one["state"], one["iteration"]) for one in listed["loops"]] == [
        ("tidy", "complete", 2)
    ]
    assert "2 rounds" in w.clew("status", "--all").out
    assert [one["files"] for one in report(w)["changes"]] == [["log"], ["log"]]
    assert "**Round 2.** Added a line" in w.clew("report").out
    w.clew("report", "--html", "../loop.html").exits(0)


@pytest.mark.parametrize(
    ("path", "text", "wanted"),
    [
        (
            "pyproject.toml",
            '[project]\ndependencies=["A_b>=1"]\n[project.optional-dependencies]\nx=["c[d]"]\n[tool.hatch]\npackages=["src"]',
            "a-b c",
        ),
        (
            "pyproject.toml",
            '[dependency-groups]\ndev=["a", {include-group="x"}]\n[tool.poetry.dependencies]\nb="1"',
            "a b",
        ),
        (
            "web/package.json",
            '{"dependencies": {"@a/b": "1"}, "devDependencies": {"c": "1"}, "scripts": {"d": ""}}',
            "@a/b c",
        ),
        ("Cargo.toml", "[dependencies]\na={version='1'}\n[target.x.dev-dependencies]\nb='1'", "a b"),
        (
            "go.mod",
            "module x.y/z\nrequire a.b/c v1.0.0\nrequire (\n\td.e/f v1.0.0\n\tg.h/i v1.0.0 // indirect\n)\n",
            "a.b/c d.e/f",
        ),
        ("requirements/dev.txt", "# a\r\n-r b.txt\r\nc==1  # why\r\nd\r\nhttps://x/y.whl\r\n", "c d"),
        ("Gemfile", "source 'x'\ngem 'a', '1'\n", "a"),
        ("package.json", "{broken", None),
        ("uv.lock", "", None),
    ],
)
def test_the_packages_that_a_manifest_names(path, text, wanted):
    assert dependencies.named_in(path, text) == (wanted and set(wanted.split()))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("**Step 1:** add *one* `a*b`", "<strong>Step 1:</strong> add <em>one</em> <code>a*b</code>"),
        ("see __init__.py, src/*.py and *.md or *.txt", "see __init__.py, src/*.py and *.md or *.txt"),
        ('[docs](https://x.test/a "hidden")', "docs (<code>https://x.test/a</code>) hidden"),
        ("[a](javascript:alert(1)) **<b>x**", "[a](javascript:alert(1)) **&lt;b&gt;x**"),
        ("a_b_c 2 * 3 * 4 C:\\.x &lt;", "a_b_c 2 * 3 * 4 C:\\.x &amp;lt;"),
    ],
)
def test_inline_markdown_is_rendered_and_nothing_is_lost(text, wanted):
    assert html.environment().from_string("{{ text | prose }}").render(text=text) == wanted


def test_a_box_has_one_id_throughout_after_another_is_inserted(w):
    script = 'case $(grep -c "^- \\[x" PRD.md) in 0) touch a;; 1) touch b;; 2) touch new;; esac; echo "Result: done"'
    w.setup("# Job\n\n- [ ] Add a\n- [ ] Add b\n", script)
    w.run().exits(0)
    w.write("PRD.md", w.read("PRD.md").replace("- [x] Add a", "- [ ] Add new\n- [x] Add a"))
    w.run().exits(0)
    data = report(w)
    ids = {box["text"]: box["id"] for box in data["phases"][0]["actions"]}
    assert {one["text"]: one["action"] for one in data["changes"]} == ids and ids["Add a"] == "1.2"
    assert data["read_first"][0]["why"].startswith("no check proves 1.2") and data["read_first"][0]["file"] == "a"
    assert [one["action"] for one in data["iterations"]] == ["1.1", "1.2", "1.1"]


def test_the_command_for_a_limit_works_as_printed(w):
    w.setup(plan(f"- Max iterations: 1\n{boxes(2)}"))
    w.run().exits(3)
    (decision,) = report(w)["decisions"]
    assert decision["kind"] == "limit" and w.passes(f"EDITOR=true VISUAL= {decision['command']}")


def test_a_question_whose_answer_is_waiting_is_not_asked_again(w):
    w.setup(plan(boxes(1)), 'echo "Result: blocked"; echo "Question: Which colour?"')
    w.run().exits(3)
    assert "YOUR ANSWER" in w.clew("report").out and "YOUR ANSWER" in w.clew("status").out
    w.write("half-done", "The tree is dirty, so the answer has to wait.")
    w.clew("tell", "--action", "1.1", "Blue").exits(0)
    said, text = w.clew("status").out, w.clew("report").out
    assert "You have answered 1.1." in said and "Your answer is kept" in text and "YOUR ANSWER" not in said + text


def test_an_id_that_the_plan_gives_is_shown_once(w):
    script = 'first && exit 1; echo "Result: blocked"; echo "Question: Which colour?"'
    w.setup("# Job\n\n- [ ] T003 Paint it\n  - Verify: `test -e paint`\n", script)
    w.run().exits(3)
    w.clew("report", "--html", "../page.html").exits(0)
    for text in (w.clew("report").out, w.clew("status", "--all").out, re.sub(r"<[^>]*>", "", w.read("../page.html"))):
        assert "T003" in text and "Paint it" in text and not re.search(r"T003\W+T003", text)
