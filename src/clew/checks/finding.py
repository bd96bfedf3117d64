"""Finding a project's test command from its files. It is always one of the commands that are written here."""

import json
import re
import shutil
from collections.abc import Collection, Iterator
from fnmatch import filter as matching
from pathlib import Path

from clew.checks.reach import ReadText

_BY_MANIFEST = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "mix.exs": "mix test",
    "gradlew": "./gradlew test",
    "mvnw": "./mvnw -q test",
    "pom.xml": "mvn -q test",
    "Package.swift": "swift test",
    "deno.json": "deno test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
    "*.sln": "dotnet test",
}
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_PYTHON_RUNNERS = {"uv.lock": "uv", "poetry.lock": "poetry"}
_OWN_PYTEST = ".venv/bin/pytest"
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:\.[^/]+|examples?|docs?|vendor|third_party|node_modules|site-packages)/")


def find_test_command(files: Collection[str], read: ReadText, root: Path) -> str | None:
    """The first way to run the tests whose program is installed, or else the project's own way."""
    ways = list(_ways(files, read, root))
    installed = (way for way in ways if shutil.which(root / program if "/" in (program := way.split()[0]) else program))
    return next(installed, ways[0] if ways else None)


def _ways(files: Collection[str], read: ReadText, root: Path) -> Iterator[str]:
    """A `test` target that the project defines is preferred to its language's usual command."""
    for name, tool in (("Makefile", "make"), ("justfile", "just")):
        if name in files and re.search(r"^test\s*:(?!=)", read(name), re.M):
            yield f"{tool} test"
    at_the_top = [path for path in files if "/" not in path]
    known = [command for pattern, command in _BY_MANIFEST.items() if matching(at_the_top, pattern)]
    yield from _node(files, read) or _python(files, read, root, anywhere=not known) or known[:1]


def _node(files: Collection[str], read: ReadText) -> list[str]:
    try:
        script = json.loads(read("package.json") if "package.json" in files else "")["scripts"]["test"]
    except (ValueError, KeyError, TypeError):
        return []
    runners = [*(runner for lock, runner in _NODE_RUNNERS.items() if lock in files), "npm"]
    return [] if "no test specified" in str(script) else [f"{runner} test" for runner in runners]


def _python(files: Collection[str], read: ReadText, root: Path, *, anywhere: bool) -> list[str]:
    """A project in another language may have a Python tool with tests of its own somewhere."""
    found = sorted(path for path in files if _PYTHON_TEST.search(path) and not _NOT_THE_PROJECTS.search(path))
    usual = [path for path in found if "/" not in path or path.startswith(("tests/", "test/"))]
    if not (tests := usual or (found if anywhere else [])):
        return []
    manifests = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
    uses_pytest = "pytest.ini" in files or any("pytest" in read(name) for name in manifests if name in files)
    if not uses_pytest and "manage.py" in files:
        return ["python3 manage.py test"]
    if not uses_pytest and all("unittest" in read(path) for path in tests[:20]):
        folder = next((name for name in ("tests", "test") if tests[0].startswith(f"{name}/")), None)
        top = " -t ." if f"{folder}/__init__.py" in files else ""  # Or relative imports among the tests would fail.
        return ["python3 -m unittest" + (f" discover -s {folder}{top}" if folder else "")]
    programs = [f"{runner} run pytest" for file, runner in _PYTHON_RUNNERS.items() if file in files]
    programs += [_OWN_PYTEST, "pytest"] if (root / _OWN_PYTEST).exists() else ["pytest"]
    # pytest does not look into a file of this name by itself.
    return [f"{program} -q" + (" tests.py" if tests == ["tests.py"] else "") for program in programs]
