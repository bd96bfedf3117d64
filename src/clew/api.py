"""What `import clew` offers for plans."""

import time
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from clew.events import Events, Listener
from clew.loop.onlooker import read_plan
from clew.loop.options import Options
from clew.loop.status import Status, status_of

if TYPE_CHECKING:
    from clew.loop.running import Outcome


class Plan(Status):
    """Where a plan stands. Its attributes are the keys of `clew status --json`."""

    @classmethod
    def load(cls, path: str | PathLike[str] = "PRD.md") -> Self:
        """Changes nothing, and needs no repository. Raises ClewError for a file that is not a plan."""
        return cls(**vars(status_of(read_plan(Path(path)))))


def run(
    plan: str | PathLike[str] = "PRD.md",
    *,
    agent: str | None = None,
    agent_cmd: str | None = None,
    model: str | None = None,
    reviewer: str | None = None,
    fallback: str | None = None,
    review: bool = False,
    once: bool = False,
    max_iterations: int | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    max_time: float | None = None,
    timeout: float | None = None,
    jobs: int = 1,
    worktree: bool = False,
    sandbox: bool = False,
    retry: bool = False,
    allow_red: bool = False,
    on_event: Listener | None = None,
) -> "Outcome":
    """Run a plan, as `clew run` does with the flags of the same names. Times are in seconds.

    Raises ClewError where the command would exit 2. Prints nothing: `on_event` gets what `--json` would print.
    """
    from clew.loop.running import run_plan

    options = Options(
        *(agent, agent_cmd, model, reviewer, fallback, review),
        max_iterations=1 if once else max_iterations,
        max_cost=max_cost,
        max_tokens=max_tokens,
        deadline=None if max_time is None else time.time() + max_time,
        timeout=timeout,
        jobs=max(jobs, 1),
        worktree=worktree,
        sandbox=sandbox,
        retry=retry,
        allow_red=allow_red,
    )
    return run_plan(Path(plan), options, Events(*filter(None, [on_event])))
