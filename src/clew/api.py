"""`clew.Plan` and `clew.run`, the Python interface to plans."""

import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from clew.base import ladder
from clew.base.errors import ClewError
from clew.base.events import Events, Listener
from clew.base.options import Options
from clew.engine.jobs.plan.read_plan import read_plan
from clew.engine.jobs.plan.status import Status, status_of

if TYPE_CHECKING:
    from clew.engine.jobs.plan.ending import Outcome


class Plan(Status):
    """Where a plan stands. Its attributes are the keys of `clew status --json`."""

    @classmethod
    def load(cls, path: str | PathLike[str] = "PRD.md") -> Self:
        """Read a plan. This changes nothing and needs no repository. Raises ClewError if the file is not a plan."""
        return cls(**vars(status_of(read_plan(Path(path)))))


def run(
    plan: str | PathLike[str] = "PRD.md",
    *,
    agent: str | None = None,
    agent_cmd: str | None = None,
    model: str | None = None,
    effort: str | None = None,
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
    wait: bool = False,
    only: str | Sequence[str] = (),
    on_event: Listener | None = None,
) -> "Outcome":
    """Run a plan, as `clew run` does with the flags of the same names. Times are in seconds.

    Raises ClewError where the command would exit 2. Prints nothing: `on_event` gets what `--json` would print.
    """
    from clew.engine.running import run_plan

    if effort is not None and not ladder.read_efforts(effort):
        raise ClewError(f"There is no effort called {effort!r}.", "Use low, medium, high or max.")
    options = Options(
        agent=agent,
        agent_cmd=agent_cmd,
        model=model,
        effort=effort,
        reviewer=reviewer,
        fallback=fallback,
        review=review,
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
        wait=wait,
        only=tuple(only.replace(",", " ").split() if isinstance(only, str) else only),
    )
    return run_plan(Path(plan), options, Events(on_event) if on_event else Events())
