"""The boxes that a run adds to put a plan right, and how they are known again.

They are known by their words, and not from the State section, so that they keep their meaning through any edit.
"""

from collections.abc import Sequence

from clew.plan import Box, Phase, PlanFile
from clew.plan.escaping import escaped, unescaped
from clew.plan.likeness import says_all_of

STEPS_IN_A_REPORT = 3
STEPS_FOR_AN_ACTION = 6
ANSWER_A_NOTE = "Act on a person's note, so that the command can succeed"
_MISSING = " (missing step)"
_FOUND = "Found by inspection"
_OWED_PHASE, _PAYER = "Owed tests", "Make the owed tests pass"


def is_missing_step(box: Box) -> bool:
    """Whether it goes ahead of its parent, or of its phase's outcome, and is no part of that."""
    return box.text.endswith(_MISSING)


def answers_a_note(box: Box) -> bool:
    return box.text == ANSWER_A_NOTE + _MISSING


def step_text(box: Box) -> str:
    return unescaped(box.text.removesuffix(_MISSING))


def as_box_text(step: str) -> str:
    return escaped(step, 1_200)  # As much as a report keeps of it.


def parts_of(box: Box) -> list[Box]:
    """The nested boxes that make it up. With none, it is an action itself."""
    return [child for child in box.children if not is_missing_step(child)]


def new_steps(part: Box | Phase, proposed: Sequence[str]) -> list[str]:
    """Those that it has not had yet, as far as it may have more."""
    had = [step_text(box) for box in (part.children if isinstance(part, Box) else part.boxes) if is_missing_step(box)]
    fresh: list[str] = []
    for step in proposed[:STEPS_IN_A_REPORT]:
        if escaped(step) and not any(says_all_of(old, step) for old in (*had, *fresh)):
            fresh.append(step)
    return fresh[: max(0, STEPS_FOR_AN_ACTION - len(had))]


def with_missing_steps(plan: PlanFile, part: Box | Phase, steps: Sequence[str]) -> PlanFile:
    bullets = [f"[ ] {as_box_text(step)}{_MISSING}" for step in steps]
    return plan.nest({part: bullets}) if isinstance(part, Box) else plan.prepend(part, bullets)


def is_found(phase: Phase | None) -> bool:
    """Whether an inspection has added this phase."""
    return bool(phase and phase.title.startswith(_FOUND))


def with_found(plan: PlanFile, actions: Sequence[Sequence[str]]) -> PlanFile:
    """Each action is its text, and then its fields."""
    number = sum(map(is_found, plan.outline.phases)) + 1
    return plan.append_phase(_FOUND if number == 1 else f"{_FOUND} ({number})", actions, "FOUND")


def is_payer(box: Box) -> bool:
    """Whether this is the action that is added when tests are still owed at the end."""
    return box.text.endswith(_PAYER) and bool(box.phase and box.phase.title == _OWED_PHASE)


def payer(plan: PlanFile) -> Box | None:
    return next(filter(is_payer, plan.outline.actions), None)


def with_payer(plan: PlanFile) -> PlanFile:
    return plan.append_phase(_OWED_PHASE, [[_PAYER]], "OWED")
