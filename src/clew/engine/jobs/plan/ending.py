"""The summary with which a plan's run ends."""

from dataclasses import asdict, dataclass

from clew.engine import engine
from clew.engine.jobs.plan.decide import CHOSEN_IS_DONE
from clew.engine.jobs.plan.job import PlanJob
from clew.engine.jobs.plan.location import last_plan
from clew.engine.jobs.plan.status import Status, evidence_counts, status_of, waiting_for
from clew.engine.steps import Stop
from clew.repo import hints
from clew.repo.git import Repo


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    signal: str
    reason: str
    exit_code: int
    iterations: int
    """In this run."""
    status: Status


def sum_up(job: PlanJob, stop: Stop, origin: Repo | None = None) -> Outcome:
    """Send the run's last event. `origin` is the person's own folder, if the run is in a worktree."""
    plan = job.plan_to_report
    home = origin or job.context.repo
    status = status_of(plan)
    boxes = [box for box in (*status.actions, *status.criteria) if box.state != "skipped"]
    blockers = waiting_for(plan, job.state.only) if job.state.only else status.blockers
    branch = job.context.workspace.branch.short
    is_mergeable = origin and plan.state.iteration and not origin.ignores(job.path)
    exit_code = engine.announce_end(
        job,
        stop,
        done=sum(box.state == "done" for box in boxes),
        total=len(boxes),
        evidence=evidence_counts(plan),
        follow_ups=len(plan.notes("follow-ups")),
        blockers=[asdict(blocker) for blocker in blockers],
        merge=hints.merge_command(origin, branch, job.path) if origin and is_mergeable else None,
        ship=hints.ship_command(home, job.path) if plan.state.evidence and plan.state.iteration else None,
        chosen_done=stop.reason == CHOSEN_IS_DONE,
        argument=hints.plan_argument(home, job.path),
        # A run that has made no commit is not the one that `clew approve` would take for the last.
        is_last=not blockers or last_plan(home) == job.path,
    )
    return Outcome(stop.signal, stop.reason, exit_code, job.state.iterations, status)
