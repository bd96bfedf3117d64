"""Finish jobs too long for any agent's context.

These names are the whole Python interface; every module below is private. They are imported on first use, so that
`clew --help` does not pay for them.
"""

from importlib import import_module

TYPE_CHECKING = False  # Importing it from `typing` would cost as much as starting Python.
if TYPE_CHECKING:
    from clew.api import Plan, run
    from clew.base.errors import ClewError
    from clew.base.events import Event
    from clew.engine.jobs.plan.ending import Outcome
    from clew.memory import Memory

__all__ = ["ClewError", "Event", "Memory", "Outcome", "Plan", "run"]

_HOMES = {
    "ClewError": "base.errors",
    "Event": "base.events",
    "Memory": "memory",
    "Outcome": "engine.jobs.plan.ending",
    "Plan": "api",
    "run": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'clew' has no attribute {name!r}")
        return getattr(import_module(f"clew.{_HOMES[name]}"), name)
