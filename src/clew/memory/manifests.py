"""What a project's manifests say about it: its name, its languages and its commands."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clew.base.errors import ClewError
from clew.base.files import read_text

_RUNNERS = {"npm": ("package.json",), "make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile")}
_USUAL_TASKS = {
    "install": "Install",
    "setup": "Set up",
    "build": "Build",
    "test": "Test",
    "lint": "Lint",
    "check": "Check",
    "typecheck": "Check types",
    "format": "Format",
    "fmt": "Format",
    "dev": "Develop",
    "start": "Start",
    "run": "Run",
}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_BY_PRESENCE = {
    "pom.xml": ("Java, built with Maven", "Test: `mvn test`"),
    "build.gradle": ("JVM, built with Gradle", "Test: `gradle test`"),
    "build.gradle.kts": ("JVM, built with Gradle", "Test: `gradle test`"),
    "Gemfile": ("Ruby, with Bundler", "Install: `bundle install`"),
    "composer.json": ("PHP, with Composer", "Install: `composer install`"),
    "mix.exs": ("Elixir, built with Mix", "Test: `mix test`"),
    "CMakeLists.txt": ("Built with CMake", "Build: `cmake -B build && cmake --build build`"),
    "requirements.txt": ("Python, with pip", "Install: `pip install -r requirements.txt`"),
}

Fact = tuple[str, str]
"""A kind of entry, and its text."""


def tasks(root: Path, runner: str) -> tuple[str, set[str] | None]:
    """The name of the manifest for `npm`, `make` or `just`, and its tasks, or None if only a run could list them."""
    name = next((name for name in _RUNNERS[runner] if (root / name).is_file()), "")
    text = _text(root / name) if name else ""
    if runner == "npm":
        package = _load(root / "package.json")
        return name, set(_table(package, "scripts")) if package and "workspaces" not in package else None
    if not text or re.search(r"(?m)^(?:-?include|import|mod) |^(?:%|\$[({]\S+|\.DEFAULT) *:(?!=)", text):
        return name, None
    return name, _targets(text)


def facts(root: Path) -> Iterator[Fact]:
    """The facts and commands that the manifests state or that their tools guarantee. Nothing is run."""
    for reader in (_python, _node, _rust, _go):
        yield from reader(root)
    for name, (fact, command) in _BY_PRESENCE.items():
        if (root / name).is_file():
            yield from (("fact", fact), ("tool", command))
    for runner in ("make", "just"):
        defined = {target for name in _RUNNERS[runner] for target in _targets(_text(root / name))}
        yield from (("tool", f"{label}: `{runner} {task}`") for task, label in _USUAL_TASKS.items() if task in defined)


def _python(root: Path) -> Iterator[Fact]:
    if not (manifest := _load(root / "pyproject.toml")):
        return
    project = _table(manifest, "project") or _table(manifest, "tool", "poetry")
    yield from _identity(project, f"Python {project.get('requires-python', '')}".strip(), project.get("dependencies"))
    manager = next((name for name in ("uv", "poetry", "pdm") if (root / f"{name}.lock").exists()), "")
    install = {"uv": "uv sync", "": "pip install -e ."}.get(manager, f"{manager} install")
    yield "tool", f"Install: `{install}`"
    text = _text(root / "pyproject.toml")
    for label, command in (("Test", "pytest"), ("Lint", "ruff check"), ("Check types", "mypy .")):
        if re.search(rf"\b{command.split()[0]}\b", text):
            yield "tool", f"{label}: `{manager and f'{manager} run '}{command}`"


def _node(root: Path) -> Iterator[Fact]:
    if not (package := _load(root / "package.json")):
        return
    language = "TypeScript" if (root / "tsconfig.json").exists() else "JavaScript"
    yield from _identity(package, language, package.get("dependencies"))
    manager = next((name for lock, name in _NODE_LOCKS.items() if (root / lock).exists()), "npm")
    yield "tool", f"Install: `{manager} install`"
    for task, label in _USUAL_TASKS.items():
        if (script := _table(package, "scripts").get(task)) and "no test specified" not in str(script):
            yield "tool", f"{label}: `{'npm test' if (manager, task) == ('npm', 'test') else f'{manager} run {task}'}`"


def _rust(root: Path) -> Iterator[Fact]:
    if manifest := _load(root / "Cargo.toml"):
        yield from _identity(_table(manifest, "package"), "Rust", manifest.get("dependencies"))
        yield from (("tool", "Build: `cargo build`"), ("tool", "Test: `cargo test`"))


def _go(root: Path) -> Iterator[Fact]:
    if module := re.search(r"(?m)^module (\S+)", _text(root / "go.mod")):
        yield "fact", f"Go module {module[1]}"
        yield from (("tool", "Build: `go build ./...`"), ("tool", "Test: `go test ./...`"))


def _identity(project: dict[str, Any], language: str, dependencies: object) -> Iterator[Fact]:
    name, description = project.get("name"), project.get("description")
    if name and isinstance(description, str) and description:
        yield "project", f"{name}: {description}"
    listed = dependencies if isinstance(dependencies, list | dict) else []
    uses = ", ".join(re.split(r"[^\w@/.-]", str(dependency))[0] for dependency in list(listed)[:10])
    yield "fact", f"{name or 'The project'} is written in {language}" + (f", and uses {uses}" if uses else "")


def _targets(text: str) -> set[str]:
    heads = re.findall(r"(?m)^(?:alias |@)?(\w[^:#\n]*):", text)
    return {word for head in heads for word in head.split()}


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except ClewError:
        return ""


def _load(path: Path) -> dict[str, Any]:
    """A manifest's data. Empty if it is missing or broken, which its own tool reports better than clew could."""
    try:
        if path.suffix == ".toml":
            import tomllib

            return tomllib.loads(_text(path))
        loaded = json.loads(_text(path))
    except ValueError:
        return {}
    return loaded if isinstance(loaded, dict) else {}


def _table(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table
