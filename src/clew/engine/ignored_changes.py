"""Why a gate can be red on a clean tree: it also depends on files that git ignores, and no rollback restores those."""

import json
import math
import time
from collections.abc import Iterable
from typing import Any

from clew.base import filetypes
from clew.base.files import write_atomic
from clew.base.text import some
from clew.plan.state import digest_of
from clew.repo.workspace.tree import Workspace

_MOST_GATES = 50


def note_green(workspace: Workspace, gates: Iterable[str]) -> None:
    """These gates pass on files that are, or are about to be, committed."""
    if now := {digest_of(gate): {"time": time.time(), "ignored": workspace.ignored.now} for gate in gates}:
        earlier = [pair for pair in _read(workspace).items() if pair[0] not in now]
        write_atomic(workspace.repo.store.green_gates, json.dumps(dict(earlier[-_MOST_GATES:]) | now).encode())


def since_green(workspace: Workspace, gate: str, until: float = math.inf) -> list[str]:
    """The ignored files that have changed or gone since it last passed. Changes after `until` are its own output."""
    if not (green := _read(workspace).get(digest_of(gate))):
        return []
    gone = [path for path in green["ignored"] if not (workspace.root / path).exists() and not filetypes.is_cache(path)]
    written = workspace.ignored.written_since(green["time"], until, with_installed=True)
    parents = {path.rstrip("/").rpartition("/")[0] + "/" for path in written}
    return [*(f"{path} (gone)" for path in gone), *(path for path in written if path not in parents)]


def suspects(workspace: Workspace, gate: str, started: float) -> str:
    """A sentence that names the ignored files, if any changed before a gate that has failed was `started`."""
    changed = since_green(workspace, gate, until=started)
    if len(changed) > 8:
        changed = list(dict.fromkeys("/".join(path.split("/")[:2]) for path in changed))
    return f"These ignored files have changed since it last passed: {some(changed, 8)}." if changed else ""


def _read(workspace: Workspace) -> dict[str, Any]:
    try:
        return dict(json.loads(workspace.repo.store.green_gates.read_bytes()))
    except (OSError, ValueError):
        return {}
