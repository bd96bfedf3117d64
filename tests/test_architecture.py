"""What `docs/architecture.md` says about the source stays true."""

import ast
import re
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path

import pytest

import clew
from clew.repo import store

SOURCE = Path(clew.__file__).parent
MODULES = [path for path in SOURCE.rglob("*.py") if "examples" not in path.relative_to(SOURCE).parts]
PAGE = (Path(__file__).parents[1] / "docs/architecture.md").read_text()
NAMED = {name.rstrip("/") for name in re.findall(r"`([^`\n]+)`", PAGE)}


def test_each_class_name_has_one_meaning():
    modules = defaultdict(list)
    for path in MODULES:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                modules[node.name.lstrip("_")].append(path.relative_to(SOURCE).as_posix())
    assert {name: paths for name, paths in modules.items() if len(paths) > 1} == {}


def test_every_module_that_it_names_exists():
    named = [name for name in NAMED if name.endswith(".py")]
    assert [name for name in named if not any(path.match(name) for path in MODULES)] == []


def test_it_names_every_package():
    packages = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert packages - NAMED == set()


@pytest.mark.parametrize("name", [name for name, value in vars(store.Store).items() if isinstance(value, property)])
def test_it_lists_every_path_in_git(name):
    git_dir = Path("/project/.git")
    value = getattr(store.Store(git_dir.parent, git_dir, git_dir), name)
    if isinstance(value, Path) and value.is_relative_to(git_dir):
        assert any(fnmatch(value.relative_to(git_dir).as_posix(), pattern) for pattern in NAMED)
    else:
        assert name in ("worktrees", "worker_prefix", "worker_results")


def test_it_lists_every_family_of_refs():
    refs = {value for name, value in vars(store).items() if name.endswith(("_REF", "_REFS"))}
    assert refs | {store.attempt_refs("PRD.md").rpartition("/")[0]} <= NAMED
