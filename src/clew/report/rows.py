"""One job's row in the overview, from its file."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from clew.base.errors import ClewError
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.usage import Usage
from clew.engine import inbox
from clew.engine.jobs.loop.state import LoopState
from clew.engine.jobs.plan import replies
from clew.engine.jobs.plan.decide import blockers_of
from clew.engine.jobs.plan.frontier import Blocker
from clew.engine.jobs.plan.location import PlanLocation
from clew.engine.jobs.plan.status import progress, status_of
from clew.plan import PlanFile
from clew.plan.sections import STATE_OPENING
from clew.repo.git import history
from clew.report import advice, loops
from clew.report.building import count_evidence
from clew.report.model import Decision, clean

PLAN_NAME = re.compile(r"(?:^|/)(?:plans?/|prds?/|prd\b[^/]*$|plan\.\w+$)", re.I)
_PLAN_FIELDS = {"gates", "checks", "for_each", "items_from", "approval", "workstream", "max_iterations"}


@dataclass(frozen=True)
class PlanSummary:
    """One plan's row in `clew status --all` and on the board."""

    plan: str
    title: str
    state: str
    reason: str
    signal: str | None = None
    workstream: str | None = None
    owner: str | None = None
    branch: str | None = None
    running: bool = False
    """A run can be going on while part of its plan waits for a person."""
    done: int = 0
    total: int = 0
    evidence: dict[str, int] = field(default_factory=dict)
    iteration: int = 0
    date: str | None = None
    """The date of the last iteration."""
    usage: Usage = field(default_factory=Usage)
    decisions: list[Decision] = field(default_factory=list)
    cut_off: bool = False
    """Its last run died without ending."""
    answered: list[str] = field(default_factory=list)
    """The ids of the blockers whose answers are waiting for a run to apply them. They are not among `decisions`."""
    loop: str | None = None
    """Its name, if it is a loop."""

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "usage": self.usage._asdict()}


class ParsedJob(NamedTuple):
    """What a plan's file says, whatever is happening to it."""

    entry: PlanSummary
    blockers: Sequence[Blocker] = ()
    run: str | None = None
    """The command that runs it."""
    has_run: bool = False


def read_plan(name: str, data: bytes, branch: str | None, merge: str | None, is_meant: bool) -> ParsedJob | None:
    try:
        plan = PlanFile.decode(data, name)
    except ClewError as error:
        meant = PLAN_NAME.search(name) or STATE_OPENING.encode() in data
        return ParsedJob(unreadable(name, error)) if meant and "this is not a plan" not in error.cause else None
    if not (is_meant or _is_meant_as_plan(plan)):
        return None
    return ParsedJob(
        _describe(plan, branch, merge), blockers_of(plan), advice.run_command(plan, merge), plan.ledger.has_state
    )


def without_answered(parsed: ParsedJob, waiting: Sequence[tuple[Path, inbox.Message]]) -> PlanSummary:
    """A person who has answered is not needed, even if no run has been able to take the answer yet."""
    entry, messages = parsed.entry, [message for _, message in waiting]
    answered = replies.answered(parsed.blockers, messages)
    is_loop_answered = (
        entry.loop and entry.signal == BLOCKED_NEED_HUMAN and any(one["kind"] == "tell" for one in messages)
    )
    if not answered and not is_loop_answered:
        return entry
    if left := [decision for decision in entry.decisions if decision.id and decision.id not in answered]:
        return replace(entry, decisions=left, answered=answered)
    resume = advice.after_an_answer(parsed.run)
    return replace(entry, state="paused", reason=resume.question, decisions=[resume], answered=answered)


def read_loop(found: PlanLocation, name: str) -> ParsedJob:
    stored = LoopState.of(found.repo, name)
    last = list(history.of_plan(found.repo, found.plan, "-3")) if stored.rounds else []
    signal = loops.signal_of(stored, last[::-1])
    return ParsedJob(
        PlanSummary(
            plan=found.plan,
            title=clean(f"Loop {name}"),
            state={TASK_COMPLETE: "complete", CONTINUE: "paused"}.get(signal, "waiting"),
            reason=clean(str(stored.reason)),
            signal=signal,
            iteration=stored.rounds,
            date=last[0].author_date if last else None,
            usage=stored.spent,
            decisions=[loops.decision(found.plan, signal, str(stored.reason))],
            loop=clean(name),
        )
    )


def _is_meant_as_plan(plan: PlanFile) -> bool:
    """Any checklist can be run, but a README's or a pull request template's is not a plan until it has been."""
    if plan.ledger.has_state:
        return True
    if any(part.startswith(".") for part in PurePosixPath(plan.name).parts):
        return False
    written = {name for names in _field_names(plan) for name in names}
    return bool(PLAN_NAME.search(plan.name) or written & _PLAN_FIELDS)


def _field_names(plan: PlanFile) -> Iterator[Collection[str]]:
    yield plan.outline.fields.lines
    yield from (part.fields.lines for part in plan.keyed.values())


def _describe(plan: PlanFile, branch: str | None, merge: str | None) -> PlanSummary:
    status, fields, rows = status_of(plan), plan.outline.fields, plan.ledger.rows()
    done, total = progress(plan)
    if status.blockers or status.signal in (BLOCKED_NEED_HUMAN, AGENT_UNAVAILABLE):
        state = "waiting"
    else:
        state = "complete" if status.signal == TASK_COMPLETE else "paused" if status.iteration or done else "new"
    return PlanSummary(
        plan=plan.name,
        title=clean(plan.outline.title or plan.name),
        state=state,
        reason=clean(status.reason),
        signal=status.signal,
        workstream=fields.workstream and clean(fields.workstream),
        owner=fields.owner and clean(fields.owner),
        branch=branch,
        done=done,
        total=total,
        evidence=count_evidence(plan),
        iteration=status.iteration,
        date=clean(rows[-1].date) if rows else None,
        usage=plan.state.usage,
        decisions=advice.decisions(plan, status, merge),
    )


def unreadable(name: str, error: ClewError) -> PlanSummary:
    return PlanSummary(name, clean(name), "unreadable", clean(f"{error.cause} {error.fix}".strip()))
