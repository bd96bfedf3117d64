"""Rules: short instructions in `.clew/rules/`, each loaded where it applies."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from clew import frontmatter, globs
from clew.errors import ClewError
from clew.files import read_text

FOLDER = ".clew/rules"
STATUSES = ("proposed", "active", "retired")


class Rule(NamedTuple):
    name: str
    text: str
    status: str = "active"
    paths: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def always(self) -> bool:
        return not self.paths and not self.keywords

    def applies_to(self, words: str, paths: Iterable[str] = ()) -> bool:
        """`words` is a task's text. The paths that it names count along with `paths`."""
        if self.always or any(
            re.search(rf"(?<![a-z\d]){re.escape(k)}(?:e?s)?(?![a-z\d])", words, re.I) for k in self.keywords
        ):
            return True
        named = (
            word.rstrip(".").removeprefix("./") for word in re.findall(r"[^\s`'\"(),;:]*[/.][^\s`'\"(),;:]+", words)
        )
        return bool(self.paths) and any(globs.covers(self.paths, path) for path in (*paths, *named))


def load(root: Path) -> list[Rule]:
    """Every rule, whatever its status, by name."""
    return [_read(path) for path in sorted((root / FOLDER).glob("*.md"))]


def matching(rules: Iterable[Rule], words: str, paths: Sequence[str] = ()) -> list[Rule]:
    return [rule for rule in rules if rule.status == "active" and rule.text and rule.applies_to(words, paths)]


def _read(path: Path) -> Rule:
    name, text = f"{FOLDER}/{path.name}", read_text(path)
    settings = frontmatter.settings(text, name)
    status = str(settings.get("status") or "active").lower()
    if status not in STATUSES:
        raise ClewError(f"{name}: `{status}` is not a status.", f"Use one of {', '.join(STATUSES)}.")
    return Rule(
        path.stem, frontmatter.body(text), status, _listed(settings.get("paths")), _listed(settings.get("keywords"))
    )


def _listed(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else re.split(r",(?![^{]*\})", str(value or ""))
    return tuple(text for item in items if (text := str(item).strip()))
