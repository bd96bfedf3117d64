"""The options of one run, as given on the command line or through the Python API."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """A run's flags. None and False mean "not given", so that the plan decides, and after it the settings."""

    agent: str | None = None
    agent_cmd: str | None = None
    model: str | None = None
    effort: str | None = None
    """With the one before it, one value or a list that `base.ladder` reads."""
    reviewer: str | None = None
    fallback: str | None = None
    review: bool = False
    max_iterations: int | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    deadline: float | None = None
    """When the run must stop, in seconds since the epoch."""
    timeout: float | None = None
    reserve: float | None = None
    """The share of a subscription's usage limit to leave unspent."""
    allow_overage: bool = False
    jobs: int = 1
    worktree: bool = False
    sandbox: bool = False
    retry: bool = False
    allow_red: bool = False
    """Start even though a gate already fails."""
    wait: bool = False
    """When only a person can help, wait for them instead of ending."""
    temporal: str | None = None
    remote: str | None = None
    only: tuple[str, ...] = ()
    """The ids of the actions and phases to work on. With none, it is the whole plan."""
