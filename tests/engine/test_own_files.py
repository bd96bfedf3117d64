"""What clew writes into a repository never turns one of its gates red."""

import json

import pytest

from support import tools
from support.world import DONE, HONEST, boxes, plan

AWKWARD = (
    "Use *stars*, __init__.py and a_b_ <div> at https://example.com/a_b or me@example.com; [x][y] [a]() (b)[c] | ~~z~~",
    "1. `  spaced ` and a lone ` tick,  two  spaces \\ & &amp; # + 日本語 " + "long " * 30,
    "* starts like a list",
    "# starts like a heading",
)
LINTERS = "prettier --check . && markdownlint ."
NO_TYPO = "! grep -rq --exclude-dir=.git 'te[h] '"


def says(w, *texts):
    labels = ("Learning", "Decision", "Handoff", "Follow-up", "Dead end")
    report = [f"Summary: {texts[0]}", *(f"{label}: {text}" for label in labels for text in texts)]
    (w.side / "report").write_text("\n".join(report) + "\n")
    return '\ncat "$SIDE/report"'


def formatted(w):
    tools.use(w, "prettier", "markdownlint")
    w.sh("prettier --write PRD.md PROMPT.md .prettierrc; git commit -qam format")
    assert w.passes(LINTERS), w.sh(f"({LINTERS}) 2>&1")


def assert_still_formatted(w):
    assert w.passes(LINTERS), w.sh(f"({LINTERS}) 2>&1; prettier -l . | while read f; do prettier $f | diff $f -; done")


@pytest.mark.outside
@pytest.mark.parametrize("layout", ["journal", "bank", "index"])
def test_the_plan_and_the_memory_pass_prettier_and_markdownlint(w, layout):
    body = boxes(1) + "- [ ] Read {item}\n  - For each: `*.txt`\n- [ ] Do the hard thing\n  - Verify: `test -e hard`\n"
    steps = "; ".join(f"echo 'Step: {text}'" for text in AWKWARD[:2])
    script = f'[ $CLEW_ROLE = split ] && {{ {steps}; exit; }}; date +%N > made$CLEW_ITERATION; [ -z "$T" ] || work; [[ $CLEW_ACTION != *spaced* ]] || touch hard'
    w.clew("memory", "init", "--layout", layout).exits(0)
    w.setup(plan(body), script + DONE + says(w, *AWKWARD), {"a_b_.txt": ""})
    formatted(w)
    w.run("--max-iterations", "4").exits(4)
    assert_still_formatted(w)
    w.clew("tell", AWKWARD[0]).exits(0)
    w.run().exits(0)
    w.clew("undo", "1").exits(0)
    w.clew("memory", "add", "--kind", "blocker", AWKWARD[0] + " again").exits(0)
    w.clew("memory", "resolve", "again").exits(0)
    w.clew("rules", "add", AWKWARD[0], "--path", "*.py").exits(0)
    w.clew("audit", "--no-agent").exits(0)
    assert_still_formatted(w)


@pytest.mark.outside
@pytest.mark.parametrize(
    "settings", [{}, {".prettierrc": '{"useTabs": true, "printWidth": 120, "proseWrap": "always"}'}]
)
def test_a_loops_record_passes_them(w, settings):
    w.setup(plan(boxes(1)), "date +%N > made" + says(w, "Short", *AWKWARD), {"PROMPT.md": "# Go on\n", **settings})
    formatted(w)
    for _ in range(2):
        w.clew("loop", "PROMPT.md", "--max-iterations", "2", *w.agent_flags).exits(4)
    assert_still_formatted(w)


@pytest.mark.outside
@pytest.mark.parametrize("flags", [(), ("--full",)])
def test_a_new_plan_passes_them(w, flags):
    tools.use(w, "prettier", "markdownlint")
    w.write("Makefile", "test:\n")
    w.clew("init", *flags).exits(0)
    assert_still_formatted(w)


@pytest.mark.outside
def test_a_persons_own_mistakes_are_still_found(w):
    w.setup(plan(boxes(2), "- Gate: `prettier --check .`"), HONEST + says(w, *AWKWARD))
    formatted(w)
    assert "refuses" not in w.run().exits(0).out and len(w.calls()) == 2
    w.write("PRD.md", w.read().replace("## Objective\n\n", "## Objective\n"))
    assert not w.passes("prettier --check .") and not w.passes("markdownlint .")


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_notes_that_a_gate_refuses_stay_out_of_its_sight_and_reach_the_next_agent(w, flags):
    w.clew("memory", "init").exits(0)
    script = f'{NO_TYPO} || touch "$SIDE/was-red"; first || work{DONE}'
    check = "- [ ] Create out/t1\n  - Verify: `test -e out/t1 || { printf 'te%s end' h; false; }`\n"
    w.setup(plan(check + boxes(1, start=2), f"- Gate: `{NO_TYPO}`"), script + says(w, "teh LESSON-MARK"))
    assert "refuses some of clew's notes" in w.run(*flags).exits(0).out
    assert w.passes(NO_TYPO) and not (w.side / "was-red").exists() and w.clean()
    assert len(w.calls()) == 3 and "teh LESSON-MARK" in w.calls()[2].prompt and "teh end" in w.calls()[1].prompt


