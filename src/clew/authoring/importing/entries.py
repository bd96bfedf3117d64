"""Reading one mapping from a task file, where each tool spells the keys in its own way."""

import re
from typing import Any

BOOKKEEPING = (
    "createdat",
    "updatedat",
    "created",
    "updated",
    "parentid",
    "parenttaskid",
    "schema",
    "isproject",
    "complexity",
    "recommendedsubtasks",
    "expansionprompt",
)
"""Keys that matter only to the tool that wrote the file. They are left out of the plan."""


class TaskMapping:
    """A mapping whose keys are matched by `word`. Keys that nobody takes become details, so that nothing is lost."""

    def __init__(self, data: dict[Any, Any]) -> None:
        self.rest = {str(key): value for key, value in data.items() if value not in (None, "", [], {})}
        self._spelled = {word(key): key for key in self.rest}

    def peek(self, name: str) -> Any:
        return self.rest.get(self._spelled.get(name, ""))

    def take(self, *names: str, kind: type | tuple[type, ...] = object) -> Any:
        """Remove and return the value of the first of these keys that has one of the right type."""
        name = next(
            (name for name in names if (value := self.peek(name)) is not None and isinstance(value, kind)), None
        )
        return self.rest.pop(self._spelled[name]) if name else None

    def take_all(self, *names: str) -> list[Any]:
        values = (self.take(name) for name in names)
        return [one for value in values for one in (value if isinstance(value, list) else [value]) if one is not None]

    def details(self) -> dict[str, Any]:
        return {
            key: TaskMapping(value).details() if word(key) == "metadata" and isinstance(value, dict) else value
            for key, value in self.rest.items()
            if word(key) not in BOOKKEEPING
        }


def word(value: Any) -> str:
    """A key in lower case and without separators, so that `dependsOn` and `depends_on` are the same."""
    return re.sub(r"[\s_$'’.-]", "", str(value).lower())


def flat(value: Any) -> str:
    """Any value as one line of text."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {flat(inner)}" for key, inner in value.items() if inner is not None)
    return "; ".join(map(flat, value)) if isinstance(value, list) else " ".join(str(value).split())
