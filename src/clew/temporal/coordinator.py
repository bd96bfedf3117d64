"""`clew run --temporal`: the place whose attempts run on other machines. Judging and committing stay here."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clew.errors import ClewError
from clew.loop import brief, iteration, pool
from clew.loop.attempt import Assignment, Attempt, Place
from clew.loop.halting import Halt
from clew.loop.session import Session
from clew.loop.task import Task, task_for
from clew.plan.state import BLOCKED_NEED_HUMAN, CONTINUE
from clew.temporal.errand import Errand, Office
from clew.temporal.fleet import Fleet
from clew.temporal.remote import Remote
from clew.temporal.server import open_server
from clew.temporal.tickets import Ticket, Tickets
from clew.text import count

_LAST_WORDS = 15.0
"""Seconds that workers get to hand in their work, once the run must stop at once."""


class Coordinator:
    """Only the main thread calls this. A ticket is closed only after its result is safe, so a crash loses none."""

    def __init__(self, office: Office) -> None:
        self._office, self._session, self._bench = office, office.session, office.session.bench
        self._ended: queue.SimpleQueue[tuple[Errand, Attempt | Exception]] = queue.SimpleQueue()
        self._out: list[Errand] = []
        self._judging: Errand | None = None
        self._threads: list[threading.Thread] = []
        self._leave_at: float | None = None
        self._closing = False

    def takes(self, assignment: Assignment) -> bool:
        """An overtaken action is best done here. Without an agent here, it has to take its chance again."""
        return pool.may_run_twice(self._session, assignment) or not (assignment.approval or self._can_do(assignment))

    def _can_do(self, assignment: Assignment) -> bool:
        try:
            return not assignment.call or bool(self._bench.caller.agent_for(assignment.call.agent))
        except ClewError:
            return False

    def start(self, assignment: Assignment) -> None:
        branch = self._bench.workspace.branch
        if assignment.base != branch.head:
            assignment.base = branch.snapshot(assignment.base, "The files that an attempt starts from\n")
        if unjudged := self._judging:  # Someone committed just as the integrator did, which made it start over.
            self._judging = None
            unjudged.ticket.mark_paid()
            if unjudged.ticket.assignment.keys == assignment.keys:
                self._send_again(unjudged.ticket)
                return
            self._drop(unjudged)
        self._send(self._office.tickets.new(assignment))

    def wait(self) -> Attempt | None:
        try:
            errand, ended = self._ended.get(timeout=0.2)
        except queue.Empty:
            late = self._out and self._out_of_time()
            return self._leave(self._out[0], Halt(CONTINUE, self._bench.brake.soon())) if late else None
        if errand not in self._out:
            return None
        if isinstance(ended, ClewError):
            return self._leave(errand, Halt(BLOCKED_NEED_HUMAN, str(ended)))
        if isinstance(ended, Exception):
            raise ended
        if self._judging:
            self._drop(self._judging)
        self._out.remove(errand)
        self._judging, errand.ticket.taken_at = errand, self._session.plan.state.iteration
        self._bill(errand)  # First, because for a budget it is safer that a crash doubles a bill than drops it.
        self._office.tickets.save(errand.ticket)
        return ended

    def done(self, attempt: Attempt) -> None:
        if self._judging and self._judging.ticket.assignment is attempt.assignment:
            self._retire(self._judging)
            self._judging = None

    def pick_up(self) -> None:
        """Take over what the last run left with the workers, running or finished."""
        tickets, unwanted = self._office.tickets, []
        for ticket in tickets.left_over():
            if tickets.is_spent(ticket):
                self._retire(Errand(self._office, ticket))
                continue
            if ticket.taken_at is not None:
                ticket.mark_paid()
            busy = {key for keys in self._session.history.under_way for key in keys}
            if busy.isdisjoint(ticket.assignment.keys) and tickets.still_fits(ticket):
                self._take_over(ticket)
            else:
                unwanted.append(Errand(self._office, ticket, wanted=False))
        if self._out:
            self._bench.emit("notice", f"Picked up {count(len(self._out), 'attempt')} that the last run had sent out.")
        self._call_back(unwanted)

    def _take_over(self, ticket: Ticket) -> None:
        session, assignment = self._session, ticket.assignment
        task = task_for(session.plan, session.plan.keyed[assignment.keys[0]])
        self._announce(ticket, task)
        self._office.tickets.restore_findings(ticket)
        if call := assignment.call:  # Its ceilings were counted from the start of another run.
            fresh = brief.call_for(session, task, call.role, "")
            call.cost_ceiling, call.token_ceiling = fresh.cost_ceiling, fresh.token_ceiling
        session.history.begun = True
        session.history.under_way.append(assignment.keys)
        self._send_again(ticket)

    def _announce(self, ticket: Ticket, task: Task) -> None:
        role = ticket.assignment.role
        iteration.announce(self._session, task, role if role in ("split", "run") else "work", len(self._out))

    def _call_back(self, errands: list[Errand]) -> None:
        """Their actions have moved on. What they have done is kept, and what they have spent is billed."""
        ended: list[Errand] = []

        def call_back(errand: Errand) -> None:
            try:
                errand.see_through()
                ended.append(errand)
            except ClewError as error:
                self._bench.emit("warning", f"An old attempt at {errand.ticket.action} is left. {error.cause}")

        self._join([self._spawn(call_back, errand) for errand in errands], _LAST_WORDS)
        for errand in list(ended):
            self._bill(errand)
            self._drop(errand)

    def _send_again(self, ticket: Ticket) -> None:
        ticket.taken_at = None
        self._office.tickets.save(ticket)
        self._send(ticket)

    def _send(self, ticket: Ticket) -> None:
        self._out.append(errand := Errand(self._office, ticket))
        self._office.fleet.stir()
        self._spawn(self._run, errand)

    def _run(self, errand: Errand) -> None:
        try:
            self._ended.put((errand, errand.see_through()))
        except Exception as error:
            self._ended.put((errand, error))

    def _bill(self, errand: Errand) -> None:
        self._bench.caller.hold(errand, None)
        if call := errand.ticket.assignment.call:
            self._bench.caller.bill(call, errand.usage)

    def _leave(self, errand: Errand, halt: Halt) -> Attempt:
        """Its ticket stays open, so that the next run gets its work and its bill."""
        self._out.remove(errand)
        if errand.ticket.order:
            self._bench.emit("notice", f"{errand.ticket.action} is not back yet. The next run will pick it up.")
        return Attempt(errand.ticket.assignment, halt=halt)

    def _drop(self, errand: Errand) -> None:
        for commit in errand.ticket.works[-1:]:
            errand.keep(commit)
        self._retire(errand)

    def _retire(self, errand: Errand) -> None:
        errand.ticket.closed = True
        self._office.tickets.save(errand.ticket)
        self._spawn(lambda errand: errand.clear_up(lambda: self._closing), errand)

    def _out_of_time(self) -> bool:
        if self._leave_at is None and self._bench.brake.now():
            self._leave_at = time.monotonic() + _LAST_WORDS
        return self._leave_at is not None and time.monotonic() > self._leave_at

    def _spawn(self, work: Callable[[Errand], None], errand: Errand) -> threading.Thread:
        thread = threading.Thread(target=work, args=[errand], daemon=True)
        self._threads = [*(other for other in self._threads if other.is_alive()), thread]
        thread.start()
        return thread

    def _join(self, threads: list[threading.Thread], seconds: float) -> None:
        end = time.monotonic() + seconds
        for thread in threads:
            thread.join(max(0, end - time.monotonic()))

    def close(self) -> None:
        self._closing = True
        if self._out:
            self._bench.brake.press("The run has failed.")
        self._join(self._threads, 2 if self._out_of_time() else _LAST_WORDS)
        self._office.remote.hang_up()
        self._join(self._threads, 1)  # What they have to say about that comes before the run's last line.


@contextmanager
def open_coordinator(session: Session) -> Iterator[Place]:
    bench, address, named = session.bench, session.bench.options.temporal or "", session.bench.options.remote or ""
    remote = Remote(bench.repo.settings.get(f"remote.{named}.url".lower(), named))
    with open_server(address, remote.queue) as server:
        remote.check(bench.repo)
        fleet = Fleet(server, address, remote, bench.emit)
        coordinator = Coordinator(Office(session, server, remote, Tickets(session, remote), fleet))
        try:
            coordinator.pick_up()
            yield coordinator
        finally:
            coordinator.close()
