"""The data in a report. All text in it is masked and printable, and none of it is markup."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

from clew.base.secrets import mask
from clew.base.text import count, printable
from clew.base.usage import Usage

BY_A_PERSON = "ticked"
"""Shown in place of evidence for a box that a person ticked in the file."""
OUTDATED = "outdated"
MEANINGS = {
    "verified": "its own check, or a test that an agent wrote, failed before the work and passes after it",
    "reviewed": "a separate reviewing agent passed it",
    "approved": "a person checked it",
    "claimed": "the agent said so, and no check proves it",
    BY_A_PERSON: "a person ticked it in the file",
    OUTDATED: "its check was edited after it was ticked, so what it had earned no longer counts",
}
HEADLINES = {
    "TASK_COMPLETE": "Complete",
    "BLOCKED_NEED_HUMAN": "Needs a person",
    "AGENT_UNAVAILABLE": "No agent is available",
    "CONTINUE": "Work is left",
}


@lru_cache(maxsize=20_000)
def clean(text: str) -> str:
    """Text that is safe to show: secrets are masked, and control characters removed."""
    return mask(printable(text))


@dataclass(frozen=True)
class BoxSummary:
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
    """The number of the iteration that closed it."""
    proof: str | None = None
    tests: list[str] = field(default_factory=list)
    """With the one before it, as in `clew status --json`."""
    proved_by: str | None = None
    """Such as `3 new tests`."""
    outdated: bool = False

    @property
    def standing(self) -> str:
        """One word for it: its evidence, or else its state."""
        without_evidence = OUTDATED if self.outdated else BY_A_PERSON
        return self.evidence or (without_evidence if self.state == "done" else self.state)


@dataclass(frozen=True)
class PhaseSummary:
    """A phase, with its progress and cost."""

    id: str
    title: str
    outcome: str
    state: str
    done: int
    total: int
    iterations: int
    cost_usd: float | None
    actions: list[BoxSummary]


@dataclass(frozen=True)
class IterationSummary:
    """An iteration, as a report shows it."""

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
    """The output of the check that failed, or the reviewer's objections."""
    done: int
    total: int
    seconds: float
    tokens: int
    cost_usd: float | None
    prompt_bytes: int
    commit: str
    fixed: bool = False
    """It was not accepted, and its action has been done since."""

    @property
    def outcome(self) -> str:
        return "undone" if self.undone else self.evidence or self.result

    @property
    def refused(self) -> bool:
        return self.result in ("failed", "refused", "partial", "timeout")


@dataclass(frozen=True)
class Decision:
    """Something that a person must decide or do, with the command for it."""

    kind: str
    """`question`, `approval`, `check` or `limit` for a blocker; else `review`, `resume` or `unblock`."""
    id: str | None
    text: str
    question: str
    command: str | None
    diff: str | None = None
    """For an approval that is of an amendment."""


@dataclass(frozen=True)
class ChangeSummary:
    """What one accepted iteration did."""

    iteration: int
    action: str
    text: str
    summary: str
    files: list[str]
    """Without the plan, the memory and clew's notes."""
    decisions: list[str]
    tests: list[str]
    """Those that prove it."""
    turned_down: str | None = None
    """The reason, if a person has turned it down. It stays in the files, and the next attempt builds on it."""


@dataclass(frozen=True)
class NewDependency:
    name: str
    file: str
    action: str


@dataclass(frozen=True)
class FirstRead:
    file: str
    why: str


@dataclass(frozen=True)
class ModelCost:
    model: str
    """The agent's name, where that chose the model."""
    tokens: int
    cost_usd: float | None


@dataclass(frozen=True)
class PlanReport:
    """Everything in a report. The markdown, the HTML and the JSON are all rendered from this."""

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
    phases: list[PhaseSummary]
    criteria: list[BoxSummary]
    iterations: list[IterationSummary]
    follow_ups: list[str]
    suite: str | None = None
    failing_tests: list[str] = field(default_factory=list)
    """Those that fail through no action's doing."""
    owed_tests: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    unapproved: list[str] = field(default_factory=list)
    """The ids of the boxes whose work is in the files, and has yet to pass a person's check."""
    models: list[ModelCost] = field(default_factory=list)
    inspection: str | None = None
    """How the last one ended: `passed`, `failed` or `unanswered`."""
    changes: list[ChangeSummary] = field(default_factory=list)
    dependencies: list[NewDependency] = field(default_factory=list)
    read_first: list[FirstRead] = field(default_factory=list)
    go_on: str | None = None
    """The command that runs the plan again, once its blockers have been seen to."""
    ship: str | None = None
    """The command that makes a branch for review, if there is work to put on one."""
    loop: str | None = None
    """Its name, if the job is a loop."""

    @property
    def cost_by_model(self) -> list[str]:
        usages = ((each.model, Usage(each.tokens, cost_usd=each.cost_usd)) for each in self.models)
        return [f"{model}: {usage.describe()}" for model, usage in usages]

    @property
    def test_lists(self) -> dict[str, list[str]]:
        """Those that are not empty, by a heading for people."""
        lists = {"Owed": self.owed_tests, "Already failing": self.failing_tests, "Flaky": self.flaky}
        return {heading: names for heading, names in lists.items() if names}

    @property
    def headline(self) -> str:
        untouched = self.signal == "CONTINUE" and not self.iteration and not self.done
        return "Not started" if untouched else HEADLINES[self.signal]

    @property
    def refused(self) -> list[IterationSummary]:
        return [step for step in self.iterations if step.refused]

    @property
    def progress(self) -> str:
        return count(self.iteration, "round") if self.loop else f"{self.done:,} of {self.total:,} done"

    def to_json(self) -> dict[str, Any]:
        """What `clew report --json` prints."""
        return {"version": 1, **asdict(self), "usage": self.usage._asdict()}
