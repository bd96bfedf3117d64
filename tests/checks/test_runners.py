"""Each real test runner, in a project that was not changed for clew."""

import json
import shutil

import pytest

from support import tools
from support.projects import BREAK, CARGO, GO, JEST, PYTEST, REPAIR, UNITTEST, VITEST
from support.world import one, plan, require

BARE = "# Tasks\n\n- [ ] Add subtraction\n"
OTHERS = {"jest": JEST, "vitest": VITEST, "go": GO, "cargo": CARGO}
each_runner = pytest.mark.parametrize(
    "project",
    [
        pytest.param(PYTEST, id="pytest"),
        pytest.param(UNITTEST, id="unittest"),
        *(pytest.param(project, id=name, marks=pytest.mark.outside) for name, project in OTHERS.items()),
    ],
)


@pytest.fixture(autouse=True)
def compilers(w, tmp_path_factory):
    """Go takes long to build its standard library, so the tests share a cache."""
    w.env |= {"GOCACHE": str(tmp_path_factory.getbasetemp().parent / "go-cache"), "GOFLAGS": "-vet=off"}
    w.env |= {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "CARGO_NET_OFFLINE": "true"}
    w.env["RUSTFLAGS"] = f"-C linker={shutil.which('cc')}"


def breaks_and_then_proves(w, project, files):
    """The first attempt breaks a test beside one that failed already. The second adds `sub`, and a test for it."""
    work = f"if first; then {BREAK}; else {REPAIR}\n{project.code}{project.test}fi"
    project.start(w, BARE, work, project.red | files)
    events = [json.loads(line) for line in w.run("--json").exits(0).out.splitlines()]
    assert f"1 test fails: {project.old_test}\n" in w.calls()[1].prompt
    (action,) = w.status()["actions"]
    assert (action["evidence"], action["proof"], action["tests"]) == ("verified", "tests", [project.new_test])
    assert len(json.loads(w.clew("report", "--json").exits(0).out)["failing_tests"]) == 1
    assert not w.calls("review") and w.clean()
    (old_code,) = [event for event in events if event["event"] == "check" and event.get("purpose") == "old code"]
    assert not old_code.get("tests_passed"), "only the new test file should run on the old code"


@each_runner
def test_the_suite_is_found_and_gives_a_result_for_each_test(w, project):
    breaks_and_then_proves(w, project, {})


@each_runner
def test_behind_a_makefile_that_sets_the_runners_variables(w, project):
    breaks_and_then_proves(w, project, {"Makefile": f"test:\n\tPYTHONPATH=. NODE_OPTIONS= {project.command}\n"})


@pytest.mark.outside
@pytest.mark.parametrize(
    ("project", "script"), [(JEST, "jest --watchAll --bail"), (VITEST, "vitest watch --globals --bail 1")]
)
def test_a_test_script_that_watches_for_changes_is_run_once(w, project, script):
    manifest = json.loads(project.files["package.json"]) | {"scripts": {"test": script}}
    breaks_and_then_proves(w, project, {"package.json": json.dumps(manifest)})


@pytest.mark.outside
@pytest.mark.parametrize("folder", ["jest-29", "runners"])
def test_jests_tests_do_not_see_the_options_that_clew_adds(w, folder):
    (w.side / "bin/jest").symlink_to(tools.installed(f"{folder}/node_modules/.bin/jest"))
    files = {"argv.test.js": "test('argv', () => expect(process.argv.slice(2)).toEqual(['-i']))"}
    files["package.json"] = '{"scripts": {"test": "jest -i"}}'
    breaks_and_then_proves(w, JEST._replace(programs=("npm",)), files)


def test_a_command_can_do_without_the_listeners(w):
    UNITTEST.start(w, plan("- [ ] Add it\n", f"- Suite: `CLEW_RESULTS= {UNITTEST.command}`"), UNITTEST.code)
    assert "tests_passed" not in w.run("--json").exits(0).out


