"""What a plan says: its phases, its boxes and their fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.plan.fields import Check, Fields
from clew.plan.items import PLACEHOLDER
from clew.plan.items import fill as fill


class Problem(NamedTuple):
    """A finding about a plan. `line` is counted from 0."""

    line: int
    cause: str
    fix: str
    fatal: bool = False

    def describe(self, name: str) -> str:
        return f"{name}:{self.line + 1}: {'error' if self.fatal else 'warning'}: {self.cause} {self.fix}"


@dataclass(eq=False, slots=True)
class Phase:
    """A group of actions under one heading. Line numbers are counted from 0."""

    title: str
    line: int
    written_number: int | None = None
    number: int = 0
    key: str = ""
    """Identifies it in the State section. Unlike its number, this stays the same when other phases are added."""
    fields: Fields = field(default_factory=Fields)
    prose: str = ""
    boxes: list["Box"] = field(default_factory=list)
    """Its top-level boxes."""
    needs: list["Phase"] = field(default_factory=list)
    end: int = 0
    body: int = 0
    """The first line after its heading."""

    @property
    def id(self) -> str:
        return str(self.number)

    @property
    def label(self) -> str:
        return f"Phase {self.number}: {self.title}" if self.title else f"Phase {self.number}"

    def walk(self) -> Iterator["Box"]:
        for box in self.boxes:
            yield from box.walk()


@dataclass(eq=False, slots=True)
class Box:
    """A checkbox: an action, or a success criterion if it has no phase. Line numbers are counted from 0."""

    text: str
    line: int
    end: int
    column: int
    """Where its opening bracket is, or where its text starts if it is a numbered action with no brackets yet."""
    done: bool
    phase: Phase | None
    parent: "Box | None" = None
    children: list["Box"] = field(default_factory=list)
    fields: Fields = field(default_factory=Fields)
    details: str = ""
    heading: str = ""
    """A sub-heading or label between its phase's heading and itself."""
    item: str | None = None
    """The file that it stands for, if its parent has `For each`."""
    id: str = ""
    key: str = ""
    """Identifies it in the State section. Unlike its id, this stays the same when other boxes are added."""
    skip: str | None = None
    """The reason from a `Skip` field on it, on a box above it or on its phase."""
    body: int = 0
    """The first line after its text."""

    @property
    def open(self) -> bool:
        return not self.done and not self.skip

    @property
    def ancestors(self) -> list["Box"]:
        """The boxes that it is nested in, outermost first."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def checks(self) -> tuple[Check, ...]:
        """The checks that apply to this box.

        Under `For each`, prose checks and those with `{item}` or `{stem}` go to each item. The parent keeps the rest.
        """
        if self.item is not None and self.parent:
            inherited = (check for check in self.parent.fields.checks if _per_item(check))
            filled = (check._replace(text=fill(check.text, self.item, check.kind == "command")) for check in inherited)
            return (*filled, *self.fields.checks)
        if self.fields.for_each:
            return tuple(check for check in self.fields.checks if not _per_item(check))
        return self.fields.checks

    @property
    def run(self) -> str | None:
        """The command of its `Run` field, with any item filled in."""
        if self.item is not None and self.parent and self.parent.fields.run:
            return fill(self.parent.fields.run, self.item, quoted=True)
        return None if self.fields.for_each else self.fields.run

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()


def _per_item(check: Check) -> bool:
    return check.kind == "prose" or bool(PLACEHOLDER.search(check.text))


@dataclass
class Outline:
    """Everything that the author wrote, as opposed to the sections that the runner keeps."""

    title: str = ""
    objective: str = ""
    constraints: str = ""
    prose: str = ""
    fields: Fields = field(default_factory=Fields)
    phases: list[Phase] = field(default_factory=list)
    actions: list[Box] = field(default_factory=list)
    """Every action, including nested ones, in the order of the file."""
    criteria: list[Box] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def boxes(self) -> list[Box]:
        return self.actions + self.criteria
