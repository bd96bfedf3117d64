"""The action that is added to a plan which ends with tests still owed."""

from clew.plan import Box, PlanFile

_PHASE = "Owed tests"
_ACTION = "Make the owed tests pass"


def is_payer(box: Box) -> bool:
    return box.text.endswith(_ACTION) and bool(box.phase and box.phase.title == _PHASE)


def payer(plan: PlanFile) -> Box | None:
    return next(filter(is_payer, plan.outline.actions), None)


def with_payer(plan: PlanFile) -> PlanFile:
    # One action with no id of its own would take theirs from all the others.
    has_own_ids = any(box.id[0].isalpha() for box in plan.outline.actions[:1])
    return plan.append_phase(_PHASE, f"OWED-1 {_ACTION}" if has_own_ids else _ACTION)
