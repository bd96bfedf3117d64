"""What a person has kept for themselves to decide, which no step that an agent adds may do instead."""

from clew.base.text import without_id
from clew.engine.jobs.plan import additions
from clew.engine.jobs.plan.task import approval_holder
from clew.plan import Box, Phase, PlanFile
from clew.plan.likeness import is_about


def by_reason(plan: PlanFile, approved: Box | Phase | None = None) -> dict[str, list[str]]:
    """`approved` is the holder of an approval that the step will need as well."""
    boxes = [box for box in plan.outline.boxes if (box.item is None or box.fields.skip) and not _is_a_follow_up(box)]
    texts = {box: without_id(box.id, additions.step_text(box)) for box in boxes}
    skipped = [each.fields.outcome or each.title for each in plan.outline.phases if each.fields.skip and not each.boxes]
    guarded = [box for box in boxes if not box.skip and approval_holder(box) not in (None, approved)]
    return {
        "a person has skipped": [*skipped, *(texts[box] for box in boxes if box.skip)],
        "a person has turned down": plan.state.turned_down,
        "needs a person's approval": [texts[box] for box in guarded],
    }


def covers(plan: PlanFile, step: str, approved: Box | Phase | None = None) -> bool:
    return any(is_about(step, text) for texts in by_reason(plan, approved).values() for text in texts)


def _is_a_follow_up(box: Box) -> bool:
    return bool(box.phase and box.phase.title == "Follow-ups")
