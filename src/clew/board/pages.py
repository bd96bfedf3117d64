"""What every page and action works with."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from clew.board.rule_uses import RuleUses
from clew.errors import ClewError
from clew.git import Repo
from clew.journal import Iteration
from clew.loop.decide import blockers_of
from clew.loop.task import approval_digest, approval_terms
from clew.plan import Box, Phase, Plan
from clew.report.building import build
from clew.report.model import Decision, Report, clean
from clew.report.overview import Entry, Survey
from clew.report.source import Source
from clew.text import visible

_REMEMBERED = 8
_SHELL = re.compile(r"[\s;&|`()<>]")


class Missing(ClewError):
    """The address names nothing that the board lists."""


class Fields(dict[str, str]):
    """From an address or a form."""

    def __missing__(self, name: str) -> str:
        raise Missing(f"This request has no `{name}`.")

    def number(self, name: str, default: int | None = None) -> int:
        if name not in self and default is not None:
            return default
        if not (self[name].isdecimal() and len(self[name]) < 10):
            raise Missing(f"`{name}` must be a number.")
        return int(self[name])


class Page(NamedTuple):
    template: str
    values: Mapping[str, Any]


class Ask(NamedTuple):
    """A blocker, with what it takes to answer exactly this one."""

    decision: Decision
    key: str
    terms: list[str]
    digest: str
    obscured: bool
    """It is an approval, and what was masked in its terms as a secret could be a command."""


class Opened(NamedTuple):
    source: Source
    entry: Entry
    report: Report
    asks: list[Ask]
    notes: list[str]
    iterations: dict[int, Iteration]


class Board:
    """It remembers only what it has worked out from files and commits, and only while those stay the same."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.survey = Survey(repo)
        self.rule_uses = RuleUses(repo)
        self._opened: dict[object, Opened] = {}

    def open(self, fields: Fields) -> Opened:
        found = self.survey.listed(fields["path"])
        if not found:
            raise Missing("This repository has no such plan.")
        source, entry = found
        data = source.data()
        key = source.plan, source.branch, data, source.repo.resolve(source.revision)
        opened = self._opened.get(key) or _open(source, entry, Plan.decode(data, source.plan))
        self._opened = dict([*self._opened.copy().items(), (key, opened)][-_REMEMBERED:])
        return opened._replace(source=source, entry=entry)


def _open(source: Source, entry: Entry, plan: Plan) -> Opened:
    past = source.past(plan.state.iteration)
    report = build(plan, past, source.branch)
    asks = [_ask(decision, each.part) for decision, each in zip(report.decisions, blockers_of(plan), strict=False)]
    notes = [*map(clean, plan.state.notes)]
    return Opened(source, entry, report, asks, notes, {one.number: one for one in past.iterations})


def _ask(decision: Decision, part: Box | Phase) -> Ask:
    terms = [visible(term) for term in approval_terms(part)]
    shown = [*map(clean, terms)]
    lost = any(_SHELL.findall(term) != _SHELL.findall(masked) for term, masked in zip(terms, shown, strict=True))
    return Ask(decision, part.key, shown, approval_digest(part), lost and decision.kind == "approval")


def fingerprint(*shown: object) -> str:
    """Ties a decision to what the page showed when it was made."""
    return sha256(ascii(shown).encode()).hexdigest()[:24]
