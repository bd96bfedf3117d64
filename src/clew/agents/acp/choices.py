"""Choosing a session's mode, model and effort from those that the agent offers."""

from collections.abc import Sequence
from typing import NamedTuple

from clew.agents.stream import items_at, text_at, value_at

# The protocol has one method for all such settings. Agents that predate it have a list and a method for each of these.
_OLDER = {
    "mode": ("modes", "availableModes", "currentModeId"),
    "model": ("models", "availableModels", "currentModelId"),
}


class Offer(NamedTuple):
    """One of a session's settings, with the request that changes it."""

    method: str
    parameters: dict[str, str]
    key: str
    """The parameter that takes the value."""
    current: str
    names: dict[str, str]
    """What people call each value."""

    def find(self, wanted: Sequence[str]) -> str | None:
        """The first of these that is on offer, by its value or else by its name."""
        known = {name.lower(): value for value, name in self.names.items()} | {v.lower(): v for v in self.names}
        return next((known[word.lower()] for word in wanted if word.lower() in known), None)


def offer(session: object, category: str) -> Offer | None:
    """What a session offers as its `mode`, `model` or `thought_level`."""
    for option in items_at(session, "configOptions"):
        if category in (text_at(option, "category"), text_at(option, "id")):
            values = [each for entry in items_at(option, "options") for each in items_at(entry, "options") or [entry]]
            names = {text_at(value, "value"): text_at(value, "name") for value in values}
            which = {"configId": text_at(option, "id")}
            return Offer("session/set_config_option", which, "value", text_at(option, "currentValue"), names)
    if category in _OLDER and value_at(session, _OLDER[category][0]):
        state, listed, current = _OLDER[category]
        values = items_at(session, state, listed)
        names = {text_at(value, "id") or text_at(value, "modelId"): text_at(value, "name") for value in values}
        return Offer(f"session/set_{category}", {}, f"{category}Id", text_at(session, state, current), names)
    return None


def modes_for(access: str) -> tuple[str, ...]:
    """The usual names of modes in which an agent asks before it acts, best first. Only then can clew limit it."""
    asking = ("default", "manual")
    return ("read-only", "ask", *asking) if access == "read" else asking


def efforts_for(effort: str) -> tuple[str, ...]:
    return ("max", "xhigh", "high") if effort == "max" else (effort,)
