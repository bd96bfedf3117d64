"""What the installed hooks do. Whatever goes wrong, the user's session goes on as if there were no hook."""

import json
import os
import select
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.base.files import read_text, write_atomic
from clew.memory import Memory, find_root, personal
from clew.memory.finding import find
from clew.memory.layout import Layout
from clew.memory.sessions.texts import NOTE_REQUEST
from clew.repo import store

_BUDGET = 2_300
"""In tokens. Claude Code and Codex put a hook's output in a file, unread, once it passes about 10,000 characters."""
_KEEP_SECONDS = 30 * 86_400


def run(event: str, *, cursor: bool) -> str:
    """The JSON to print, given the agent's JSON on standard input."""
    if os.environ.get("CLEW_ROLE"):  # clew is running this agent, and briefs it and files its report itself.
        return "{}"
    try:
        given = _input()
        folder = given.get("cwd") or next(iter(given.get("workspace_roots") or ()), ".")
        root = find_root(Path(folder if os.path.isdir(folder) else ".").resolve())
        if "cursor_version" in given and not cursor:  # Cursor also fires the hooks that are set up for Claude Code.
            if _is_set_up_for_cursor(root):
                return "{}"
            cursor = True
        layout = find(root) or (Layout(root, "journal") if event == "start" and personal.exists() else None)
        return json.dumps((_start if event == "start" else _stop)(layout, given, cursor) if layout else {})
    except Exception:
        return "{}"


def _is_set_up_for_cursor(root: Path) -> bool:
    own = root / ".cursor/hooks.json"
    return own.is_file() and "memory hook start --cursor" in read_text(own)


def _start(layout: Layout, given: dict[str, Any], cursor: bool) -> dict[str, Any]:
    briefing = Memory(layout.root).brief(budget=_BUDGET)
    with suppress(Exception):
        if not (record := _record(layout, given)).exists():  # It fires again after compaction.
            _forget_old(record.parent)
            write_atomic(record, json.dumps({"work": _work(layout), "memory": _memory(layout)}).encode())
    if cursor:
        return {"additional_context": briefing}
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": briefing}}


def _stop(layout: Layout, given: dict[str, Any], cursor: bool) -> dict[str, Any]:
    """Ask the agent for a note if files have changed and the memory has not.

    It runs after every turn, and asks only once.
    """
    if given.get("stop_hook_active") or given.get("loop_count") or given.get("status", "completed") != "completed":
        return {}
    record = _record(layout, given)
    start = json.loads(record.read_bytes()) if record.exists() else {}
    if start.get("asked") or start.get("memory") not in (None, _memory(layout)):
        return {}
    work = _work(layout)
    if work and (work == start["work"] if start else not work[1]):
        return {}
    write_atomic(record, b'{"asked": true}')  # If this cannot be saved, nothing is asked: it might be asked for ever.
    return {"followup_message": NOTE_REQUEST} if cursor else {"decision": "block", "reason": NOTE_REQUEST}


def _input() -> dict[str, Any]:
    """The JSON on standard input. It gives up on an input that is left open."""
    data = b""
    while select.select([0], [], [], 1)[0] and (chunk := os.read(0, 1 << 20)):
        data += chunk
    try:
        given = json.loads(data)
    except ValueError:
        return {}
    return given if isinstance(given, dict) else {}


def _record(layout: Layout, given: dict[str, Any]) -> Path:
    """The file that remembers how things stood when this session started."""
    session = given.get("session_id") or given.get("conversation_id") or time.strftime("%F")
    return store.session_state(_checksum([str(layout.root), session]))


def _forget_old(folder: Path) -> None:
    for record in folder.glob("*.json"):
        if time.time() - record.stat().st_mtime > _KEEP_SECONDS:
            record.unlink(missing_ok=True)


def _work(layout: Layout) -> list[Any] | None:
    """The current commit, and a checksum of the uncommitted changes (0 for none). None outside git."""
    from clew.repo.git import Repo

    if not (repo := Repo.find(layout.root)):
        return None
    asked = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    changed = [line[3:] for line in repo.names(*asked, env={"GIT_OPTIONAL_LOCKS": "0"})]
    return [repo.resolve("HEAD"), _stamps(repo.root, changed) if changed else 0]


def _memory(layout: Layout) -> int:
    return _stamps(layout.root, [str(layout.on_disk(path)) if layout.origin else path for path in layout.paths])


def _stamps(root: Path, paths: list[str]) -> int:
    present = [path for path in sorted(paths) if os.path.lexists(root / path)]
    return _checksum([sorted(paths), [os.lstat(root / path).st_mtime_ns for path in present]])


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())
