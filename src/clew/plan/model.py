"""What a plan says: its phases, its boxes and their fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.plan import items
from clew.plan.fields import Check, Fields
from clew.plan.lists import Item


class Problem(NamedTuple):
    """A finding about a plan. `line` is counted from 0."""

    line: int
    cause: str
    fix: str
    fatal: bool = False
    unheeded: bool = False
    """It is about something that a person wrote, and that clew will not act on."""

    def describe(self, name: str) -> str:
        return f"{name}:{self.line + 1}: {'error' if self.fatal else 'warning'}: {self.cause} {self.fix}".rstrip()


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
    """The file that it stands for, if its parent has `For each`; or its name, if its parent has a list."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For an item of a list: the values of its row."""
    for_a_person: bool = False
    """Its heading or its wording says that it is for a person to do or to check."""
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

        Of a box that repeats, prose checks and those with a placeholder go to each item. The parent keeps the rest.
        """
        own = self.fields.checks
        if self.waits_for_a_person and not any(check.kind == "human" for check in own):
            own = (*own, Check("human", "human"))
        if self.item is not None and self.parent:
            inherited = filter(self.parent._is_for_each_item, self.parent.fields.checks)
            return (*(each._replace(text=self.fill(each.text, each.kind == "command")) for each in inherited), *own)
        return tuple(check for check in own if not self._is_for_each_item(check)) if self.fields.repeats else own

    def _is_for_each_item(self, check: Check) -> bool:
        if check.kind == "prose" or "{" not in check.text:
            return check.kind == "prose"
        if self.fields.for_each:
            return any(name in ("item", "stem") for name in items.PLACEHOLDER.findall(check.text))
        first = next((child for child in self.children if child.item is not None), None)
        # Until the list has been read, any placeholder may be one of its columns.
        return (
            items.uses(check.text, {*items.OWN_NAMES, *first.columns})
            if first
            else bool(items.unfilled([(check.text, True)], ()))
        )

    @property
    def waits_for_a_person(self) -> bool:
        return self.for_a_person and not (self.children or self.fields.repeats)

    @property
    def run(self) -> str | None:
        """The command of its `Run` field, with any item filled in."""
        if self.item is not None and self.parent and self.parent.fields.run:
            return self.fill(self.parent.fields.run, quoted=True)
        return None if self.fields.repeats else self.fields.run

    @property
    def is_file(self) -> bool:
        """Whether it stands for one of the files of a `For each`."""
        return self.item is not None and bool(self.parent and self.parent.fields.for_each)

    @property
    def written(self) -> str:
        """Its text as the plan has it, which for an item is not what an agent is given."""
        return self.text if self.item is None else Item(self.item, self.columns).written

    def fill(self, template: str, quoted: bool = False) -> str:
        """Put this item's values in place of the placeholders. Pass `quoted` if the template is a shell command."""
        name = self.item or ""
        values = items.values_of_file(name) if self.is_file else items.values_of_item(Item(name, self.columns))
        return items.fill(template, values, quoted=quoted, is_file=self.is_file)

    def stand_in(self, item: Item) -> "Box":
        """The box that one of its items would get."""
        return Box("", 0, 0, 0, False, self.phase, parent=self, item=item.name, columns=item.columns)

    def templates(self) -> list[tuple[str, bool]]:
        """Its text and its checks, each with whether it is a command."""
        checks = ((check.text, check.kind == "command") for check in self.fields.checks)
        return [(self.text, False), (self.fields.run or "", True), *checks]

    def placeholders(self) -> list[str]:
        """The names in braces in its words and commands."""
        texts = (self.details, *(text for text, _ in self.templates()))
        return list(dict.fromkeys(name for text in texts for name in items.PLACEHOLDER.findall(text)))

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()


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
