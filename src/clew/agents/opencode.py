"""OpenCode."""

import contextlib
import json
import os
import re
import time
from pathlib import Path
from typing import Any, ClassVar

from clew.agents.agent import PUBLISHING, PUSH_PATTERNS, Agent, Launch, Run, folder
from clew.agents.model import Outage, Request
from clew.agents.stream import Event, EventStream, amount, dig, number, words
from clew.errors import ClewError
from clew.files import write_atomic
from clew.usage import Usage

_LEAN = ("read", "glob", "grep", "list", "edit", "bash")
_OTHERS = ("task", "todowrite", "skill", "lsp", "question", "webfetch", "websearch", "codesearch")
_SCHEMA = b'\n  "$schema": "https://opencode.ai/config.json",'
_MAX_OVERFLOWS = 2
_SILENCE = 90.0
"""Seconds. Its own back-off is shorter, so a longer wait after an error is one that the provider asked for."""
_XDG = {"DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache", "CONFIG": ".config"}


class OpenCode(Agent):
    name = "opencode"
    label = "OpenCode"
    install = "npm install -g opencode-ai"
    login = "opencode auth login"
    reports_cost = True
    enforces: ClassVar[dict[str, str]] = {
        "read": "It can read and search files, and has no shell and no edit tools.",
        "workspace": "Paths outside here and /tmp, pushing and publishing are denied by name; a script can evade that.",
        "tools": "Built-in and MCP tools that are not listed are denied; a plugin's own tools may remain.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        argv = ["opencode", "run", "--format", "json", "--title", f"clew {request.role}", "--agent", "build", "--auto"]
        argv += ["--print-logs", "--log-level", "ERROR", *([f"--model={request.model}"] if request.model else [])]
        # An agent's rules are read after the user's general ones, and the last match wins.
        ours = {"agent": {"build": {"permission": _permissions(request)}}, "share": "disabled", "snapshot": False}
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(_merged(_inline_settings(), ours))}
        if "OPENCODE_DB" not in os.environ and not _holds_login(self.folders()[0] / "opencode.db"):
            env["OPENCODE_DB"] = ":memory:"
        bare = [path for path in _settings_files(request.cwd) if b"$schema" not in path.read_bytes()]
        return Launch(argv, env, tidy=lambda: _drop_schema(bare))

    def stream(self, scratch: Path) -> EventStream:
        return _Events()

    def folders(self) -> list[Path]:
        return [folder(f"XDG_{kind}_HOME", default) / "opencode" for kind, default in _XDG.items()]

    def logged_in(self, run: Run) -> bool | None:
        # With no credentials it may still have a free model, or a key in its settings.
        return True if re.search(r"\b[1-9]\d* (credential|environment variable)", run(["auth", "list"])[1]) else None


def _permissions(request: Request) -> dict[str, object]:
    """Denials, so that the user's own stay in force. `*_*` is any tool of an MCP server."""
    listed: dict[str, list[str]] = {}
    for tool, pattern in re.findall(r"([^\s,()]+)(?:\(([^)]*)\))?", request.tools or " ".join(_LEAN)):
        listed.setdefault("edit" if tool in ("write", "patch", "apply_patch") else tool, []).append(pattern)
    if request.access == "read":
        listed = {tool: patterns for tool, patterns in listed.items() if tool not in ("edit", "bash", "task")}
    rules = {tool: {"*": "deny"} for tool in ("*_*", *_LEAN, *_OTHERS) if tool not in listed}
    for tool, patterns in listed.items():
        if all(patterns):
            rules[tool] = {"*": "deny"} | dict.fromkeys(patterns, "allow")
        elif "_" in tool:
            rules[tool] = {"*": "allow"}
    rules["external_directory"] = {"*" if request.access == "full" else "/tmp/*": "allow"}
    if request.access == "workspace" and "bash" in listed:
        denied = (*(f"{start} *" for start in PUBLISHING), *PUSH_PATTERNS)
        allowed = {pattern: rule for pattern, rule in rules.get("bash", {}).items() if pattern not in denied}
        rules["bash"] = allowed | dict.fromkeys(denied, "deny")
    # Some tools take no patterns, only a word.
    return {tool: rule["*"] if list(rule) == ["*"] else rule for tool, rule in rules.items()}


def _holds_login(database: Path) -> bool:
    """Its sessions share a database with some kinds of login. Losing the login would be worse than keeping them."""
    if not database.exists():
        return False
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as db:
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            logins = tables & {"account", "control_account", "credential"}
            return any(db.execute(f"SELECT 1 FROM {table}").fetchone() for table in logins)
    except sqlite3.Error:
        return True


