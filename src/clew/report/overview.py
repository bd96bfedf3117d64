"""Every plan in a repository, and where each stands."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import read_bytes
from clew.engine import inbox
from clew.engine.jobs.plan import location
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.observers import live
from clew.plan.document import MAX_BYTES
from clew.repo import crash_marker, lock
from clew.repo.git import Repo, history
from clew.report import loops
from clew.report.model import Decision
from clew.report.rows import PLAN_NAME, ParsedJob, PlanSummary, read_loop, read_plan, unreadable, without_answered

STATES = ("waiting", "unreadable", "running", "paused", "new", "complete")
"""The states of a plan, in the order in which plans are listed."""

_BOX = re.compile(rb"\[[ xX~/-]\]|^[ \t>*_-]*Actions[*_]*:", re.M)
_CUT_OFF = "Its run was cut off, by a crash or a kill. The next run saves what was unfinished, and goes on."


class _Now(NamedTuple):
    """What holds for all plans at one moment."""

    branches: set[str]
    running: dict[str, live.Snapshot]
    killed: list[live.Snapshot]
    loops: dict[str, str]
    """Each one's name, by the path of its prompt."""


class PlanFinder:
    """Finds a repository's plans. Parsing is slow, so each later call parses only the files that have changed."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._has_box: dict[str, tuple[object, bool]] = {}
        self._entries: dict[str, tuple[object, ParsedJob | None]] = {}

    def entries(self) -> list[PlanSummary]:
        """Every plan and loop, by workstream. Those that wait for a person come first, and so do their workstreams."""
        now = self._look()
        found = [entry for name in self._candidates(now) if (entry := self._entry(name, now))]
        found.sort(key=lambda entry: (STATES.index(entry.state), entry.plan))
        groups = sorted(
            by_workstream(found),
            key=lambda group: (group[1][0].state != "waiting", not group[0], group[0].casefold()),
        )
        return [entry for _, entries in groups for entry in entries]

    def listed(self, name: str) -> tuple[PlanLocation, PlanSummary] | None:
        """One plan, if it is among those that `entries` gives."""
        now = self._look()
        entry = self._entry(name, now) if name in self._candidates(now) else None
        return (location.locate(self.repo, name, now.branches), entry) if entry else None

    def running(self) -> dict[str, live.Snapshot]:
        """The runs in progress, by plan."""
        runs, mark = live.runs(self.repo), crash_marker.read(self.repo)
        if mark and (name := mark.notes.get("plan")) and name not in runs and (pid := lock.holder(self.repo)):
            runs[name] = live.Snapshot(name, pid, 0)  # A run that keeps no snapshot is still a run.
        return runs

    def _look(self) -> _Now:
        running, killed = self.running(), live.killed(self.repo)
        here = (run for run in (*killed, *running.values()) if run.loop and run.folder in ("", str(self.repo.root)))
        known = loops.recorded(self.repo) | {run.plan: run.loop for run in here}
        return _Now(location.unmerged(self.repo), running, killed, known)

    def _candidates(self, now: _Now) -> list[str]:
        listed = self.repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        markdown = (name for name in listed if name.lower().endswith((".md", ".markdown")) and self._may_be_plan(name))
        return list(dict.fromkeys([*markdown, *now.running, *now.loops, *self._run_elsewhere(now)]))

    def _run_elsewhere(self, now: _Now) -> Iterator[str]:
        """The plans that `--worktree` has run. Git lists none that it ignores."""
        tips = [f"refs/heads/{branch}" for branch in now.branches]
        last = (
            (commit.trailers.get("Plan") for commit in history.commits(self.repo, "--no-walk", *tips, "--"))
            if tips
            else ()
        )
        names = filter(None, [*last, *(run.plan for run in now.killed)])
        return (name for name in names if _is_regular_file(self.repo.root, name))

    def _may_be_plan(self, name: str) -> bool:
        path = self.repo.root / name
        with suppress(OSError, ClewError):
            stat = path.lstat()
            stamp = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
            if self._has_box.get(name, (None, False))[0] != stamp:
                self._has_box[name] = stamp, _is_regular_file(self.repo.root, name) and _has_box(path, stat.st_size)
            return self._has_box[name][1]
        return False

    def _entry(self, name: str, now: _Now) -> PlanSummary | None:
        found, is_running = location.locate(self.repo, name, now.branches), name in now.running
        is_cut_off = not is_running and found.was_cut_off(now.killed)
        try:
            parsed = self._parsed(found, is_meant=is_running or is_cut_off)
            if name in now.loops and not (parsed and parsed.has_run):
                parsed = read_loop(found, now.loops[name])
        except ClewError as error:
            return unreadable(name, error) if PLAN_NAME.search(name) or name in now.loops else None
        if not parsed or parsed.entry.state == "unreadable":
            return parsed and parsed.entry
        entry = without_answered(parsed, inbox.waiting(found.repo, name) if found.checked_out else [])
        if is_running:  # Whatever stopped the last run no longer applies, so only blockers are shown.
            blockers = [decision for decision in entry.decisions if decision.id]
            return replace(entry, running=True, state="waiting" if blockers else "running", decisions=blockers)
        if is_cut_off and (entry.loop or entry.state != "complete"):
            restart = Decision("unblock", None, "Run it again", _CUT_OFF, parsed.run)
            blockers = [decision for decision in entry.decisions if decision.id]
            return replace(entry, cut_off=True, state="waiting", reason=_CUT_OFF, decisions=[restart, *blockers])
        return entry

    def _parsed(self, found: PlanLocation, *, is_meant: bool) -> ParsedJob | None:
        if not found.branch and not (found.repo.root / found.plan).exists():
            return None
        key = found.data(), found.branch, found.merge_command, is_meant
        if self._entries.get(found.plan, (None, None))[0] != key:
            self._entries[found.plan] = key, read_plan(found.plan, *key)
        return self._entries[found.plan][1]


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
