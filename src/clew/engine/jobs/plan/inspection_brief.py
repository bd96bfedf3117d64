"""What the inspector is told."""

from collections.abc import Sequence

from clew.base.text import one_line
from clew.engine.jobs.plan import additions, brief, inspection, ruled_out
from clew.engine.prompts import Part, assemble, protocols
from clew.plan import Box, Phase, PlanFile
from clew.plan.spans import span


def prompt(plan: PlanFile, phase: Phase | None, changed_files: Sequence[str], follow_ups: Sequence[str]) -> str:
    state, outline, unproved = plan.state, plan.outline, set(inspection.unproved(plan))
    boxes = [box for box in outline.actions if box.item is None and not box.skip]

    def described(box: Box) -> str:
        return f"{box.id} {brief.in_short(box, 200)}" + (" (nothing proves this)" if box in unproved else "")

    told = [note for each in outline.phases if additions.is_found(each) for note in state.peek(each.key).notes]
    commands = dict.fromkeys(filter(None, [state.suite, *outline.fields.gates]))
    what = f"{phase.label} is finished, and later phases are not. Judge only what it was to yield." if phase else ""
    parts = [
        Part("", protocols.INSPECT),
        *brief.job(plan, None),
        brief.criteria(plan, None),
        Part("What was done", [described(box) for box in boxes if box.done], 6_000, plan.name, rank=5),
        Part(
            "Planned for later, so not lacking", [described(box) for box in boxes if box.open], 2_000, plan.name, rank=6
        ),
        Part("Files that this plan has changed", changed_files, 3_000, "git log", rank=4),
        Part("These commands pass", [span(one_line(each, 200)) for each in commands if not state.failing_tests], 600),
        Part("Follow-ups", "\n".join(f"{n}. {text}" for n, text in enumerate(follow_ups, 1)), 5_000, plan.name, rank=7),
        *(
            Part(f"Give no step for this, which {why}", texts, 2_000, plan.name, rank=9)
            for why, texts in ruled_out.by_reason(plan).items()
        ),
        Part("Notes from a person", [*state.notes, *told], 4_000, plan.name, rank=9),
        Part("What to inspect", f"{what} {phase.fields.outcome or ''}".strip() if phase else ""),
    ]
    return assemble(parts)
