"""The types that the board's pages and actions share, and its cache of loaded plans."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from clew.base.errors import ClewError
from clew.base.text import visible
from clew.engine.jobs.plan.decide import blockers_of
from clew.engine.jobs.plan.frontier import Blocker
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.jobs.plan.past import PlanHistory
from clew.engine.jobs.plan.task import approval_digest, approval_terms
from clew.memory import find_root
from clew.plan import PlanFile
from clew.repo.git import Repo
from clew.report import building
from clew.report.model import Decision, PlanReport, clean
from clew.report.overview import PlanFinder
from clew.report.rows import PlanSummary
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
    blocker: Blocker
    terms: list[str]
    digest: str
    hides_command: bool
    """It is an approval, and a part that was masked as a secret could hide a command."""
    done_in: int | None
    """For a person's check: the iteration that did the work."""

    @property
    def key(self) -> str:
        return self.blocker.part.key


class LoadedPlan(NamedTuple):
    """A plan or a loop with everything that its pages show."""

    source: PlanLocation
    entry: PlanSummary
    plan: PlanFile | None
    """None for a loop."""
    past: PlanHistory
    report: PlanReport
    requests: list[OpenRequest]


class Board:
    """The repository that the board shows, with caches that last while its files and commits stay the same."""

    def __init__(self, repo: Repo) -> None:
        self.repo, here = repo, Path.cwd()
        self.memory_root = find_root(here if here.is_relative_to(repo.root) else repo.root, repo.root)
        """As `clew memory` finds it from the folder in which the board was started."""
        self.finder = PlanFinder(repo)
        self.rule_uses = RuleUses(repo)
        self._opened: dict[object, LoadedPlan] = {}

    def open(self, fields: Parameters) -> LoadedPlan:
        found = self.finder.listed(fields["path"])
        if not found:
            raise NotFound("This repository has no such plan.")
        source, entry = found
        data = b"" if entry.loop else source.data()
        key = source.plan, source.branch, source.merge_command, data, source.repo.resolve(source.revision)
        opened = self._opened.get(key) or _open(source, entry, data)
        self._opened = dict([*self._opened.copy().items(), (key, opened)][-_CACHED_PLANS:])
        return opened._replace(source=source, entry=entry)


def _open(source: PlanLocation, entry: PlanSummary, data: bytes) -> LoadedPlan:
    if entry.loop:
        return LoadedPlan(source, entry, None, *building.of_loop(source, entry.loop), [])
    plan = PlanFile.decode(data, source.plan)
    past = source.past(plan.state.iteration)
    report, blockers = building.build(plan, past, source), blockers_of(plan)
    # An earlier clew did not record which iteration's work is waiting.
    by_text = building.closing_iterations(plan.outline.boxes, report.iterations) if blockers else {}
    done_in = {box.key: number for box, number in by_text.items()}
    done_in |= {key: record.done_in for key, record in plan.state.records.items() if record.done_in}
    pairs = zip(report.decisions, blockers, strict=False)
    requests = [_open_request(decision, blocker, done_in.get(blocker.part.key)) for decision, blocker in pairs]
    return LoadedPlan(source, entry, plan, past, report, requests)


def _open_request(decision: Decision, blocker: Blocker, done_in: int | None) -> OpenRequest:
    part, proposal = blocker.part, blocker.proposal
    terms = [proposal.diff] if proposal else [visible(term) for term in approval_terms(part)]
    digest = proposal.digest if proposal else approval_digest(part)
    if blocker.kind in ("question", "check"):  # The same box may ask something else, or be done in another way.
        digest = fingerprint(digest, blocker.question if blocker.kind == "question" else done_in)
    shown = [*map(clean, terms)]
    masks_syntax = any(_SHELL_SYNTAX.findall(a) != _SHELL_SYNTAX.findall(b) for a, b in zip(terms, shown, strict=True))
    return OpenRequest(decision, blocker, shown, digest, masks_syntax and decision.kind == "approval", done_in)


def fingerprint(*shown: object) -> str:
    """A digest of what a page showed. A form sends it back, so that a decision on an outdated page is refused."""
    return sha256(ascii(shown).encode()).hexdigest()[:24]
