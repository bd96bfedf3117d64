"""Finding the tasks in a file, whatever its tool calls them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clew.errors import ClewError
from clew.plan.inline import span
from clew.text import one_line

_LISTS = ("userstories", "stories", "features", "tasks", "subtasks", "children", "items", "todos", "tickets", "issues")
_TITLES = ("title", "name", "task", "feature", "story", "summary", "subject", "content", "text", "description")
_FLAGS = ("passes", "completed", "done", "passing", "passed", "complete", "implemented", "isdone", "iscompleted")
_CRITERIA = ("acceptancecriteria", "acceptance", "criteria", "successcriteria", "definitionofdone", "donewhen")
_CHECKS = (*_CRITERIA, "teststrategy", "verify", "verification", "verificationsteps", "teststeps")
_NEEDS = ("dependencies", "dependson", "depends", "deps", "blockedby", "needs")
_BOOKKEEPING = ("createdat", "updatedat", "created", "updated", "metadata", "parentid", "parenttaskid", "schema")
_BOOKKEEPING_TOO = ("complexity", "recommendedsubtasks", "expansionprompt")
_DONE = ("done", "completed", "complete", "passing", "passed", "pass", "finished", "closed", "implemented", "verified")
_OPEN = ("", "pending", "todo", "notstarted", "open", "new", "planned", "failing")
_SKIPPED = ("cancelled", "canceled", "deferred", "skipped", "wontdo", "wontfix", "dropped", "obsolete")
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1", "x", *_DONE), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0", *_OPEN), False)
_TITLE_LENGTH = 240


@dataclass(eq=False)
class Task:
    title: str
    id: str = ""
    done: bool = False
    skip: str = ""
    checks: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    children: list["Task"] = field(default_factory=list)
    group: str = ""
    group_details: dict[str, Any] = field(default_factory=dict)
    parallel: bool = False

    def walk(self) -> Iterator["Task"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class TaskList:
    name: str
    tasks: list[Task]
    independent: bool
    """A task-master tag, which has its own ids and waits for no other list."""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Job:
    source: Path
    title: str = ""
    objective: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    lists: list[TaskList] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Entry:
    """A mapping whose keys match in any spelling. What is never taken becomes details, so that nothing is lost."""

    def __init__(self, data: dict[Any, Any]) -> None:
        self.rest = {str(key): value for key, value in data.items() if value not in (None, "", [], {})}
        self._spelled = {_word(key): key for key in self.rest}

    def peek(self, name: str) -> Any:
        return self.rest.get(self._spelled.get(name, ""))

    def take(self, *names: str, kind: type | tuple[type, ...] = object) -> Any:
        name = next(
            (name for name in names if (value := self.peek(name)) is not None and isinstance(value, kind)), None
        )
        return self.rest.pop(self._spelled[name]) if name else None

    def take_all(self, *names: str) -> list[Any]:
        values = (self.take(name) for name in names)
        return [one for value in values for one in (value if isinstance(value, list) else [value]) if one is not None]

    def details(self) -> dict[str, Any]:
        return {key: value for key, value in self.rest.items() if _word(key) not in (*_BOOKKEEPING, *_BOOKKEEPING_TOO)}


def read_job(data: Any, source: Path) -> Job:
    job, top = Job(source), _Entry(data if isinstance(data, dict) else {"tasks": data})
    by_priority = top.peek("userstories") or top.peek("stories")
    job.lists = list(_lists(top, "", job, independent=False))
    if not any(each.tasks for each in job.lists):
        fix = "It should be a list of tasks, or hold one under `tasks`, `features` or `userStories`."
        raise ClewError(f"{source}: there are no tasks in this file.", fix)
    job.title = top.take("title", "project", "projectname", "name", kind=str) or source.stem
    job.objective = top.take("description", "objective", "goal", "overview", kind=str) or ""
    if branch := top.take("branchname", kind=str):
        job.notes.append(f"clew commits to the branch that is checked out. The file names {branch}.")
    _name_groups(job, top)
    job.details = top.details()
    for each in job.lists if by_priority else ():
        _order_by_priority(each, job)
    return job


def _lists(entry: _Entry, name: str, job: Job, independent: bool) -> Iterator[TaskList]:
    """The lists of tasks in a mapping: its own, and those of the tags, phases or categories that it holds."""
    for key in _LISTS:
        tasks = entry.take(key, kind=(list, dict))
        if isinstance(tasks, dict) and all(isinstance(value, list) for value in tasks.values()):
            yield from (TaskList(str(group), _tasks(inner, job), False) for group, inner in tasks.items())
        elif tasks:
            yield TaskList(name, _tasks(tasks, job), independent)
    for key, value in list(entry.rest.items()):
        holders = value if isinstance(value, list) else [value]
        if _word(key) not in _BOOKKEEPING and any(map(_holds_tasks, holders)):
            del entry.rest[key]
            for inner in (_Entry(holder) for holder in holders if isinstance(holder, dict)):
                title = inner.take("name", "title", "category", "phase", "id", kind=str) or key
                is_tag = isinstance(value, dict) and not name and inner.peek("tasks") is not None
                found = list(_lists(inner, title, job, is_tag))
                for each in found:
                    each.details = inner.details() | each.details
                yield from found
        elif _word(key) != "phases" and isinstance(value, list) and value and all(map(_has_a_status, value)):
            yield TaskList(key, _tasks(entry.rest.pop(key), job), False)


def _holds_tasks(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    for key, inner in value.items():
        items = inner if isinstance(inner, list) else [inner]
        if _word(key) in _LISTS and isinstance(inner, list) and any(isinstance(item, dict) for item in items):
            return True
        if any(map(_holds_tasks, items)) or (isinstance(inner, list) and inner and all(map(_has_a_status, inner))):
            return True
    return False


def _has_a_status(value: Any) -> bool:
    keys = set(map(_word, value)) if isinstance(value, dict) else set()
    return bool(keys & {*_FLAGS, "status"} and keys & {*_TITLES})


def _tasks(entries: list[Any] | dict[Any, Any], job: Job) -> list[Task]:
    pairs = entries.items() if isinstance(entries, dict) else (("", entry) for entry in entries)
    return [_task(entry, str(key), job) for key, entry in pairs if entry not in (None, "", {})]


def _task(data: Any, key: str, job: Job) -> Task:
    if not isinstance(data, str | dict):
        raise ClewError(f"{job.source}: {one_line(str(data), 60)} stands where a task should.")
    entry = _Entry(data if isinstance(data, dict) else {"title": data})
    own_id = entry.take("id", kind=str) or key
    if not (title := (entry.take(*_TITLES, kind=str) or "").strip() or key):
        raise ClewError(f"{job.source}: a task has no title: {one_line(str(data), 80)}", "Give it a `title`.")
    task = Task(one_line(title, _TITLE_LENGTH), one_line(own_id, 60))
    task.children = [child for name in _LISTS for child in _tasks(entry.take(name, kind=(list, dict)) or [], job)]
    _read_status(entry, task, job)
    task.checks = [check for value in entry.take_all(*_CHECKS) if (check := _check(value, job))]
    if not task.checks and (steps := entry.take("steps", kind=list)):
        numbered = " ".join(f"({number}) {_check(step, job)}" for number, step in enumerate(steps, 1))
        task.checks = [f"Each of these steps is done, or works: {numbered}"]
    task.needs = [name.strip() for need in entry.take_all(*_NEEDS) for name in _flat(need).split(",")]
    if (together := entry.take("parallelgroup", kind=str)) and together != "0":
        task.group, task.parallel = f"Group {together}", True
    task.group = task.group or entry.take("phase", "milestone", "epic", kind=str) or ""
    task.details = ({"in full": title} if task.title.endswith("…") else {}) | entry.details()
    return task


def _read_status(entry: _Entry, task: Task, job: Job) -> None:
    flag, status = entry.take(*_FLAGS), entry.take("status", "state", kind=str) or ""
    word = _word(status)
    if flag is not None and _word(flag) not in _TRUTH:
        cause = f"{job.source}: is “{one_line(task.title, 50)}” done? It says {one_line(str(flag), 40)}."
        raise ClewError(cause, "Write true or false.")
    task.done = word in _DONE if flag is None else _TRUTH[_word(flag)]
    if word in _SKIPPED and not task.done:
        task.skip = f"it was {word}"
    elif not task.done and status and (word not in _OPEN or not word):
        entry.rest["status"] = status
        job.notes.append(f"Tasks with the status “{one_line(status, 30)}” are open.")
    if task.done and any(not child.done and not child.skip for child in task.children):
        task.done = False
        job.notes.append("A task that was marked done but has open subtasks is open.")


def _check(value: Any, job: Job) -> str:
    entry = _Entry(value if isinstance(value, dict) else {})
    if not (command := entry.take("command", "cmd", "run", kind=str)):
        return _flat(value)
    job.notes.append("Commands became prose for the reviewer. To have one run, leave only the command after `Verify:`.")
    expected = _flat(entry.take("expect", "expected") or "success")
    return "; ".join(filter(None, (f"{span(_flat(command))} gives: {expected}", _flat(entry.rest))))


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_flat(inner)}" for key, inner in value.items() if inner is not None)
    return "; ".join(map(_flat, value)) if isinstance(value, list) else " ".join(str(value).split())


def _name_groups(job: Job, top: _Entry) -> None:
    """Tasks may name their phase by an id, which a list of phases explains."""
    phases = top.peek("phases")
    entries = [_Entry(phase) for phase in phases if isinstance(phase, dict)] if isinstance(phases, list) else []
    by_id = {entry.take("id", kind=str): (entry.take("name", "title", kind=str), entry) for entry in entries}
    tasks = [task for each in job.lists for task in each.tasks if task.group in by_id]
    if tasks and len({task.group for task in tasks}) == len(phases):
        top.take("phases")
    for task in tasks:
        name, entry = by_id[task.group]
        task.group, task.group_details = name or task.group, entry.details()


def _order_by_priority(stories: TaskList, job: Job) -> None:
    """A prd.json is worked in the order of `priority`, not of the file."""
    ranks = {task: str(_Entry(task.details).peek("priority")) for task in stories.tasks}
    if all(re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})?", rank) for rank in ranks.values()):
        ordered = sorted(stories.tasks, key=lambda task: float(ranks[task]))
        job.notes += ["The stories are in the order of their priority."] if ordered != stories.tasks else []
        stories.tasks = ordered
        for task in ordered:
            task.details = {key: value for key, value in task.details.items() if _word(key) != "priority"}
    elif any(rank[0].isdigit() for rank in ranks.values()):
        job.notes.append("Not every story has a number for its priority, so they are in the order of the file.")


def _word(value: Any) -> str:
    return re.sub(r"[\s_$'’.-]", "", str(value).lower())
