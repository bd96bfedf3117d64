"""Whether a plan is due to be inspected, and under what terms the steps that are found are done. It is all pure."""

from collections.abc import Iterator

from clew.engine.jobs.plan import additions
from clew.plan import Box, Fields, Phase, PlanFile
from clew.plan.state import Spent

MOST_STEPS = 5
MOST_THAT_ADD_WORK = 2


def is_due_at_the_end(plan: PlanFile) -> bool:
    state, wanted = plan.state, plan.outline.fields.inspect
    if wanted == "no" or state.iteration <= state.inspected_at:
        return False
    return bool(wanted or state.inspection == "failed" or plan.notes("follow-ups") or any(unproved(plan)))


def due_phase(plan: PlanFile) -> Phase | None:
    """Under `Inspect: phase`, one that is finished. The last is left to the inspection at the end."""
    if plan.outline.fields.inspect != "phase":
        return None
    own = [phase for phase in plan.outline.phases if not (additions.is_found(phase) or phase.fields.skip)]
    spent = {phase: plan.state.phases.get(phase.key) or Spent() for phase in own}
    if not any(not spent[phase].closed and (not phase.boxes or any(box.open for box in phase.walk())) for phase in own):
        return None
    return next((phase for phase in own if spent[phase].closed and not spent[phase].inspected), None)


def unproved(plan: PlanFile) -> Iterator[Box]:
    """The boxes that are only claimed, other than under a parent that is verified."""
    evidence = plan.state.evidence
    claimed = (box for box in plan.outline.boxes if box.done and evidence.get(box.key) == "claimed")
    return (box for box in claimed if all(evidence.get(parent.key) != "verified" for parent in box.ancestors))


def strictest(plan: PlanFile) -> Fields:
    """Every gate and protection in the plan, and the least access with which any action may change a file.

    The gates of work that is still to come are left out, since only that work may be able to pass them.
    """
    outline = plan.outline
    parts = [part for part in plan.keyed.values() if not (part.skip if isinstance(part, Box) else part.fields.skip)]
    accesses = {_access(plan, box) for box in outline.actions if not (box.skip or additions.is_found(box.phase))}
    finished = [part for part in parts if part.fields.gates and not any(box.open for box in part.walk())]
    return Fields(
        gates=tuple(gate for part in finished for gate in part.fields.gates),
        protect=tuple(pattern for part in parts for pattern in part.fields.protect),
        access=next((access for access in ("workspace", "full", "read") if access in accesses), None),
    )


def _access(plan: PlanFile, box: Box) -> str:
    scopes = [each.fields for each in (box, *reversed(box.ancestors))] + ([box.phase.fields] if box.phase else [])
    return next(filter(None, (fields.access for fields in scopes)), plan.outline.fields.access or "workspace")
