"""The back end for Claude Code."""

import json
import re
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from clew.agents import cli_settings
from clew.agents.cli_agent import CliAgent, Launch, RunCli, command_timeouts, folder_from
from clew.agents.model import Outage, OutageKind, Probe, Quota, Request
from clew.agents.stream import EventStream, JsonEvent, float_at, int_at, items_at, text_at, value_at
from clew.agents.tools import PUBLISHING, PUSH_PATTERNS, Tool, offered
from clew.base.errors import ClewError
from clew.base.usage import Usage

_FILE_READERS = ("Read", "Glob", "Grep")
_READ_ONLY = (*_FILE_READERS, "WebFetch", "WebSearch")
_DEFAULT_TOOLS = ("Bash", "Read", "Edit", "Write")
_FILE_TOOLS = (*_DEFAULT_TOOLS, *_FILE_READERS, "MultiEdit", "NotebookEdit")
_DISABLED_FEATURES = ("AUTO_MEMORY", "BACKGROUND_TASKS", "FILE_MENTIONS", "GIT_INSTRUCTIONS")
_TIMEOUTS = ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS")
_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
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
    payers: ClassVar[dict[str, str]] = {
        "CLAUDE_CODE_USE_BEDROCK": "your AWS account, and not a subscription",
        "CLAUDE_CODE_USE_VERTEX": "your Google Cloud project, and not a subscription",
        "CLAUDE_CODE_USE_FOUNDRY": "your Azure account, and not a subscription",
        "ANTHROPIC_AUTH_TOKEN": "that token, and not a subscription",
        "ANTHROPIC_API_KEY": "that API key, and not a subscription",
        "CLAUDE_CODE_OAUTH_TOKEN": "the subscription that made that token",
    }
    oldest_version = "2.1.317"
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
        scratch.mkdir(0o700)
        theirs, extra_args = _take_settings(self.extra_args, request.cwd)
        tools = offered(request.tools, _default_tools(request), _FILE_TOOLS)
        hook = {} if request.access == "read" or self._managed_rules() else _permission_hook(request.cwd, tools)
        # A style can make it stop to teach or to ask, and a report in another language would not be read.
        settings = cli_settings.merged({"outputStyle": "default", "language": ""} | hook, theirs)
        (scratch / "settings.json").write_text(json.dumps(settings))
        argv = ["claude", "-p", "--verbose", "--output-format", "stream-json", *_permissions(request, tools)]
        argv += [f"--permission-mode={'default' if hook else 'dontAsk'}", f"--settings={scratch / 'settings.json'}"]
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
        # Anthropic's cache serves a request only up to a breakpoint, and there is one after the system prompt.
        shared, prompt = request.prompt_in_two()
        if shared and request.session is None and not any(arg.startswith("--append-system") for arg in extra_args):
            (scratch / "prompt.md").write_text(shared, encoding="utf-8", errors="replace")
            argv += [f"--append-system-prompt-file={scratch / 'prompt.md'}"]
        else:
            prompt = request.prompt
        env = {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _DISABLED_FEATURES}
        # CLAUDECODE is inherited when clew is started from Claude Code, and some versions then refuse to start.
        return Launch([*argv, *extra_args], env | command_timeouts(request, *_TIMEOUTS) | {"CLAUDECODE": ""}, prompt)

    def stream(self, scratch: Path) -> EventStream:
        return _ClaudeStream()

    def state_paths(self) -> list[Path]:
        return [folder_from("CLAUDE_CONFIG_DIR", ".claude"), Path.home() / ".claude.json"]

    def find_login(self, run: RunCli) -> Probe:
        status = dict(re.findall(r'"(\w+)":\s*"?([^",}\n]*)', run(["auth", "status"])[1]))
        payer = ""
        if status.get("apiProvider", "firstParty") != "firstParty":
            payer = f"the provider in its settings ({status['apiProvider']})"
        elif source := status.get("apiKeySource"):
            payer = f"an API key (from {source}), and not a subscription"
        elif status.get("authMethod") == "claude.ai":
            payer = "your Claude subscription"
        return Probe(logged_in={"true": True, "false": False}.get(status.get("loggedIn", "")), payer=payer)

    def warnings(self) -> list[str]:
        advice = "so Claude Code ignores what clew allows, and may use only the tools that those settings allow."
        return [f"{file} sets allowManagedPermissionRulesOnly, {advice}" for file in self._managed_rules()[:1]]

    def _managed_rules(self) -> list[Path]:
        """The files in which a company lets only its own rules allow a tool. No hook should get round that."""
        from_server = self.state_paths()[0] / "remote-settings.json"
        files = (_MANAGED / "managed-settings.json", *_MANAGED.glob("managed-settings.d/*.json"), from_server)
        return [file for file in files if value_at(cli_settings.read(file), "allowManagedPermissionRulesOnly")]


def _take_settings(args: Sequence[str], cwd: Path) -> tuple[object, list[str]]:
    """The user's own `--settings`, and their other flags. It reads only one such flag, so clew merges the two."""
    words = [part for word in args for part in (word.split("=", 1) if word.startswith("--settings=") else [word])]
    if "--settings" not in words[:-1]:
        return {}, list(args)
    at = words.index("--settings")
    given = words[at + 1]
    try:
        settings = json.loads(given) if given.lstrip().startswith("{") else cli_settings.read(cwd / given)
    except ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise ClewError("`--settings` in agents.claude.args is neither JSON nor a file of JSON that can be read.")
    return settings, [*words[:at], *words[at + 2 :]]


def _permission_hook(root: Path, tools: Sequence[Tool]) -> dict[str, object]:
    unlimited = [tool.name for tool in tools if not tool.pattern]
    command = shlex.join([sys.executable, "-P", "-m", "clew.agents.claude_hook", str(root), *unlimited])
    return {"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": command}]}]}}


def _default_tools(request: Request) -> Sequence[str]:
    return (*_FILE_READERS, "Bash") if request.access == "read" else _DEFAULT_TOOLS


def _permissions(request: Request, tools: Sequence[Tool]) -> list[str]:
    read_only = request.access == "read"
    # With no rule for it, Bash runs only what Claude Code itself knows to be read-only.
    rules = [str(tool) for tool in tools if not read_only or tool.name in _READ_ONLY]
    names = (tool.name for tool in tools if not read_only or tool.name in (*_READ_ONLY, "Bash"))
    built_in = dict.fromkeys(name for name in names if not name.startswith("mcp__"))
    flags = [f"--tools={','.join(built_in)}"]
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
                self.running_tools.discard(text_at(block, "tool_use_id"))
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
                self.running_tools.add(text_at(block, "id"))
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
