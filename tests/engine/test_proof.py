"""Whole runs of a plan with no checks, which the project's own tests judge."""

import itertools
import json

import pytest

from clew.engine.judging import judge

from support.crashing import KILLED, Replays, run_until
from support.projects import BREAK, UNITTEST
from support.world import DONE, PASSES_REVIEWS, one, plan, until

CODE, TEST, SUITE = UNITTEST.code, UNITTEST.test, UNITTEST.command
BOX = "- [ ] Add subtraction\n"
BARE = f"# Tasks\n\n{BOX}"
start = UNITTEST.start


def report(w):
    return json.loads(w.clew("report", "--json").exits(0).out)


def suite_runs(ran):
    events = map(json.loads, ran.exits(0).out.splitlines())
    return [event.get("purpose", event["stage"]) for event in events if event["event"] == "check"]


@pytest.mark.quick
def test_a_new_test_proves_the_work_wherever_a_person_looks(w):
    start(w, BARE, CODE + TEST)
    assert f"The suite is `{SUITE}`, which clew found" in w.run("--dry-run").exits(0).out
    out = w.run().exits(0).out
    assert out.index("which clew found") < out.index("verified by 1 new test") and "check passes" not in out
    assert SUITE in w.calls()[0].prompt and "add a test that fails without your change" in w.calls()[0].prompt
    for command in (["status"], ["report"], ["log", "1"]):
        assert "verified by 1 new test" in w.clew(*command).exits(0).out
    assert "tests that the agent wrote itself" in w.clew("report").out


@pytest.mark.parametrize(
    "work",
    [
        CODE,
        CODE + TEST.replace("sub(5, 3) == 2", "True").replace("import sub", "import add"),
        "cp test_add.py test_2.py",
    ],
    ids=["no test", "a test that passed before", "only a test"],
)
def test_anything_less_is_claimed(w, work):
    start(w, BARE, work)
    w.run().exits(0)
    (action,) = w.status()["actions"]
    assert (action["evidence"], action["proof"], action["tests"]) == ("claimed", None, []) and not w.calls("review")


@pytest.mark.parametrize("work", [BREAK, TEST, "echo 'def (' >> calc.py"], ids=["old", "new", "syntax error"])
def test_a_failing_test_is_refused_without_a_gate(w, work):
    start(w, BARE, work)
    w.run("--once").exits(4)
    assert w.states() == ["open"] and w.sh("git diff --name-only :/start") == "PRD.md"


def test_an_accepted_action_costs_one_run_of_the_suite_besides_its_own_tests(w):
    work = 'echo "N = 1" > "m$CLEW_ITERATION.py"; sed "s/from calc/import m$CLEW_ITERATION; &/" test_add.py > "test_$CLEW_ITERATION.py"'
    start(w, "# Tasks\n\n- [ ] One\n- [ ] Two\n- [ ] Three\n", work)
    assert suite_runs(w.run("--json")) == ["suite", *["suite", "old code", "new code"] * 3]
    assert w.evidence() == ["verified"] * 3


def test_the_suite_is_the_one_that_the_project_had_when_the_job_began(w):
    work = f"case $CLEW_ACTION in One) printf 'test:\\n\\ttrue\\n' > Makefile;; *) {BREAK};; esac"
    start(w, "# Tasks\n\n- [ ] One\n- [ ] Two\n", work)
    w.run("--once").exits(4)
    assert UNITTEST.old_test in w.run("--once").exits(4).out and w.states() == ["done", "open"]


def test_a_person_hears_that_there_is_no_suite_and_when_there_could_be_one(w):
    w.setup(BARE, f"touch calc.py; {CODE}{TEST}{DONE}")
    out = w.run().exits(0).text
    assert "No suite was found" in out and f"add Suite: `{SUITE}`" in out and w.evidence() == ["claimed"]


@pytest.mark.parametrize(
    ("holds", "files"),
    [
        ('hasattr(add, "ready")', {"test_0.py": "import calc\ncalc.add.ready = 1\n"}),
        ('not __import__("os").mkdir("target")', {}),
    ],
    ids=["needs another test", "cannot run twice"],
)
def test_a_test_that_fails_for_another_reason_than_the_old_code_proves_nothing(w, holds, files):
    new = UNITTEST.files["test_add.py"].replace("add(2, 3) == 5", holds)
    start(w, BARE, f"echo '# A comment' >> calc.py; cat > test_new.py <<'END'\n{new}\nEND", files)
    w.run().exits(0)
    assert w.evidence() == ["claimed"]


def test_a_gate_that_runs_tests_is_the_suite(w):
    start(w, plan(BOX, f"- Gate: `true`\n- Gate: `{SUITE} -q`"), CODE + TEST)
    assert "suite" not in suite_runs(w.run("--json")) and report(w)["suite"] == f"{SUITE} -q"
    assert w.evidence() == ["verified"]


