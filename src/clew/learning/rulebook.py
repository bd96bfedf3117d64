"""The rules as a person manages them: what there is, how each has fared, and changes to them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clew import frontmatter, globs, journal, rules
from clew.errors import ClewError
from clew.files import decode
from clew.git import Repo, history
from clew.learning import shelf
from clew.rules import Rule
from clew.secrets import mask
from clew.text import printable, size


class RuleUse(NamedTuple):
    rule: Rule
    outcomes: dict[str, int]
    """The iterations on this branch whose prompts carried it, by result, the commonest first."""
    last_used: int | None
    """Seconds since the epoch."""

    @property
    def uses(self) -> int:
        return sum(self.outcomes.values())

    def to_json(self) -> dict[str, object]:
        return {**self.rule._asdict(), "uses": self.uses, "outcomes": self.outcomes}


def load(root: Path) -> list[Rule]:
    return [rules.parse(name, data) for name, data in shelf.read(root, rules.FOLDER).items()]


def listing(root: Path) -> list[RuleUse]:
    """Every rule, whatever its status, by name."""
    known, repo = load(root), Repo.find(root)
    outcomes = {rule.name: Counter[str]() for rule in known}
    latest: dict[str, int] = {}
    for one in journal.read(history.commits(repo, "--grep=^Clew-Rules: ")) if repo and known else ():
        for name in outcomes.keys() & one.rules:
            outcomes[name][one.result] += 1
            latest.setdefault(name, one.time)
    return [RuleUse(rule, dict(outcomes[rule.name].most_common()), latest.get(rule.name)) for rule in known]


def add(
    root: Path,
    text: str,
    *,
    name: str | None = None,
    paths: Sequence[str] = (),
    keywords: Sequence[str] = (),
    status: str = "active",
) -> str:
    """Write a new rule, and return what to tell the person."""
    text, known = printable(text).strip(), load(root)
    _vet(text, paths, status)
    if twin := next((rule for rule in known if rule.text.casefold().split() == text.casefold().split()), None):
        raise ClewError(f"The rule `{twin.name}` says this already, and is {twin.status}.")
    taken = {rule.name.casefold() for rule in known}
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ClewError(f"`{name}` cannot be a rule's name.", "Use letters, digits and hyphens.")
    if name is not None and name.casefold() in taken:
        raise ClewError(f"There is a rule called `{name}` already.", f"Edit {path_of(name)}, or choose another name.")
    rule = Rule(name or shelf.free_name(text, taken), text, status, _tidy(paths), _tidy(keywords))
    sent = shelf.save(root, {path_of(rule.name): render(rule)}, f"Add the rule {rule.name}")
    return sent or f"Added {path_of(rule.name)}. {_standing(rule)}"


def set_status(root: Path, name: str, status: str) -> str:
    """Change one line of a rule's file, and return what to tell the person."""
    _vet_status(status)
    files = shelf.read(root, rules.FOLDER)
    name = shelf.pick(name, files, "rule")
    text, encoding = decode(files[name], path_of(name))
    data = encoding.encode(frontmatter.with_setting(text, path_of(name), "status", status))
    rule = rules.parse(name, data)
    if data == files[name]:
        return f"{name} is {status} already."
    verb = {"active": "Activate", "retired": "Retire", "proposed": "Propose"}[status]
    return shelf.save(root, {path_of(name): data}, f"{verb} the rule {name}") or f"{name}: {_standing(rule)}"


def path_of(name: str) -> str:
    return f"{rules.FOLDER}/{name}.md"


def render(rule: Rule, more: Mapping[str, object] | None = None) -> bytes:
    """`more` goes in the front matter, which no prompt carries."""
    settings = {"status": rule.status, "paths": list(rule.paths), "keywords": list(rule.keywords), **(more or {})}
    return frontmatter.render(settings, rule.text).encode()


def _standing(rule: Rule) -> str:
    if rule.status != "active":
        return f"It is {rule.status}, so no prompt carries it."
    return f"It is active, for {rule.scope}."


def _tidy(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (value.strip() for value in values))))


def _vet(text: str, paths: Sequence[str], status: str) -> None:
    _vet_status(status)
    if not text:
        raise ClewError("The rule is empty.")
    if mask(text) != text:
        raise ClewError("Not added: this rule holds a secret.", "Name the variable or the file that keeps it instead.")
    if size(text) > rules.PROMPT_BYTES:
        cause = f"This rule has {size(text):,} bytes, and a prompt has room for {rules.PROMPT_BYTES:,}."
        raise ClewError(cause, "Shorten it, or make it a skill.")
    for pattern in paths:
        globs.covers([pattern], "")


def _vet_status(status: str) -> None:
    if status not in rules.STATUSES:
        raise ClewError(f"`{status}` is not a status.", f"Use one of {', '.join(rules.STATUSES)}.")
