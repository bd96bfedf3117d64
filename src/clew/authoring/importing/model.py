"""What a task file says, whichever tool wrote it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clew.base.text import one_line


@dataclass(eq=False)
class ImportedTask:
    title: str
    id: str = ""
    done: bool = False
    skip: str = ""
    checks: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    children: list["ImportedTask"] = field(default_factory=list)
    group: str = ""
    group_details: dict[str, Any] = field(default_factory=dict)
    parallel: bool = False

    @property
    def name(self) -> str:
        """Its title, shortened and quoted for a message."""
        return f"“{one_line(self.title, 40)}”"

    def walk(self) -> Iterator["ImportedTask"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class TaskList:
    name: str
    tasks: list[ImportedTask]
    independent: bool = False
    """Whether it is a task-master tag, which has its own ids and waits for no other list."""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class TaskFile:
    """Everything that was read from a task file, and the `notes` to show the user about it."""

    source: Path
    title: str = ""
    objective: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    lists: list[TaskList] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def draft_instead(source: Path) -> str:
    """The way on, for a file that cannot be converted."""
    return f"An agent can draft a plan from it: clew plan --from {shlex.quote(str(source))}"
