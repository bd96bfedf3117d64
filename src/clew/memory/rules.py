"""Rules: short instructions in `.clew/rules/`, each loaded where it applies."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clew.base import frontmatter, globs
from clew.base.errors import ClewError
from clew.base.files import decode, read_bytes
from clew.base.text import one_line, size

FOLDER = ".clew/rules"
STATUSES = ("proposed", "active", "retired")
PROMPT_BYTES = 3_000
"""The room in a prompt for the rules that always apply. The rules with a scope get as much again."""


class Rule(NamedTuple):
    """One rule file. With `paths` or `keywords` it applies only to tasks that match them."""

    name: str
    text: str
    status: str = "active"
    paths: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def always(self) -> bool:
        return not self.paths and not self.keywords

    @property
    def scope(self) -> str:
        """Where it applies, in words."""
        return ", ".join([*self.paths, *(f'"{keyword}"' for keyword in self.keywords)]) or "every action"

    @property
    def lessons(self) -> list[str]:
        """What it says, as a lesson would. An audit puts an opening such as "This has been tried…: " before some."""
        return [self.text, *self.text.split(": ", 1)[1:]]

    def applies_to(self, words: str, paths: Iterable[str] = ()) -> bool:
        """Whether it applies to a task with this text, which touches these paths or those that its text names."""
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
    return [parse(path.stem, read_bytes(path)) for path in _files(root)]


def _files(root: Path) -> list[Path]:
    return sorted(path for path in (root / FOLDER).glob("[!.]*.md") if path.is_file())


def fit(applying: Sequence[Rule]) -> tuple[list[Rule], list[str]]:
    """The rules that fit in a prompt, and the names of those that do not. Scoped ones have their own budget."""
    carried, unfit, room = [], [], {True: PROMPT_BYTES, False: PROMPT_BYTES}
    for rule in applying:
        if size(rule.text) <= room[rule.always]:
            room[rule.always] -= size(rule.text)
            carried.append(rule)
        else:
            unfit.append(rule.name)
    return carried, unfit


def matching(rules: Iterable[Rule], words: str, paths: Sequence[str] = ()) -> list[Rule]:
    return [rule for rule in rules if rule.status == "active" and rule.text and rule.applies_to(words, paths)]


def for_briefing(root: Path, task: str = "") -> list[str]:
    """The active rules, a line each. With no task to match, a scoped rule comes too, and says where it applies."""
    active, lines, room = [], list[str](), 2 * PROMPT_BYTES
    for path in _files(root):
        try:
            if (rule := parse(path.stem, read_bytes(path))).status == "active" and rule.text:
                active.append(rule)
        except ClewError as error:  # A mistake in one rule must not cost a session the others.
            lines.append(f"A rule could not be read. {error.cause}")
    for rule in sorted(matching(active, task) if task else active, key=lambda rule: not rule.always):
        line = one_line(rule.text if rule.always else f"For {rule.scope}: {rule.text}", PROMPT_BYTES)
        if (room := room - size(line)) < 0:
            return [*lines, f"There are more rules in {FOLDER}."]
        lines.append(line)
    return lines


@lru_cache(maxsize=4096)
def parse(name: str, data: bytes) -> Rule:
    """A rule from its file's contents. Cached, since a run reads every rule again at each iteration."""
    path = f"{FOLDER}/{name}.md"
    text = decode(data, path)[0]
    settings = frontmatter.settings(text, path)
    status = str(settings.get("status") or "active").lower()
    if status not in STATUSES:
        raise ClewError(f"{path}: `{status}` is not a status.", f"Use one of {', '.join(STATUSES)}.")
    paths, keywords = (frontmatter.listed(settings.get(key)) for key in ("paths", "keywords"))
    return Rule(name, frontmatter.body(text), status, paths, keywords)
