"""The back end for Gemini CLI."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from typing import ClassVar

from clew.agents import cli_settings
from clew.agents.cli_agent import CliAgent, Launch, RunCli, folder_from
from clew.agents.model import MAX_TEXT, Outage, Probe, Request
from clew.agents.stream import EventStream, JsonEvent, int_at, items_at, text_at, value_at
from clew.agents.tools import PUBLISHING, offered
from clew.base.process import Lines
from clew.base.usage import Usage

_SHELL = "run_shell_command"
_READERS = ("read_file", "list_directory", "glob", "grep_search")
_WRITERS = (_SHELL, "write_file", "replace")
_SESSION_FILES = ("tmp", "history", "projects.json")
"""Where it keeps its sessions and its notes to itself."""
_OTHER_PUSHES = r'git -[^;&|]* push[ "]|\w+=[^;&|]* git push[ "]'
_RUN_VARIABLES = ("CLEW_ROLE", "CLEW_RUN", "CLEW_RUN_AGENT", "CLEW_CALL", "CLEW_GUARDIAN")
_PAYER_BY_LOGIN = {
    "oauth-personal": "your Google account",
    "gemini-api-key": "an API key",
    "vertex-ai": "your Google Cloud project",
}
_NOT_LOGGED_IN = 41
_STATUS_BY_EXIT = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 502, 503, 504, 529)}


class Gemini(CliAgent):
    name = "gemini"
    program = "gemini"
    label = "Gemini CLI"
    install = "npm install -g @google/gemini-cli"
    login = "gemini (or set GEMINI_API_KEY)"
    key_variables = ("GEMINI_API_KEY",)
    payers: ClassVar[dict[str, str]] = {
        "GOOGLE_GENAI_USE_VERTEXAI": "your Google Cloud project, unless its settings choose another login",
        "GEMINI_API_KEY": "that API key, unless its settings choose another login",
    }
    oldest_version = "0.72.0"
    enforces: ClassVar[dict[str, str]] = {
        "read": "It can read and search files, and has no shell and no edit tools.",
        "workspace": "Pushing and publishing are denied by command name; a script can evade that, or write elsewhere.",
        "tools": "Only the listed tools are offered, with any that your own policies allow.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        scratch.mkdir(0o700)
        policy = scratch / "policy.toml"
        policy.write_text(_policy(request), encoding="utf-8", errors="replace")
        argv = ["gemini", "-o", "stream-json", "--approval-mode", "default" if request.access == "read" else "yolo"]
        # The flag replaces the user's own policies, so they are named again.
        argv += [f"--policy={path}" for path in (*_user_policies(request.cwd), policy)]
        if request.model:
            argv += [f"--model={request.model}"]
        _make_temporary_home(scratch, request)
        # It would replace `@name` with the text of any file whose name is like it.
        prompt, escaped = re.subn(r"(?<!\\)@(?=[^\s@])", r"\\@", request.prompt)
        prompt += "\n\n(In this message, read each \\@ as a plain at sign.)\n" if escaped else ""
        env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_HOME": str(scratch)}
        return Launch([*argv, *self.extra_args], env, prompt)

    def stream(self, scratch: Path) -> EventStream:
        return _GeminiStream(scratch)

    def state_paths(self) -> list[Path]:
        return [_home() / ".gemini"]

    def find_login(self, run: RunCli) -> Probe:
        known = os.environ.get("GEMINI_API_KEY") or (_home() / ".gemini/oauth_creds.json").exists()
        chosen = text_at(cli_settings.read(_home() / ".gemini/settings.json"), "security", "auth", "selectedType")
        return Probe(logged_in=True if known else None, payer=_PAYER_BY_LOGIN.get(chosen, ""))


def _home() -> Path:
    return folder_from("GEMINI_CLI_HOME", "")


def _user_policies(root: Path) -> list[str]:
    """The user's policy paths, from all settings files. `~` is expanded here, as the CLI gets another home."""
    usual = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{usual}/settings.json")
    defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json")
    files = (defaults, _home() / ".gemini/settings.json", root / ".gemini/settings.json", system)
    listed = [
        os.path.expandvars(text_at(path)) for file in files for path in items_at(cli_settings.read(file), "policyPaths")
    ]
    paths = [f"{_home()}{path[1:]}" if path.partition("/")[0] == "~" else path for path in listed if path]
    return list(dict.fromkeys(paths)) or [f"{_home()}/.gemini/policies"]


def _make_temporary_home(scratch: Path, request: Request) -> None:
    """No flag turns off its sessions or its memory, so it gets a new home with links to only its login and settings."""
    (scratch / ".gemini").mkdir()
    for path in (*_home().glob(".gemini/*"), _home() / ".env", _home() / ".agents"):
        if path.name not in _SESSION_FILES and path.exists():
            (scratch / path.relative_to(_home())).symlink_to(path.absolute())
    ours = {
        # On GitHub Actions it hides from commands every variable that is not listed.
        "security": {"environmentVariableRedaction": {"allowed": [*_RUN_VARIABLES, *request.env]}},
        # It would end a command that has printed nothing for five minutes.
        "tools": {"shell": {"inactivityTimeout": int(min(request.timeout, 2_000_000))}},
    }
    settings = scratch / ".gemini/settings.json"
    theirs = cli_settings.read(settings) if settings.exists() else {}
    if isinstance(theirs, dict):
        settings.unlink(missing_ok=True)
        settings.write_text(json.dumps(cli_settings.merged(ours, theirs)))


