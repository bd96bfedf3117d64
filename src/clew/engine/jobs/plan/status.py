"""Where a plan stands, from its file alone."""

import shlex
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from clew.base.options import Options
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import some
from clew.engine.jobs.plan import additions
from clew.engine.jobs.plan.decide import PlanRunState, allowance, blockers_of, decide
from clew.engine.jobs.plan.frontier import Act, Blocker, Frontier, Move
from clew.engine.jobs.plan.task import asks_for_approval, task_for
from clew.engine.steps import Stop
from clew.plan import Box, Phase, PlanFile
from clew.plan.escaping import escaped
from clew.plan.state import NAMES_KEPT, STRONGEST_FIRST


@dataclass(frozen=True)
class Criterion:
    id: str
    text: str
    state: str
    """`open`, `done`, `blocked` or `skipped`."""
    evidence: str | None
    """`verified`, `reviewed`, `approved` or `claimed`. None for a box that is open, or that a person ticked."""
    outdated: bool = field(default=False, kw_only=True)
    """It is ticked, and has lost its evidence because its checks were edited afterwards."""


@dataclass(frozen=True)
class Action(Criterion):
    parent: str | None
    proof: str | None = None
    """What verified it: `check` or `tests`. None unless it is verified."""
    tests: list[str] = field(default_factory=list, hash=False)
    """The names of the tests that verified it, up to 20."""


@dataclass(frozen=True)
class Waiting:
    id: str
    text: str
    kind: str
    """`question`, `approval`, `check`, `setup` or `limit`."""
    question: str
    amendment: dict[str, Any] | None = field(default=None, hash=False)
    """For an approval of a change to the plan: its `reason`, its `diff`, and whether it `needs_flag` to accept it."""

    @property
    def remedy(self) -> str:
        """The command that lets it go on."""
        return self.command()

    def command(self, plan: str = "", run: str = "clew run") -> str:
        """The same, for a `plan` that may not be the one that ran last. `run` is the command that runs it."""
        option, name = f" --plan {plan}" if plan else "", shlex.quote(self.id)
        if self.kind == "question":
            return f'clew tell{option} --action {name} "YOUR ANSWER"'
        if self.amendment and self.amendment["needs_flag"]:
            name += " --amendment"
        retry = f"{run.replace(' --retry', '')} --retry"
        return {"limit": f"clew edit {plan}".rstrip(), "setup": retry}.get(self.kind, f"clew approve{option} {name}")

    def refusal(self, plan: str = "") -> str:
        """The command that turns an amendment down."""
        return f'clew tell{f" --plan {plan}" if plan else ""} --action {shlex.quote(self.id)} "WHY NOT"'

    def question_about(self, plan: str) -> str:
        """A person's check says how to turn the work down, and that must reach this plan."""
        aimed = self.question.replace("`clew tell ", f"`clew tell --plan {plan} ")
        return aimed if plan and self.kind == "check" else self.question


@dataclass(frozen=True)
class Totals:
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


@dataclass(frozen=True)
class Status:
    signal: str
    reason: str
    iteration: int
    blockers: list[Waiting]
    actions: list[Action]
    criteria: list[Criterion]
    usage: Totals

    def to_json(self) -> dict[str, Any]:
        """What `clew status --json` prints."""
        return {"version": 1, **asdict(self)}


def status_of(plan: PlanFile) -> Status:
    blockers, state = blockers_of(plan), plan.state
    blocked, outdated = {blocker.part.key for blocker in blockers}, set(state.outdated)

    def shown(box: Box) -> tuple[str, str, str, str | None]:
        how = "done" if box.done else "skipped" if box.skip else "blocked" if box.key in blocked else "open"
        return box.id, box.text, how, state.evidence.get(box.key) if box.done else None

    return Status(
        *_signal(plan),
        iteration=state.iteration,
        blockers=list(map(_waiting, blockers)),
        actions=[
            Action(*shown(box), box.parent.id if box.parent else None, *_proof(plan, box), outdated=box.key in outdated)
            for box in plan.outline.actions
        ],
        criteria=[Criterion(*shown(box), outdated=box.key in outdated) for box in plan.outline.criteria],
        usage=Totals(state.usage.input_tokens, state.usage.output_tokens, state.usage.cost_usd),
    )


def waiting_for(plan: PlanFile, only: Collection[str]) -> list[Waiting]:
    """What the work that a run has chosen is waiting for."""
    return list(map(_waiting, blockers_of(plan, only)))


def _waiting(blocker: Blocker) -> Waiting:
    part, proposal = blocker.part, blocker.proposal
    shown = proposal and {"reason": proposal.reason, "diff": proposal.diff, "needs_flag": asks_for_approval(part)}
    return Waiting(part.id, blocker.text, blocker.kind, blocker.question, shown or None)


