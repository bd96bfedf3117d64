"""Temporal as the coordinator sees it: plain calls that any thread can make.

The coordinator runs the workflows itself. Retries and results are the server's business, so attempts go on without
it, and no workflow ever waits for a worker that has frozen.
"""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from temporalio import exceptions
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from clew.base.errors import ClewError
from clew.engine.executors.temporal import connection, messages
from clew.engine.executors.temporal.messages import Dispatch, Heartbeat, OrderResult
from clew.engine.executors.temporal.workflow import MOST_WORKERS, OrderWorkflow

_Answer = TypeVar("_Answer")
_PATIENCE = timedelta(seconds=10)


class Unreachable(Exception):
    """The server did not answer, or not as it should. It may well do so later."""


class Progress(NamedTuple):
    beat: Heartbeat
    """The last, which may be that of a worker that has been lost since."""
    held: bool = False
    """A worker has it now."""
    losses: int = 0
    outcome: OrderResult | None = None


class Server:
    def __init__(self, loop: asyncio.AbstractEventLoop, client: Client, queue: str, host: asyncio.Task[None]) -> None:
        """`host` is the task that runs the workflows."""
        self._loop, self._client, self._queue, self._host = loop, client, queue, host

    def start(self, workflow: str, dispatch: Dispatch) -> None:
        """Does nothing if that workflow has ever been started."""
        once = WorkflowIDReusePolicy.REJECT_DUPLICATE
        with contextlib.suppress(exceptions.WorkflowAlreadyStartedError):
            self._ask(
                self._client.start_workflow(
                    OrderWorkflow.run,
                    messages.dump(dispatch),
                    id=workflow,
                    task_queue=self._queue,
                    id_reuse_policy=once,
                )
            )

    def progress(self, workflow: str) -> Progress | None:
        """None if the server knows no such workflow."""
        if self._host.done() and (error := self._host.exception()):
            raise ClewError(f"Temporal has turned this run away: {connection.brief(error.__cause__ or error)}")
        return self._ask(self._progress(workflow))

    def cancel(self, workflow: str) -> None:
        self._ask(self._client.get_workflow_handle(workflow).cancel())

    def pollers(self) -> set[str]:
        """The workers that have asked for an attempt in the last few minutes."""
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        answer = self._ask(self._client.workflow_service.describe_task_queue(request))
        return {poller.identity for poller in answer.pollers} if answer else set()

    def _ask(self, question: Coroutine[Any, Any, _Answer]) -> _Answer | None:
        bounded = asyncio.wait_for(question, _PATIENCE.total_seconds())
        try:
            return asyncio.run_coroutine_threadsafe(bounded, self._loop).result()
        except (RPCError, TimeoutError) as error:
            if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
                return None
            raise Unreachable(connection.brief(error)) from None

    async def _progress(self, workflow: str) -> Progress:
        handle = self._client.get_workflow_handle(workflow)
        described = await handle.describe()
        if described.status == WorkflowExecutionStatus.RUNNING:
            for pending in described.raw_description.pending_activities:
                beat = _beat(await self._client.data_converter.decode(pending.heartbeat_details.payloads))
                held = pending.state != PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
                return Progress(beat, held, pending.attempt - 1)
            return Progress(Heartbeat())
        try:
            outcome = messages.load(OrderResult, await handle.result())
        except WorkflowFailureError as failure:
            outcome = _failed(failure)
        return Progress(Heartbeat(outcome.worker, usage=outcome.usage), outcome=outcome)


def _beat(details: Sequence[object]) -> Heartbeat:
    return messages.load(Heartbeat, details[0]) if details else Heartbeat()


def _failed(failure: WorkflowFailureError) -> OrderResult:
    cause, retried = failure.cause, False
    if isinstance(cause, exceptions.ActivityError):
        retried = cause.retry_state == exceptions.RetryState.MAXIMUM_ATTEMPTS_REACHED
        cause = cause.cause or cause
    beat = _beat(cause.last_heartbeat_details if isinstance(cause, exceptions.TimeoutError) else ())
    if retried:
        why = f"{MOST_WORKERS} workers in a row were lost with it, the last being {beat.worker or 'unknown'}."
        return OrderResult(beat.worker, beat.usage, cut_off=why, lost=True)
    return OrderResult(beat.worker, beat.usage, cut_off=f"It was ended in Temporal ({connection.brief(cause)}).")


@contextlib.contextmanager
def open_server(address: str, queue: str) -> Iterator[Server]:
    found, loop = connection.settings(address), asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def host() -> tuple[Client, Worker, asyncio.Task[None]]:
        client = await connection.connect(found)
        worker = Worker(
            client,
            task_queue=queue,
            workflows=[OrderWorkflow],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,  # A cached workflow would first be offered to a coordinator that has gone.
            build_id=connection.BUILD,
        )
        return client, worker, asyncio.create_task(worker.run())

    try:
        client, worker, running = asyncio.run_coroutine_threadsafe(host(), loop).result()
        try:
            yield Server(loop, client, queue, running)
        finally:
            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(worker.shutdown(), loop).result(_PATIENCE.total_seconds())
    finally:
        loop.call_soon_threadsafe(loop.stop)