def _inline_settings() -> Any:
    try:
        return json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
    except ValueError as error:
        raise ClewError(f"OPENCODE_CONFIG_CONTENT is not plain JSON, so clew cannot add to it: {error}.") from None


def _merged(theirs: Any, ours: Any) -> Any:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    kept = {key: value for key, value in theirs.items() if key not in ours}
    return kept | {key: _merged(theirs.get(key), value) for key, value in ours.items()}


def _settings_files(root: Path) -> list[Path]:
    paths = (root / place / name for place in ("", ".opencode") for name in ("opencode.json", "opencode.jsonc"))
    return [path for path in paths if path.is_file() and os.access(path, os.R_OK)]


def _drop_schema(paths: list[Path]) -> None:
    """OpenCode adds this line to the project's settings, which would then pass for the agent's work."""
    for path in paths:
        with contextlib.suppress(OSError):
            if _SCHEMA in (content := path.read_bytes()):
                write_atomic(path, content.replace(_SCHEMA, b"", 1))


class _Events(EventStream):
    """There is no closing event. A step that ends with `stop` is the last, unless it is the summary of a compaction."""

    LOG_MARKS = (b" level=ERROR ",)

    def __init__(self) -> None:
        super().__init__()
        self._waiting: tuple[float, str] | None = None
        self._cause = ""
        self._compacting = False
        self._overflows = 0

    def event(self, kind: str, event: Event) -> None:
        self.session_id = words(event, "sessionID") or self.session_id
        self._waiting = None
        part = dig(event, "part")
        if kind == "error":
            self._error(dig(event, "error"))
        elif kind == "step_start":
            self.closed, self.outage = False, None
        elif kind == "step_finish":
            self._step(part)
        elif dig(part, "synthetic"):
            self._compacting = False
            if self.closed:  # That `stop` ended the summary of a compaction that no error had announced.
                self.progressed()
            self.note("[compacted its context]")
        elif kind == "text" and not self._compacting:
            self.said(words(part, "text"))
        elif kind == "tool_use":
            self.used(words(part, "tool"), dig(part, "state", "input"))
            self.got(words(part, "state", "output") or words(part, "state", "error"))

    def logged(self, line: str) -> None:
        """It prints no event while it retries, even if told to wait for hours."""
        error = re.search(r'error="(?:\w+Error: )?((?:[^"\\]|\\.)*)"', line)
        if not error or "small=true" in line:
            return
        self._cause = error[1]
        if 'message="stream error"' not in line:
            self.record(f"[warning] {error[1]}")
        elif not self.closed:
            self.retrying(error[1])
            self._waiting = (time.monotonic(), error[1])
            self.hopeless |= self.outage is not None and self.outage.kind == "limit"

    def poll(self) -> None:
        if self._waiting and time.monotonic() - self._waiting[0] > _SILENCE:
            self.outage, self.hopeless = self.outage or Outage("overload", self._waiting[1]), True

    def finish(self, code: int | None) -> None:
        super().finish(code)
        if self._cause and "Check server logs" in self.detail:
            self.judge(self._cause, None)
        if code == 0 and self.ending == "crashed" and self.worked and not self.closed:
            self.ending, self.detail = "finished", ""  # It stops like this when a tool call is refused.

    def _step(self, part: object) -> None:
        tokens = dig(part, "tokens")
        cached = number(tokens, "cache", "read")
        read = number(tokens, "input") + cached + number(tokens, "cache", "write")
        written = number(tokens, "output") + number(tokens, "reasoning")
        # It reports $0 for a model that it has no price for, which is not the same as free.
        self.usage = self.usage.plus(Usage(read, written, cached, amount(part, "cost") or None))
        self.context(read)
        if self._compacting:
            return
        self._overflows = 0
        self.progressed()
        if words(part, "reason") == "stop":
            self.succeeded()

    def _error(self, error: object) -> None:
        name, message = words(error, "name"), words(error, "data", "message") or words(error, "name")
        self.closed = False
        self.failed(message, number(error, "data", "statusCode"))
        if name == "ContextOverflowError":
            self.ending, self.outage, self._compacting = "overflow", None, True
            self._overflows += 1
            self.hopeless = self._overflows >= _MAX_OVERFLOWS
            return
        self.closed = True
        if name == "ProviderAuthError":
            self.outage = Outage("login", message)


AGENT = OpenCode()
