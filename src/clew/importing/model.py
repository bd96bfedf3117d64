"""What a task file says, whichever tool wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clew.text import one_line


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

    @property
    def name(self) -> str:
        """For a message."""
        return f"“{one_line(self.title, 40)}”"

    def walk(self) -> Iterator["Task"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class TaskList:
    name: str
    tasks: list[Task]
    independent: bool = False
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
