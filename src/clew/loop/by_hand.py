"""`clew next` and `clew done`: one iteration in two halves, for an agent that clew does not start, or a person."""

import time
from dataclasses import asdict, replace
from pathlib import Path

from clew import config
from clew.agents import Reply, parse_report
from clew.errors import ClewError
from clew.events import Events
from clew.git import Repo
from clew.loop import engine, iteration
from clew.loop.attempt import Assignment, Attempt, bring_back
from clew.loop.calls import Call, Caller
from clew.loop.control import refuse_own_agent
from clew.loop.decide import Stop
from clew.loop.halting import Brake
from clew.loop.options import Options
from clew.loop.preflight import preflight
from clew.loop.running import Outcome, conclude, locate
from clew.loop.session import Session, open_session
from clew.loop.task import task_for
from clew.plan.state import CONTINUE, State
from clew.secrets import mask
from clew.usage import Usage
from clew.workspace import flight

_HAND_BACK = """
## When you have finished

Run `clew done`. To give your report with it: clew done --report "Result: done
Learning: ..."
"""


class _HandedOut(BaseException):
    """Leaves the loop with its iteration still in flight."""


class _Person:
    """The place where an attempt is done by whoever called `clew next`."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def start(self, assignment: Assignment) -> None:
        session, workspace = self._session, self._session.bench.workspace
        bring_back(assignment, workspace)
        state = "\n".join(session.plan.state.dump(session.plan.keyed))
        worker = workspace.repo.committer()
        task = task_for(session.plan, session.plan.keyed[assignment.keys[0]])
        reviewed = bool(task.all_checks("prose")) or (task.is_criterion and not any(task.checks.values()))
        if reviewed:
            session.emit("notice", "A reviewer will judge this action, so `clew done` needs an agent.")
        session.carried = {"reviewed": reviewed}
        session.begin(by_hand=asdict(assignment), state=state, red_gates=sorted(session.red_gates), worker=worker)
        raise _HandedOut

    def takes(self, assignment: Assignment) -> bool:
        return assignment.call is not None

    def wait(self) -> None:
        pass

    def done(self, attempt: Attempt) -> None:
        pass


def pending(repo: Repo) -> flight.Flight | None:
    mark = flight.read(repo)
    if not mark or not mark.by_hand:
        return None
    if repo.branch() != mark.branch:
        branch = mark.branch.removeprefix("refs/heads/")
        raise ClewError(f"An action is under way on the branch {branch}.", f"Go back to it: git switch {branch}")
    return mark


def next_prompt(path: Path, options: Options, emit: Events) -> str | Outcome:
    """The prompt for the next action, or how the plan ends if there is none. Asked again, it says the same."""
    repo, name = locate(path)
    refuse_own_agent(repo)
    if not (mark := pending(repo)) or mark.notes["plan"] != name:
        brake = Brake()

        def work(session: Session) -> Stop:
            preflight(session, needs_agent=False)
            session.save()  # `done` goes on from a copy of the state, and would count a crash's bills a second time.
            return engine.drive(session, _Person(session))

        try:
            with brake.listening(), open_session(repo, name, options, emit, brake) as session:
                return conclude(session, work)
        except _HandedOut:
            mark = pending(repo)
    assert mark
    return str(mark.notes["by_hand"]["call"]["prompt"]) + _HAND_BACK


def finish(folder: Path, report: str, options: Options, emit: Events) -> Outcome:
    """Judge and commit what has been done since `next`. With no report, whoever calls this says that it is done."""
    repo, brake = Repo.open(folder), Brake()
    refuse_own_agent(repo)
    if not (mark := pending(repo)):
        raise ClewError("No action is under way.", "Take one first: clew next")
    notes = mark.notes
    if notes.get("reviewed"):  # Found out now, while the work can stay where it is.
        try:
            Caller(options, config.load(repo.root), emit, brake).agent_for(role="review")
        except ClewError as error:
            cause = f"This action needs a reviewer, so nothing has been judged yet. {error.cause}"
            raise ClewError(cause, error.fix, exit_code=error.exit_code) from None
    assignment = Assignment(**notes["by_hand"] | {"call": Call(**notes["by_hand"]["call"])})
    said = parse_report(mask(report))
    said = said if said.result else replace(said, result="done")
    reply = Reply(mask(report), said, Usage(), "finished", "", 0, time.time() - assignment.began, mask(report))

    def work(session: Session) -> Stop:
        session.plan.state, session.red_gates = State.load(notes["state"]), set(notes["red_gates"])
        session.history.begun = True
        session.carried = {name: notes[name] for name in ("by_hand", "state", "red_gates", "worker")}
        iteration.integrate(session, Attempt(assignment, "by hand", reply))
        session.history.iterations = 1
        stop = engine.drive(session)
        return Stop(CONTINUE, "There is more to do.") if stop.signal == CONTINUE else stop

    one_iteration = replace(options, max_iterations=1)
    with brake.listening(), open_session(repo, notes["plan"], one_iteration, emit, brake, resume=True) as session:
        return conclude(session, work)
