"""The back end for Claude Code."""

import os
import re
import time
from pathlib import Path
from typing import ClassVar

from clew.agents.cli_agent import CliAgent, Launch, RunCli, folder_from
from clew.agents.model import Outage, OutageKind, Quota, Request
from clew.agents.stream import EventStream, JsonEvent, float_at, int_at, items_at, text_at, value_at
from clew.agents.tools import PUBLISHING, PUSH_PATTERNS, offered
from clew.base.usage import Usage

_FILE_READERS = ("Read", "Glob", "Grep")
_READ_ONLY = (*_FILE_READERS, "WebFetch", "WebSearch")
_DEFAULT_TOOLS = ("Bash", "Read", "Edit", "Write")
_FILE_TOOLS = (*_DEFAULT_TOOLS, *_FILE_READERS, "MultiEdit", "NotebookEdit")
_DISABLED_FEATURES = ("AUTO_MEMORY", "BACKGROUND_TASKS", "FILE_MENTIONS", "GIT_INSTRUCTIONS")
_OUTAGE_BY_ERROR: dict[str, OutageKind] = {
    "usage_limit_reached": "limit",
    "billing_error": "limit",
    "connection_failed": "network",
    "authentication_failed": "login",
}


class Claude(CliAgent):
    name = "claude"
    program = "claude"
    label = "Claude Code"
    install = "npm install -g @anthropic-ai/claude-code"
    login = "claude auth login"
    key_variables = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    reports_cost = True
    resumes = True
    effort_control = "--effort"
    optional_flags = ("--strict-mcp-config", "--disable-slash-commands", "--exclude-dynamic-system-prompt-sections")
    enforces: ClassVar[dict[str, str]] = {
        "read": "No edit tools; it runs only commands that it knows to be read-only, or that your settings allow.",
        "workspace": "Pushing and publishing are denied by command name; a script can evade that, or write elsewhere.",
        "tools": "Only the listed tools are offered, and rules such as Bash(npm test) limit their use.",
    }

    def launch(self, request: Request, scratch: Path) -> Launch:
        argv = ["claude", "-p", "--verbose", "--output-format", "stream-json", *_permissions(request)]
        argv += ["--exclude-dynamic-system-prompt-sections"]
        if request.session is None:
            argv += ["--no-session-persistence"]
        elif request.session.id:
            argv += [f"--resume={request.session.id}"]
        if request.model:
            argv += [f"--model={request.model}"]
        if request.effort:
            argv += [f"--effort={request.effort}"]
        if request.max_cost is not None:
            argv += ["--max-budget-usd", f"{max(request.max_cost, 0.0001):.4f}"]
        # CLAUDECODE is inherited when clew is started from Claude Code, and some versions then refuse to start.
        return Launch(
            argv, {"CLAUDECODE": ""} | {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _DISABLED_FEATURES}
        )

    def stream(self, scratch: Path) -> EventStream:
        return _ClaudeStream()

    def state_paths(self) -> list[Path]:
        return [folder_from("CLAUDE_CONFIG_DIR", ".claude"), Path.home() / ".claude.json"]

    def logged_in(self, run: RunCli) -> bool | None:
        found = re.search(r'"loggedIn":\s*(true|false)', run(["auth", "status"])[1])
        return found[1] == "true" if found else None

    def billing_note(self) -> str:
        if os.environ.get("ANTHROPIC_API_KEY"):
            return "ANTHROPIC_API_KEY is set, so calls are billed to that API key, and not to a subscription."
        return ""


def _permissions(request: Request) -> list[str]:
    read_only = request.access == "read"
    tools = offered(request.tools, (*_FILE_READERS, "Bash") if read_only else _DEFAULT_TOOLS, _FILE_TOOLS)
    # With no rule for it, Bash runs only what Claude Code itself knows to be read-only.
    rules = [str(tool) for tool in tools if not read_only or tool.name in _READ_ONLY]
    names = (tool.name for tool in tools if not read_only or tool.name in (*_READ_ONLY, "Bash"))
    built_in = dict.fromkeys(name for name in names if not name.startswith("mcp__"))
    flags = ["--permission-mode", "dontAsk", f"--tools={','.join(built_in)}"]
    if rules:
        flags += ["--allowedTools", *rules]
    if request.access != "full":
        denied = (*(f"{start} *" for start in PUBLISHING), *PUSH_PATTERNS)
        flags += ["--disallowedTools", *(f"Bash({pattern})" for pattern in denied)]
    if not any(rule.startswith("mcp__") for rule in rules):
        flags += ["--strict-mcp-config"]
    if "Skill" not in built_in:
        flags += ["--disable-slash-commands"]
    return flags


