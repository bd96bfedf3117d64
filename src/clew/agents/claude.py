"""Claude Code."""

import re
import time
from pathlib import Path
from typing import ClassVar

from clew.agents.agent import PUBLISHING, PUSH_PATTERNS, Agent, Launch, Run, folder
from clew.agents.model import Outage, OutageKind, Quota, Request
from clew.agents.stream import Event, EventStream, amount, dig, items, number, words
from clew.usage import Usage

_READERS = ("Read", "Glob", "Grep")
_QUIET = ("AUTO_MEMORY", "BACKGROUND_TASKS", "FILE_MENTIONS", "GIT_INSTRUCTIONS")
_ERRORS: dict[str, OutageKind] = {
    "usage_limit_reached": "limit",
    "billing_error": "limit",
    "connection_failed": "network",
    "authentication_failed": "login",
}


class Claude(Agent):
    name = "claude"
    label = "Claude Code"
    install = "npm install -g @anthropic-ai/claude-code"
    login = "claude auth login"
    reports_cost = True
    resumes = True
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
        if request.max_cost is not None:
            argv += ["--max-budget-usd", f"{max(request.max_cost, 0.0001):.4f}"]
        # CLAUDECODE is inherited when clew is started from Claude Code, and some versions then refuse to start.
        return Launch(argv, {"CLAUDECODE": ""} | {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _QUIET})

    def stream(self, scratch: Path) -> EventStream:
        return _Events()

    def folders(self) -> list[Path]:
        return [folder("CLAUDE_CONFIG_DIR", ".claude"), Path.home() / ".claude.json"]

    def logged_in(self, run: Run) -> bool | None:
        found = re.search(r'"loggedIn":\s*(true|false)', run(["auth", "status"])[1])
        return found[1] == "true" if found else None


def _permissions(request: Request) -> list[str]:
    rules = re.findall(r"[^\s,()]+(?:\([^)]*\))?", request.tools or "")
    if request.access == "read":
        # With no rule for it, Bash runs only what Claude Code itself knows to be read-only.
        rules = [rule for rule in rules or _READERS if rule.partition("(")[0] in (*_READERS, "WebFetch", "WebSearch")]
    elif not rules:
        rules = ["Bash", "Read", "Edit", "Write"]
    offered = dict.fromkeys(rule.partition("(")[0] for rule in rules if not rule.startswith("mcp__"))
    if request.access == "read" and (not request.tools or "Bash" in request.tools):
        offered["Bash"] = None
    flags = ["--permission-mode", "dontAsk", f"--tools={','.join(offered)}"]
    if rules:
        flags += ["--allowedTools", *rules]
    if request.access != "full":
        denied = (*(f"{start} *" for start in PUBLISHING), *PUSH_PATTERNS)
        flags += ["--disallowedTools", *(f"Bash({pattern})" for pattern in denied)]
    if not any(rule.startswith("mcp__") for rule in rules):
        flags += ["--strict-mcp-config"]
    if "Skill" not in offered:
        flags += ["--disable-slash-commands"]
    return flags


class _Events(EventStream):
    def __init__(self) -> None:
        super().__init__()
        self._request: tuple[str, Usage] = ("", Usage())
        """The latest request's id, and the usage before it. One request prints an event for each of its blocks."""
        self._error = ""
        self._resets_at: float | None = None

    def event(self, kind: str, event: Event) -> None:
        self.session_id = words(event, "session_id") or self.session_id
        if kind == "assistant":
            self._assistant(event)
        elif kind == "user":
            for block in items(event, "message", "content"):
                self.got(words(block, "content") or "\n".join(words(part, "text") for part in items(block, "content")))
        elif kind == "rate_limit_event":
            self._limits(dig(event, "rate_limit_info"))
        elif kind == "result":
            self._result(event)
        elif words(event, "subtype") == "api_retry":
            self._retry(event)
        elif words(event, "subtype") == "compact_boundary":
            self.context(number(event, "compact_metadata", "pre_tokens"))
            self.note("[compacted its context]")

    def _assistant(self, event: Event) -> None:
        self._error = words(event, "error")
        if self._error:
            return  # The CLI's own words in the model's place. The result repeats them.
        message = dig(event, "message")
        cached = number(message, "usage", "cache_read_input_tokens")
        read = cached + sum(number(message, "usage", key) for key in ("input_tokens", "cache_creation_input_tokens"))
        if words(message, "id") != self._request[0]:
            self._request = (words(message, "id"), self.usage)
        self.usage = self._request[1].plus(Usage(read, number(message, "usage", "output_tokens"), cached))
        self.context(read)
        self.owes_totals = True
        self.progressed()
        for block in items(message, "content"):
            if words(block, "type") == "tool_use":
                self.used(words(block, "name"), dig(block, "input"))
            else:
                self.said(words(block, "text"))

    def _retry(self, event: Event) -> None:
        status = number(event, "error_status")
        cause = f"{words(event, 'error').replace('_', ' ')} (HTTP {status})" if status else "connection failed"
        self.retrying(cause, status)
        if self.outage and (delay := number(event, "retry_delay_ms") / 1000) > 300:
            self.outage, self.hopeless = self.outage._replace(resets_at=time.time() + delay), True

    def _limits(self, info: object) -> None:
        rejected = words(info, "status") == "rejected"
        self._resets_at = amount(info, "resetsAt") if rejected else None
        windows = [Quota(1.0, self._resets_at)] if rejected else []
        for window in (info, *items(info, "unifiedWindows")):
            if (used := amount(window, "utilization")) is not None:
                windows.append(Quota(min(used, 1.0), amount(window, "resetsAt")))
        self.quota = max(windows, key=lambda quota: (quota.used, quota.resets_at or 0), default=self.quota)
        if dig(info, "isUsingOverage") is True:
            message = "the subscription's limit is used up, and more work would be paid overage"
            self.overage = Outage("overage", message, amount(info, "resetsAt"))

    def _result(self, event: Event) -> None:
        # These totals are cumulative over several results. `usage` is not, and omits the last request at a budget stop.
        def total(*keys: str) -> int:
            return sum(number(model, key) for model in items(event, "modelUsage") for key in keys)

        read = total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        counted = Usage(read, total("outputTokens"), total("cacheReadInputTokens")) if read else self.usage
        self.usage = counted._replace(cost_usd=amount(event, "total_cost_usd"))
        self.owes_totals = False
        if not dig(event, "is_error"):
            self.message = words(event, "result") or self.message
            self.succeeded()
            return
        reason = words(event, "terminal_reason") or words(event, "subtype")
        message = words(event, "result") or "; ".join(map(words, items(event, "errors"))) or reason
        self.failed(message, number(event, "api_error_status"))
        self.closed = True
        if words(event, "subtype") == "error_max_budget_usd":
            self.ending, self.outage = "budget", None
        elif reason == "prompt_too_long":
            self.ending, self.outage = "overflow", None
        elif reason.startswith("aborted"):
            self.detail, self.outage = "it was interrupted", None
        elif kind := _ERRORS.get(words(event, "api_error")) or _ERRORS.get(self._error):
            self.outage = Outage(kind, message, self._resets_at if kind == "limit" else None)
        elif self._resets_at and number(event, "api_error_status") == 429:
            self.outage = Outage("limit", message, self._resets_at)


AGENT = Claude()
