"""`clew worker`: take orders from Temporal, for the remotes that were named and no others."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError, Client
from temporalio.envconfig import ClientConnectConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from clew import agents
from clew.base import config, errors, units
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.options import Options
from clew.base.process import sandbox
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN
from clew.base.stopping import StopSwitch
from clew.base.text import count, some
from clew.engine.executors.temporal import connection, messages
from clew.engine.executors.temporal.clone import WorkerClone, open_clone
from clew.engine.executors.temporal.messages import Dispatch, Heartbeat, Json, OrderResult, Refusal
from clew.engine.executors.temporal.order_run import OrderRun
from clew.engine.executors.temporal.remote import Remote
from clew.engine.executors.temporal.workflow import ACTIVITY

_BEAT = timedelta(seconds=1)
"""The answer to a heartbeat is how a worker learns that it must stop."""
_PATIENCE = 10.0
"""Seconds to wait for that answer."""
_RESTS = (30, 60, 120, 300, 600)
"""Seconds without asking for orders, after each that it had to give back in a row."""


class Slot:
    """Takes one order at a time, in a clone of its own. While it cannot work, it does not ask for any."""

    def __init__(
        self, clone: WorkerClone, client: Client, options: Options, emit: Events, stop_switch: StopSwitch
    ) -> None:
        self._clone, self._client, self._options = clone, client, options
        self._emit, self._stop_switch = emit, stop_switch
        self._thread = ThreadPoolExecutor(1)
        self._rest_until = 0.0
        self._refusals = 0
        self._pause = asyncio.Event()
        self.failure: Exception | None = None

    async def serve(self) -> None:
        while not self._stop_switch.soon():
            if time.time() < self._rest_until:
                await asyncio.sleep(0.2)
            else:
                await self._poll()

    async def _poll(self) -> None:
        self._pause.clear()
        worker = Worker(
            self._client,
            task_queue=self._clone.remote.queue,
            activities=[self.attempt],
            max_concurrent_activities=1,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            max_heartbeat_throttle_interval=_BEAT,
            graceful_shutdown_timeout=timedelta(days=365),  # The stop switch says when an attempt is cut off.
            build_id=connection.BUILD,
        )
        running = asyncio.create_task(worker.run())
        while not (self._stop_switch.soon() or self._pause.is_set() or running.done()):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._pause.wait(), 0.2)
        # In older SDKs, this never returns if the server has refused the worker at its start.
        stopping = asyncio.create_task(worker.shutdown())
        try:
            await running
        except RuntimeError as error:
            stopping.cancel()
            self._emit("warning", f"Temporal has turned this worker away: {connection.brief(error.__cause__ or error)}")
            self._rest_until = time.time() + _RESTS[0]

    @activity.defn(name=ACTIVITY)
    async def attempt(self, dispatch: Json) -> Json:
        earlier, loop = activity.info().heartbeat_details, asyncio.get_running_loop()
        before = messages.load(Heartbeat, earlier[0]) if earlier else Heartbeat()
        job = OrderRun(self._clone, self._options, self._emit, before, self._client.identity)
        token = activity.info().task_token

        def confirm() -> None:
            asyncio.run_coroutine_threadsafe(self._confirm(job, token), loop).result()

        running = loop.run_in_executor(self._thread, job.run, messages.load(Dispatch, dispatch), confirm)
        listening = asyncio.create_task(self._keep_in_touch(job, token))
        try:
            await self._heartbeat(job, running)
        finally:
            listening.cancel()
            job.cancel()  # However this ends, the agent ends with it.
        try:
            outcome = running.result()
        except Exception as error:
            self.failure = error
            self._stop_switch.press("This is a bug in clew.")
            refusal = Refusal(f"It met a bug in clew ({type(error).__name__}), and has left.", BLOCKED_NEED_HUMAN)
            outcome = OrderResult(self._client.identity, job.beat().usage, refusal=refusal)
        await self._conclude(outcome)
        return messages.fitted(outcome)

    async def _heartbeat(self, job: OrderRun, running: asyncio.Future[OrderResult]) -> None:
        """The SDK cancels by raising in here. The job is never left behind: it is told, and then waited for."""
        while not running.done():
            if self._stop_switch.now():
                job.leave()
            activity.heartbeat(messages.dump(job.beat()))
            try:
                await asyncio.wait([running], timeout=_BEAT.total_seconds() / 4)
            except asyncio.CancelledError:
                why = activity.cancellation_details()
                job.cancel() if why and why.cancel_requested else job.disown()

    async def _keep_in_touch(self, job: OrderRun, token: bytes) -> None:
        """The SDK says nothing of heartbeats that fail. By then another worker is being paid for the same attempt."""
        limit, heard = activity.info().heartbeat_timeout, time.monotonic()
        while limit:
            await asyncio.sleep(limit.total_seconds() / 4)
            activity.heartbeat(messages.dump(job.beat()))  # Or the SDK might follow this beat with an older one.
            if await self._confirm(job, token):
                heard = time.monotonic()
            elif time.monotonic() - heard > 1.25 * limit.total_seconds():
                job.disown()
                return

    async def _confirm(self, job: OrderRun, token: bytes) -> bool:
        """Unlike the SDK's own heartbeat, this waits for the answer, and says whether one came."""
        handle = self._client.get_async_activity_handle(task_token=token)
        try:
            await asyncio.wait_for(handle.heartbeat(messages.dump(job.beat())), _PATIENCE)
        except AsyncActivityCancelledError:
            job.cancel()
        except (RPCError, TimeoutError) as error:
            if not (isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND):
                return False
            job.disown()  # A worker that was frozen does not know it.
        return True

    async def _conclude(self, outcome: OrderResult) -> None:
        now, refusal, used = time.time(), outcome.refusal, outcome.usage.describe()
        self._refusals = self._refusals + 1 if refusal else 0
        if refusal:
            if self._refusals > len(_RESTS):  # An outage that keeps coming back will not pass by itself.
                refusal.signal = refusal.signal or AGENT_UNAVAILABLE
            self._rest_until = refusal.until or now + _RESTS[min(self._refusals, len(_RESTS)) - 1]
            self._emit("warning", f"Gave it back. {refusal.reason}")
        else:
            self._rest_until = outcome.rest_until
            what = f"Cut off. {outcome.cut_off}" if outcome.cut_off else "Handed in, for the run to judge."
            self._emit("notice", f"{what} Used {used}." if used else what)
        if self._rest_until > now and not self._stop_switch.soon():
            why = "" if refusal else " The rest of the agent's quota is kept in reserve."
            self._emit("notice", f"Asking for no attempts for {units.duration(self._rest_until - now)}.{why}")
            self._pause.set()
            # Polling must have stopped before this slot is free, or it gets the same again. A late cancellation must
            # not take the place of the outcome.
            with contextlib.suppress(asyncio.CancelledError):
                await activity.wait_for_worker_shutdown()


