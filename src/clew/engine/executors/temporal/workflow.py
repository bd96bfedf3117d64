"""The workflow of one order: a single activity, which Temporal gives to another worker if its own falls silent."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from clew.engine.executors.temporal.messages import Json

ACTIVITY = "clew.attempt"
SILENCE = 20.0
"""Seconds without a heartbeat after which a worker is lost."""
MOST_WORKERS = 5
"""An attempt that has lost this many may be what kills them."""


@workflow.defn(name="clew.order", sandboxed=False)
class OrderWorkflow:
    @workflow.run
    async def run(self, dispatch: Json) -> Json:
        outcome: Json = await workflow.execute_activity(
            ACTIVITY,
            dispatch,
            start_to_close_timeout=timedelta(seconds=dispatch["longest"]),
            heartbeat_timeout=timedelta(seconds=SILENCE),
            # A worker returns whatever goes wrong as an outcome, so only a timeout is ever retried.
            retry_policy=RetryPolicy(backoff_coefficient=1, maximum_attempts=MOST_WORKERS),
            # A worker that is stopped still hands in its unfinished work and its bill.
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return outcome
