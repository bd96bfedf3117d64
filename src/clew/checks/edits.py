"""Sorting an attempt's changes into the work itself, and the tests, settings and scripts by which it is judged."""

import json
import re
import tomllib
from collections.abc import Collection, Mapping
from posixpath import basename
from typing import Any, NamedTuple

from clew.base import filetypes
from clew.checks.reach import Reach, ReadText
from clew.checks.weakening import defines_tests

_TEST_SIDE = re.compile(
    r"(?:^|/)(?:[Tt]ests?|__(?:tests|snapshots|fixtures)__|test[-_]?(?:data|utils?|helpers?|support|suite)|fixtures?"
    r"|snapshots|goldens?|e2e)/|^testing/|(?:^|/)specs?/.*(?<!\.md)$"
    r"|(?:^|/)(?:test[_-][^/]*|tests?\.\w+|expected[^/]*)$|[_.-]tests?(?:-d)?\.\w+$|Tests?\.\w+$"
    r"|[_.-]specs?(?:-d)?\.(?:[cm]?[jt]sx?|rb|cr|lua|exs|coffee|sh)$"
    r"|\.(?:snap|ambr|golden|expected|approved\.\w+)$"
)
_FIXTURE = re.compile(r"(?:^|/)(?:testdata|fixtures?|__fixtures__)/")
_SETTINGS = re.compile(
    r"\.(?!env|gitkeep|keep|mailmap|git-blame|gitlab|travis|readthedocs|DS_Store).+"
    r"|(?:conftest|sitecustomize|usercustomize|pytest|unittest|mypy|noxfile|setup)\.py"
    r"|(?:pyproject|Cargo|ruff|clippy|rustfmt|pytest|tox|ty)\.toml|(?:pytest|tox|mypy)\.ini|setup\.cfg|pylintrc"
    r"|(?:package|[jt]sconfig(?:\..+)?|pyrightconfig|biome|deno|tslint|eslint-suppressions)\.jsonc?"
    r"|(?:jest|vitest|vite|eslint|babel|karma|playwright)[.-](?:conf|config|setup|workspace).*|setupTests\..+"
    r"|(?:GNUm|[Mm])akefile|.+\.mk|[Jj]ustfile|Rakefile|Taskfile\.ya?ml|lefthook.*\.ya?ml|CMakeLists\.txt"
    r"|go\.work|staticcheck\.conf|pom\.xml|.+\.gradle(?:\.kts)?|(?:phpunit|phpstan|psalm|checkstyle).*|mix\.exs"
)
_SETTINGS_AT_THE_TOP = re.compile(
    r"(?!(?:config|settings|app)\.)[^/]+\.(?:toml|ini|cfg|conf(?:ig)?\.\w+)|[^/]*baseline[^/]*"
)
_SETTINGS_FOLDER = re.compile(r"(?:^|/)(?:\.(?:cargo|config|husky|githooks|mvn)|__mocks__)/")
_ABOUT_THE_PACKAGE = re.compile(
    r"(?i).*(?:dependencies|dependency-groups)|version|description|authors?|maintainers|contributors|license|keywords"
    r"|classifiers|categories|urls|homepage|repository|documentation|bugs|funding|readme|engines|requires-python"
    r"|rust-version|packageManager|overrides|resolutions"
)


class Edits(NamedTuple):
    """Changed paths by what they are for. Git's own files are in none, since swapping those could expose others."""

    source: list[str]
    tests: list[str]
    """With their helpers, fixtures and snapshots."""
    settings: list[str]
    """Any tool's, with hooks and check scripts."""
    dependencies: list[str]
    """Lock files, and manifests that changed only in what they install or say of the package."""
    added: frozenset[str]

    @property
    def to_put_back(self) -> list[str]:
        """What to undo in order to judge the work as it would have been judged before. Empty if nothing calls for it.

        New tests go too, since they may need the new fixtures, or repeat a test that was moved.
        """
        if not self.settings and self.added.issuperset(self.tests):
            return []
        manifests = any(map(filetypes.names_dependencies, self.settings))
        return [*self.settings, *self.tests, *(filter(filetypes.is_lock_file, self.dependencies) if manifests else ())]


def sort_edits(
    changes: Mapping[str, str], reached: Reach, test_files: Collection[str], before: ReadText, after: ReadText
) -> Edits:
    """`changes` has git's letter for each path. `test_files` are those in which a runner has found tests."""
    edits = Edits([], [], [], [], frozenset(path for path, how in changes.items() if how == "A"))
    for path in (path for path in changes if not filetypes.is_gits_own(path)):
        is_new = path in edits.added
        if _FIXTURE.search(path):  # It may be named like a manifest or like settings, and is neither.
            edits.tests.append(path)
        elif _is_dependency_change(path, changes[path], before, after):
            edits.dependencies.append(path)
        elif is_settings(path) or (basename(path) == "go.mod" and is_new):
            edits.settings.append(path)
        elif is_test_side(path) or (path in test_files and _holds_only_tests(path, before(path) + after(path))):
            edits.tests.append(path)
        elif reached.includes(path) and not is_new:
            edits.settings.append(path)
        else:
            edits.source.append(path)
    return edits


def is_test_side(path: str) -> bool:
    return bool(_TEST_SIDE.search(path))


def is_settings(path: str) -> bool:
    return bool(
        _SETTINGS.fullmatch(basename(path)) or _SETTINGS_AT_THE_TOP.fullmatch(path) or _SETTINGS_FOLDER.search(path)
    )


def _holds_only_tests(path: str, text: str) -> bool:
    """Runners also find doctests and inline tests, which are in the source."""
    return not path.endswith(".rs") and "import.meta.vitest" not in text and defines_tests(text)


def _is_dependency_change(path: str, how: str, before: ReadText, after: ReadText) -> bool:
    name = basename(path)
    if name in ("package.json", "pyproject.toml", "Cargo.toml") and how not in "AD":
        return bool(_settings_of(name, before(path)) == _settings_of(name, after(path)))
    return filetypes.names_dependencies(path) and not is_settings(path) and not (name == "go.mod" and how == "A")


def _settings_of(manifest: str, text: str) -> Any:
    """None if it is no table, since no tool can then read a setting from it."""
    try:
        table = json.loads(text) if manifest == "package.json" else tomllib.loads(text)
        return _settings_in(table) if isinstance(table, dict) else None
    except (ValueError, RecursionError):
        return None


def _settings_in(table: Any) -> Any:
    """A manifest without what only describes the package or its dependencies."""
    if not isinstance(table, dict):
        return table
    kept = {
        key: value if key == "scripts" else _settings_in(value)
        for key, value in table.items()
        if not _ABOUT_THE_PACKAGE.fullmatch(key)
    }
    return {key: value for key, value in kept.items() if value != {}}