def serve(address: str, urls: Sequence[str], options: Options, emit: Events) -> int:
    """Work until a signal comes, and return the exit code. There are `options.jobs` slots for each remote."""
    found, stop_switch = connection.settings(address), StopSwitch()
    connection.hide_credentials()
    remotes = {remote.queue: remote for remote in map(Remote, urls)}.values()
    if options.sandbox and (problem := sandbox.why_not()):
        raise ClewError(f"--sandbox cannot be enforced: {problem}.", "It needs Linux, bubblewrap and user namespaces.")
    with stop_switch.listening(), contextlib.ExitStack() as stack:
        clones = [stack.enter_context(open_clone(remote, emit)) for remote in remotes for _ in range(options.jobs)]
        for clone in clones[:: options.jobs]:
            agent = agents.choose(options.agent, options.agent_cmd, config.load(clone.repo.root))
            clone.remote.check(clone.repo)
        names, at_once = some([remote.name for remote in remotes]), count(len(clones), "attempt")
        greeting = f"Worker {connection.identity()} serves {names} with {agent.label}, {at_once} at a time."
        asyncio.run(_serve(found, clones, options, emit, stop_switch, greeting))
    return stop_switch.exit_code(complete=False) or errors.DONE


async def _serve(
    found: ClientConnectConfig,
    clones: Sequence[WorkerClone],
    options: Options,
    emit: Events,
    stop_switch: StopSwitch,
    greeting: str,
) -> None:
    # The SDK allows a client only one worker for each task queue.
    slots = [Slot(clone, await connection.connect(found), options, emit, stop_switch) for clone in clones]
    emit("notice", greeting)
    await asyncio.gather(*(slot.serve() for slot in slots))
    for slot in slots:
        if slot.failure:
            raise slot.failure
