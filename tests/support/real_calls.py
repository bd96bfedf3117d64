"""Making one call to a real agent CLI, against the mock model."""

import json
import pickle
import sys
from pathlib import Path

from support import real_clis

DONE = {"say": "Made it.\n\nResult: done"}
TOO_LATE = DONE | {"delay": 120}
"""The CLI waits here for clew to cut it off, however slow clew is. If clew does not, the call finishes."""
SUBSCRIPTION = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}


def call(w, cli, turns, env=None, subagent=None, **options):
    """Returns the reply and the requests. `options` are fields of the Request, or for `one_call.py`."""
    argv = [sys.executable, Path(__file__).with_name("one_call.py"), cli, json.dumps(options), w.side / "reply"]
    if options.get("sandbox"):  # As an ordinary user: under clew's sandbox, root cannot start Codex's own.
        argv = ["unshare", "--map-user=1000", "--map-group=1000", *argv]
    ran, requests = real_clis.run(w, cli, [turns, subagent or turns], argv, env=env)
    ran.exits(0)
    return pickle.loads((w.side / "reply").read_bytes()), requests


def file_tool(w, cli, verb, name):
    tool, key = {
        "claude": (verb.title(), "file_path"),
        "gemini": (f"{verb}_file", "file_path"),
        "opencode": (verb, "filePath"),
        "qwen": (f"{verb}_file", "file_path"),
    }[cli]
    return {"tool": tool, "input": {key: str(w.repo / name)} | ({"content": "x"} if verb == "write" else {})}


def forever(status, **turn):
    return [{"error": status, "times": "forever", **turn}]
