"""The hook that answers Claude Code when it wants a person's permission. It runs as a program of its own.

Claude Code guards files such as `.npmrc` and those in `.claude/` and `.husky/`, and no rule can allow them. To a plan
they are files like any other, which `Protect` can guard. Whatever else it asks about is denied.
"""

import json
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from clew.agents.stream import text_at, value_at

EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_GUARDED = re.compile(r"\.\w.*|(?:lefthook|bunfig|pyrightconfig|(?:gradle|maven)-wrapper)\..*")
_EXPANDS = re.compile(r"[$`~*?{\\]|\bcd\b|\bpushd\b")
_USE_A_FILE_TOOL = "A command like this needs a person's approval. To change a file, use the Write or Edit tool."


def decide(asked: object, root: Path, tools: Collection[str]) -> dict[str, str] | None:
    """The decision on a request, if there is one. `tools` are those that the plan allows with no pattern."""
    tool, given = text_at(asked, "tool_name"), value_at(asked, "tool_input")
    # It suggests nothing when the cause is a person's own `ask` rule, which must hold.
    if tool not in tools or value_at(asked, "permission_suggestions") is None:
        return None
    cwd = Path(text_at(asked, "cwd") or root)
    if tool in EDITORS:
        path = _inside(root, cwd / (text_at(given, "file_path") or text_at(given, "notebook_path")))
        return {"behavior": "allow"} if path and _is_guarded(path) else None
    if tool == "Bash" and _only_names_files_here(text_at(given, "command"), root, cwd):
        return {"behavior": "allow"}
    return {"behavior": "deny", "message": _USE_A_FILE_TOOL} if tool == "Bash" else None


def _only_names_files_here(command: str, root: Path, cwd: Path) -> bool:
    """Whether a guarded file explains the request. It also asks before such commands as `rm -rf ~`."""
    words = [word for word in re.findall(r"[^\s;&|<>()=]+", re.sub(r"""["']""", "", command)) if word != "/dev/null"]
    paths = [_inside(root, cwd / word) for word in words]
    return not _EXPANDS.search(command) and all(paths) and any(_is_guarded(path) for path in paths if path)


def _inside(root: Path, path: Path) -> Path | None:
    """The path from the root, if it is below that and not git's own."""
    real, top = Path(os.path.realpath(path)), root.resolve()
    if top not in real.parents or ".git" in map(str.lower, real.relative_to(top).parts):
        return None
    return real.relative_to(top)


def _is_guarded(path: Path) -> bool:
    return any(map(_GUARDED.fullmatch, path.parts))


if __name__ == "__main__":
    if decision := decide(json.load(sys.stdin), Path(sys.argv[1]), sys.argv[2:]):
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))
