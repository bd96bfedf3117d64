"""`clew run --temporal`: the executor whose attempts run on other machines. Judging and committing stay here."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clew.base.errors import ClewError
from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE
from clew.base.stopping import Halt
from clew.base.text import count
from clew.engine.attempt import Assignment, Attempt, Executor
from clew.engine.executors import pool
from clew.engine.executors.temporal.fleet import Fleet
from clew.engine.executors.temporal.remote import Remote
from clew.engine.executors.temporal.remote_attempt import RemoteAttempt, RemoteRun
from clew.engine.executors.temporal.server import open_server
from clew.engine.executors.temporal.tickets import Ticket, Tickets
from clew.engine.jobs.plan import assigning
from clew.engine.jobs.plan.job import PlanJob
from clew.engine.jobs.plan.task import Task, task_for

_LAST_WORDS = 15.0
"""Seconds that workers get to hand in their work, once the run must stop at once."""


class Coordinator:
    """Only the main thread calls this. A ticket is closed only after its result is safe, so a crash loses none."""

    def __init__(self, run: RemoteRun) -> None:
        self._run, self._job, self._context = run, run.job, run.job.context
        self._ended: queue.SimpleQueue[tuple[RemoteAttempt, Attempt | Exception]] = queue.SimpleQueue()
        self._away: list[RemoteAttempt] = []
        self._judging: RemoteAttempt | None = None
        self._threads: list[threading.Thread] = []
        self._leave_at: float | None = None
        self._closing = False

    def takes(self, assignment: Assignment) -> bool:
        """An overtaken action is best done here. Without an agent here, it has to take its chance again."""
        return pool.may_run_twice(self._job.state, assignment) or not (assignment.approval or self._can_do(assignment))

    def _can_do(self, assignment: Assignment) -> bool:
        try:
            return not assignment.call or bool(self._context.caller.agent_for(assignment.call.agent))
        except ClewError:
            return False

    def start(self, assignment: Assignment) -> None:
        assignment.base = self._context.workspace.branch.starting_point()
        if unjudged := self._judging:  # Someone committed just as the engine did, which made it start over.
            self._judging = None
            unjudged.ticket.mark_paid()
            if unjudged.ticket.assignment.keys == assignment.keys:
                self._send_again(unjudged.ticket)
                return
            self._drop(unjudged)
        self._send(self._run.tickets.new(assignment))

    def wait(self) -> Attempt | None:
        try:
            sent, ended = self._ended.get(timeout=0.2)
        except queue.Empty:
            late = self._away and self._out_of_time()
            return self._leave(self._away[0], Halt(CONTINUE, self._context.stop_switch.soon())) if late else None
        if sent not in self._away:
            return None
        if isinstance(ended, ClewError):
            return self._leave(sent, Halt(BLOCKED_NEED_HUMAN, str(ended)))
        if isinstance(ended, Exception):
            raise ended
        if self._judging:
            self._drop(self._judging)
        self._away.remove(sent)
        self._judging, sent.ticket.taken_at = sent, self._job.plan.state.iteration
        self._bill(sent)  # First, because for a budget it is safer that a crash doubles a bill than drops it.
        self._run.tickets.save(sent.ticket)
        return ended

    def done(self, attempt: Attempt) -> None:
        if self._judging and self._judging.ticket.assignment is attempt.assignment:
            self._retire(self._judging)
            self._judging = None

    def pick_up(self) -> None:
        """Take over what the last run left with the workers, running or finished."""
        tickets, unwanted = self._run.tickets, []
        for ticket in tickets.left_over():
            if tickets.is_spent(ticket):
                self._retire(RemoteAttempt(self._run, ticket))
                continue
            if ticket.taken_at is not None:
                ticket.mark_paid()
            if self._job.state.busy.isdisjoint(ticket.assignment.keys) and tickets.still_fits(ticket):
                self._take_over(ticket)
            else:
                unwanted.append(RemoteAttempt(self._run, ticket, wanted=False))
        if self._away:
            self._context.emit(
                "notice", f"Picked up {count(len(self._away), 'attempt')} that the last run had sent out."
            )
        self._call_back(unwanted)

    def _take_over(self, ticket: Ticket) -> None:
        job, assignment = self._job, ticket.assignment
        task = task_for(job.plan, job.plan.keyed[assignment.keys[0]])
        self._announce(ticket, task)
        self._run.tickets.restore_findings(ticket)
        if call := assignment.call:  # Its ceilings were counted from the start of another run.
            fresh = job.calls.call(task, call.role, "")
            call.cost_ceiling, call.token_ceiling = fresh.cost_ceiling, fresh.token_ceiling
        job.state.begun = True
        job.state.under_way.append(assignment.keys)
        self._send_again(ticket)

    def _announce(self, ticket: Ticket, task: Task) -> None:
        role = ticket.assignment.role if ticket.assignment.role in ("split", "run") else "work"
        assigning.announce(self._context.emit, self._job.plan, task, role, len(self._away))

    def _call_back(self, attempts: list[RemoteAttempt]) -> None:
        """Their actions have moved on. What they have done is kept, and what they have spent is billed."""
        ended: list[RemoteAttempt] = []

        def call_back(sent: RemoteAttempt) -> None:
            try:
                sent.see_through()
                ended.append(sent)
            except ClewError as error:
                self._context.emit("warning", f"An old attempt at {sent.ticket.action} is left. {error.cause}")

        self._join([self._spawn(call_back, sent) for sent in attempts], _LAST_WORDS)
        for sent in list(ended):
            self._bill(sent)
            self._drop(sent)

    def _send_again(self, ticket: Ticket) -> None:
        ticket.taken_at = None
        self._run.tickets.save(ticket)
        self._send(ticket)

    def _send(self, ticket: Ticket) -> None:
        self._away.append(sent := RemoteAttempt(self._run, ticket))
        self._run.fleet.stir()
        self._spawn(self._follow, sent)

    def _follow(self, sent: RemoteAttempt) -> None:
        try:
            self._ended.put((sent, sent.see_through()))
        except Exception as error:
            self._ended.put((sent, error))

    def _bill(self, sent: RemoteAttempt) -> None:
        self._context.caller.hold(sent, None)
        if call := sent.ticket.assignment.call:
            self._context.caller.bill(call, sent.usage, sent.model or call.model or "")

    def _leave(self, sent: RemoteAttempt, halt: Halt) -> Attempt:
        """Its ticket stays open, so that the next run gets its work and its bill."""
        self._away.remove(sent)
        if sent.ticket.order:
            self._context.emit("notice", f"{sent.ticket.action} is not back yet. The next run will pick it up.")
        return Attempt(sent.ticket.assignment, halt=halt)

    def _drop(self, sent: RemoteAttempt) -> None:
        for commit in sent.ticket.works[-1:]:
            sent.keep(commit)
        self._retire(sent)

    def _retire(self, sent: RemoteAttempt) -> None:
        sent.ticket.closed = True
        self._run.tickets.save(sent.ticket)
        self._spawn(lambda sent: sent.clear_up(lambda: self._closing), sent)

    def _out_of_time(self) -> bool:
        if self._leave_at is None and self._context.stop_switch.now():
            self._leave_at = time.monotonic() + _LAST_WORDS
        return self._leave_at is not None and time.monotonic() > self._leave_at

    def _spawn(self, work: Callable[[RemoteAttempt], None], sent: RemoteAttempt) -> threading.Thread:
        thread = threading.Thread(target=work, args=[sent], daemon=True)
        self._threads = [*(other for other in self._threads if other.is_alive()), thread]
        thread.start()
        return thread

    def _join(self, threads: list[threading.Thread], seconds: float) -> None:
        end = time.monotonic() + seconds
        for thread in threads:
            thread.join(max(0, end - time.monotonic()))

    def close(self) -> None:
        self._closing = True
        if self._away:
            self._context.stop_switch.press("The run has failed.")
        self._join(self._threads, 2 if self._out_of_time() else _LAST_WORDS)
        self._run.remote.hang_up()
        self._join(self._threads, 1)  # What they have to say about that comes before the run's last line.


@contextmanager
def open_coordinator(job: PlanJob) -> Iterator[Executor]:
    context, address, named = job.context, job.context.options.temporal or "", job.context.options.remote or ""
    remote = Remote(context.repo.settings.get(f"remote.{named}.url".lower(), named))
    with open_server(address, remote.queue) as server:
        remote.check(context.repo)
        fleet = Fleet(server, address, remote, context.emit)
        coordinator = Coordinator(RemoteRun(job, server, remote, Tickets(job, remote), fleet))
        try:
            coordinator.pick_up()
            yield coordinator
        finally:
            coordinator.close()
