"""Codex."""

import os
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import ClassVar

from clew.agents.agent import Agent, Launch, Run, folder
from clew.agents.model import Request
from clew.agents.stream import Event, EventStream, dig, items, number, words
from clew.usage import Usage

_SANDBOXES = {"read": "read-only", "workspace": "workspace-write", "full": "danger-full-access"}
_LOG = "codex_otel.trace_safe"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESET = re.compile(r"try again at (?:([a-z]{3})[a-z]* (\d\d?)[a-z]*, (\d{4}),? )?(\d\d?):(\d\d)\s?([ap])m", re.I)


class Codex(Agent):
    name = "codex"
    label = "Codex"
    install = "npm install -g @openai/codex"
    login = "codex login"
    enforces: ClassVar[dict[str, str]] = {
        "read": "Its own sandbox lets commands read, but not write or reach the network. Your MCP servers still run.",
        "workspace": "Its own sandbox allows writes here and in $TMPDIR, and no network unless your settings do.",
        "tools": "Not applied: Codex has no allow-list of tools.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", _SANDBOXES[request.access]]
        # Apps act on the user's accounts from outside the sandbox.
        off = ["memories", "unbounded_connection_retries", *([] if request.access == "full" else ["apps"])]
        argv += [f"--disable={feature}" for feature in off]
        # Given /tmp, it makes /tmp/.git: that fails inside clew's sandbox, and stays behind if the call is cut off.
        argv += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        # Nobody is there to approve leaving the sandbox, and no reviewing model may do so in their place.
        argv += ["-c", 'approval_policy="never"', *([f"--model={request.model}"] if request.model else []), "-"]
        return Launch(
            argv, {"TMPDIR": str(scratch), "RUST_LOG": f"{os.environ.get('RUST_LOG') or 'error'},{_LOG}=info"}
        )

    def stream(self, scratch: Path) -> EventStream:
        return _Events()

    def folders(self) -> list[Path]:
        # Its own sandbox uses the second, whatever TMPDIR says.
        return [folder("CODEX_HOME", ".codex"), Path(f"/tmp/codex-daemon-{os.getuid()}")]

    def logged_in(self, run: Run) -> bool | None:
        if run(["login", "status"])[0] == 0 or os.environ.get("CODEX_API_KEY"):
            return True
        settings = self.folders()[0] / "config.toml"
        # Another provider needs no login.
        return None if settings.is_file() and b"model_provider" in settings.read_bytes() else False


def reset_time(message: str, now: datetime) -> float | None:
    """Codex states a reset in local time, cut to the minute, and leaves out the date when it is today's."""
    if not (match := _RESET.search(message)):
        return None
    month, day, year, hour, minute, half = match.groups()
    try:
        date = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day)) if month else now
        moment = date.replace(hour=int(hour) % 12 + 12 * (half in "pP"), minute=int(minute), second=0, microsecond=0)
    except ValueError:
        return None
    if not month and moment < now - timedelta(hours=1):
        moment += timedelta(days=1)
    return moment.timestamp() + 60


class _Events(EventStream):
    LOG_MARKS = (_LOG.encode(),)

    def logged(self, line: str) -> None:
        """The stream counts tokens only after a turn that succeeds, but the log counts them for each request."""
        counts = dict(re.findall(r" (input|output|cached)_token_count=(\d{1,12})", line))
        if "input" in counts and "event.kind=response.completed" in line:
            spent = Usage(*(int(counts.get(kind, 0)) for kind in ("input", "output", "cached")))
            self.context(spent.input_tokens)
            if self.ending != "finished":
                self.usage = self.usage.plus(spent)

    def event(self, kind: str, event: Event) -> None:
        if kind == "thread.started":
            self.session_id = words(event, "thread_id") or None
        elif kind in ("item.started", "item.completed"):
            self._item(dig(event, "item"), kind == "item.completed")
        elif kind == "error" and words(event, "message").startswith("Reconnecting"):
            self.retrying(words(event, "message"))
            self.hopeless |= self.retries >= 3 and "waiting for network" in words(event, "message")
        elif kind == "turn.completed":
            keys = ("input_tokens", "output_tokens", "cached_input_tokens")
            self.usage = Usage(*(number(event, "usage", key) for key in keys))
            self.succeeded()
        elif kind == "turn.failed":
            self.failed(words(event, "error", "message"))
            self.closed = True
            if self.outage and (resets_at := reset_time(self.detail, datetime.now())):
                self.outage = self.outage._replace(resets_at=resets_at)

    def _item(self, item: object, completed: bool) -> None:
        kind = words(item, "type")
        if kind == "error":
            self.record(f"[warning] {words(item, 'message')}")
        elif kind == "agent_message":
            self.said(words(item, "text"))
        elif kind == "command_execution" and completed:
            self.got(words(item, "aggregated_output"))
        elif kind == "command_execution":
            command = words(item, "command")
            inner = re.fullmatch(r"\S+ -l?c (['\"]?)(.*)\1", command, re.S)
            self.used("shell", {"command": inner[2] if inner else command})
        elif kind == "file_change" and completed:
            self.used("edit", {"path": ", ".join(words(change, "path") for change in items(item, "changes"))})
        elif kind in ("mcp_tool_call", "web_search") and not completed:
            self.used(words(item, "tool") or kind, item)
        else:
            self.progressed()


AGENT = Codex()
