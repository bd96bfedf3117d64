"""Messages from people, waiting for a run's next boundary."""

import json
import os
import time
from pathlib import Path
from typing import Any

from clew.files import write_atomic
from clew.git import Repo

Message = dict[str, Any]


def post(repo: Repo, plan: str | None, kind: str, **content: object) -> Path:
    """A message for no plan in particular goes to whichever runs next."""
    path = _folder(repo) / f"{time.time_ns()}-{os.getpid()}.json"
    write_atomic(path, json.dumps({"plan": plan, "kind": kind, **content}).encode())
    return path


def waiting(repo: Repo, plan: str) -> list[tuple[Path, Message]]:
    """Oldest first."""
    found = []
    for path in sorted(_folder(repo).glob("*.json")) if _folder(repo).exists() else ():
        try:
            message = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(message, dict) and message.get("plan") in (plan, None):
            found.append((path, message))
    return found


def _folder(repo: Repo) -> Path:
    return repo.git_dir / "clew" / "inbox"
