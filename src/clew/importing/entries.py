"""One mapping from a task file, whose keys each tool spells in its own way."""

import re
from typing import Any

BOOKKEEPING = (
    *("createdat", "updatedat", "created", "updated", "parentid", "parenttaskid", "schema"),
    *("complexity", "recommendedsubtasks", "expansionprompt"),
)


class Entry:
    """What is never taken becomes details, so that nothing is lost."""

    def __init__(self, data: dict[Any, Any]) -> None:
        self.rest = {str(key): value for key, value in data.items() if value not in (None, "", [], {})}
        self._spelled = {word(key): key for key in self.rest}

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
        return {
            key: Entry(value).details() if word(key) == "metadata" and isinstance(value, dict) else value
            for key, value in self.rest.items()
            if word(key) not in BOOKKEEPING
        }


def word(value: Any) -> str:
    return re.sub(r"[\s_$'’.-]", "", str(value).lower())


def flat(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {flat(inner)}" for key, inner in value.items() if inner is not None)
    return "; ".join(map(flat, value)) if isinstance(value, list) else " ".join(str(value).split())
