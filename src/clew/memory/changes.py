"""A person's change to the memory, in the form in which it can also be sent to a run."""

from pathlib import Path

from clew.memory import Memory


def change_memory(root: Path, text: str, kind: str | None, replaces: str | None) -> str:
    """Add an entry, or with no `kind` retire one. Returns what to tell the person."""
    memory = Memory(root)
    return f"Retired: {memory.resolve(text)}" if kind is None else str(memory.add(kind, text, replaces=replaces))