@pytest.mark.outside
@pytest.mark.parametrize("label", ["", "**Tasks:**\n\n"])
def test_plain_notes_that_are_long_or_repeated_need_no_retreat(w, label):
    body = f"{label}- [ ] Read {{item}}\n  - For each: `*.txt`\n- [ ] Do the hard thing\n  - Verify: `test -e hard`\n"
    steps = "echo 'Step: Edit __init__.py'; echo 'Step: Make it'"
    script = f'[ $CLEW_ROLE = split ] && {{ {steps}; exit; }}; date +%N > made; [ "$CLEW_ACTION" != "Make it" ] || touch hard'
    w.clew("memory", "init").exits(0)
    w.setup(
        plan(body, "- Gate: `prettier --check .`"), script + DONE + says(w, "plain words " * 9), {f"{'n' * 84}.txt": ""}
    )
    formatted(w)
    assert "refuses" not in w.run().exits(0).out


def test_a_gate_that_is_tried_on_the_notes_is_a_recheck_with_a_key_of_its_own(w):
    w.setup(plan(boxes(1), f"- Gate: `{NO_TYPO}`"), HONEST + says(w, "teh lesson"))
    events = map(json.loads, w.run("--json").exits(0).out.splitlines())
    failed = [
        event for event in events if event["event"] == "check" and event["text"] == NO_TYPO and not event["passed"]
    ]
    assert {(event["stage"], event["on_notes"]) for event in failed} == {("recheck", True)}


def test_a_gate_that_is_tried_on_the_notes_is_not_shown_as_failing(w):
    w.setup(plan(boxes(1), f"- Gate: `{NO_TYPO}`"), HONEST + says(w, "teh lesson"))
    assert "✗" not in w.run().exits(0).out


@pytest.mark.parametrize("guard", ["hook", "index"])
def test_a_hook_or_a_search_of_gits_index_is_kept_green_too(w, guard):
    gate = "- Gate: `! git grep -q --cached 'te[h] '`" if guard == "index" else ""
    w.setup(plan(boxes(3), gate), HONEST + says(w, "teh lesson"))
    w.hook("pre-commit", NO_TYPO if guard == "hook" else "true")
    w.run().exits(0)
    assert len(w.calls()) == 3


def test_a_note_that_was_sent_between_runs_does_not_refuse_the_next(w):
    w.setup(plan(boxes(2), f"- Gate: `{NO_TYPO}`"))
    w.run("--once").exits(4)
    w.clew("tell", "use teh thing").exits(0)
    w.run().exits(0)
    assert "use teh thing" in w.calls()[1].prompt and w.passes(NO_TYPO)


def test_a_persons_own_comment_for_prettier_stays(w):
    w.setup(
        plan("- [ ] Read {item}\n  - For each: `*.txt`\n\n<!-- prettier-ignore -->\n\n## Odd   title\n"),
        "touch x" + DONE,
        {"a.txt": ""},
    )
    w.run().exits(0)
    assert "<!-- prettier-ignore -->\n\n## Odd" in w.read()


def test_a_loops_notes_that_a_gate_refuses_reach_the_next_round(w):
    w.setup("unused", "date +%N > made" + says(w, "teh LESSON-MARK"), {"PROMPT.md": "Go on.\n"})
    w.clew("loop", "PROMPT.md", "--max-iterations", "2", "--gate", NO_TYPO, *w.agent_flags).exits(4)
    assert w.passes(NO_TYPO) and "teh LESSON-MARK" in w.calls()[1].prompt
    assert json.loads(w.read("docs/loops/prompt/state.json"))["rounds"] == 2


def test_a_gate_that_refuses_even_a_tick_stops_the_run_before_the_next_agent(w):
    w.setup(plan(boxes(2), r"- Gate: `! grep -q '^- .x' PRD.md`"))
    assert "what clew must write in PRD.md" in w.run().exits(3).out and len(w.calls()) == 1 and w.made() == 1


def test_complete_means_that_the_gates_pass_on_the_last_commit(w):
    w.setup(plan(boxes(1), "- Gate: `! git log -1 --format=%s | grep Finish`"))
    assert "fails on the final files" in w.run().exits(3).out and w.status()["signal"] == "BLOCKED_NEED_HUMAN"
