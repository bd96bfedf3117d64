"""`clew next` and `clew done`: one iteration in two halves, for an agent that clew does not start, or a person."""

import shlex
import time
from dataclasses import asdict, replace
from pathlib import Path

from clew.agents import Reply, parse_report
from clew.agents.caller import Call, Caller
from clew.base import config
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.options import Options
from clew.base.secrets import mask
from clew.base.signals import CONTINUE
from clew.base.stopping import StopSwitch
from clew.base.usage import Usage
from clew.engine import engine, iteration
from clew.engine.attempt import Assignment, Attempt, resume_saved_work
from clew.engine.jobs.plan.ending import Outcome, sum_up
from clew.engine.jobs.plan.job import PlanJob, open_plan
from clew.engine.jobs.plan.location import in_repository
from clew.engine.jobs.plan.task import needs_reviewer, task_for
from clew.engine.steering.control import refuse_own_agent
from clew.engine.steps import Stop
from clew.plan.state import State
from clew.repo import crash_marker
from clew.repo.git import Repo

_HAND_BACK = """
## When you have finished

Run `clew done`. To give your report with it: clew done --report "Result: done
Learning: ..."
"""


class _HandedOut(BaseException):
    """Leaves the loop with its iteration still in flight."""


class _ByHand:
    """The executor whose attempts are made by whoever called `clew next`."""

    def __init__(self, job: PlanJob) -> None:
        self._job = job

    def start(self, assignment: Assignment) -> None:
        """All that `clew done` will need goes into the crash marker."""
        plan, workspace = self._job.plan, self._job.context.workspace
        resume_saved_work(assignment, workspace)
        task = task_for(plan, plan.keyed[assignment.keys[0]])
        reviewed = needs_reviewer(task)
        if reviewed:
            workspace.emit("notice", "A reviewer will judge this action, so `clew done` needs an agent.")
        workspace.leave_in_flight(
            by_hand=asdict(assignment),
            state="\n".join(plan.state.dump(plan.keyed)),
            red_gates=sorted(self._job.gates.unenforced),
            baseline=self._job.context.baseline.dump(),
            without_suite=self._job.suite.given_up,
            worker=workspace.repo.committer(),
            reviewed=reviewed,
        )
        raise _HandedOut

    def takes(self, assignment: Assignment) -> bool:
        return assignment.call is not None

    def wait(self) -> None:
        pass

    def done(self, attempt: Attempt) -> None:
        pass


def _names_an_agent(options: Options) -> bool:
    return bool(options.agent or options.agent_cmd)


def pending(repo: Repo) -> crash_marker.CrashMarker | None:
    marker = crash_marker.read(repo)
    if not marker or not marker.by_hand:
        return None
    if repo.branch() != marker.branch:
        branch = marker.branch.removeprefix("refs/heads/")
        raise ClewError(
            f"An action is under way on the branch {branch}.", f"Go back to it: git switch {shlex.quote(branch)}"
        )
    return marker


def next_prompt(path: Path, options: Options, emit: Events) -> str | Outcome:
    """The prompt for the next action, or how the plan ends if there is none. Asked again, it says the same."""
    repo, name = in_repository(path)
    refuse_own_agent(repo)
    if (marker := pending(repo)) and marker.swap:  # Opening it brings back what a killed `done` had put aside.
        with open_plan(repo, marker.notes["plan"], options, emit, StopSwitch(), resume=True):
            pass
    if not marker or marker.notes["plan"] != name:
        stop_switch = StopSwitch()

        def work() -> Stop:
            job.inspector.unasked = _names_an_agent(options)
            job.preflight(needs_agent=False)
            job.record.save()  # `done` goes on from a copy of the state, and would count a crash's bills twice.
            return engine.drive(job, _ByHand(job))

        try:
            with stop_switch.listening(), open_plan(repo, name, options, emit, stop_switch) as job:
                return sum_up(job, engine.run_to_end(job, work))
        except _HandedOut:
            marker = pending(repo)
    assert marker
    return str(marker.notes["by_hand"]["call"]["prompt"]) + _HAND_BACK


def finish(folder: Path, report: str, options: Options, emit: Events) -> Outcome:
    """Judge and commit what has been done since `next`. With no report, whoever calls this says that it is done."""
    repo, stop_switch = Repo.open(folder), StopSwitch()
    refuse_own_agent(repo)
    if not (marker := pending(repo)):
        raise ClewError("No action is under way.", "Take one first: clew next")
    notes = marker.notes
    if notes.get("reviewed"):  # Found out now, while the work can stay where it is.
        try:
            Caller(options, config.load(repo.root), emit, stop_switch).agent_for(role="review")
        except ClewError as error:
            cause = f"This action needs a reviewer, so nothing has been judged yet. {error.cause}"
            raise ClewError(cause, error.fix, exit_code=error.exit_code) from None
    assignment = Assignment(**notes["by_hand"] | {"call": Call(**notes["by_hand"]["call"])})
    said = parse_report(mask(report))
    said = said if said.result else replace(said, result="done")
    reply = Reply(mask(report), said, Usage(), "finished", "", 0, time.time() - assignment.began, mask(report))

    def work() -> Stop:
        job.plan.state, job.gates.unenforced = State.load(notes["state"]), set(notes["red_gates"])
        job.state.begun, job.suite.given_up = True, notes.get("without_suite", False)
        if "baseline" in notes:  # An earlier clew did not record it.
            job.context.baseline.load(notes["baseline"])
        job.inspector.unasked = _names_an_agent(options)
        job.keep_set_up()
        iteration.finish(job, Attempt(assignment, "by hand", reply))
        job.state.iterations = 1
        stop = engine.drive(job)
        return Stop(CONTINUE, "There is more to do.") if stop.signal == CONTINUE else stop

    once = replace(options, max_iterations=1)
    with stop_switch.listening(), open_plan(repo, notes["plan"], once, emit, stop_switch, resume=True) as job:
        return sum_up(job, engine.run_to_end(job, work))
