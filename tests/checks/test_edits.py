"""Telling the work from what judges it: what a command runs, and how each changed file is sorted."""

import pytest

from clew.checks.edits import sort_edits
from clew.checks.reach import only_inspects, reach, runs_tests

MANIFEST = '{"scripts": {"test": "%s"}, "dependencies": {"a": "%s"}}'
PROJECT = '[project]\nversion = "%s"\n[tool.pytest.ini_options]\naddopts = "%s"\n'


def reader(files):
    return lambda path: files.get(path, "")


def sort(before, after, command="true", counted=()):
    paths = [path for path in before | after if before.get(path) != after.get(path)]
    changes = {path: "A" if path not in before else "D" if path not in after else "M" for path in paths}
    return sort_edits(changes, reach([command], reader(before)), counted, reader(before), reader(after))


@pytest.mark.parametrize(
    ("command", "path", "others"),
    [
        ("sh check.sh", "check.sh", {}),
        ("CI=1 timeout 60 ./bin/check --all", "bin/check", {}),
        ("cd tools && python3 -u verify.py", "tools/verify.py", {}),
        ("uv run python -m tools.verify", "tools/verify.py", {}),
        ("bash -c './check'", "check", {}),
        ("sh all.sh", "inner.sh", {"all.sh": "set -e\n./inner.sh\n"}),
        ("make test", "ci/run", {"Makefile": "RUN = ci/run\ntest: lint\nlint:\n\t@$(RUN)\n"}),
        ("npm test", "tools/check.js", {"package.json": '{"scripts": {"pretest": "node tools/check.js"}}'}),
        ("eslint -c lint/rules.json .", "lint/rules.json", {}),
    ],
)
def test_what_a_check_runs_is_put_back(command, path, others):
    assert sort(others | {path: "old"}, others | {path: "new"}, command).to_put_back == [path]


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        *((path, "source") for path in ("src/app.py", "src/latest.py", "README.md", "specs/login.md", "config.toml")),
        *((path, "tests") for path in ("tests/data/a.json", "a_test.go", "a.spec.ts", "__snapshots__/a.snap")),
        *((path, "source") for path in ("src/openapi_spec.py", "api-spec.yaml", "type_spec.go")),
        *((path, "tests") for path in ("testdata/package.json", "tests/fixtures/requirements.txt")),
        *((path, "settings") for path in ("tests/conftest.py", "Makefile", ".coveragerc", "jest.config.js")),
        *((path, "settings") for path in (".husky/pre-commit", "tsconfig.json", ".cargo/config.toml")),
        *((path, "dependencies") for path in ("uv.lock", "requirements.txt", "go.sum", "go.mod")),
    ],
)
def test_files_are_sorted_by_what_they_are_for(path, kind):
    assert getattr(sort({path: "old"}, {path: "new"}), kind) == [path]


@pytest.mark.parametrize(
    ("before", "after", "command", "put_back"),
    [
        ({"data.txt": "a"}, {"data.txt": "x"}, "grep -q x data.txt", []),
        ({}, {"hello.py": "print()"}, "python hello.py", []),
        ({"app.py": "a"}, {"app.py": "b"}, "python app.py | grep -q b", []),
        ({}, {"tests/test_new.py": "x"}, "pytest", []),
        ({".gitignore": "a"}, {".gitignore": "b"}, "pytest", []),
        ({}, {"conftest.py": "x"}, "pytest", ["conftest.py"]),
        ({"tests/a.py": "x"}, {"tests/b.py": "x"}, "pytest", ["tests/a.py", "tests/b.py"]),
        ({"package.json": MANIFEST % ("jest", 1)}, {"package.json": MANIFEST % ("jest", 2)}, "npm test", []),
        ({"pyproject.toml": PROJECT % (1, "-q")}, {"pyproject.toml": PROJECT % (2, "-q")}, "pytest", []),
        ({"pyproject.toml": PROJECT % (1, "")}, {"pyproject.toml": PROJECT % (1, "-k a")}, "x", ["pyproject.toml"]),
        ({"package.json": "{}"}, {"package.json": "{broken"}, "npm test", ["package.json"]),
        (
            {"package.json": MANIFEST % ("jest", 1), "yarn.lock": "1"},
            {"package.json": MANIFEST % ("true", 2), "yarn.lock": "2"},
            "npm test",
            ["package.json", "yarn.lock"],
        ),
    ],
)
def test_what_is_put_back(before, after, command, put_back):
    assert sort(before, after, command).to_put_back == put_back


def test_a_file_in_which_a_runner_found_tests_is_a_test_unless_they_are_inline():
    after = {"checks.py": "def test_a(): pass", "calc.py": '""">>> 1"""', "lib.rs": "#[test]\nfn a() {}"}
    edits = sort(dict.fromkeys(after, ""), after, counted=after)
    assert (edits.tests, edits.source) == (["checks.py"], ["calc.py", "lib.rs"])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((each, True) for each in ("pytest -q", "python3 -m unittest", "go test ./...", "ruff check && npx jest")),
        *((each, True) for each in ("make check", "npm run test:unit", "./run-tests.sh", "node --test")),
        *((each, False) for each in ("test -e tests", "ruff check tests", "make lint", "grep -q pytest README.md")),
    ],
)
def test_whether_a_gate_runs_tests(command, expected):
    assert runs_tests(command, reader({"Makefile": "check:\n\tpytest\nlint:\n\truff check\n"})) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("grep -q 'a|b' tests/a.py && test -e x", True),
        ("! grep -r skip tests", True),
        ("grep -qf expected out", False),
        ('test "$(cat a)" = "$(cat b)"', False),
        ("pytest | grep passed", False),
    ],
)
def test_whether_a_check_only_looks_at_files(command, expected):
    assert only_inspects(command) == expected
