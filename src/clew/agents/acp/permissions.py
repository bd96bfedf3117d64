"""Answering an agent's request for permission, by the call's `Access`."""

import os
import re
import shlex
import tempfile
from pathlib import Path
from urllib.parse import unquote

from clew.agents.stream import items_at, text_at, value_at
from clew.agents.tools import publishes

_READING = ("read", "search", "think")
_WRITING = ("edit", "delete", "move")
_WRITING_TITLE = re.compile(r"(?:write|edit|create|delete|move)(?:\b|_|file)", re.I)
"""For a call that gives no kind."""
_PATH_KEYS = ("file_path", "filePath", "filepath", "path", "fileName", "source", "destination")


def allows(access: str, call: object, root: Path) -> bool:
    """Whether a tool call may go ahead, in the work tree at `root`."""
    kind = text_at(call, "kind")
    if access != "workspace":
        return access == "full" or kind in _READING
    if kind == "switch_mode":  # In another mode it might no longer ask.
        return False
    if kind in _WRITING or (kind in ("", "other") and _WRITING_TITLE.match(text_at(call, "title"))):
        return all(_may_write(root / path, root) for path in _paths(call))
    return not publishes(command_of(call))


def answer(options: object, allowed: bool) -> dict[str, str]:
    """The outcome to send. An answer that lasts could be stored in the user's settings, so it is the last resort."""
    for kind in ("allow_once", "allow_always") if allowed else ("reject_once",):
        for option in items_at(options):
            if text_at(option, "kind") == kind:
                return {"outcome": "selected", "optionId": text_at(option, "optionId")}
    return {"outcome": "cancelled"}


def command_of(call: object) -> str:
    """The shell command that a tool call runs, if it runs one. Some agents give it only as the title."""
    given = value_at(call, "rawInput", "command") or value_at(call, "rawInput", "cmd")
    if isinstance(given, list):
        return shlex.join(map(str, given))
    if text_at(given):
        return " ".join([text_at(given), *(shlex.quote(str(word)) for word in items_at(call, "rawInput", "args"))])
    if text_at(call, "kind") not in ("execute", ""):
        return ""
    return text_at(call, "rawInput") or re.sub(r"^(?:Run|Running|Execute|Shell):? ", "", text_at(call, "title"))


def _paths(call: object) -> list[str]:
    places = (*items_at(call, "locations"), *items_at(call, "content"), value_at(call, "rawInput"))
    paths = (path for place in places for key in _PATH_KEYS if (path := text_at(place, key)))
    return [unquote(path[7:]) if path.startswith("file://") else os.path.expanduser(path) for path in paths]


def _may_write(path: Path, root: Path) -> bool:
    real = Path(os.path.realpath(path))
    if real.is_relative_to(root.resolve()):
        return ".git" not in map(str.lower, real.relative_to(root.resolve()).parts)
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in ("/tmp", tempfile.gettempdir()))
