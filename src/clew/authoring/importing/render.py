"""Writing imported tasks as a plan, escaped so that none of their text is read as a box, heading, field or command."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clew.authoring.importing.arrange import TaskGroup
from clew.authoring.importing.model import ImportedTask, TaskFile
from clew.base.errors import ClewError
from clew.base.text import one_line, printable, split_lines
from clew.plan import Check, Fields, PlanFile
from clew.plan.document import MAX_BYTES
from clew.plan.escaping import escaped
from clew.plan.fields import FIELDS, canonical
from clew.plan.spans import path_span


def render(job: TaskFile, stages: list[TaskGroup], name: str) -> PlanFile:
    lines = [f"# {_inline(job.title)}", "", f"Imported from {path_span(job.source.name)}."]
    if job.objective.strip():
        lines += ["", "## Objective", *(_fenced(job.objective) or [escaped(job.objective, MAX_BYTES)])]
    if background := list(_details(job.details)):
        lines += ["", "## Background", *background]
    lines += ["", "## Phases"]
    numbers = {stage: number for number, stage in enumerate(stages, 1)}
    for stage, number in numbers.items():
        lines += [f"### Phase {number}: {_inline(stage.title)}", *_details(stage.details)]
        if stage.needs is not None and stage.needs != stages[max(0, number - 2) : number - 1]:
            lines.append(f"- Needs: {', '.join(map(str, sorted(numbers[need] for need in stage.needs))) or 'none'}")
        if stage.parallel:
            lines.append("- Parallel: yes")
        lines += [*(line for task in stage.tasks for line in _box(task)), ""]
    plan = PlanFile.decode("\n".join(line.rstrip(" ") for line in lines).encode(), name)
    _verify_round_trip(plan, stages, job)
    return plan


def _box(task: ImportedTask) -> list[str]:
    inner = [*_details(task.details), *_details({"depends on": ", ".join(task.needs)})]
    inner += [f"- Verify: {check.text}" for check in _checks(task)]
    if task.skip:
        inner.append(f"- Skip: {task.skip}")
    inner += [line for child in task.children for line in _box(child)]
    return [f"- [{'x' if task.done else ' '}] {_text(task)}", *(f"  {line}" for line in inner)]


def _text(task: ImportedTask) -> str:
    label = f"Task {task.id}" if task.id[:1].isdigit() else task.id
    repeats = re.match(rf"{re.escape(task.id)}(?!\w)", task.title)
    return _inline(task.title if repeats or not task.id else f"{label}: {task.title}")


def _checks(task: ImportedTask) -> tuple[Check, ...]:
    """A task's criteria as prose checks. One that would be read as a command or as `human` gets words in front."""
    texts = filter(None, map(_inline, task.checks))
    as_prose = ((text, FIELDS["verify"].read(text) == (Check("prose", text),)) for text in texts)
    return tuple(Check("prose", text if is_prose else f"This is met: {text}") for text, is_prose in as_prose)


def _inline(text: str) -> str:
    """Text escaped for the middle of a line, where only a comment or a final line break would be markup."""
    flat = one_line(text, MAX_BYTES).replace("<!--", "&lt;!--")
    return re.sub(r"\\$", "&#92;", re.sub(r"<(br/?>)$", r"&lt;\1", flat))


def _details(details: dict[Any, Any]) -> Iterator[str]:
    for key, value in details.items():
        words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)[:60])).strip().lower() or "note"
        yield from _bullet(f"Its {words}:" if canonical(words) in FIELDS else f"{words.capitalize()}:", value)


def _bullet(label: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        inner = list(_details(value))
    elif isinstance(value, list):
        inner = [line for number, each in enumerate(value, 1) for line in _element(number, each)]
    elif value is None or not (inner := _fenced(str(value))):
        yield from [f"- {label} {text}"] if value is not None and (text := _inline(str(value))) else []
        return
    if inner:
        yield from (f"- {label}", *(f"  {line}" for line in inner))


def _element(number: int, value: Any) -> Iterator[str]:
    if isinstance(value, str) and not _fenced(value):
        yield from [f"- {text}"] if (text := escaped(value, MAX_BYTES)) else []
    else:
        yield from _bullet(f"({number})", value)


def _fenced(text: str) -> list[str]:
    """Text of several lines, word for word, in a fence that it cannot close. Nothing for a single line."""
    lines = [printable(line.rstrip()) for line in split_lines(text.strip())]
    fence = "`" * max(3, max(map(len, re.findall("`+", "\n".join(lines))), default=0) + 1)
    return [f"{fence}text", *lines, fence] if len(lines) > 1 else []


def _verify_round_trip(plan: PlanFile, stages: list[TaskGroup], job: TaskFile) -> None:
    """Refuse the plan unless, read as a run would read it, it says exactly what the tasks said."""
    outline = plan.outline
    tasks = [inner for stage in stages for task in stage.tasks for inner in task.walk()]
    meant = [(_text(task), task.done, Fields(checks=_checks(task), skip=task.skip or None)) for task in tasks]
    read = [(box.text, box.done, replace(box.fields, lines={})) for box in outline.boxes]
    wrong = next((want[0] for want, got in zip(meant, read, strict=False) if want != got), None)
    same_phases = [(len(list(phase.walk())), bool(phase.fields.parallel)) for phase in outline.phases] == [
        (sum(1 for task in stage.tasks for _ in task.walk()), stage.parallel) for stage in stages
    ]
    others = [outline.fields, *(replace(phase.fields, needs=None, parallel=None, lines={}) for phase in outline.phases)]
    if wrong is not None or len(read) != len(meant) or not same_phases or any(each != Fields() for each in others):
        what = f"“{one_line(wrong, 60)}”" if wrong else "some of its text"
        raise ClewError(f"{job.source}: {what} would not mean the same in a plan.", "Reword it. Nothing was written.")
