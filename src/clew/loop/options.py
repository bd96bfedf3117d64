"""What a person asks of one run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """Flags. None and False leave the choice to the plan, and then to the settings."""

    agent: str | None = None
    agent_cmd: str | None = None
    model: str | None = None
    reviewer: str | None = None
    fallback: str | None = None
    review: bool = False
    max_iterations: int | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    deadline: float | None = None
    """Seconds since the epoch."""
    timeout: float | None = None
    reserve: float | None = None
    allow_overage: bool = False
    jobs: int = 1
    worktree: bool = False
    sandbox: bool = False
    retry: bool = False
    allow_red: bool = False
    temporal: str | None = None
    remote: str | None = None
