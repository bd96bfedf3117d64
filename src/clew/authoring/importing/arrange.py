"""Grouping tasks into phases, in an order that respects their dependencies."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from clew.authoring.importing.model import ImportedTask, TaskFile, TaskList
from clew.base.errors import ClewError
from clew.base.text import one_line, some

Graph = dict[ImportedTask, list[ImportedTask]]
Names = dict[str, list[ImportedTask]]


@dataclass(eq=False)
class TaskGroup:
    """The tasks that will make one phase."""

    title: str
    tasks: list[ImportedTask]
    needs: list["TaskGroup"] | None = None
    """The groups that it waits for. None means the one before it."""
    parallel: bool = False
    details: dict[str, Any] = field(default_factory=dict)


def arrange(job: TaskFile) -> list[TaskGroup]:
    stages: list[TaskGroup] = []
    tags = [[each] for each in job.lists if each.independent]
    for lists in filter(None, [[each for each in job.lists if not each.independent], *tags]):
        tasks = [task for each in lists for task in each.tasks]
        home = {task: each for each in lists for task in each.tasks}
        graph = _graph(lists, job)
        ordered = _sorted(tasks, graph, job)
        for task in tasks:
            _qualify(task)
        if len(lists) > 1 or any(task.group for task in tasks) or not any(graph[task] for task in tasks):
            new = _by_group(ordered, home, graph)
        else:
            new = _by_chain(ordered, graph, f"{lists[0].name}: " if len(job.lists) > 1 else "")
        if new and len(lists) == 1:
            new[0].details = lists[0].details | new[0].details
        if new and stages:
            new[0].needs = []
        stages += new
    return stages


def _graph(lists: list[TaskList], job: TaskFile) -> Graph:
    """For each task, the siblings that it waits for.

    Waiting for another task's subtask counts as waiting for that task.
    """
    lineage: dict[ImportedTask, tuple[ImportedTask, ...]] = {}
    scopes: dict[ImportedTask, list[Names]] = {}
    anywhere = _names([task for each in lists for task in each.tasks])
    for each in lists:
        near = _names(each.tasks)  # Each phase or parent may count from 1, so the nearest with a name is meant.
        for task in each.tasks:
            lineage[task], scopes[task] = (task,), [near, anywhere]
        for task in (inner for outer in each.tasks for inner in outer.walk()):
            siblings = _names(task.children)
            for child in task.children:
                lineage[child], scopes[child] = (*lineage[task], child), [siblings, near, anywhere]
    graph: Graph = {task: [] for task in lineage}
    for task in graph:
        for other in _needed(task, scopes[task], job):
            if fork := next(((a, b) for a, b in zip(lineage[task], lineage[other], strict=False) if a != b), None):
                graph[fork[0]].append(fork[1])
                if other.skip and not task.done and not task.skip:
                    job.notes.append(f"{task.name} will be done, although it depends on one that is skipped.")
    return graph


def _names(tasks: list[ImportedTask]) -> Names:
    """These tasks by id or else by title, and their subtasks by any id that means something outside its parent."""
    titles: Names = {}
    ids: Names = {}
    inner: Names = {}
    for task in tasks:
        titles.setdefault(task.title.lower(), []).append(task)
        ids.setdefault(task.id.lower(), []).append(task)
        for parent in task.walk():
            for child in parent.children:
                for name in (f"{parent.id}.{child.id}", *([] if child.id.isdigit() else [child.id])):
                    inner.setdefault(name.lower(), []).append(child)
    return inner | titles | ids


def _needed(task: ImportedTask, scopes: list[Names], job: TaskFile) -> Iterator[ImportedTask]:
    def find(name: str) -> list[ImportedTask]:
        spellings = (name.lower(), re.sub(r"^(?:task\b)?[ #]*", "", name.lower()))
        return next((scope[each] for each in spellings if each for scope in scopes if each in scope), [])

    for need in task.needs:
        for name in [need] if find(need) else filter(None, map(str.strip, need.split(","))):
            yield from (others := find(name))
            if len(others) > 1:
                job.notes.append(f"More than one task is called {one_line(name, 40)}. {task.name} waits for them all.")
            elif not others:
                job.notes.append(f"{task.name} depends on {one_line(name, 40)}, which is not in the file.")


def _sorted(tasks: list[ImportedTask], graph: Graph, job: TaskFile) -> list[ImportedTask]:
    """The tasks in the order of the file, except that an open task comes after the open ones that it depends on."""
    position = {task: number for number, task in enumerate(tasks)}
    waits = {task: {need for need in graph[task] if not need.done and not task.done} for task in tasks}
    waiters: Graph = {task: [] for task in tasks}
    for task in tasks:
        task.children = _sorted(task.children, graph, job)
        for need in waits[task]:
            waiters[need].append(task)
    ready, ordered = [position[task] for task in tasks if not waits[task]], []
    while ready:
        ordered.append(task := tasks[heapq.heappop(ready)])
        for waiter in waiters[task]:
            waits[waiter].remove(task)
            if not waits[waiter]:
                heapq.heappush(ready, position[waiter])
    if stuck := [task.name for task in tasks if waits[task]]:
        raise ClewError(f"{job.source}: the dependencies of {some(stuck)} run in a circle.", "Remove one of them.")
    if ordered != tasks:
        job.notes.append("Some tasks were moved after those that they depend on.")
    return ordered


def _qualify(task: ImportedTask) -> None:
    """Give numbered subtasks their full ids: subtask 2 of task 5 becomes 5.2."""
    for child in task.children:
        child.id = f"{task.id}.{child.id}" if task.id and child.id.isdigit() else child.id
        _qualify(child)


def _by_group(tasks: list[ImportedTask], home: dict[ImportedTask, TaskList], graph: Graph) -> list[TaskGroup]:
    stages = []
    for title, members in groupby(tasks, key=lambda task: ": ".join(filter(None, (home[task].name, task.group)))):
        together = list(members)
        inside = set(together)
        parallel = all(task.parallel and inside.isdisjoint(graph[task]) for task in together) and len(together) > 1
        details = home[together[0]].details | together[0].group_details
        stages.append(TaskGroup(title or "Tasks", together, parallel=parallel, details=details))
    return stages


def _by_chain(tasks: list[ImportedTask], graph: Graph, prefix: str) -> list[TaskGroup]:
    """A phase for each chain of tasks that wait for one another, so that a stuck task holds up few others."""
    stages: list[TaskGroup] = []
    stage_of: dict[ImportedTask, TaskGroup] = {}
    for task in tasks:
        needs = list(dict.fromkeys(stage_of[need] for need in graph[task] if need in stage_of))
        last = stages[-1] if stages else None
        follows = last and last.tasks[-1] in graph[task] and all(n is last or n in (last.needs or ()) for n in needs)
        if last and (follows or (task.done and all(other.done for other in reversed(last.tasks)))):
            last.tasks.append(task)
        else:
            stages.append(TaskGroup("", [task], needs))
        stage_of[task] = stages[-1]
    for stage in stages:
        more = f", and {len(stage.tasks) - 1} more" if len(stage.tasks) > 1 else ""
        stage.title = f"{prefix}{one_line(stage.tasks[0].title, 60)}{more}"
    return stages
