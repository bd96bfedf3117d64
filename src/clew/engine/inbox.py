"""Messages from people, which wait until a run is between two iterations."""

import json
import os
import time
from pathlib import Path
from typing import Any

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.repo.git import Repo

Message = dict[str, Any]
MOST_NOTES = 50
"""How many of a person's notes a job keeps."""


class StaleMessage(ClewError):
    """A message no longer fits what it is about."""


def pack(data: bytes) -> str:
    """A file's bytes as a string that JSON can carry, one character for each byte."""
    return data.decode("latin-1")


def unpack(text: str) -> bytes:
    return text.encode("latin-1")


def post(repo: Repo, plan: str | None, kind: str, **content: object) -> Path:
    """A message for no plan in particular goes to whichever runs next."""
    path = repo.store.inbox / f"{time.time_ns()}-{os.getpid()}.json"
    write_atomic(path, json.dumps({"plan": plan, "kind": kind, **content}).encode())
    return path


def waiting(repo: Repo, plan: str) -> list[tuple[Path, Message]]:
    """Oldest first."""
    found = []
    for path in sorted(repo.store.inbox.glob("*.json")) if repo.store.inbox.exists() else ():
        try:
            message = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(message, dict) and message.get("plan") in (plan, None):
            found.append((path, message))
    return found
