"""`run --wait`: staying alive while only a person can help, and going on once they have."""

import time
from collections.abc import Callable
from dataclasses import asdict

from clew.base.errors import ClewError
from clew.base.signals import BLOCKED_NEED_HUMAN
from clew.engine import inbox
from clew.engine.clean_start import require_clean
from clew.engine.jobs.plan.job import PlanJob
from clew.engine.jobs.plan.status import waiting_for
from clew.engine.steps import Stop, run_limit
from clew.repo import hints

_SECONDS_BETWEEN_LOOKS = 0.5


def patiently(job: PlanJob, drive: Callable[[], Stop]) -> Stop:
    """Drive the job again after each answer, until it ends for another reason or the run must stop."""
    context, announced = job.context, None
    while (stop := drive()).signal == BLOCKED_NEED_HUMAN and not context.committer.guard.objection:
        if run_limit(job.state, context.options, time.time()):
            break
        job.record_end(stop)
        blockers = [asdict(blocker) for blocker in waiting_for(job.plan, job.state.only)]
        if announced != (announced := (stop.reason, blockers, job.state.iterations)):
            argument = hints.plan_argument(context.repo, job.path)
            context.emit("notice", stop.reason, blockers=blockers, argument=argument)
        if not _wait_for_a_person(job):
            break
    return stop


def _wait_for_a_person(job: PlanJob) -> bool:
    """False if the run must stop first. Nothing is in flight, so a person may edit files and commit meanwhile."""
    context, workspace, complaint = job.context, job.context.workspace, ""
    while not (context.stop_switch.now() or context.stop_switch.soon()):
        moved = context.repo.resolve(workspace.branch.name) != workspace.branch.head
        if complaint or moved or inbox.waiting(context.repo, job.path) or job.record.now_installed():
            try:
                _start_afresh(job)
            except ClewError as error:
                if complaint != (complaint := error.cause):
                    context.emit("warning", f"{error.cause} The run goes on once that is put right.")
            else:
                job.go_on_after_waiting()
                return True
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return False


def _start_afresh(job: PlanJob) -> None:
    """As at the start of a run, so that nothing of the person's is taken for an agent's."""
    context, workspace = job.context, job.context.workspace
    if context.repo.branch() != workspace.branch.name:
        raise ClewError(f"The run is on the branch {workspace.branch.short}, and something else is checked out.")
    context.repo.forget_settings()
    workspace.start_from()
    require_clean(workspace, context.committer.messages, context.memory, job.path, in_worktree=context.options.worktree)
