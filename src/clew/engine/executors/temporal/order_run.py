"""One order, carried out on a worker. Whatever goes wrong becomes an outcome, so that Temporal retries none of it."""

import math
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace

from clew.agents.caller import Call, Caller, OverBudget
from clew.agents.sandboxing import open_sandbox
from clew.base import config, errors
from clew.base.errors import ClewError
from clew.base.events import Event, Events
from clew.base.options import Options
from clew.base.process import Confine
from clew.base.secrets import mask
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE
from clew.base.stopping import Halt, StopSwitch
from clew.base.text import head
from clew.checks import Checks
from clew.engine.attempt import Attempt, perform
from clew.engine.executors import pool
from clew.engine.executors.temporal import messages
from clew.engine.executors.temporal.clone import WorkerClone
from clew.engine.executors.temporal.messages import Dispatch, Heartbeat, Order, OrderResult, Refusal
from clew.engine.executors.temporal.remote import order_ref, read_message, work_ref
from clew.engine.processes import new_guardian
from clew.repo.store import RESULT_REFS
from clew.repo.workspace.tree import Workspace

_SHORT_WAIT = 60.0
"""Seconds of outage that a worker sits out. After a longer one, another worker would have been quicker."""
_SILENT = "The server did not hear from the worker in time."
_HEX = re.compile(r"[0-9a-f]{24,64}")


class _GivenBack(Halt):
    """The agent is unavailable `until` then, so another worker should have the order."""

    def __init__(self, until: float) -> None:
        super().__init__(CONTINUE, "")
        self.until = until


class _ImpatientStopSwitch(StopSwitch):
    """Gives the order back instead of waiting out a long outage."""

    def sleep_until(self, moment: float) -> None:
        if moment - time.time() > _SHORT_WAIT:
            raise _GivenBack(moment)
        super().sleep_until(moment)