class _ClaudeStream(EventStream):
    def __init__(self) -> None:
        super().__init__()
        self._request: tuple[str, Usage] = ("", Usage())
        """The latest request's id, and the usage before it. One request prints an event for each of its blocks."""
        self._error = ""
        self._resets_at: float | None = None

    def on_event(self, kind: str, event: JsonEvent) -> None:
        self.session_id = text_at(event, "session_id") or self.session_id
        if kind == "assistant":
            self._on_assistant(event)
        elif kind == "user":
            for block in items_at(event, "message", "content"):
                parts = (text_at(part, "text") for part in items_at(block, "content"))
                self.on_tool_output(text_at(block, "content") or "\n".join(parts))
        elif kind == "rate_limit_event":
            self._on_rate_limit(value_at(event, "rate_limit_info"))
        elif kind == "result":
            self._on_result(event)
        elif text_at(event, "subtype") == "api_retry":
            self._on_api_retry(event)
        elif text_at(event, "subtype") == "compact_boundary":
            self.on_request_size(int_at(event, "compact_metadata", "pre_tokens"))
            self.add_activity("[compacted its context]")

    def _on_assistant(self, event: JsonEvent) -> None:
        self._error = text_at(event, "error")
        if self._error:
            return  # The text is the CLI's error message, not the model's. The result event repeats it.
        message = value_at(event, "message")
        cached = int_at(message, "usage", "cache_read_input_tokens")
        read = (
            cached + int_at(message, "usage", "input_tokens") + int_at(message, "usage", "cache_creation_input_tokens")
        )
        if text_at(message, "id") != self._request[0]:
            self._request = (text_at(message, "id"), self.usage)
        self.usage = self._request[1].plus(Usage(read, int_at(message, "usage", "output_tokens"), cached))
        self.on_request_size(read)
        self.cost_pending = True
        self.on_progress()
        for block in items_at(message, "content"):
            if text_at(block, "type") == "tool_use":
                self.on_tool_call(text_at(block, "name"), value_at(block, "input"))
            elif text_at(event, "parent_tool_use_id"):
                self.add_activity(text_at(block, "text"))  # A subagent's words are no report.
            else:
                self.on_message(text_at(block, "text"))

    def _on_api_retry(self, event: JsonEvent) -> None:
        status = int_at(event, "error_status")
        cause = f"{text_at(event, 'error').replace('_', ' ')} (HTTP {status})" if status else "connection failed"
        self.on_retry(cause, status)
        if self.outage and (delay := int_at(event, "retry_delay_ms") / 1000) > 300:
            self.outage, self.should_give_up = self.outage._replace(resets_at=time.time() + delay), True

    def _on_rate_limit(self, info: object) -> None:
        rejected = text_at(info, "status") == "rejected"
        self._resets_at = float_at(info, "resetsAt") if rejected else None
        windows = [Quota(1.0, self._resets_at)] if rejected else []
        for window in (info, *items_at(info, "unifiedWindows")):
            if (used := float_at(window, "utilization")) is not None:
                windows.append(Quota(min(used, 1.0), float_at(window, "resetsAt")))
        self.quota = max(windows, key=lambda quota: (quota.used, quota.resets_at or 0), default=self.quota)
        if value_at(info, "isUsingOverage") is True:
            message = "the subscription's limit is used up, and more work would be paid overage"
            self.overage = Outage("overage", message, float_at(info, "resetsAt"))

    def _on_result(self, event: JsonEvent) -> None:
        # These totals are cumulative over several results. `usage` is not, and omits the last request at a budget stop.
        def total(*keys: str) -> int:
            return sum(int_at(model, key) for model in items_at(event, "modelUsage") for key in keys)

        read = total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        counted = Usage(read, total("outputTokens"), total("cacheReadInputTokens")) if read else self.usage
        self.usage = counted._replace(cost_usd=float_at(event, "total_cost_usd"))
        self.cost_pending = False
        for denial in items_at(event, "permission_denials"):
            self.on_denial(text_at(denial, "tool_name"), value_at(denial, "tool_input"))
        if not value_at(event, "is_error"):
            self.message = text_at(event, "result") or self.message
            self.on_success()
            return
        reason = text_at(event, "terminal_reason") or text_at(event, "subtype")
        message = text_at(event, "result") or "; ".join(map(text_at, items_at(event, "errors"))) or reason
        self.on_failure(message, int_at(event, "api_error_status"))
        self.closed = True
        if text_at(event, "subtype") == "error_max_budget_usd":
            self.ending, self.outage = "budget", None
        elif reason == "prompt_too_long":
            self.ending, self.outage = "overflow", None
        elif reason.startswith("aborted"):
            self.detail, self.outage = "it was interrupted", None
        elif kind := _OUTAGE_BY_ERROR.get(text_at(event, "api_error")) or _OUTAGE_BY_ERROR.get(self._error):
            self.outage = Outage(kind, message, self._resets_at if kind == "limit" else None)
        elif self._resets_at and int_at(event, "api_error_status") == 429:
            self.outage = Outage("limit", message, self._resets_at)


AGENT = Claude()
