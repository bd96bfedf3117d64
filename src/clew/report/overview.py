"""Every plan in a repository, and where each stands."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from clew.base.errors import ClewError
from clew.base.files import read_bytes
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, TASK_COMPLETE
from clew.base.usage import Usage
from clew.engine.jobs.plan import location
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.jobs.plan.status import progress, status_of
from clew.engine.observers import live
from clew.plan import PlanFile
from clew.plan.document import MAX_BYTES
from clew.plan.sections import STATE_OPENING
from clew.repo import crash_marker, lock
from clew.repo.git import Repo
from clew.report import advice
from clew.report.building import count_evidence
from clew.report.model import Decision, clean

STATES = ("waiting", "unreadable", "running", "paused", "new", "complete")
"""The states of a plan, in the order in which plans are listed."""

_PLAN_NAME = re.compile(r"(?:^|/)(?:plans?/|prds?/|prd\b[^/]*$|plan\.\w+$)", re.I)
_BOX = re.compile(rb"\[[ xX~/-]\]|^[ \t>*_-]*Actions[*_]*:", re.M)
_PLAN_FIELDS = {"gates", "checks", "for_each", "approval", "workstream", "max_iterations"}


@dataclass(frozen=True)
class PlanSummary:
    """One plan's row in `clew status --all` and on the board."""

    plan: str
    title: str
    state: str
    reason: str
    signal: str | None = None
    workstream: str | None = None
    owner: str | None = None
    branch: str | None = None
    running: bool = False
    """A run can be going on while part of its plan waits for a person."""
    done: int = 0
    total: int = 0
    evidence: dict[str, int] = field(default_factory=dict)
    iteration: int = 0
    date: str | None = None
    """The date of the last iteration."""
    usage: Usage = field(default_factory=Usage)
    decisions: list[Decision] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "usage": self.usage._asdict()}


