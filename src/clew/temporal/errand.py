"""One attempt on its way to the workers and back. Each has a thread, so that all are watched while one is judged."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from clew.errors import ClewError
from clew.loop.attempt import Attempt
from clew.loop.calls import OverBudget
from clew.loop.halting import Halt
from clew.loop.outcomes import attempts_of
from clew.loop.session import Session
from clew.plan.state import AGENT_UNAVAILABLE, CONTINUE
from clew.temporal import messages
from clew.temporal.fleet import Fleet
from clew.temporal.messages import Beat, Dispatch, Order, Outcome
from clew.temporal.remote import Remote, order_ref, work_ref, write_message
from clew.temporal.server import Progress, Server, Unreachable
from clew.temporal.tickets import Ticket, Tickets
from clew.text import one_line
from clew.usage import Usage
from clew.workspace.tree import way_back

_POLLS_A_SECOND = 40
"""For all errands together, and at most two for each."""


@dataclass
class Office:
    """What a run's errands share."""

    session: Session
    server: Server
    remote: Remote
    tickets: Tickets
    fleet: Fleet


class Errand:
    def __init__(self, office: Office, ticket: Ticket, *, wanted: bool = True) -> None:
        """An attempt that is no longer `wanted` is only called back."""
        self.ticket = ticket
        self.usage = Usage()
        """What has not been billed yet."""
        self._office, self._bench = office, office.session.bench
        self._inherited = ticket.order
        self._halt = None if wanted else Halt(CONTINUE, "It is no longer wanted.")
        self._shown = Progress(Beat())
        session = office.session
        fields = session.plan.outline.fields
        # Read now, since the plan belongs to the main thread.
        self._terms = Order(
            *(
                ticket.assignment,
                f"{ticket.action} {ticket.text}",
                self._bench.family,
                fields.setup,
                tuple(fields.copy),
            ),
            gates=[] if session.plan.state.deferred else [g for g in fields.gates if g not in session.red_gates],
            timeout=self._bench.timeout(fields.timeout),
            deadline=self._bench.brake.deadline,
            reserve=self._bench.options.reserve,
            sandbox=self._bench.confine is not None,
        )

    def see_through(self) -> Attempt:
        """Send it until a worker has finished it, or the run must stop."""
        ticket = self.ticket
        self._count(Usage())
        while ticket.order or not self._must_stop(held=False):
            ticket.order = ticket.order or self._write_order()
            self._office.tickets.save(ticket)
            outcome = self._follow()
            self._take_work(outcome)
            if not (outcome.refusal or outcome.cut_off):
                self._office.fleet.served(outcome.worker, outcome.rest_until)
                return self._attempt(outcome)
            if ticket.order != self._inherited:  # Whatever stopped an earlier run's order need not stop this run.
                self._learn_from(outcome)
            ticket.order, ticket.earlier = "", self.usage
            if ticket.works and ticket.assignment.call:  # A command starts clean, as after any other interruption.
                ticket.assignment.resume = ticket.works[-1]
        return Attempt(ticket.assignment, halt=self._halt, ref=ticket.works[-1] if ticket.works else None)

    def _must_stop(self, *, held: bool) -> bool:
        """An attempt that a worker holds may finish after `clew stop`. One that has not started never does."""
        brake, room = self._bench.brake, min(self._bench.caller.left(self.ticket.assignment.call))
        if self._halt:
            return True
        if brake.now() or (brake.soon() and not held):
            self._halt = Halt(CONTINUE, brake.soon())
        elif room < 0 or (room == 0 and not held):
            self._halt = OverBudget(CONTINUE, "The budget is spent.")
        return self._halt is not None

    def _write_order(self) -> str:
        assignment = self.ticket.assignment
        cost, tokens = self._bench.caller.left(assignment.call)
        call = assignment.call and replace(assignment.call, cost_ceiling=cost, token_ceiling=tokens)
        order = messages.dump(replace(self._terms, assignment=replace(assignment, call=call)))
        # The last line makes this commit, and so its workflow's id, unlike any other.
        subject = f"An order for {self.ticket.action}\n\n{self.ticket.name} {time.time_ns()}"
        return write_message(self._bench.repo, subject, order, assignment.base, assignment.resume)

    def _follow(self) -> Outcome:
        server, fleet, workflow = self._office.server, self._office.fleet, self._office.tickets.workflow(self.ticket)
        cancelled = False
        while True:
            try:
                progress = server.progress(workflow)
                if progress is None and self._must_stop(held=False):
                    return Outcome(cut_off="It was not sent.")
                if progress is None:  # It is new, or the server has lost its history.
                    self._send(workflow)
                    continue
                self._show(progress)
                if progress.outcome:
                    return progress.outcome
                self._halt = self._halt or fleet.check()
                if self._must_stop(held=progress.held) and not cancelled:
                    server.cancel(workflow)
                    cancelled = True
            except Unreachable as error:
                fleet.out_of_reach(str(error))
            time.sleep(max(0.5, self._bench.options.jobs / _POLLS_A_SECOND))

    def _send(self, workflow: str) -> None:
        ticket, terms, office = self.ticket, self._terms, self._office
        stopping = self._bench.brake.soon
        try:
            office.remote.push(self._bench.repo, ticket.order, order_ref(ticket.name, ticket.order), stopping)
        except ClewError:
            if stopping():  # The push was given up, and the remote is not to blame.
                return
            raise
        # A call may be repeated after each short outage, and a first fetch can be slow.
        longest = 5 * ticket.assignment.timeout + (1 + len(terms.gates)) * terms.timeout + 3600
        office.server.start(workflow, Dispatch(ticket.name, ticket.order, longest))
        if not self._shown.beat.worker:
            office.fleet.stir()

    def _show(self, progress: Progress) -> None:
        beat, before, action, emit = progress.beat, self._shown, self.ticket.action, self._bench.emit
        if beat.worker:  # An order that was called back between two workers ends with no word of the first.
            self._count(beat.usage)
        if progress.held:
            self._office.fleet.saw(beat)
        if progress.losses > before.losses:
            who = f"The worker {name}" if (name := before.beat.worker or beat.worker) else "A worker"
            emit("warning", f"{who} fell silent, so {action} goes to another. That costs no attempt.")
        if progress.held and beat.doing and beat != before.beat:
            used = {"tokens": self.usage.tokens, "cost_usd": self.usage.cost_usd}
            emit("activity", one_line(f"{beat.worker}: {beat.doing}", 240), action=action, **used)
        self._shown = progress

    def _count(self, usage: Usage) -> None:
        ticket = self.ticket
        self.usage = ticket.earlier if ticket.paid == ticket.order else ticket.earlier.plus(usage)
        self._bench.caller.hold(self, self.usage)

    def _take_work(self, outcome: Outcome) -> None:
        ticket = self.ticket
        if outcome.commit and outcome.commit not in ticket.works:
            self._office.remote.fetch(self._bench.repo, work_ref(ticket.name, outcome.commit), self._bench.brake.now)
            ticket.works.append(outcome.commit)
            self._office.tickets.save(ticket)

    def _learn_from(self, outcome: Outcome) -> None:
        action = self.ticket.action
        if outcome.refusal:
            self._office.fleet.refused(outcome.worker, action, outcome.refusal)
        elif not self._must_stop(held=True):
            kind = OverBudget if outcome.over_budget else Halt
            self._halt = kind(AGENT_UNAVAILABLE if outcome.lost else CONTINUE, f"{action}: {outcome.cut_off}")

    def _attempt(self, outcome: Outcome) -> Attempt:
        assignment = self.ticket.assignment
        ran = outcome.ran and outcome.ran._replace(command=assignment.command or "")
        return Attempt(assignment, outcome.agent, outcome.reply, ran, ref=outcome.commit, work=outcome.work)

    def keep(self, commit: str) -> None:
        """Put work that will never be judged under a ref that lasts."""
        saved = f"{attempts_of(self._office.session.path)}/unjudged-{commit[:12]}"
        self._bench.repo.git("update-ref", saved, commit)
        self._bench.emit("notice", f"A worker's work on {self.ticket.action} is not used. {way_back(saved)}")

    def clear_up(self, give_up: Callable[[], object]) -> None:
        """Remove its refs from the remote, and then its ticket. If that fails, the next run does it."""
        ticket, remote, repo = self.ticket, self._office.remote, self._bench.repo
        try:
            refs = remote.refs(repo, ticket.name, give_up)
            for ref, commit in refs.items():
                if ref == work_ref(ticket.name, commit) and commit not in ticket.works:
                    remote.fetch(repo, ref, give_up)  # Its worker was lost between pushing and saying so.
                    self.keep(commit)
            remote.delete(repo, refs, give_up)
            self._office.tickets.delete(ticket)
        except ClewError as error:
            self._bench.emit("warning", f"The next run will clear up after {ticket.action}. {error.cause}")
