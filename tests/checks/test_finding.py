"""Which command runs a project's tests."""

import pytest

from clew.checks.finding import find_test_command

PYTEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = {"tests/test_a.py": "import unittest"}
NPM = {"package.json": '{"scripts": {"test": "vitest"}}'}


@pytest.fixture
def find(tmp_path, monkeypatch):
    def with_programs(files, *programs):
        for name in programs:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return find_test_command(files, lambda path: files.get(path, ""), tmp_path)

    return with_programs


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, None),
        ({"Makefile": "build:\ntest: build\n", "go.mod": ""}, "make test"),
        ({"Makefile": "test := 1\n", "go.mod": ""}, "go test ./..."),
        (NPM, "npm test"),
        (NPM | {"pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None),
        ({"package.json": "[not json"}, None),
        ({"package.json": "[]"}, None),
        (PYTEST | {"uv.lock": ""}, "uv run pytest -q"),
        ({"tests.py": "def test_a(): pass"}, "pytest -q tests.py"),
        (UNITTEST, "python3 -m unittest discover -s tests"),
        (UNITTEST | {"tests/__init__.py": ""}, "python3 -m unittest discover -s tests -t ."),
        (UNITTEST | {"tox.ini": "commands = pytest"}, "pytest -q"),
        ({"manage.py": "", "shop/tests.py": ""}, "python3 manage.py test"),
        ({"examples/test_a.py": "", "node_modules/x/test_b.py": ""}, None),
        ({"Cargo.toml": "", "tools/test_release.py": ""}, "cargo test"),
    ],
)
def test_the_projects_own_way_is_named_even_if_nothing_is_installed(find, files, command):
    assert find(files) == command


@pytest.mark.parametrize(
    ("files", "programs", "command"),
    [
        (PYTEST | {"uv.lock": ""}, ["uv", "pytest"], "uv run pytest -q"),
        (PYTEST | {"uv.lock": ""}, ["pytest"], "pytest -q"),
        (PYTEST, ["pytest", ".venv/bin/pytest"], ".venv/bin/pytest -q"),
        (NPM | {"yarn.lock": ""}, ["npm"], "npm test"),
        ({"justfile": "test:\n", "Cargo.toml": ""}, ["cargo"], "cargo test"),
    ],
)
def test_a_way_that_is_installed_is_preferred(find, files, programs, command):
    assert find(files, *programs) == command
