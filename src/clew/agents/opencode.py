"""The back end for OpenCode."""

import contextlib
import json
import os
import re
import time
from pathlib import Path
from typing import Any, ClassVar

from clew.agents import cli_settings
from clew.agents.cli_agent import CliAgent, Launch, RunCli, command_timeouts, folder_from
from clew.agents.folders import DEPENDENCIES
from clew.agents.model import Outage, Probe, Request
from clew.agents.stream import EventStream, JsonEvent, float_at, int_at, text_at, value_at
from clew.agents.tools import PUBLISHING, PUSH_PATTERNS, offered
from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.usage import Usage

_DEFAULT_TOOLS = ("read", "glob", "grep", "list", "edit", "bash")
_EDIT_TOOLS = ("write", "patch", "apply_patch")
_OTHER_TOOLS = ("task", "todowrite", "skill", "lsp", "question", "webfetch", "websearch", "codesearch")
_SCHEMA = b'\n  "$schema": "https://opencode.ai/config.json",'
_MAX_OVERFLOWS = 2
_LONGEST_RETRY_WAIT = 90.0
"""Seconds. Its own back-off is shorter, so a longer wait after an error is one that the provider asked for."""
_XDG = {"DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache", "CONFIG": ".config"}


class OpenCode(CliAgent):
    name = "opencode"
    program = "opencode"
    label = "OpenCode"
    install = "npm install -g opencode-ai"
    login = "opencode auth login"
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    payers: ClassVar[dict[str, str]] = {
        "ANTHROPIC_API_KEY": "that API key for Anthropic's models, unless it has stored another login for them",
        "OPENAI_API_KEY": "that API key for OpenAI's models, unless it has stored another login for them",
    }
    oldest_version = "1.18.26"
    reports_cost = True
    effort_control = "--variant, which does nothing unless the model has a variant of that name"
    enforces: ClassVar[dict[str, str]] = {
        "read": "It can read and search files, and has no shell and no edit tools.",
        "workspace": "Publishing, and paths outside here, /tmp and dependencies, are denied; a script can evade that.",
        "tools": "Built-in and MCP tools that are not listed are denied; a plugin's own tools may remain.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        argv = ["opencode", "run", "--format", "json", "--title", f"clew {request.role}", "--agent", "build", "--auto"]
        argv += ["--print-logs", "--log-level", "ERROR"]
        if request.model:
            argv += [f"--model={request.model}"]
        if request.effort:
            argv += [f"--variant={request.effort}"]
        # An agent's rules are read after the user's general ones, and the last match wins.
        ours = {"agent": {"build": {"permission": _permissions(request)}}, "share": "disabled", "snapshot": False}
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(cli_settings.merged(_inline_settings(), ours))}
        env |= command_timeouts(request, "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS")
        if "OPENCODE_DB" not in os.environ and not _holds_login(self.state_paths()[0] / "opencode.db"):
            env["OPENCODE_DB"] = ":memory:"
        without_schema = [path for path in _settings_files(request.cwd) if b"$schema" not in path.read_bytes()]
        return Launch([*argv, *self.extra_args], env, clean_up=lambda: _drop_schema(without_schema))

    def stream(self, scratch: Path) -> EventStream:
        return _OpenCodeStream()

    def state_paths(self) -> list[Path]:
        return [folder_from(f"XDG_{kind}_HOME", default) / "opencode" for kind, default in _XDG.items()]

    def find_login(self, run: RunCli) -> Probe:
        # With no credentials it may still have a free model, or a key in its settings.
        found = re.search(r"\b[1-9]\d* (credential|environment variable)", run(["auth", "list"])[1])
        return Probe(logged_in=True if found else None, payer="the login that it has for its model's provider")


def _permissions(request: Request) -> dict[str, object]:
    """The call's permissions, mostly as denials so that the user's own stay in force.

    `*_*` is any tool of an MCP server.
    """
    listed: dict[str, list[str]] = {}
    for tool, pattern in offered(request.tools, _DEFAULT_TOOLS, (*_DEFAULT_TOOLS, *_EDIT_TOOLS)):
        listed.setdefault("edit" if tool in _EDIT_TOOLS else tool, []).append(pattern)
    if request.access == "read":
        listed = {tool: patterns for tool, patterns in listed.items() if tool not in ("edit", "bash", "task")}
    rules = {tool: {"*": "deny"} for tool in ("*_*", *_DEFAULT_TOOLS, *_OTHER_TOOLS) if tool not in listed}
    for tool, patterns in listed.items():
        if all(patterns):
            rules[tool] = {"*": "deny"} | dict.fromkeys(patterns, "allow")
        elif "_" in tool:
            rules[tool] = {"*": "allow"}
    outside = ["*"] if request.access == "full" else ["/tmp/*", *(f"*/{folder}/*" for folder in DEPENDENCIES)]
    rules["external_directory"] = dict.fromkeys(outside, "allow")
    if request.access == "workspace" and "edit" in listed:  # Dependencies are there to be read.
        rules["edit"] = rules.get("edit", {}) | {f"../*{folder}/*": "deny" for folder in DEPENDENCIES}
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


