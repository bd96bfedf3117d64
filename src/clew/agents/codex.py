"""The back end for Codex."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import ClassVar

from clew.agents.cli_agent import CliAgent, Launch, RunCli, folder_from
from clew.agents.folders import build_caches
from clew.agents.model import Probe, Request
from clew.agents.stream import EventStream, JsonEvent, int_at, items_at, text_at, value_at
from clew.base.errors import ClewError
from clew.base.process.sandbox import temporary_files_in
from clew.base.usage import Usage

_SANDBOXES = {"read": "read-only", "workspace": "workspace-write", "full": "danger-full-access"}
_USAGE_LOGGER = "codex_otel.trace_safe"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESET = re.compile(r"try again at (?:([a-z]{3})[a-z]* (\d\d?)[a-z]*, (\d{4}),? )?(\d\d?):(\d\d)\s?([ap])m", re.I)


class Codex(CliAgent):
    name = "codex"
    program = "codex"
    label = "Codex"
    install = "npm install -g @openai/codex"
    login = "codex login"
    key_variables = ("CODEX_API_KEY",)
    payers: ClassVar[dict[str, str]] = {"CODEX_API_KEY": "that API key, and not a ChatGPT plan"}
    oldest_version = "0.177.3"
    effort_control = "model_reasoning_effort, where max is xhigh"
    enforces: ClassVar[dict[str, str]] = {
        "read": "Its own sandbox lets commands read, but not write or reach the network. Your MCP servers still run.",
        "workspace": "Its own sandbox allows writes here, in $TMPDIR and in build caches, and no network or port.",
        "tools": "Not applied: Codex has no allow-list of tools.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        scratch.mkdir(0o700)
        argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", _SANDBOXES[request.access]]
        argv += ["--disable=memories", "--disable=unbounded_connection_retries"]
        # Apps act on the user's accounts from outside the sandbox.
        if request.access != "full":
            argv += ["--disable=apps"]
        # Given /tmp, it makes /tmp/.git: that fails inside clew's sandbox, and stays behind if the call is cut off.
        argv += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        # Nobody is there to approve leaving the sandbox, and no reviewing model may do so in their place.
        argv += ["-c", 'approval_policy="never"']
        made: list[Path] = []
        if request.access == "workspace":
            # It keeps its two folders of skills and settings read-only, though they are in the work tree.
            own = [path for name in (".agents", ".codex") if not (path := request.cwd / name).is_symlink()]
            made = _make_missing(own)  # It can open only a folder that exists.
            argv += [f"--add-dir={path}" for path in (*own, *build_caches()) if path.is_dir()]
        if request.model:
            argv += [f"--model={request.model}"]
        if request.effort:
            argv += ["-c", f'model_reasoning_effort="{"xhigh" if request.effort == "max" else request.effort}"']
        log_levels = f"{os.environ.get('RUST_LOG') or 'error'},{_USAGE_LOGGER}=info"
        env = temporary_files_in(scratch) | {"RUST_LOG": log_levels}
        return Launch([*argv, *self.extra_args, "-"], env, clean_up=lambda: _remove_empty(made))

    def stream(self, scratch: Path) -> EventStream:
        return _CodexStream()

    def state_paths(self) -> list[Path]:
        # Its own sandbox uses the second, whatever TMPDIR says.
        return [folder_from("CODEX_HOME", ".codex"), Path(f"/tmp/codex-daemon-{os.getuid()}")]

    def require_sandbox_support(self) -> None:
        if os.geteuid() == 0:
            cause = "As root, Codex cannot start its own sandbox inside clew's, and each of its commands would fail."
            raise ClewError(cause, "Run as an ordinary user.")

    def find_login(self, run: RunCli) -> Probe:
        code, said = run(["login", "status"])
        has_login = code == 0 or bool(os.environ.get("CODEX_API_KEY"))
        settings = self.state_paths()[0] / "config.toml"
        if settings.is_file() and b"model_provider" in settings.read_bytes():  # Another provider needs no login.
            return Probe(logged_in=has_login or None, payer="the provider in its settings")
        payer = "your ChatGPT plan" if "ChatGPT" in said else "a stored API key" if "API key" in said else ""
        return Probe(logged_in=has_login, payer=payer)


def _make_missing(folders: Sequence[Path]) -> list[Path]:
    made = []
    for folder in folders:
        with suppress(OSError):
            folder.mkdir()
            made.append(folder)
    return made


def _remove_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def reset_time(message: str, now: datetime) -> float | None:
    """Codex states a reset in local time, cut to the minute, and leaves out the date when it is today's."""
    if not (match := _RESET.search(message)):
        return None
    month, day, year, hour, minute, half = match.groups()
    try:
        date = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day)) if month else now
        hour_of_day = int(hour) % 12 + (12 if half in "pP" else 0)
        moment = date.replace(hour=hour_of_day, minute=int(minute), second=0, microsecond=0)
    except ValueError:
        return None
    if not month and moment < now - timedelta(hours=1):
        moment += timedelta(days=1)
    return moment.timestamp() + 60


