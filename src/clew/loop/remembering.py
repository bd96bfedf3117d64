"""A person's changes to the memory. A live run would take them for an attempt's, so it makes them itself."""

from pathlib import Path

from clew.memory import Memory, filing, history
from clew.workspace import lock


def remember(root: Path, text: str, kind: str | None = None, replaces: str | None = None) -> str:
    """Add an entry, or with no `kind` retire one. Returns what to tell the person."""
    repo = history.repository(root)
    if repo and lock.holder(repo):
        from clew.loop import control, inbox

        if not control.is_own_agent(repo):
            filing.vet(text)
            entry = {"text": text, "kind": kind, "replaces": replaces}
            inbox.post(repo, None, "files", files={}, subject="Update the memory", entry=entry)
            return control.SENT
    return change(root, text, kind, replaces)


def change(root: Path, text: str, kind: str | None, replaces: str | None) -> str:
    memory = Memory(root)
    return f"Retired: {memory.resolve(text)}" if kind is None else str(memory.add(kind, text, replaces=replaces))