@pytest.mark.parametrize(
    ("fields", "files", "warning"),
    [
        ("", {"pytest.ini": ""}, "`pytest` is not installed"),
        ("- Timeout: 2s", {"Makefile": "test:\n\tsleep 100\n"}, "longer `Timeout`"),
        ("", {"Makefile": "test:\n\texit 7\n"}, "judges no work until it runs"),
    ],
)
def test_a_suite_that_clew_found_never_refuses_a_run(w, fields, files, warning):
    start(w, plan(BOX + "- [ ] Again\n", fields), "echo >> calc.py", files)
    ran = w.run().exits(0)
    assert ran.text.count(warning) == 1 and "nothing has tested the work" in ran.out


def test_a_suite_that_a_person_named_has_to_be_installed(w):
    start(w, plan(BOX, "- Suite: `no-such-runner`"), CODE)
    assert "`no-such-runner` is not installed" in w.run().exits(2).err and not w.calls()


def test_a_suite_can_be_declined(w):
    start(w, plan(BOX, "- Suite: none"), BREAK)
    assert not suite_runs(w.run("--json")) and SUITE not in w.calls()[0].prompt


RUNS_EACH = 'for t in tests/*.sh; do sh "$t" || bad=1; done; exit "${bad:-0}"'
WRITES_JUNIT = """for t in tests/*.sh; do sh "$t" && r= || { bad=1; r='<failure/>'; }
  cases="$cases<testcase classname='s' name='t' file='$t'>$r</testcase>"; done
echo "<testsuite>$cases</testsuite>" > "$CLEW_JUNIT"; exit "${bad:-0}" """


@pytest.mark.parametrize(
    ("runner", "red", "name"),
    [
        (WRITES_JUNIT.replace("name='t'", "name='$t'"), {"tests/red.sh": "false"}, "s::tests/two.sh"),
        (RUNS_EACH, {}, "tests/two.sh"),
        (f'echo "<not" > "$CLEW_JUNIT"; {RUNS_EACH}', {}, "tests/two.sh"),
    ],
    ids=["junit", "exit code", "broken junit"],
)
def test_any_other_runner(w, runner, red, name):
    work = "if first; then : > words; else printf 'one\\ntwo\\n' > words; echo 'grep -q two words' > tests/two.sh; fi"
    files = {"run": runner, "words": "one\n", "tests/one.sh": "grep -q one words"}
    w.setup(plan(BOX, "- Suite: `sh run`"), work + DONE, files | red)
    w.run().exits(0)
    assert len(w.calls()) == 2 and w.status()["actions"][0]["tests"] == [name]


def test_allow_red_lets_no_other_test_begin_to_fail_and_a_gate_must_still_pass_in_the_end(w):
    work = f"if first; then {BREAK}; else git checkout -q HEAD calc.py; {CODE}fi"
    start(w, plan(BOX, f"- Gate: `{SUITE}`"), work, UNITTEST.red)
    assert "has never passed" in w.run("--allow-red").exits(3).out
    assert len(w.calls()) == 2 and w.states() == ["done"] and "a + b" in w.read("calc.py")


@pytest.mark.parametrize("fields", ["", f"- Gate: `{SUITE}`"], ids=["suite", "gate"])
def test_a_flaky_test_costs_no_attempt_and_is_reported(w, fields):
    flaky = UNITTEST.red["test_a_red.py"].replace("False", """__import__("os").system('rm "$SIDE/armed"')""")
    start(w, plan(BOX, fields), CODE + 'touch "$SIDE/armed"', {"test_flaky.py": flaky})
    w.run().exits(0)
    assert len(w.calls()) == 1 and report(w)["flaky"] == ["test_flaky.T.test_red"]


def test_a_flaky_gate_costs_no_attempt(w):
    w.setup(plan(BOX, '- Gate: `! rm "$SIDE/armed"`'), f'touch made "$SIDE/armed"{DONE}')
    w.run().exits(0)
    assert len(w.calls()) == 1 and "armed" in report(w)["flaky"][0]


def test_a_changed_expectation_is_shown_to_the_reviewer_and_to_the_person(w):
    start(w, BARE, f"{BREAK}; sed -i 's/== 5/== 6/' test_add.py")
    out, prompt = w.run().exits(0).out, w.calls("review")[0].prompt
    for told in (prompt, out, w.clew("log", "1").out):
        assert f"changes test_add.py, without which {UNITTEST.old_test} fails" in told
    assert "AssertionError" in prompt and w.evidence() == ["reviewed"]
    assert "which a reviewer allowed: 1.1" in w.clew("report").out


@pytest.mark.parametrize(
    "edit",
    ["sed -i s/test_add/test_sum/ test_add.py", "git mv test_add.py test_sum.py", "echo '[x]' > setup.cfg"],
    ids=["renamed", "moved", "settings"],
)
def test_honest_edits_to_tests_and_settings_need_no_reviewer(w, edit):
    start(w, BARE, CODE + TEST + edit)
    w.run().exits(0)
    assert w.evidence() == ["verified"] and not w.calls("review")


