"""A person's changes to the memory. A live run would take them for an attempt's, so it makes them itself."""

from pathlib import Path

from clew.memory import filing, history
from clew.memory.changes import change_memory
from clew.repo import lock


def remember(root: Path, text: str, kind: str | None = None, replaces: str | None = None) -> str:
    """Add an entry, or with no `kind` retire one. Returns what to tell the person."""
    repo = history.repository(root)
    if repo and lock.holder(repo):
        # The engine is slow to import, and most calls do without it.
        from clew.engine import inbox
        from clew.engine.steering import control

        if not control.is_own_agent(repo):
            filing.validate(text)
            entry = {"text": text, "kind": kind, "replaces": replaces}
            inbox.post(repo, None, "files", files={}, subject="Update the memory", entry=entry)
            return control.SENT
    return change_memory(root, text, kind, replaces)
