"""Guessing a project's test command from its files. The guess is shown to a person, and never run unasked."""

import json
import re
from pathlib import Path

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
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", ".venv/bin/pytest": ".venv/bin/"}


def find_test_command(root: Path) -> str | None:
    """A `test` target that the project defines is preferred to its language's usual command."""
    for name, tool in (("Makefile", "make"), ("justfile", "just")):
        if re.search(r"^test\s*:(?!=)", _text(root / name), re.M):
            return f"{tool} test"
    known = (command for pattern, command in _BY_MANIFEST.items() if any(root.glob(pattern)))
    return _node(root) or _python(root) or next(known, None)


def _node(root: Path) -> str | None:
    try:
        script = json.loads(_text(root / "package.json"))["scripts"]["test"]
    except (ValueError, KeyError, TypeError):
        return None
    runner = next((runner for lock, runner in _NODE_RUNNERS.items() if (root / lock).exists()), "npm")
    return None if "no test specified" in str(script) else f"{runner} test"


def _python(root: Path) -> str | None:
    tests = [
        path for pattern in ("test_*.py", "tests/**/test_*.py", "test/**/test_*.py") for path in root.glob(pattern)
    ]
    if not tests:
        return None
    manifests = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
    uses_pytest = any("pytest" in _text(root / name) for name in manifests)
    if not uses_pytest and all("unittest" in _text(path) for path in tests[:20]):
        folder = tests[0].relative_to(root).parts[0]
        return "python3 -m unittest" + (f" discover -s {folder}" if (root / folder).is_dir() else "")
    return next((runner for file, runner in _PYTHON_RUNNERS.items() if (root / file).exists()), "") + "pytest -q"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