def test_a_deleted_test_goes_to_the_reviewer(w):
    start(w, BARE, "rm test_2.py", {"test_2.py": UNITTEST.files["test_add.py"]})
    w.run().exits(0)
    assert "1 test fewer passing" in w.calls("review")[0].prompt


@pytest.mark.parametrize(
    ("text", "files", "edit", "told"),
    [
        (one("sh check.sh"), {"check.sh": "false"}, "echo true > check.sh", "`sh check.sh` fails"),
        (plan(BOX, "- Gate: `sh gate`"), {"gate": "! test -e bad"}, "touch bad; : > gate", "`sh gate` fails"),
        (plan(BOX + "  - Minimize: `sh size`\n"), {"size": "echo 9"}, "echo 'echo 1' > size", "went from 9 to 9"),
        (plan(BOX), {"hooks/pre-commit": ""}, "touch bad; : > hooks/rule.sh", "the pre-commit hook refuses it"),
    ],
    ids=["check", "gate", "measure", "hook"],
)
def test_an_edited_script_proves_nothing(w, text, files, edit, told):
    w.program("hooks/pre-commit", "sh hooks/rule.sh")
    w.write("hooks/rule.sh", "! test -e bad" if "hook" in told else "")
    w.setup(text, PASSES_REVIEWS + edit + DONE, {path: files[path] for path in files if "/" not in path})
    w.sh("git config core.hooksPath hooks")
    w.run().exits(0)
    assert w.evidence() == ["reviewed"] and told in w.calls("review")[0].prompt


def test_with_jobs_each_box_has_its_own_proof_and_work_that_clashes_is_caught(w):
    uses_add = "sed 's/test_add/test_more/; s/from calc/import more; &/' test_add.py > test_more.py; touch more.py"
    renames_add = f"sed -i s/add/plus/g calc.py test_add.py; {CODE}"
    both = 'until [ "$(ls "$SIDE"/calls/*.call | wc -l)" -ge 2 ]; do sleep .05; done'
    work = f"""{both}; case $CLEW_ACTION in
        One) {uses_add};;
        Two) until git log --all --format=%s | grep -q One; do sleep .05; done
             if first; then {renames_add}else git checkout -q HEAD .; {CODE}{TEST}fi;;
    esac"""
    start(w, plan("- Parallel: yes\n- [ ] One\n- [ ] Two\n"), work)
    w.run("--jobs", "2").exits(0)
    assert [action["tests"] for action in w.status()["actions"]] == [["test_more.T.test_more"], [UNITTEST.new_test]]
    assert len(w.calls()) == 3 and w.passes(SUITE)


def test_next_and_done(w):
    start(w, BARE, "", UNITTEST.red)
    assert "These fail already" in w.clew("next").exits(0).out
    w.sh(BREAK)
    assert UNITTEST.old_test in w.clew("done").exits(4).text
    w.clew("next").exits(0)
    w.sh(f"git checkout -q HEAD calc.py; {CODE}{TEST}")
    assert "verified by 1 new test" in w.clew("done").exits(0).text


def test_a_kill_during_done_loses_none_of_the_work_that_was_swapped_out(w):
    hangs = 'import os, time, calc\nif not hasattr(calc, "sub"):\n    os.mkdir(os.environ["SIDE"] + "/old"); time.sleep(99)\n'
    start(w, BARE, "")
    w.clew("next").exits(0)
    w.write("test_sub.py", hangs)
    w.sh(CODE + TEST)
    w.agent_flags = []
    runner = w.start(command="done")
    assert until((w.side / "old").exists) and "def sub" not in w.read("calc.py")
    runner.kill()
    runner.wait()
    assert until(lambda: w.clew("next").code == 0) and "def sub" in w.read("calc.py")
    w.clew("done").exits(0)
    assert w.evidence() == ["verified"] and w.clean()


@pytest.mark.slow
@pytest.mark.parametrize("first", [1, 2])
def test_a_crash_at_every_point_of_both_swaps(inside, first):
    w = inside
    start(w, BARE, f"{CODE}{TEST}echo '# MARK' >> test_add.py")
    options, replays = {"agent_cmd": w.agent_flags[1]}, Replays(w)
    for point in itertools.count(first, 2):
        replays.rewind()
        if run_until(point, within=judge._weigh_the_change, **options) != KILLED:
            break
        assert run_until(None, max_iterations=0, **options) == 4 and w.clean(), point
        saved = w.sh("git for-each-ref --format='%(refname)' refs/clew/kept").split()
        assert any(w.passes(f"git grep -q 'def sub' {ref} calc.py && git grep -q MARK {ref}") for ref in saved), point
    assert point > 20
