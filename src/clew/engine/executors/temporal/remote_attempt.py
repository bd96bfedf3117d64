"""One attempt on its way to the workers and back. Each has a thread, so that all are watched while one is judged."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from clew.agents.caller import OverBudget
from clew.base.errors import ClewError
from clew.base.signals import AGENT_UNAVAILABLE, CONTINUE
from clew.base.stopping import Halt
from clew.base.text import one_line
from clew.base.usage import Usage
from clew.engine.attempt import Attempt
from clew.engine.executors.temporal import messages
from clew.engine.executors.temporal.fleet import Fleet
from clew.engine.executors.temporal.messages import Dispatch, Heartbeat, Order, OrderResult
from clew.engine.executors.temporal.remote import Remote, order_ref, work_ref, write_message
from clew.engine.executors.temporal.server import Progress, Server, Unreachable
from clew.engine.executors.temporal.tickets import Ticket, Tickets
from clew.engine.jobs.plan.job import PlanJob
from clew.repo.hints import restore_hint
from clew.repo.store import attempt_refs

_POLLS_A_SECOND = 40
"""For all remote attempts together, and at most two for each."""


@dataclass
class RemoteRun:
    """What a run's remote attempts share."""

    job: PlanJob
    server: Server
    remote: Remote
    tickets: Tickets
    fleet: Fleet


