"""The events that a run sends to its listeners, such as the terminal, the board and notifications."""

import threading
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from clew.base.secrets import mask
from clew.base.text import printable

EventKind = Literal[
    "started",  # plan, folder, branch, agent, done, total
    "iteration",  # iteration, action, phase, attempt, role
    "activity",  # action, tokens, cost_usd: what an agent is doing now
    "checking",  # command
    "check",  # command, passed, seconds, stage
    "review",  # action, passed
    "result",  # iteration, action, result, evidence, done, total, tokens, cost_usd, denied
    "waiting",  # until
    "notice",
    "warning",
    "finished",  # signal, exit_code
]


class Event(NamedTuple):
    """One thing that happened in a run. `EventKind` lists the keys of `data` for each kind."""

    event: EventKind
    text: str
    """A sentence for a person, with secrets masked and control characters removed."""
    data: dict[str, Any]
    time: float

    def to_json(self) -> dict[str, Any]:
        return {"event": self.event, "time": round(self.time, 3), "text": self.text, **self.data}


Listener = Callable[[Event], None]


class Events:
    """Call this to send an event to every listener. Its text and data are made safe to print first."""

    def __init__(self, *listeners: Listener) -> None:
        self.listeners = list(listeners)
        self._lock = threading.RLock()  # Workers emit too, and listeners should not have to know that.

    def __call__(self, kind: EventKind, text: str, /, **data: Any) -> None:
        event = Event(kind, _safe(text), _safe(data), time.time())
        with self._lock:
            for listener in self.listeners:
                listener(event)


def _safe(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _safe(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_safe(item) for item in value]
    return printable(mask(value)) if isinstance(value, str) else value
