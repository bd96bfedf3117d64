"""Listing rules with their uses, adding them, and changing their status."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clew.base import frontmatter, globs
from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.secrets import mask
from clew.base.text import printable, size
from clew.learning import rule_files
from clew.memory import rules
from clew.memory.rules import Rule
from clew.repo import journal
from clew.repo.git import Repo


class RuleUse(NamedTuple):
    """A rule, and how it has been used on this branch."""

    rule: Rule
    outcomes: dict[str, int]
    """How many iterations had it in their prompts, by result, the commonest first."""
    last_used: int | None
    """Seconds since the epoch."""

    @property
    def uses(self) -> int:
        return sum(self.outcomes.values())

    def to_json(self) -> dict[str, object]:
        return {**self.rule._asdict(), "uses": self.uses, "outcomes": self.outcomes}


def load(root: Path) -> list[Rule]:
    """Every rule that can be read."""
    return rule_files.parse_each(root, rules.FOLDER, rules.parse)[0]


def faults(root: Path) -> list[ClewError]:
    """What is wrong with the others. No run starts until they are put right."""
    return rule_files.parse_each(root, rules.FOLDER, rules.parse)[1]


def evidence(root: Path) -> dict[str, tuple[str, ...]]:
    """What an audit quoted for each rule that it proposed, by name."""

    def quotes(name: str, data: bytes) -> tuple[str, tuple[str, ...]]:
        settings = frontmatter.settings(decode(data, path_of(name))[0], path_of(name))
        return name, frontmatter.listed(settings.get("evidence"))

    return dict(rule_files.parse_each(root, rules.FOLDER, quotes)[0])


def left_out(known: Sequence[Rule]) -> dict[str, str]:
    """The active rules that no prompt has, by name, each with a sentence on why."""
    active = [rule for rule in known if rule.status == "active"]
    crowded = rules.fit([rule for rule in active if rule.always])[1]
    room = f"a prompt has room for {rules.PROMPT_BYTES:,}"
    fix = "Give some of them paths or keywords, or retire them."
    reasons = dict.fromkeys(crowded, f"The rules for every action have too many bytes, and {room}. {fix}")
    for rule in active:
        if size(rule.text) > rules.PROMPT_BYTES:
            reasons[rule.name] = f"It has {size(rule.text):,} bytes, and {room}. Shorten it, or make it a skill."
        elif not rule.text:
            reasons[rule.name] = "It has no text."
    return reasons


def listing(root: Path) -> list[RuleUse]:
    """Every rule, whatever its status, by name."""
    known, repo = load(root), Repo.find(root)
    outcomes = {rule.name: Counter[str]() for rule in known}
    latest: dict[str, int] = {}
    for one in journal.with_rules(repo) if repo and known else ():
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
    _validate(text, paths, status)
    if duplicate := next((rule for rule in known if rule.text.casefold().split() == text.casefold().split()), None):
        raise ClewError(f"The rule `{duplicate.name}` already says this, and is {duplicate.status}.")
    taken = {each.casefold() for each in rule_files.read(root, rules.FOLDER)}
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise ClewError(f"`{name}` cannot be a rule's name.", "Use letters, digits and hyphens.")
    if name is not None and name.casefold() in taken:
        raise ClewError(f"There is already a rule called `{name}`.", f"Edit {path_of(name)}, or choose another name.")
    rule = Rule(name or rule_files.free_name(text, taken), text, status, _tidy(paths), _tidy(keywords))
    files, subject = {path_of(rule.name): render(rule)}, f"Add the rule {rule.name}"
    said = rule_files.save(root, files, subject) or f"Added {path_of(rule.name)}. {_describe_status(root, rule)}"
    return said + rule_files.share(root, files, subject)


def set_status(root: Path, name: str, status: str) -> str:
    """Change one line of a rule's file, and return what to tell the person."""
    _validate_status(status)
    files = rule_files.read(root, rules.FOLDER)
    name = rule_files.pick(name, files, "rule")
    text, encoding = decode(files[name], path_of(name))
    data = encoding.encode(frontmatter.with_setting(text, path_of(name), "status", status))
    rule = rules.parse(name, data)
    if data == files[name]:
        return f"{name} is already {status}."
    verb = {"active": "Activate", "retired": "Retire", "proposed": "Propose"}[status]
    changed, subject = {path_of(name): data}, f"{verb} the rule {name}"
    said = rule_files.save(root, changed, subject) or f"{name}: {_describe_status(root, rule)}"
    return said + rule_files.share(root, changed, subject)


def path_of(name: str) -> str:
    return f"{rules.FOLDER}/{name}.md"


def render(rule: Rule, more: Mapping[str, object] | None = None) -> bytes:
    """A rule's file. `more` goes in the front matter, which is left out of prompts."""
    settings = {"status": rule.status, "paths": list(rule.paths), "keywords": list(rule.keywords), **(more or {})}
    return frontmatter.render(settings, rule.text).encode()


def _describe_status(root: Path, rule: Rule) -> str:
    if rule.status != "active":
        return f"It is {rule.status}, so it is left out of prompts."
    if why := left_out(load(root)).get(rule.name):
        return f"It is marked active, but no prompt will have it. {why}"
    return f"It is active, for {rule.scope}."


def _tidy(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (value.strip() for value in values))))


def _validate(text: str, paths: Sequence[str], status: str) -> None:
    _validate_status(status)
    if not text:
        raise ClewError("The rule is empty.")
    if mask(text) != text:
        raise ClewError(
            "Not added: this rule contains a secret.", "Name the variable or the file that keeps it instead."
        )
    if size(text) > rules.PROMPT_BYTES:
        cause = f"This rule has {size(text):,} bytes, and a prompt has room for {rules.PROMPT_BYTES:,}."
        raise ClewError(cause, "Shorten it, or make it a skill.")
    for pattern in paths:
        globs.covers([pattern], "")  # Raises an error for a bad pattern.


def _validate_status(status: str) -> None:
    if status not in rules.STATUSES:
        raise ClewError(f"`{status}` is not a status.", f"Use one of {', '.join(rules.STATUSES)}.")