class RemoteAttempt:
    def __init__(self, run: RemoteRun, ticket: Ticket, *, wanted: bool = True) -> None:
        """An attempt that is no longer `wanted` is only called back."""
        self.ticket = ticket
        self.usage = Usage()
        """What has not been billed yet."""
        self.model = ""
        """What the worker used, once it has said."""
        self._run, self._context = run, run.job.context
        self._inherited = ticket.order
        self._halt = None if wanted else Halt(CONTINUE, "It is no longer wanted.")
        self._shown = Progress(Heartbeat())
        set_up = run.job.worker_set_up()  # Read now, since the plan belongs to the main thread.
        self._terms = Order(
            assignment=ticket.assignment,
            label=f"{ticket.action} {ticket.text}",
            run=self._context.workspace.family,
            setup=set_up.setup,
            copy=set_up.copy,
            gates=list(set_up.gates),
            timeout=set_up.timeout,
            deadline=self._context.stop_switch.deadline,
            reserve=self._context.options.reserve,
            sandbox=self._context.confine is not None,
        )

    def see_through(self) -> Attempt:
        """Send it until a worker has finished it, or the run must stop."""
        ticket = self.ticket
        self._count(Usage())
        while ticket.order or not self._must_stop(held=False):
            ticket.order = ticket.order or self._write_order()
            self._run.tickets.save(ticket)
            outcome = self._follow()
            self._take_work(outcome)
            if not (outcome.refusal or outcome.cut_off):
                self._run.fleet.served(outcome.worker, outcome.rest_until)
                return self._attempt(outcome)
            if ticket.order != self._inherited:  # Whatever stopped an earlier run's order need not stop this run.
                self._learn_from(outcome)
            ticket.order, ticket.earlier = "", self.usage
            if ticket.works and ticket.assignment.call:  # A command starts clean, as after any other interruption.
                ticket.assignment.resume = ticket.works[-1]
        return Attempt(ticket.assignment, halt=self._halt, ref=ticket.works[-1] if ticket.works else None)

    def _must_stop(self, *, held: bool) -> bool:
        """An attempt that a worker holds may finish after `clew stop`. One that has not started never does."""
        stop_switch, room = self._context.stop_switch, min(self._context.caller.left(self.ticket.assignment.call))
        if self._halt:
            return True
        if stop_switch.now() or (stop_switch.soon() and not held):
            self._halt = Halt(CONTINUE, stop_switch.soon())
        elif room < 0 or (room == 0 and not held):
            self._halt = OverBudget(CONTINUE, "The budget is spent.")
        return self._halt is not None

    def _write_order(self) -> str:
        assignment = self.ticket.assignment
        cost, tokens = self._context.caller.left(assignment.call)
        call = assignment.call and replace(assignment.call, cost_ceiling=cost, token_ceiling=tokens)
        order = messages.dump(replace(self._terms, assignment=replace(assignment, call=call)))
        # The last line makes this commit, and so its workflow's id, unlike any other.
        subject = f"An order for {self.ticket.action}\n\n{self.ticket.name} {time.time_ns()}"
        return write_message(self._context.repo, subject, order, assignment.base, assignment.resume)

    def _follow(self) -> OrderResult:
        server, fleet, workflow = self._run.server, self._run.fleet, self._run.tickets.workflow(self.ticket)
        cancelled = False
        while True:
            try:
                progress = server.progress(workflow)
                if progress is None and self._must_stop(held=False):
                    return OrderResult(cut_off="It was not sent.")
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
            time.sleep(max(0.5, self._context.options.jobs / _POLLS_A_SECOND))

    def _send(self, workflow: str) -> None:
        ticket, terms, run = self.ticket, self._terms, self._run
        stopping = self._context.stop_switch.soon
        try:
            run.remote.push(self._context.repo, ticket.order, order_ref(ticket.name, ticket.order), stopping)
        except ClewError:
            if stopping():  # The push was given up, and the remote is not to blame.
                return
            raise
        # A call may be repeated after each short outage, and a first fetch can be slow.
        longest = 5 * ticket.assignment.timeout + (1 + len(terms.gates)) * terms.timeout + 3600
        run.server.start(workflow, Dispatch(ticket.name, ticket.order, longest))
        if not self._shown.beat.worker:
            run.fleet.stir()

    def _show(self, progress: Progress) -> None:
        beat, before, action, emit = progress.beat, self._shown, self.ticket.action, self._context.emit
        if beat.worker:  # An order that was called back between two workers ends with no word of the first.
            self._count(beat.usage)
        if progress.held:
            self._run.fleet.saw(beat)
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
        self._context.caller.hold(self, self.usage)

    def _take_work(self, outcome: OrderResult) -> None:
        ticket = self.ticket
        if outcome.commit and outcome.commit not in ticket.works:
            self._run.remote.fetch(
                self._context.repo, work_ref(ticket.name, outcome.commit), self._context.stop_switch.now
            )
            ticket.works.append(outcome.commit)
            self._run.tickets.save(ticket)

    def _learn_from(self, outcome: OrderResult) -> None:
        action = self.ticket.action
        if outcome.refusal:
            self._run.fleet.refused(outcome.worker, action, outcome.refusal)
        elif not self._must_stop(held=True):
            kind = OverBudget if outcome.over_budget else Halt
            self._halt = kind(AGENT_UNAVAILABLE if outcome.lost else CONTINUE, f"{action}: {outcome.cut_off}")

    def _attempt(self, outcome: OrderResult) -> Attempt:
        assignment = self.ticket.assignment
        self.model = (outcome.reply.model if outcome.reply else "") or outcome.agent
        ran = outcome.ran and outcome.ran._replace(command=assignment.command or "")
        return Attempt(assignment, outcome.agent, outcome.reply, ran, ref=outcome.commit, work=outcome.work)

    def keep(self, commit: str) -> None:
        """Put work that will never be judged under a ref that lasts."""
        saved = f"{attempt_refs(self._run.job.path)}/unjudged-{commit[:12]}"
        self._context.repo.git("update-ref", saved, commit)
        self._context.emit("notice", f"A worker's work on {self.ticket.action} is not used. {restore_hint(saved)}")

    def clear_up(self, give_up: Callable[[], object]) -> None:
        """Remove its refs from the remote, and then its ticket. If that fails, the next run does it."""
        ticket, remote, repo = self.ticket, self._run.remote, self._context.repo
        try:
            refs = remote.refs(repo, ticket.name, give_up)
            for ref, commit in refs.items():
                if ref == work_ref(ticket.name, commit) and commit not in ticket.works:
                    remote.fetch(repo, ref, give_up)  # Its worker was lost between pushing and saying so.
                    self.keep(commit)
            remote.delete(repo, refs, give_up)
            self._run.tickets.delete(ticket)
        except ClewError as error:
            self._context.emit("warning", f"The next run will clear up after {ticket.action}. {error.cause}")
