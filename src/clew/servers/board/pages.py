"""The types that the board's pages and actions share, and its cache of loaded plans."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from clew.base.errors import ClewError
from clew.base.text import visible
from clew.engine.jobs.plan.decide import blockers_of
from clew.engine.jobs.plan.frontier import Blocker
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.jobs.plan.task import approval_digest, approval_terms
from clew.plan import PlanFile
from clew.repo.git import Repo
from clew.repo.journal import Iteration
from clew.report.building import build
from clew.report.model import Decision, PlanReport, clean
from clew.report.overview import PlanFinder, PlanSummary
from clew.servers.board.rule_uses import RuleUses

_CACHED_PLANS = 8
_SHELL_SYNTAX = re.compile(r"[\s;&|`()<>]")


class NotFound(ClewError):
    """The address names nothing that the board lists."""


class Parameters(dict[str, str]):
    """The fields of a query string or a form. Asking for a missing one raises NotFound."""

    def __missing__(self, name: str) -> str:
        raise NotFound(f"This request has no `{name}`.")

    def number(self, name: str, default: int | None = None) -> int:
        if name not in self and default is not None:
            return default
        if not (self[name].isdecimal() and len(self[name]) < 10):
            raise NotFound(f"`{name}` must be a number.")
        return int(self[name])


class Page(NamedTuple):
    """A template's name, and the values to render it with."""

    template: str
    values: Mapping[str, Any]


class OpenRequest(NamedTuple):
    """A question or an approval that waits for a person, with what ties a reply to exactly this version of it."""

    decision: Decision
    key: str
    terms: list[str]
    digest: str
    hides_command: bool
    """It is an approval, and a part that was masked as a secret could hide a command."""


class LoadedPlan(NamedTuple):
    """A plan with everything that its pages show."""

    source: PlanLocation
    entry: PlanSummary
    report: PlanReport
    requests: list[OpenRequest]
    notes: list[str]
    iterations: dict[int, Iteration]


class Board:
    """The repository that the board shows, with caches that last while its files and commits stay the same."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.finder = PlanFinder(repo)
        self.rule_uses = RuleUses(repo)
        self._opened: dict[object, LoadedPlan] = {}

    def open(self, fields: Parameters) -> LoadedPlan:
        found = self.finder.listed(fields["path"])
        if not found:
            raise NotFound("This repository has no such plan.")
        source, entry = found
        data = source.data()
        key = source.plan, source.branch, data, source.repo.resolve(source.revision)
        opened = self._opened.get(key) or _open(source, entry, PlanFile.decode(data, source.plan))
        self._opened = dict([*self._opened.copy().items(), (key, opened)][-_CACHED_PLANS:])
        return opened._replace(source=source, entry=entry)


def _open(source: PlanLocation, entry: PlanSummary, plan: PlanFile) -> LoadedPlan:
    past = source.past(plan.state.iteration)
    report = build(plan, past, source.merge_command)
    requests = list(map(_open_request, report.decisions, blockers_of(plan)))
    notes = [*map(clean, plan.state.notes)]
    return LoadedPlan(source, entry, report, requests, notes, {one.number: one for one in past.iterations})


def _open_request(decision: Decision, blocker: Blocker) -> OpenRequest:
    part, proposal = blocker.part, blocker.proposal
    terms = [proposal.diff] if proposal else [visible(term) for term in approval_terms(part)]
    digest = proposal.digest if proposal else approval_digest(part)
    shown = [*map(clean, terms)]
    masks_syntax = any(_SHELL_SYNTAX.findall(a) != _SHELL_SYNTAX.findall(b) for a, b in zip(terms, shown, strict=True))
    return OpenRequest(decision, part.key, shown, digest, masks_syntax and decision.kind == "approval")


def fingerprint(*shown: object) -> str:
    """A digest of what a page showed. A form sends it back, so that a decision on an outdated page is refused."""
    return sha256(ascii(shown).encode()).hexdigest()[:24]
