"""The main loop."""

import time

from clew.loop import iteration, prepare, settle, steering
from clew.loop.attempt import Assignment, Attempt, Place, perform
from clew.loop.calls import OverBudget
from clew.loop.decide import Collect, Settle, Stop, decide, limit_reached
from clew.loop.frontier import Act, Close, Prepare
from clew.loop.halting import Halt
from clew.loop.session import Session
from clew.workspace.branch import BranchMoved


def drive(session: Session, place: Place | None = None) -> Stop:
    """Take steps until `decide` says to stop."""
    history, bench = session.history, session.bench
    halted: Halt | None = None
    while True:
        try:
            steering.apply_waiting(session)
            session.catch_up()
            session.bill()
            history.stop = halted.reason if halted else bench.brake.soon()
            match decide(session.plan, history, bench.options, time.time()):
                case Act(part):
                    _start(session, place, iteration.assign(session, part))
                case Collect() if place and (attempt := place.wait()):
                    history.under_way.remove(attempt.assignment.keys)
                    _integrate(session, place, attempt)
                case Prepare(part):
                    prepare.prepare(session, part)
                case Close(part):
                    settle.close(session, part)
                case Settle():
                    settle.finish(session)
                case Stop() as stop:
                    return _why(session, halted) if halted else stop
        except Halt as halt:
            halted = halted or halt
        except BranchMoved:
            session.start_over()


def _start(session: Session, place: Place | None, assignment: Assignment) -> None:
    bench, history = session.bench, session.history
    history.begun = True
    if place and place.takes(assignment):
        history.under_way.append(assignment.keys)
        place.start(assignment)
        bench.workspace.land()
    else:
        attempt = perform(assignment, bench.workspace, bench.guardian, bench.checks, bench.caller, bench.brake)
        iteration.integrate(session, attempt)


def _integrate(session: Session, place: Place, attempt: Attempt) -> None:
    try:
        iteration.integrate(session, attempt)
    except Halt:
        place.done(attempt)
        raise
    place.done(attempt)


def _why(session: Session, halt: Halt) -> Stop:
    """A call that ran out of budget does not know whose it was: this run's, or the plan's own."""
    reached = limit_reached(session.plan, session.history, session.bench.options, time.time())
    return reached if reached and isinstance(halt, OverBudget) else Stop(halt.signal, halt.reason)
