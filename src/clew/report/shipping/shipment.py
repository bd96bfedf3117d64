"""Shipping from start to end: find the job, make the commits, move the branch and run the gates."""

import os
import textwrap
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from clew.base import config
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.signals import TASK_COMPLETE
from clew.base.text import slug, some
from clew.checks import CheckResult
from clew.engine.committing.message_hooks import MessageWriter
from clew.engine.jobs.plan import location
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.jobs.plan.past import PlanHistory
from clew.engine.processes import new_guardian
from clew.engine.steering.control import refuse_own_agent
from clew.plan import Fields
from clew.repo import hints, lock
from clew.repo.git import Repo, history
from clew.repo.git.history import Commit
from clew.repo.git.messages import Style
from clew.report import building, pull_request
from clew.report.model import PlanReport
from clew.report.shipping import branches, contents, gates
from clew.report.shipping.branches import ShippedBranch
from clew.report.shipping.commits import CommitMaker
from clew.report.shipping.contents import Built
from clew.report.shipping.pieces import Grouping, Piece, SourceChange
from clew.report.shipping.source import JobSource


@dataclass
class Shipment:
    branch: str
    base: str | None
    commits: list[Commit]
    """Those that this call has made, oldest first."""
    remarks: list[str]
    gates: list[CheckResult]
    pull_request: str | None = None

    @property
    def red_gates(self) -> list[CheckResult]:
        return [result for result in self.gates if not result.passed]


def ship(
    path: Path | None, by: Grouping, name: str | None, emit: Events, *, with_plan: bool = False, pr: bool = False
) -> Shipment:
    found = location.find(path, loops=True)
    repo = found.origin or found.repo
    refuse_own_agent(repo)
    if with_plan and found.is_private:
        raise ClewError(f"git ignores {found.plan}, so it is never shipped.", "Leave out --with-plan.")
    with lock.hold(repo):  # A run here would take the hooks' doings for an agent's.
        tip = found.repo.resolve(found.revision)
        plan, past, report = building.load(found)
        source = _source(found, tip, past)
        title = (plan and plan.outline.title) or report.loop or PurePosixPath(found.plan).stem
        branch = branches.choose(repo, source, name, slug(textwrap.shorten(title, 50, placeholder=""), 50))
        if pr:
            pull_request.check(repo, branch.name)
        if pr and (beneath := _earlier_bookkeeping(repo, source)):
            raise ClewError(f"{beneath} A pull request would show them.", "Push them first, or ship that plan instead.")
        made = _make_commits(repo, source, branch, by, emit, with_plan=with_plan)
        if not (last := made[-1] if made else branch.covers and branch.tip):
            raise ClewError(f"The work on {found.plan} has changed no file but the plan, so there is nothing to ship.")
        branches.move(repo, source, branch, last)
        fields = plan.outline.fields if plan else Fields()
        try:
            results = gates.run(repo, last, fields, emit, in_worktree=bool(found.branch))
        except ClewError as error:
            cause = f"The branch {branch.name} is made, but its gates could not run. {error.cause}"
            raise ClewError(cause, error.fix) from None
    commits = list(history.commits(repo, "--no-walk=unsorted", *made, "--")) if made else []
    shipment = Shipment(branch.name, source.base, commits, _remarks(repo, source, branch, report), results)
    if pr and not shipment.red_gates:
        shipment.pull_request = pull_request.publish(repo, branch.name, report, only_changes=found.is_private)
    return shipment


def _source(found: PlanLocation, tip: str | None, past: PlanHistory) -> JobSource:
    repo = found.repo
    is_whole = bool(past.iterations) and past.iterations[0].number == 1
    if repo.git("rev-parse", "--is-shallow-repository") == "true" and not (is_whole and past.commits[0].parents):
        cause = f"This is a shallow clone, and its history does not reach back to where {found.plan} began."
        raise ClewError(cause, "Fetch the rest: git fetch --unshallow")
    if not (tip and any(one.is_accepted for one in past.iterations)):
        fix = f"`clew log --plan {hints.plan_path(found.origin or repo, found.plan)}` lists its iterations."
        raise ClewError(f"This branch has no accepted work on {found.plan}, so there is nothing to ship.", fix)
    return JobSource(found.origin or repo, found.plan, tip, past)


def _make_commits(
    repo: Repo, source: JobSource, branch: ShippedBranch, by: Grouping, emit: Events, *, with_plan: bool
) -> list[str]:
    changes = [SourceChange(*each) for each in source.in_order()]
    parent = source.base
    if branch.covers:
        changes, parent = changes[[change.commit.id for change in changes].index(branch.covers) + 1 :], branch.tip
    start = repo.git("rev-parse", f"{parent}^{{tree}}") if parent else repo.git("mktree")
    built = contents.build(repo, source, changes, start, by)
    whole = repo.git("rev-parse", f"{source.tip}^{{tree}}")
    if with_plan and whole != (built[-1].tree if built else start):
        if by == "plan" and built and built[-1].piece.kind == "work":
            built[-1] = built[-1]._replace(tree=whole)
        else:
            built.append(Built(Piece("plan", [SourceChange(source.commits[source.tip], None)]), whole, []))
    prefix = config.load(repo.root).commit_prefix
    with new_guardian(repo, os.urandom(8).hex(), None) as guardian:
        messages = MessageWriter(repo, guardian, emit, prefix, sandboxed=False)
        messages.style = Style.of_people(repo, prefix, source.base)
        return CommitMaker(repo, messages, by, source.bookkeeping.plans).make_all(built, parent)


def _earlier_bookkeeping(repo: Repo, source: JobSource) -> str:
    """A sentence, if an earlier job's commits lie beneath this one and no remote has them."""
    if not source.base:
        return ""
    unpushed = history.commits(repo, "--grep=^Clew-Plan: ", source.base, "--not", "--remotes", "--")
    plans = list(dict.fromkeys(commit.trailers.get("Plan", "") for commit in unpushed if commit.by_clew))
    return f"The branch starts from clew's commits for {some(plans[::-1])}, which no remote has." if plans else ""


def _remarks(repo: Repo, source: JobSource, branch: ShippedBranch, report: PlanReport) -> list[str]:
    remarks = list(filter(None, [branch.remark, _earlier_bookkeeping(repo, source)]))
    if branch.covers:
        remarks.append("Others have this branch already, so it is only added to.")
    if report.iterations and (first := report.iterations[0].number) > 1:
        remarks.append(
            f"This history starts at iteration {first}. Earlier work was squashed into that, or lies beneath."
        )
    if source.other_jobs:
        remarks.append(f"It also has the work of {some(source.other_jobs)}, which ran on the same branch.")
    if report.unapproved:
        remarks.append(f"It has work that a person has turned down, or has yet to check: {some(report.unapproved)}.")
    if report.signal != TASK_COMPLETE and report.total and report.done == report.total:
        remarks.append(f"{report.plan} is not finished: its final checks have not passed since it last changed.")
    elif report.signal != TASK_COMPLETE:
        progress = f": {report.done:,} of {report.total:,} boxes are done" if report.total else ""
        remarks.append(f"{report.plan} is not finished{progress}. After more work, ship it again.")
    return remarks