def _settings_files(root: Path) -> list[Path]:
    paths = (root / place / name for place in ("", ".opencode") for name in ("opencode.json", "opencode.jsonc"))
    return [path for path in paths if path.is_file() and os.access(path, os.R_OK)]


def _drop_schema(paths: list[Path]) -> None:
    """OpenCode adds this line to the project's settings, which would then pass for the agent's work."""
    for path in paths:
        with contextlib.suppress(OSError):
            if _SCHEMA in (content := path.read_bytes()):
                write_atomic(path, content.replace(_SCHEMA, b"", 1))


class _OpenCodeStream(EventStream):
    """There is no closing event. A step that ends with `stop` is the last, unless it is the summary of a compaction."""

    LOG_MARKS = (b" level=ERROR ",)

    def __init__(self) -> None:
        super().__init__()
        self.hides_running_tools = True
        self._retrying_since: tuple[float, str] | None = None
        self._logged_error = ""
        self._compacting = False
        self._overflows = 0

    def on_event(self, kind: str, event: JsonEvent) -> None:
        self.session_id = text_at(event, "sessionID") or self.session_id
        self._retrying_since = None
        part = value_at(event, "part")
        if kind == "error":
            self._on_error(value_at(event, "error"))
        elif kind == "step_start":
            self.closed, self.outage = False, None
        elif kind == "step_finish":
            self._on_step_finish(part)
        elif value_at(part, "synthetic"):
            self._compacting = False
            if self.closed:  # That `stop` ended the summary of a compaction that no error had announced.
                self.on_progress()
            self.add_activity("[compacted its context]")
        elif kind == "text" and not self._compacting:
            self.on_message(text_at(part, "text"))
        elif kind == "tool_use":
            self.on_tool_call(text_at(part, "tool"), value_at(part, "state", "input"))
            if re.search(r"rejected permission|rule which prevents", text_at(part, "state", "error")):
                self.on_denial(text_at(part, "tool"), value_at(part, "state", "input"))
            self.on_tool_output(text_at(part, "state", "output") or text_at(part, "state", "error"))

    def on_log_line(self, line: str) -> None:
        """It prints no event while it retries, even if told to wait for hours."""
        error = re.search(r'error="(?:\w+Error: )?((?:[^"\\]|\\.)*)"', line)
        if not error or "small=true" in line:
            return
        self._logged_error = error[1]
        if 'message="stream error"' not in line:
            self.add_to_transcript(f"[warning] {error[1]}")
        elif not self.closed:
            self.on_retry(error[1])
            self._retrying_since = (time.monotonic(), error[1])
            # A limit for each minute is worded like one for each month. Only the length of the wait tells them apart.
            resets_at = self.outage.resets_at if self.outage else None
            self.should_give_up |= resets_at is not None and resets_at - time.time() > _LONGEST_RETRY_WAIT

    def poll(self) -> None:
        if self._retrying_since and time.monotonic() - self._retrying_since[0] > _LONGEST_RETRY_WAIT:
            self.outage, self.should_give_up = self.outage or Outage("overload", self._retrying_since[1]), True

    def finish(self, code: int | None) -> None:
        super().finish(code)
        if self._logged_error and "Check server logs" in self.detail:
            self.classify_failure(self._logged_error, None)
        if code == 0 and self.ending == "crashed" and self.has_answered and not self.closed:
            self.ending, self.detail = "finished", ""  # It stops like this when a tool call is refused.

    def _on_step_finish(self, part: object) -> None:
        tokens = value_at(part, "tokens")
        cached = int_at(tokens, "cache", "read")
        read = int_at(tokens, "input") + cached + int_at(tokens, "cache", "write")
        written = int_at(tokens, "output") + int_at(tokens, "reasoning")
        # It reports $0 for a model that it has no price for, which is not the same as free.
        self.usage = self.usage.plus(Usage(read, written, cached, float_at(part, "cost") or None))
        self.on_request_size(read)
        if self._compacting:
            return
        self._overflows = 0
        self.on_progress()
        if text_at(part, "reason") == "stop":
            self.on_success()

    def _on_error(self, error: object) -> None:
        name, message = text_at(error, "name"), text_at(error, "data", "message") or text_at(error, "name")
        self.closed = False
        self.on_failure(message, int_at(error, "data", "statusCode"))
        if name == "ContextOverflowError":
            self.ending, self.outage, self._compacting = "overflow", None, True
            self._overflows += 1
            self.should_give_up = self._overflows >= _MAX_OVERFLOWS
            return
        self.closed = True
        if name == "ProviderAuthError":
            self.outage = Outage("login", message)


AGENT = OpenCode()
