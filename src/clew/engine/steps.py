"""The steps that a job can ask the engine to take, and the state of a run, on which that choice rests."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clew.base import units
from clew.base.options import Options
from clew.base.signals import CONTINUE
from clew.base.text import count
from clew.base.usage import Usage


class Start(NamedTuple):
    """Begin an iteration, on what the job calls `key`."""

    key: str


class Wait:
    """Wait for an attempt that an executor is running."""


class Stop(NamedTuple):
    """End the run."""

    signal: str
    reason: str


@dataclass
class RunState:
    """What has happened in this run. What happened before it is in the job's record."""

    begun: bool = False
    """Whether an attempt has started. Until then, an error refuses the run, and nothing is recorded."""
    failed: bool = False
    """Whether an error ended the run, so that only what is committed can be trusted."""
    iterations: int = 0
    usage: Usage = field(default_factory=Usage)
    under_way: list[list[str]] = field(default_factory=list)
    """The keys that each unfinished attempt has taken."""
    overtaken: set[str] = field(default_factory=set)
    """The keys whose last attempt had to be dropped, because the branch moved on without it."""
    stopping: str = ""
    """Why no further iteration may start, if none may."""

    @property
    def busy(self) -> set[str]:
        return {key for keys in self.under_way for key in keys}


def run_limit(state: RunState, limits: Options, now: float) -> Stop | None:
    """The reason to stop, if the run has reached a limit that its flags set."""
    if limits.max_iterations is not None and state.iterations + len(state.under_way) >= limits.max_iterations:
        return Stop(CONTINUE, f"This run has had its {count(limits.max_iterations, 'iteration')}.")
    if limits.max_cost is not None and (state.usage.cost_usd or 0) >= limits.max_cost:
        return Stop(CONTINUE, f"This run has spent its {units.dollars(limits.max_cost)}.")
    if limits.max_tokens is not None and state.usage.tokens >= limits.max_tokens:
        return Stop(CONTINUE, f"This run has used its {limits.max_tokens:,} tokens.")
    if limits.deadline is not None and now >= limits.deadline:
        return Stop(CONTINUE, "This run's time is up.")
    return None
