"""The report. All text in it is masked and printable, and none of it is markup."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from clew.secrets import mask
from clew.text import printable
from clew.usage import Usage

BY_A_PERSON = "ticked"
"""Stands for evidence where a person ticked the box in the file."""
MEANINGS = {
    "verified": "its own command proves it",
    "reviewed": "a reviewer with a fresh context passed it",
    "approved": "a person checked it",
    "claimed": "the agent said so, and no check proves it",
    BY_A_PERSON: "a person ticked it in the file",
}
HEADLINES = {
    "TASK_COMPLETE": "Complete",
    "BLOCKED_NEED_HUMAN": "Needs a person",
    "AGENT_UNAVAILABLE": "No agent is available",
    "CONTINUE": "Work is left",
}


@lru_cache(maxsize=20_000)
def clean(text: str) -> str:
    return mask(printable(text))


@dataclass(frozen=True)
class Item:
    """An action or a criterion."""

    id: str
    text: str
    state: str
    evidence: str | None
    parent: str | None
    checks: list[str]
    """Commands are in backticks."""
    skip: str | None
    iteration: int | None
    """The one whose work closed it."""


@dataclass(frozen=True)
class Stage:
    """A phase, and what has come of it."""

    id: str
    title: str
    outcome: str
    state: str
    done: int
    total: int
    iterations: int
    cost_usd: float | None
    actions: list[Item]


@dataclass(frozen=True)
class Step:
    """An iteration."""

    number: int
    time: int
    action: str
    text: str
    attempt: int
    result: str
    evidence: str | None
    undone: bool
    note: str
    """Why it was not accepted, or else the agent's summary."""
    passed: list[str]
    output: str
    """Of the check that failed, or the reviewer's objections."""
    done: int
    total: int
    seconds: float
    tokens: int
    cost_usd: float | None
    prompt_bytes: int
    commit: str

    @property
    def outcome(self) -> str:
        return "undone" if self.undone else self.evidence or self.result

    @property
    def refused(self) -> bool:
        return self.result in ("failed", "refused", "partial", "timeout")


@dataclass(frozen=True)
class Decision:
    """Something that is up to a person."""

    kind: str
    """`question`, `approval`, `check` or `limit` for a blocker; else `review`, `resume` or `unblock`."""
    id: str | None
    text: str
    question: str
    command: str | None


@dataclass(frozen=True)
class Report:
    plan: str
    title: str
    objective: str
    owner: str | None
    workstream: str | None
    created: str | None
    signal: str
    reason: str
    done: int
    total: int
    evidence: dict[str, int]
    gates: list[str]
    iteration: int
    seconds: float
    usage: Usage
    decisions: list[Decision]
    risks: list[str]
    phases: list[Stage]
    criteria: list[Item]
    iterations: list[Step]
    follow_ups: list[str]

    @property
    def headline(self) -> str:
        untouched = self.signal == "CONTINUE" and not self.iteration and not self.done
        return "Not started" if untouched else HEADLINES[self.signal]

    @property
    def refused(self) -> list[Step]:
        return [step for step in self.iterations if step.refused]

    def to_json(self) -> dict[str, Any]:
        """What `clew report --json` prints."""
        return {"version": 1, **asdict(self), "usage": self.usage._asdict()}
