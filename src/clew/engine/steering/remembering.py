"""A person's changes to the memory. A live run would take them for an attempt's, so it makes them itself."""

import os

from clew.memory import Memory, filing, personal
from clew.memory.changes import change_memory
from clew.memory.finding import find
from clew.memory.history import repository
from clew.repo import lock
from clew.repo.git import Repo


def remember(
    memory: Memory, text: str, kind: str | None = None, replaces: str | None = None, *, confirm: bool = False
) -> str:
    """Add an entry, or with no `kind` retire or confirm one. Returns what to tell the person."""
    entry = {"text": text, "kind": kind, "replaces": replaces, "confirm": confirm}
    repo = None if memory.root == personal.root() else repository(memory.root)
    if repo and lock.holder(repo):
        # The engine is slow to import, and most calls do without it.
        from clew.engine import inbox
        from clew.engine.steering import control
        from clew.memory.rivals import CONTRADICTS

        if not control.is_own_agent(repo):
            filing.validate(text)
            # What the run would say goes to its own terminal, which may be watched by nobody.
            said = change_memory(memory.rehearsal(), entry) if find(memory.root) else ""
            advice = said[said.index(CONTRADICTS) :].split("\n")[:2] if CONTRADICTS in said else []
            entry |= {"folder": os.path.relpath(memory.root, Repo.open(memory.root).root), "as": memory.agent}
            inbox.post(repo, None, "files", files={}, subject="Update the memory", entry=entry)
            return "\n".join([control.SENT, *advice])
    return change_memory(memory, entry)
