"""A person's change to the memory, in the form in which it can also be sent to a run."""

from collections.abc import Mapping
from typing import Any

from clew.memory import Memory


def change_memory(memory: Memory, entry: Mapping[str, Any]) -> str:
    """Add `text` as its `kind`, or with no kind retire or `confirm` it. Returns what to tell the person."""
    if entry.get("confirm"):
        return f"Confirmed: {memory.confirm(entry['text'])}"
    if entry["kind"] is None:
        return f"Retired: {memory.resolve(entry['text'])}"
    return str(memory.add(entry["kind"], entry["text"], replaces=entry.get("replaces")))