def _policy(request: Request) -> str:
    """A policy file for this call. What is allowed ranks below the user's own rules, and what is denied above them."""
    listed = offered(request.tools, (*_READERS, *_WRITERS), (*_READERS, *_WRITERS, "read_many_files"))
    rules: list[dict[str, object]] = [{"toolName": "*", "decision": "deny", "priority": 0}]
    for tool, prefix in listed:
        rule = {"toolName": tool, "decision": "allow", "priority": 1}
        rule |= {"allowRedirection": True, "allowCommandSubstitution": True} if tool == _SHELL else {}
        rules.append(rule | ({"commandPrefix": prefix.rstrip(" *")} if prefix else {}))
    deny = {"decision": "deny", "priority": 999, "denyMessage": f"This action has `{request.access}` access."}
    rules.append(deny | {"toolName": _WRITERS[1:], "argsPattern": r'\x00"file_path":"[^"]*\.gemini/GEMINI\.md"'})
    if request.access == "read":
        rules.append(deny | {"toolName": _WRITERS})
    elif request.access == "workspace":
        rules.append(deny | {"toolName": _SHELL, "commandPrefix": PUBLISHING})
        rules.append(deny | {"toolName": _SHELL, "commandRegex": _OTHER_PUSHES})
    # TOML refuses JSON's escapes for an emoji, and without its policy Gemini CLI allows everything.
    as_toml = json.JSONEncoder(ensure_ascii=False).encode
    tables = ("".join(f"{key} = {as_toml(value)}\n" for key, value in rule.items()) for rule in rules)
    return "".join(f"[[rule]]\n{table}" for table in tables)


class _GeminiStream(EventStream):
    LOG_MARKS = (b". Retrying ", b"    at ", b"YOLO mode is enabled", b"256-color support")  # Retries, and noise.

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._home = home
        self._partial_message = ""
        self._calls: dict[str, tuple[str, object]] = {}
        """The tool calls that have no result yet, by id."""
        self._session_readers: dict[Path, tuple[int, Lines]] = {}
        self._counted_ids: set[str] = set()

    def on_event(self, kind: str, event: JsonEvent) -> None:
        if kind == "message":
            if text_at(event, "role") == "assistant":
                self.on_progress()
                self.message = self._partial_message = (self._partial_message + text_at(event, "content"))[
                    -2 * MAX_TEXT :
                ]
            return
        self._finish_message()
        if kind == "init":
            self.session_id = text_at(event, "session_id") or None
        elif kind == "tool_use":
            self._calls[text_at(event, "tool_id")] = text_at(event, "tool_name"), value_at(event, "parameters")
            self.running_tools.add(text_at(event, "tool_id"))
            self.on_tool_call(text_at(event, "tool_name"), value_at(event, "parameters"))
        elif kind == "tool_result":
            if text_at(event, "error", "type") in ("policy_violation", "tool_not_registered"):
                self.on_denial(*self._calls.get(text_at(event, "tool_id"), ("a tool", None)))
            self._calls.pop(text_at(event, "tool_id"), None)
            self.running_tools.discard(text_at(event, "tool_id"))
            self.on_tool_output(text_at(event, "output") or text_at(event, "error", "message"))
        elif kind == "error":
            self.add_to_transcript(f"[warning] {text_at(event, 'message')}")
        elif kind == "result":
            total = Usage(*(int_at(event, "stats", key) for key in ("input_tokens", "output_tokens", "cached")))
            # Thinking is billed as output, and shows only in the total.
            thinking = max(int_at(event, "stats", "total_tokens") - total.tokens, 0)
            self.usage = total.plus(Usage(0, thinking)) if total.tokens else self.usage
            if text_at(event, "status") == "success":
                self.on_success()
            else:
                self.on_failure(text_at(event, "error", "message"))
                self.closed = True

    def on_log_line(self, line: str) -> None:
        if retry := re.match(r"Attempt \d+ failed.*?Retrying", line):
            self.on_retry(retry[0].removesuffix("Retrying").strip())

    def poll(self) -> None:
        """The stream counts tokens only at its end, but the session's file counts them for each request."""
        for path in self._home.glob(".gemini/tmp/*/chats/**/*.jsonl"):
            offset, lines = self._session_readers.get(path) or (0, Lines(self._on_session_line))
            with contextlib.suppress(OSError), path.open("rb") as file:
                file.seek(offset)
                while chunk := file.read(65_536):
                    lines.write(chunk)
                self._session_readers[path] = (file.tell(), lines)

    def finish(self, code: int | None) -> None:
        self._finish_message()
        super().finish(code)
        if code == _NOT_LOGGED_IN:
            self.outage = Outage("login", self.errors.text().strip() or self.detail)
        elif self.closed and self.ending == "crashed" and code in _STATUS_BY_EXIT:
            self.classify_failure(self.detail, _STATUS_BY_EXIT[code])

    def _finish_message(self) -> None:
        message, self._partial_message = self._partial_message, ""
        if message:
            self.on_message(message)

    def _on_session_line(self, line: bytes) -> None:
        with contextlib.suppress(ValueError, RecursionError):
            message = json.loads(line)
            if (read := int_at(message, "tokens", "input")) and text_at(message, "id") not in self._counted_ids:
                self._counted_ids.add(text_at(message, "id"))
                self.on_request_size(read)
                written = int_at(message, "tokens", "output") + int_at(message, "tokens", "thoughts")
                if not self.closed:
                    self.usage = self.usage.plus(Usage(read, written, int_at(message, "tokens", "cached")))


AGENT = Gemini()