def _proof(plan: PlanFile, box: Box) -> tuple[str | None, list[str]]:
    if not box.done or plan.state.evidence.get(box.key) != "verified":
        return None, []
    if proof := plan.state.proofs.get(box.key):
        return "tests", list(proof.names)
    has_own = box.run or box.fields.measures or any(check.kind == "command" for check in box.checks)
    inner = [] if has_own else [_proof(plan, child) for child in additions.parts_of(box)]
    tests = [name for _, names in inner for name in names]
    return "tests" if tests else "check", tests[:NAMES_KEPT]


def proved_by(plan: PlanFile, box: Box) -> str | None:
    """Such as `3 new tests`, for a box that tests have verified."""
    proof = plan.state.proofs.get(box.key)
    return proof.describe() if proof and box.done and plan.state.evidence.get(box.key) == "verified" else None


def _signal(plan: PlanFile) -> Stop:
    """The plan may have been edited since the last run, so what that run said counts only where it can still hold."""
    state = plan.state
    state.allowance, before = allowance(plan), state.allowance
    step = decide(plan, PlanRunState(prepared=set(plan.keyed)), Options(), now=0)
    state.allowance = before
    if isinstance(step, Stop):
        return step
    if state.signal == AGENT_UNAVAILABLE:
        return Stop(state.signal, state.reason)
    if upcoming(plan) is None:
        closed = not any(box.open for box in plan.outline.boxes)
        if state.signal == BLOCKED_NEED_HUMAN or (state.signal == TASK_COMPLETE and closed):
            return Stop(state.signal, state.reason)
    return Stop(CONTINUE, f"Next: {next_action(plan)}")


def upcoming(plan: PlanFile, only: Collection[str] = ()) -> Move | None:
    return next((move for move in Frontier(plan, only=only) if not isinstance(move, Blocker)), None)


def next_action(plan: PlanFile) -> str:
    move = upcoming(plan)
    if move is None:
        waits = next(iter(Frontier(plan)), None)
        if isinstance(waits, Blocker):
            return f"{waits.part.id} {waits.text}, once a person has seen to it"
        return "none" if plan.state.signal == TASK_COMPLETE else "the final checks"
    if isinstance(move, Act):
        return task_for(plan, move.part).label
    return f"the checks of {move.part.label if isinstance(move.part, Phase) else move.part.id}"


def progress(plan: PlanFile) -> tuple[int, int]:
    """Boxes done, and boxes that are scheduled at all."""
    boxes = plan.outline.boxes
    done = sum([box.done for box in boxes])
    return done, done + sum([box.open for box in boxes])


def evidence_counts(plan: PlanFile) -> str:
    """Such as `12 verified, 2 claimed (1.3, 2.2)`. Claimed work is named, because nothing has checked it."""
    done = [box for box in plan.outline.boxes if box.done]
    counts = Counter([plan.state.evidence.get(box.key) for box in done])
    parts = [f"{counts[kind]:,} {kind}" for kind in STRONGEST_FIRST if counts[kind]]
    if counts["claimed"]:
        parts[-1] += f" ({some([box.id for box in done if plan.state.evidence.get(box.key) == 'claimed'])})"
    outdated = len({box.key for box in done}.intersection(plan.state.outdated))
    without = {"ticked by a person": counts[None] - outdated, "with a check edited since": outdated}
    return ", ".join([*parts, *(f"{number:,} {how}" for how, number in without.items() if number)])


def summary(plan: PlanFile, following: str) -> list[tuple[str, str]]:
    """The State section's bullets. Finding every blocker takes a walk over the plan, so that waits for a run's end."""
    state, move = plan.state, upcoming(plan) or next(iter(Frontier(plan)), None)
    phase = move and (move.part if isinstance(move.part, Phase) else move.part.phase)
    waiting = [
        f"{plan.keyed[key].id}: {one.parked}" for key, one in state.records.items() if one.parked and key in plan.keyed
    ]
    if state.signal == BLOCKED_NEED_HUMAN:
        waiting = [blocker.describe() for blocker in blockers_of(plan)] or [state.reason]
    done, total = progress(plan)
    return [
        ("Signal", state.signal),
        ("Phase", escaped(f"{phase.id} ({phase.title})" if phase.title else phase.id) if phase else "none"),
        ("Iteration", str(state.iteration)),
        ("Last action", escaped(state.last_action, 160) or "none"),
        ("Next action", escaped(following, 160)),
        *([("Blocker", escaped(text, 500)) for text in waiting[:20]] or [("Blockers", "none")]),
        ("Totals", ", ".join(filter(None, (f"{done:,} of {total:,} boxes", state.usage.describe())))),
        ("Evidence", evidence_counts(plan) or "none"),
        *([("Owed tests", escaped(some(state.owed_tests), 400))] if state.owed_tests else []),
    ]