class _CodexStream(EventStream):
    LOG_MARKS = (_USAGE_LOGGER.encode(),)

    def __init__(self) -> None:
        super().__init__()
        self._logged = Usage()

    def on_log_line(self, line: str) -> None:
        """The stream counts only the main agent's tokens, after a turn that succeeds. The log counts each request's."""
        counts = dict(re.findall(r" (input|output|cached)_token_count=(\d{1,12})", line))
        if "input" in counts and "event.kind=response.completed" in line:
            spent = Usage(*(int(counts.get(kind, 0)) for kind in ("input", "output", "cached")))
            self.on_request_size(spent.input_tokens)
            self._logged = self._logged.plus(spent)
            self.on_token_total(self._logged)

    def on_event(self, kind: str, event: JsonEvent) -> None:
        if kind == "thread.started":
            self.session_id = text_at(event, "thread_id") or None
        elif kind in ("item.started", "item.completed"):
            self._on_item(value_at(event, "item"), kind == "item.completed")
        elif kind == "error" and text_at(event, "message").startswith("Reconnecting"):
            self.on_retry(text_at(event, "message"))
            self.should_give_up |= self.retries >= 3 and "waiting for network" in text_at(event, "message")
        elif kind == "turn.completed":
            keys = ("input_tokens", "output_tokens", "cached_input_tokens")
            self.on_token_total(Usage(*(int_at(event, "usage", key) for key in keys)))
            self.on_success()
        elif kind == "turn.failed":
            self.on_failure(text_at(event, "error", "message"))
            self.closed = True
            if self.outage and (resets_at := reset_time(self.detail, datetime.now())):
                self.outage = self.outage._replace(resets_at=resets_at)

    def _on_item(self, item: object, completed: bool) -> None:
        kind = text_at(item, "type")
        if completed:
            self.running_tools.discard(text_at(item, "id"))
        elif kind.endswith(("_execution", "_call", "_search")):
            self.running_tools.add(text_at(item, "id"))
        if kind == "error":
            self.add_to_transcript(f"[warning] {text_at(item, 'message')}")
        elif kind == "agent_message":
            self.on_message(text_at(item, "text"))
        elif kind == "command_execution" and completed:
            self.on_tool_output(text_at(item, "aggregated_output"))
        elif kind == "command_execution":
            command = text_at(item, "command")
            inner = re.fullmatch(r"\S+ -l?c (['\"]?)(.*)\1", command, re.S)
            self.on_tool_call("shell", {"command": inner[2] if inner else command})
        elif kind == "file_change" and completed:
            self.on_tool_call(
                "edit", {"path": ", ".join(text_at(change, "path") for change in items_at(item, "changes"))}
            )
        elif kind in ("mcp_tool_call", "collab_tool_call", "web_search") and not completed:
            self.on_tool_call(text_at(item, "tool") or kind, item)
        else:
            self.on_progress()


AGENT = Codex()
