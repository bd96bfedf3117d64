"""The prompts for a plan's actions: what an agent with an empty context needs to know."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from clew.base.text import one_line, size, tail, without_id
from clew.engine.jobs.plan import additions, brief_sources, brief_terms, source_notes
from clew.engine.jobs.plan.task import Task
from clew.engine.prompts import Part, assemble, protocols
from clew.engine.prompts.layout import PromptParts, lay_out
from clew.engine.prompts.settling import SettledStart
from clew.memory import skills
from clew.memory.job_memory import JobMemory
from clew.plan import Box, Phase, PlanFile, unheeded
from clew.plan.spans import span

_EARLIER_ACTIONS, _LATER_ACTIONS = 3, 8
_OTHER_ITEMS_BYTES = 2_000


class Situation(NamedTuple):
    """How things stand as an attempt begins."""

    failure: str = ""
    """What went wrong before it."""
    resumed: bool = False
    passing: Collection[str] = ()
    """Its checks that pass on the last commit."""


def work_prompt(
    root: Path,
    memory: JobMemory,
    plan: PlanFile,
    task: Task,
    situation: Situation,
    judges: brief_terms.Judges,
    *,
    source_files: Sequence[str],
    changed_files: Sequence[str],
    start: SettledStart,
) -> tuple[str, list[str]]:
    """The prompt for an attempt, and the names of the rules in it."""
    terms = brief_terms.describe(plan, task, judges, situation.passing)
    rows = [row for row in plan.ledger.rows(last=3) if not row.action.startswith(f"{task.id} ")]
    phase_parts = job(plan, task.phase)
    material = PromptParts(
        standing=[
            Part("", protocols.WORK),
            *phase_parts[:3],
            criteria(plan, task),
            _phases(plan),
            *phase_parts[3:],
            _skill(root, task.phase),
        ],
        inherited=brief_sources.of_phase(plan, task, source_files),
        growing=[
            Part("Handoffs from earlier work", plan.notes("handoffs"), 3_000, plan.name, rank=7),
            Part("Follow-ups that are noted already", plan.notes("follow-ups"), 1_500, plan.name, rank=3),
            Part("Files that this plan has changed", changed_files, 700, "git log", rank=1),
        ],
        learnings=plan.notes("learnings"),
        recent=[
            Part("The last iterations", list(map(_row, rows)), 600, rank=0),
            _other_actions(task),
            _other_items(plan, task),
        ],
        notes=[
            *(f"This is a blocker: {text}" for _, blocks, text in unheeded.under_state(plan) if blocks),
            *plan.state.notes,
        ],
        now=[
            *brief_sources.of_action(root, task),
            Part("Your action", f"{action(plan, task)}\n\n{terms}\n{_what_it_may_add(task)}".strip()),
        ],
        failure=situation.failure,
        resumed=situation.resumed and not task.repairs,
        afterword=_last_attempt(plan, task, situation),
        record=plan.name,
        decisions=[text for note in plan.notes("handoffs") for text in note.split(" decided: ", 1)[1:]],
    )
    return lay_out(root, memory, start, material, task.text, _words_of(task), task.items or source_files)


def _what_it_may_add(task: Task) -> str:
    own_id = f"Its id is {task.id}." if len(task.boxes) <= 1 else ""
    return own_id + (" It is not one that can add steps." if task.is_step or task.note or task.repairs else "")


def split_prompt(plan: PlanFile, task: Task, failure: str) -> str:
    record = plan.state.peek(task.key)
    parts = [
        Part("", protocols.SPLIT),
        *job(plan, task.phase),
        Part("Learnings", plan.notes("learnings"), 4_096, plan.name),
        Part("Notes from a person", plan.state.notes, 4_000, plan.name, rank=9),
        Part("The action", f"{action(plan, task)}\n\n{brief_terms.describe(plan, task, brief_terms.Judges())}".strip()),
        Part("Why the last attempt was not accepted", failure, 4_500, rank=10, from_end=True),
        Part("What the first step starts from", protocols.KEPT_WORK.format(record.summary) if record.sound else ""),
    ]
    return assemble(parts)


def job(plan: PlanFile, phase: Phase | None) -> list[Part]:
    """The parts that stay the same for a whole phase."""
    outline = plan.outline
    heading = f"{outline.title}, planned in {plan.name}." if outline.title else f"The plan is {plan.name}."
    parts = [
        Part("The job", f"{heading}\n\n{outline.objective}".strip(), 3_000, plan.name, rank=8),
        Part("Constraints", outline.constraints),
        Part("From the plan", outline.prose, 6_000, plan.name, rank=3),
    ]
    if phase:
        outcome = f" It must yield: {phase.fields.outcome}" if phase.fields.outcome else ""
        text = f"The job is in this phase now.{outcome}\n\n{phase.prose}".strip()
        parts.append(Part(phase.label, text, 5_000, plan.name, rank=8))
    return parts


def action(plan: PlanFile, task: Task) -> str:
    """The action with its details and parents, and what a person has said about it."""
    first = task.boxes[0] if task.boxes else None
    lines = [f"Make this true: {task.text}" if task.is_criterion else task.text]
    if len(task.boxes) > 1:
        lines = ["Do all of these:", *map(_as_item, task.boxes)]
    elif first and first.details:
        lines += ["", first.details]
    if task.repairs:
        lines += ["", protocols.REPAIR.format(span(task.repairs))]
    if first and first.parent and additions.answers_a_note(first):
        failure = tail(plan.state.peek(first.parent.key).failure, 3_000)
        lines += ["", protocols.ANSWER_A_NOTE.format(span(first.parent.run or ""), failure)]
    if task.note:
        lines += ["", brief_sources.note_instructions(task)]
    parents = dict.fromkeys(parent for box in task.boxes for parent in reversed(box.ancestors))
    own = [box for box in dict.fromkeys([*task.boxes, *parents]) if box.item is not None]
    for parent in parents:
        details = own[0].fill(parent.details) if len(own) == 1 else _for_any_item(parent, parent.details)
        if parent.fields.repeats or source_notes.is_group(parent):
            lines += ["", details] if details else []
        elif first and parent is first.parent and additions.is_missing_step(first):
            lines += ["", f"This clears the way for a later action, which is not yours: {parent.text}"]
        else:
            whole = "".join(f"\nThe whole must pass: {span(c.text)}" for c in parent.checks if c.kind == "command")
            lines += ["", f"This is part of: {parent.text}\n{details}".rstrip() + whole]
    if first and first.heading:
        lines += ["", f"In the plan it stands under: {first.heading}"]
    keys = dict.fromkeys(
        [task.key, *(box.key for box in (*task.boxes, *parents)), *([task.phase.key] if task.phase else [])]
    )
    told = [note for key in keys for note in plan.state.peek(key).notes]
    return "\n".join([*lines, *(f"\nA person says: {note}" for note in told)])


def _as_item(box: Box) -> str:
    row = box.written if box.columns else ""
    details = indent("\n".join(filter(None, (row, box.details))), "  ")
    return f"- {box.id} {without_id(box.id, box.text)}\n{details}".rstrip()


def criteria(plan: PlanFile, own: Task | None) -> Part:
    listed = [box for box in plan.outline.criteria if not (box.skip or box.parent or (own and box in own.boxes))]
    text = "\n".join(f"- {box.id} {in_short(box, 200)}" for box in listed)
    return Part("What must be true when the whole job is finished", text, 2_000, plan.name, rank=7)


def in_short(box: Box, limit: int) -> str:
    return one_line(_for_any_item(box, without_id(box.id, additions.step_text(box))), limit)


def _for_any_item(box: Box, text: str) -> str:
    return text if box.fields.has_list else text.replace("{item}", "FILE").replace("{stem}", "NAME")


def _phases(plan: PlanFile) -> Part:
    labels = [f"- {one_line(phase.label, 80)}" for phase in plan.outline.phases if not phase.fields.skip]
    return Part("The job's phases", "\n".join(labels) if len(labels) > 1 else "", 1_000, plan.name, rank=2)


def _other_actions(task: Task) -> Part:
    """Those nearest to its own, so that it neither does their work nor reports that as missing."""
    if not task.phase or not task.boxes or task.note:
        return Part("", "")
    around = {box for own in task.boxes for box in (*own.ancestors, own)}
    listed = [box for box in _without_items(task.phase.boxes) if box not in around and not box.skip]
    before = [box for box in listed if box.line < task.boxes[0].line][-_EARLIER_ACTIONS:]
    after = [box for box in listed if box.line > task.boxes[0].line][:_LATER_ACTIONS]
    lines = [f"- {box.id}{' (done)' if box.done else ''} {in_short(box, 120)}" for box in (*before, *after)]
    return Part("This phase's other actions, which are not yours", "\n".join(lines), 1_600, rank=5)


def _other_items(plan: PlanFile, task: Task) -> Part:
    """Those of its list that are nearest to its own, so that it can refer to them, and keep its work distinct."""
    own = [each for box in task.boxes for each in (*box.ancestors, box) if each.item is not None and not each.is_file]
    if not own or not own[0].parent:
        return Part("", "")
    others = [box for box in own[0].parent.children if box.item is not None and not box.skip and box not in own]
    shown, left = {}, _OTHER_ITEMS_BYTES
    for box in sorted(others, key=lambda box: abs(box.line - own[0].line)):
        line = f"- {one_line(box.fill('{item} ({slug})'), 200)}{', done' if box.done else ''}"
        if (left := left - size(line) - 1) < 0:
            break
        shown[box] = line
    lines = [shown[box] for box in others if box in shown]
    lines += [f"- and {len(others) - len(shown):,} more, in {plan.name}"] if len(shown) < len(others) else []
    return Part("The list's other items, with their slugs, which are not yours", "\n".join(lines), 2_500, rank=5)


def _without_items(boxes: Sequence[Box]) -> Iterator[Box]:
    for box in (box for box in boxes if not source_notes.is_preparation(box)):
        yield box
        yield from () if box.fields.repeats else _without_items(box.children)


def _last_attempt(plan: PlanFile, task: Task, situation: Situation) -> str:
    """What it said itself, and what has become of its work."""
    record = plan.state.peek(task.key)
    lines = [f"Its summary was: {record.summary}"] if record.summary else []
    lines += [f"It handed on: {text}" for text in record.handoffs]
    if task.repairs:
        return "\n".join(lines)
    if record.removed and situation.resumed:
        lines.append("Its own changes were removed. The work from before it is in the files. Build on that.")
    elif situation.resumed:
        lines.append("Its work is still in the files. Build on it.")
    elif record.removed or record.saved:
        lines.append("Its work was removed, so you start from the last commit.")
    return "\n".join(lines)


def _skill(root: Path, phase: Phase | None) -> Part:
    if not phase or not phase.fields.skill:
        return Part("", "")
    skill = skills.find(root, phase.fields.skill)
    references = f" Its reference files are: {', '.join(skill.references[:30])}." if skill.references else ""
    preface = (
        f"Follow this skill, from {skill.folder}/SKILL.md.{references} If you meet a case that it misses or gets wrong,"
        " correct its files as part of this action."
    )
    return Part(f"Skill: {phase.fields.skill}", f"{preface}\n\n{skill.text}", 8_000, f"{skill.folder}/SKILL.md", rank=5)


def _words_of(task: Task) -> str:
    """All that the plan says of an action, in which a rule's keywords and paths are looked for."""
    boxes = [each for box in task.boxes for each in (*box.ancestors, box)]
    return "\n".join([task.text, *(f"{box.text}\n{box.details}" for box in boxes), *task.all_checks("command")])


def _row(row: Sequence[str]) -> str:
    number, _, _, what, result, remark = row
    return one_line(f"{number}: {one_line(what, 70)}: {result}. {remark}", 190)