class PlanFinder:
    """Finds a repository's plans. Parsing is slow, so each later call parses only the files that have changed."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._has_box: dict[str, tuple[object, bool]] = {}
        self._entries: dict[str, tuple[object, PlanSummary | None]] = {}

    def entries(self) -> list[PlanSummary]:
        """Every plan, by workstream. Plans that wait for a person come first, and so do their workstreams."""
        branches, running = location.unmerged(self.repo), self.running()
        found = [entry for name in self._candidates(running) if (entry := self._entry(name, branches, running))]
        found.sort(key=lambda entry: (STATES.index(entry.state), entry.plan))
        groups = sorted(
            by_workstream(found),
            key=lambda group: (group[1][0].state != "waiting", not group[0], group[0].casefold()),
        )
        return [entry for _, entries in groups for entry in entries]

    def listed(self, name: str) -> tuple[PlanLocation, PlanSummary] | None:
        """One plan, if it is among those that `entries` gives."""
        branches, running = location.unmerged(self.repo), self.running()
        entry = self._entry(name, branches, running) if name in self._candidates(running) else None
        return (location.locate(self.repo, name, branches), entry) if entry else None

    def running(self) -> dict[str, live.Snapshot]:
        """The runs in progress, by plan."""
        runs, mark = live.runs(self.repo), crash_marker.read(self.repo)
        if mark and (name := mark.notes.get("plan")) and name not in runs and (pid := lock.holder(self.repo)):
            runs[name] = live.Snapshot(name, pid, 0)  # A run that keeps no snapshot is still a run.
        return runs

    def _candidates(self, running: Collection[str]) -> list[str]:
        listed = self.repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        markdown = (name for name in listed if name.lower().endswith((".md", ".markdown")) and self._may_be_plan(name))
        return list(dict.fromkeys([*markdown, *running]))

    def _may_be_plan(self, name: str) -> bool:
        path = self.repo.root / name
        with suppress(OSError, ClewError):
            stat = path.lstat()
            stamp = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
            if self._has_box.get(name, (None, False))[0] != stamp:
                self._has_box[name] = stamp, _is_regular_file(self.repo.root, name) and _has_box(path, stat.st_size)
            return self._has_box[name][1]
        return False

    def _entry(self, name: str, branches: Collection[str], running: Collection[str]) -> PlanSummary | None:
        found = location.locate(self.repo, name, branches)
        try:
            key = found.data(), found.branch, found.merge_command, name in running
        except ClewError as error:
            return _unreadable(name, error) if _PLAN_NAME.search(name) else None
        if self._entries.get(name, (None, None))[0] != key:
            self._entries[name] = key, _read(name, *key)
        return self._entries[name][1]


def by_workstream(entries: Sequence[PlanSummary]) -> list[tuple[str, list[PlanSummary]]]:
    """Group plans by workstream, keeping their order. Letter case does not distinguish workstreams."""
    groups: dict[str, tuple[str, list[PlanSummary]]] = {}
    for entry in entries:
        name = entry.workstream or ""
        groups.setdefault(name.casefold(), (name, []))[1].append(entry)
    return list(groups.values())


def total_cost(entries: Sequence[PlanSummary]) -> float | None:
    """In dollars, or None if no plan has a cost."""
    costs = [entry.usage.cost_usd for entry in entries if entry.usage.cost_usd is not None]
    return sum(costs) if costs else None


def _is_regular_file(root: Path, name: str) -> bool:
    """False for a symbolic link, which may lead out of the repository, or to a plan that is listed already."""
    return (root / name).is_file() and (root / name).resolve() == root.resolve() / name


def _has_box(path: Path, size: int) -> bool:
    return size > MAX_BYTES or bool(_BOX.search(read_bytes(path).replace(b"\0", b"")))  # NULs, for UTF-16.


def _read(name: str, data: bytes, branch: str | None, merge: str | None, running: bool) -> PlanSummary | None:
    try:
        plan = PlanFile.decode(data, name)
    except ClewError as error:
        meant = _PLAN_NAME.search(name) or STATE_OPENING.encode() in data
        return _unreadable(name, error) if meant and "this is not a plan" not in error.cause else None
    if not (running or _is_meant_as_plan(plan)):
        return None
    entry = _describe(plan, branch, merge)
    if not running:
        return entry
    # Whatever stopped the last run no longer applies, so only blockers are shown.
    blockers = [decision for decision in entry.decisions if decision.id]
    return replace(entry, running=True, state="waiting" if blockers else "running", decisions=blockers)


def _is_meant_as_plan(plan: PlanFile) -> bool:
    """Any checklist can be run, but a README's or a pull request template's is not a plan until it has been."""
    if plan.ledger.has_state:
        return True
    if any(part.startswith(".") for part in PurePosixPath(plan.name).parts):
        return False
    written = {name for names in _field_names(plan) for name in names}
    return bool(_PLAN_NAME.search(plan.name) or written & _PLAN_FIELDS)


def _field_names(plan: PlanFile) -> Iterator[Collection[str]]:
    yield plan.outline.fields.lines
    yield from (part.fields.lines for part in plan.keyed.values())


def _describe(plan: PlanFile, branch: str | None, merge: str | None) -> PlanSummary:
    status, fields, rows = status_of(plan), plan.outline.fields, plan.ledger.rows()
    done, total = progress(plan)
    if status.blockers or status.signal in (BLOCKED_NEED_HUMAN, AGENT_UNAVAILABLE):
        state = "waiting"
    else:
        state = "complete" if status.signal == TASK_COMPLETE else "paused" if status.iteration or done else "new"
    return PlanSummary(
        plan=plan.name,
        title=clean(plan.outline.title or plan.name),
        state=state,
        reason=clean(status.reason),
        signal=status.signal,
        workstream=fields.workstream and clean(fields.workstream),
        owner=fields.owner and clean(fields.owner),
        branch=branch,
        done=done,
        total=total,
        evidence=count_evidence(plan),
        iteration=status.iteration,
        date=clean(rows[-1].date) if rows else None,
        usage=plan.state.usage,
        decisions=advice.decisions(plan, status, merge),
    )


def _unreadable(name: str, error: ClewError) -> PlanSummary:
    return PlanSummary(name, clean(name), "unreadable", clean(f"{error.cause} {error.fix}".strip()))
