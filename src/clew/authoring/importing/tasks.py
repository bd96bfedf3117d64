"""Finding the tasks in a file, whatever its tool calls them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clew.authoring.importing import status
from clew.authoring.importing.entries import BOOKKEEPING, TaskMapping, flat, word
from clew.authoring.importing.model import ImportedTask, TaskFile, TaskList, draft_instead
from clew.authoring.importing.status import TaskStatus
from clew.base.errors import ClewError
from clew.base.markdown import BOX
from clew.base.text import one_line
from clew.plan.spans import span

_STORIES = ("userstories", "stories")
_LISTS = (*_STORIES, "features", "tasks", "subtasks", "children", "items", "todos", "tickets", "issues")
_REFERENCES = (*_STORIES, "features", "tickets", "issues")
"""Inside a task, a list of plain text under one of these says what the task relates to."""
_NOT_WORK = ("phases", "milestones", "risks", "decisions", "questions", "openquestions", "assumptions")
_IDS = ("id", "taskid", "storyid", "featureid")
_TITLES = ("title", "name", "task", "feature", "story", "summary", "subject", "content", "text", "description")
_CRITERIA = ("acceptancecriteria", "acceptance", "criteria", "successcriteria", "definitionofdone", "donewhen")
_CHECKS = (*_CRITERIA, "teststrategy", "verify", "verification", "verificationsteps", "teststeps")
_NEEDS = ("dependencies", "dependson", "depends", "deps", "blockedby", "needs")
_TITLE_LENGTH = 240


def read_job(data: Any, source: Path) -> TaskFile:
    job, top = TaskFile(source), TaskMapping(data if isinstance(data, dict) else {"tasks": data})
    job.lists = list(_lists(top, "", job, TaskStatus(), independent=False))
    if not any(each.tasks for each in job.lists):
        fix = "It should be a list of tasks, or hold one under `tasks`, `features` or `userStories`."
        raise ClewError(f"{source}: there are no tasks in this file.", f"{fix} {draft_instead(source)}")
    job.title = top.take("title", "project", "projectname", "name", kind=str) or source.stem
    job.objective = top.take("description", "objective", "goal", "overview", kind=str) or ""
    if branch := top.take("branchname", kind=str):
        job.notes.append(f"clew commits to the branch that is checked out. The file names {branch}.")
    _name_groups(job, top)
    job.details = top.details()
    return job


def _lists(entry: TaskMapping, name: str, job: TaskFile, around: TaskStatus, independent: bool) -> Iterator[TaskList]:
    """The lists of tasks in a mapping: its own, and those of the tags, phases or categories that it holds."""
    has_own = False
    for key in _LISTS:
        if not (value := entry.take(key, kind=(list, dict))):
            continue
        has_own = True
        grouped = isinstance(value, dict) and all(isinstance(inner, list) for inner in value.values())
        for title, inner in value.items() if grouped else [(name, value)]:
            column = status.named(title) if grouped else None
            if column and column != TaskStatus():
                job.notes.append(f"Tasks under `{title}` count as {'done' if column.done else 'skipped'}.")
            tasks = _tasks(inner, job, column or around)
            yield TaskList(
                str(title), _by_priority(tasks, job) if key in _STORIES else tasks, independent and not grouped
            )
    for key, value in list(entry.rest.items()):
        if word(key) in (*BOOKKEEPING, "metadata"):
            continue
        if any(map(_holds_tasks, value if isinstance(value, list) else [value])):
            yield from _nested_lists(entry, key, job, around, tagged=not name and isinstance(value, dict))
        elif _lists_work(key, value):
            if has_own:
                job.notes.append(f"The entries under `{one_line(key, 40)}` have a status, so they became tasks too.")
            yield TaskList(key, _tasks(entry.rest.pop(key), job, around))


def _nested_lists(entry: TaskMapping, key: str, job: TaskFile, around: TaskStatus, tagged: bool) -> Iterator[TaskList]:
    """The task lists of the tag, phases or categories under a key. One that has no tasks is kept as a detail."""
    value, left = entry.rest.pop(key), []
    for holder in value if isinstance(value, list) else [value]:
        inner = TaskMapping(holder if isinstance(holder, dict) else {})
        title = inner.take("name", "title", "category", "phase", "id", kind=str) or key
        is_tag = tagged and inner.peek("tasks") is not None
        found = list(_lists(inner, title, job, status.of_group(inner, around), is_tag))
        if is_tag:
            inner.take("metadata")  # task-master's own, such as "Tasks for master context".
        for each in found:
            each.details = inner.details() | each.details
        if holder and not found:
            left.append(holder)
        yield from found
    if left:
        entry.rest[key] = left
        job.notes.append(f"Entries under `{one_line(key, 40)}` that have no tasks are kept as text, not as actions.")


def _holds_tasks(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    for key, inner in value.items():
        items = inner if isinstance(inner, list) else [inner]
        kind = (dict, str) if word(key) == "tasks" else dict
        if word(key) in _LISTS and isinstance(inner, list) and any(isinstance(item, kind) for item in items):
            return True
        if any(map(_holds_tasks, items)) or _lists_work(key, inner):
            return True
    return False


def _lists_work(key: Any, value: Any) -> bool:
    """Whether a list of no known name is one of tasks, since each entry has a title and a status."""
    if word(key) in _NOT_WORK or not isinstance(value, list) or not value:
        return False
    keys = (set(map(word, each)) if isinstance(each, dict) else set() for each in value)
    return all(names & {*status.FLAGS, "status"} and names & {*_TITLES} for names in keys)


def _tasks(entries: list[Any] | dict[Any, Any], job: TaskFile, around: TaskStatus) -> list[ImportedTask]:
    if isinstance(entries, dict):
        return [_task(_as_mapping(data, str(key), job), str(key), job, around) for key, data in entries.items()]
    return [_task(_as_mapping(data, "", job), "", job, around) for data in entries if data not in (None, "", {})]


def _as_mapping(data: Any, key: str, job: TaskFile) -> dict[Any, Any]:
    """A task may be only text, as `[x] Log in`, or only a key with its status, as `Log in: done`."""
    if isinstance(data, dict) or data is None:
        return data or {}
    if key and isinstance(data, str | bool) and status.named(data):
        return {"status": data}
    if not isinstance(data, str):
        raise ClewError(f"{job.source}: {one_line(str(data), 60)} stands where a task should.")
    return {"title": data[box.end() :], "done": box[1] in "xX"} if (box := BOX.match(data)) else {"title": data}


def _task(data: dict[Any, Any], key: str, job: TaskFile, around: TaskStatus) -> ImportedTask:
    entry = TaskMapping(data)
    own_id = entry.take(*_IDS, kind=str) or key
    title = entry.take(*_TITLES, kind=str) or key
    task = ImportedTask(one_line(title, _TITLE_LENGTH), one_line(own_id, 60))
    if not task.title:
        raise ClewError(f"{job.source}: a task has no title: {one_line(str(data), 80)}", "Give it a `title`.")
    task.done, task.skip = status.read(entry, task, job, around)
    task.children = _subtasks(entry, job, TaskStatus(task.done))
    if task.done and any(not child.done and not child.skip for child in task.children):
        task.done = False
        job.notes.append("A task that was marked done but has open subtasks is open.")
    task.checks = [check for value in entry.take_all(*_CHECKS) if (check := _check(value, job))]
    if not task.checks and (steps := entry.take("steps", kind=list)):
        numbered = " ".join(f"({number}) {_check(step, job)}" for number, step in enumerate(steps, 1))
        task.checks = [f"Each of these steps is done, or works: {numbered}"]
    needs = (
        flat(TaskMapping(need).take(*_IDS) or need if isinstance(need, dict) else need)
        for need in entry.take_all(*_NEEDS)
    )
    task.needs = [need for need in needs if word(need) not in ("", "none", "n/a")]
    if (together := entry.take("parallelgroup", kind=str)) and together != "0":
        task.group, task.parallel = f"Group {together}", True
    task.group = task.group or entry.take("phase", "milestone", "epic", kind=str) or ""
    task.details = ({"in full": title} if len(flat(title)) > _TITLE_LENGTH else {}) | entry.details()
    return task


def _subtasks(entry: TaskMapping, job: TaskFile, around: TaskStatus) -> list[ImportedTask]:
    found = []
    for name in _LISTS:
        value = entry.peek(name)
        if not (name in _REFERENCES and isinstance(value, list) and all(isinstance(each, str) for each in value)):
            found += _tasks(entry.take(name, kind=(list, dict)) or [], job, around)
    return found


def _check(value: Any, job: TaskFile) -> str:
    entry = TaskMapping(value if isinstance(value, dict) else {})
    if not (command := entry.take("command", "cmd", "run", kind=str)):
        return flat(value)
    job.notes.append("Commands became prose for the reviewer. To have one run, leave only the command after `Verify:`.")
    expected = flat(entry.take("expect", "expected") or "success")
    return "; ".join(filter(None, (f"{span(flat(command))} gives: {expected}", flat(entry.rest))))


def _name_groups(job: TaskFile, top: TaskMapping) -> None:
    """Where tasks refer to their phase by an id, look up its name and details in the file's list of phases."""
    phases = top.peek("phases")
    entries = [TaskMapping(phase) for phase in phases if isinstance(phase, dict)] if isinstance(phases, list) else []
    by_id = {entry.take("id", kind=str): (entry.take("name", "title", kind=str), entry) for entry in entries}
    tasks = [task for each in job.lists for task in each.tasks if task.group in by_id]
    if tasks and len({task.group for task in tasks}) == len(phases):
        top.take("phases")
    for task in tasks:
        name, entry = by_id[task.group]
        task.group, task.group_details = name or task.group, entry.details()


def _by_priority(stories: list[ImportedTask], job: TaskFile) -> list[ImportedTask]:
    """Stories sorted by `priority`, which is the order in which a prd.json is meant to be done."""
    ranks = {task: str(TaskMapping(task.details).peek("priority")).lstrip("Pp") for task in stories}
    if not all(re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})?", rank) for rank in ranks.values()):
        if any(rank != "None" for rank in ranks.values()):
            job.notes.append("Not every story has a number for its priority, so they are in the order of the file.")
        return stories
    ordered = sorted(stories, key=lambda task: float(ranks[task]))
    if ordered != stories:
        job.notes.append("The stories are in the order of their priority.")
    for task in ordered:
        task.details = {key: value for key, value in task.details.items() if word(key) != "priority"}
    return ordered