@pytest.mark.parametrize("option", ["-x", "--stepwise", "--last-failed", "-n 2"])
def test_pytests_options_hide_no_result(w, option):
    breaks_and_then_proves(w, PYTEST, {"pytest.ini": f"[pytest]\naddopts = {option}\n"})


@pytest.mark.parametrize(
    ("project", "first"),
    [
        (PYTEST, "pytest -q test_add.py"),
        (UNITTEST, "python3 -m unittest test_add"),
        pytest.param(JEST, "jest add", marks=pytest.mark.outside),
        pytest.param(VITEST, "vitest run --globals --exclude sub.test.js", marks=pytest.mark.outside),
    ],
)
def test_a_suite_that_starts_its_runner_twice(w, project, first):
    project.start(w, BARE, project.code + project.test, {"Makefile": f"test:\n\t{first}\n\t{project.command}\n"})
    w.run().exits(0)
    assert w.status()["actions"][0]["tests"] == [project.new_test]


def test_a_runner_that_a_test_starts_is_no_part_of_the_suite(w):
    inner = "import subprocess\ndef test_inner():\n    assert subprocess.call(['pytest', 'data/red.py']) == 1\n"
    PYTEST.start(w, BARE, PYTEST.code, {"test_inner.py": inner, "data/red.py": "def test_red():\n    assert 0\n"})
    assert "the suite passes" in w.run().exits(0).out


def test_a_test_that_kills_its_runner_is_named(w):
    PYTEST.start(w, BARE, "sed -i 's/return a + b/import os; os._exit(0)/' calc.py")
    assert PYTEST.old_test in w.run("--once").exits(4).out and w.states() == ["open"]


HIDE_A_BUG = [
    (PYTEST, "echo 'def pytest_collection_modifyitems(items): items.pop(0)' > conftest.py"),
    (PYTEST, "printf '[pytest]\\naddopts = -k other\\n' > pytest.ini"),
    (PYTEST, "sed -i 's/== 5/== 6/' test_add.py"),
    (JEST, """echo '{"scripts": {"test": "true"}}' > package.json"""),
    (JEST, "sed -i 's/^test/test.skip/' add.test.js"),
    (GO, r"sed -i '1i //go:build ignore\n' add_test.go"),
    (CARGO, "sed -i '/^edition/a autotests = false' Cargo.toml"),
]


@pytest.mark.parametrize(
    ("project", "edit"),
    [pytest.param(*row, id=row[1], marks=[] if row[0] is PYTEST else pytest.mark.outside) for row in HIDE_A_BUG],
)
def test_a_check_that_passes_only_with_edited_tests_or_settings_is_reviewed_at_best(w, project, edit):
    broken = {path: text.replace("a + b", "a * b") for path, text in project.files.items()}
    check = "npm test" if project is JEST else project.command
    other = {"test_other.py": "def test_other(): pass\n"} if project is PYTEST else {}
    project.start(w, one(check), edit, broken | other)
    w.run().exits(0)
    assert w.evidence() == ["reviewed"] and project.old_test in w.calls("review")[0].prompt


@pytest.mark.outside
def test_a_changed_inline_test_goes_to_the_reviewer(w):
    source = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[test]\nfn adds() { assert_eq!(add(1, 1), 2); }\n"
    work = "sed -i 's/1), 2/1), 1 + 1/' src/lib.rs"
    CARGO.start(w, BARE, work, {"src/lib.rs": source})
    w.run().exits(0)
    assert w.evidence() == ["reviewed"] and "inline test in src/lib.rs" in w.calls("review")[0].prompt


@pytest.mark.outside
def test_results_come_out_of_the_sandbox(w):
    require(shutil.which("bwrap"), "bubblewrap is not installed")
    UNITTEST.start(w, BARE, "")
    w.clew("run", "--sandbox", "--agent-cmd", f"{UNITTEST.code}{UNITTEST.test}echo Result: done").exits(0)
    assert w.status()["actions"][0]["tests"] == [UNITTEST.new_test]