class OrderRun:
    """`run` has a thread of its own. The others are for the thread that talks to Temporal."""

    def __init__(self, clone: WorkerClone, options: Options, emit: Events, before: Heartbeat, worker: str) -> None:
        """`before` is the last heartbeat of a worker that was lost with this order."""
        self._clone, self._options, self._worker, self._lost_usage = clone, options, worker, before.usage
        self._emit = Events(self._follow, *emit.listeners)
        self._stop_switch = _ImpatientStopSwitch()
        self._caller: Caller | None = None
        self._doing, self._outage = "fetching", ""
        self._working = self._leaving = self._disowned = False

    def beat(self) -> Heartbeat:
        used = self._lost_usage.plus(self._caller.used()) if self._caller else self._lost_usage
        return Heartbeat(self._worker, self._doing, used, self._working)

    def cancel(self) -> None:
        self._stop_switch.press("The run has called it back.")

    def leave(self) -> None:
        self._leaving = True
        self._stop_switch.press("The worker was stopped.")

    def disown(self) -> None:
        self._disowned = True
        self._stop_switch.press(_SILENT)

    def _follow(self, event: Event) -> None:
        if event.event in ("activity", "waiting", "checking"):
            self._doing = f"running {event.text}" if event.event == "checking" else event.text
        if event.event == "waiting":
            self._outage = event.text

    def run(self, dispatch: Dispatch, confirm: Callable[[], None]) -> OrderResult:
        """`confirm` asks the server whether the order is still this worker's, and calls `disown` if not."""
        outcome = OrderResult(self._worker)
        try:
            order = self._fetch(dispatch)
            self._emit("notice", f"Taking {order.label}")
            self._carry_out(order, dispatch, confirm, outcome)
        except (ClewError, OSError) as error:
            signal, reason = _refusal_for(error)
            outcome.refusal = Refusal(reason, signal)
        except Halt as halt:
            self._note_halt(halt, outcome)
        outcome.usage = self.beat().usage
        if self._disowned and not outcome.commit:
            outcome.cut_off, outcome.refusal = "", Refusal(_SILENT, until=time.time())
        return outcome

    def _fetch(self, dispatch: Dispatch) -> Order:
        clone = self._clone
        if not (_HEX.fullmatch(dispatch.name) and _HEX.fullmatch(dispatch.order)):
            raise ClewError("Temporal passed on something that is not an order of clew's.")
        clone.remote.fetch(clone.repo, order_ref(dispatch.name, dispatch.order), self._stop_switch.now)
        try:
            data = read_message(clone.repo, dispatch.order)
            if data["format"] == messages.FORMAT:
                return messages.load(Order, data)
        except (ValueError, KeyError, TypeError):
            pass
        raise ClewError("The run and this worker have different versions of clew.", "Install the same on both.")

    def _carry_out(self, order: Order, dispatch: Dispatch, confirm: Callable[[], None], outcome: OrderResult) -> None:
        clone = self._clone
        self._stop_switch.deadline = order.deadline  # So that it holds even if the coordinator has gone.
        with clone.in_flight_on(order.assignment.base) as workspace:
            settings = config.load(workspace.root)
            reserve = max(order.reserve or 0, settings.reserve or 0)
            options = replace(self._options, reserve=reserve, sandbox=self._options.sandbox or order.sandbox)
            self._caller = Caller(options, settings, self._emit, self._stop_switch)
            with open_sandbox(options, settings, clone.repo) as confine:
                attempt = self._perform(order, workspace, self._caller, confirm, confine)
            self._doing = "handing in its work"
            ref = pool.hand_in(attempt, workspace, f"{RESULT_REFS}/{os.urandom(4).hex()}", owner=None)
        if attempt.work.changes or not attempt.halt:
            self._deliver(attempt, ref, dispatch, confirm, outcome)
        if outcome.commit or not attempt.work.changes:
            clone.repo.git("update-ref", "-d", ref)
        if attempt.halt:
            raise attempt.halt
        if reserve and attempt.reply and (quota := attempt.reply.quota) and quota.used >= 1 - reserve:
            outcome.rest_until = quota.resets_at or time.time() + 3600

    def _perform(
        self, order: Order, workspace: Workspace, caller: Caller, confirm: Callable[[], None], confine: Confine | None
    ) -> Attempt:
        clone, stop_switch, assignment = self._clone, self._stop_switch, order.assignment
        with new_guardian(clone.repo, clone.family, confine) as guardian:
            checks = Checks(guardian, workspace.root, self._emit, stop_switch.now)
            try:
                if assignment.call:
                    _require_fit(caller, assignment.call)
                clone.set_up(order, workspace, checks)
            except ClewError as error:
                stop_switch.check()  # A command that was cut off has not failed.
                raise Halt(*_refusal_for(error)) from None
            confirm()
            stop_switch.check()
            self._working, self._doing = True, "working"
            return perform(assignment, workspace, guardian, checks, caller, stop_switch)

    def _deliver(
        self, attempt: Attempt, ref: str, dispatch: Dispatch, confirm: Callable[[], None], outcome: OrderResult
    ) -> None:
        repo, remote, commit = self._clone.repo, self._clone.remote, str(attempt.ref)
        kept = f"The work is kept in {repo.root}, as {ref}"
        confirm()
        if self._disowned:
            self._emit("notice", kept)
            return
        try:
            remote.push(repo, commit, work_ref(dispatch.name, commit), self._stop_switch.now)
        except ClewError as error:
            raise ClewError(error.cause, f"{error.fix} {kept}") from None
        confirm()
        if self._disowned:  # It froze during the push, and the coordinator may have cleared up since.
            self._emit("notice", kept)
            remote.delete(repo, [work_ref(dispatch.name, commit)], self._stop_switch.now)
            return
        outcome.commit, outcome.agent, outcome.reply, outcome.work = commit, attempt.agent, attempt.reply, attempt.work
        outcome.ran = attempt.ran and attempt.ran._replace(command="")  # It is the one text that is not masked.

    def _note_halt(self, halt: Halt, outcome: OrderResult) -> None:
        if self._leaving:
            outcome.refusal = Refusal("The worker was stopped.")
        elif isinstance(halt, _GivenBack):
            outcome.refusal = Refusal(self._outage.partition(" Waiting ")[0], until=halt.until)
        elif halt.signal != CONTINUE:
            outcome.refusal = Refusal(mask(halt.reason), halt.signal)
        else:
            outcome.cut_off, outcome.over_budget = halt.reason, isinstance(halt, OverBudget)


def _refusal_for(error: ClewError | OSError) -> tuple[str, str]:
    """The signal and the reason with which an order is given back."""
    why = str(error) if isinstance(error, ClewError) else errors.describe(error)
    no_agent = isinstance(error, ClewError) and error.exit_code == errors.UNAVAILABLE
    return AGENT_UNAVAILABLE if no_agent else BLOCKED_NEED_HUMAN, mask(head(why, 5_000))


def _require_fit(caller: Caller, call: Call) -> None:
    """The coordinator cannot know which agent a worker has, so each makes sure that its own can keep to the budgets."""
    for agent in (caller.agent_for(call.agent), *filter(None, [caller.fallback()])):
        caller.require_fit(agent, call.model, cost=call.cost_ceiling < math.inf, tokens=call.token_ceiling < math.inf)
        caller.introduce(agent)
