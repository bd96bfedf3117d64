"""The agents that clew reaches through the protocol with no settings."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from clew.agents import cli_settings
from clew.agents.acp.backend import AcpAgent
from clew.agents.cli_agent import Launch, folder_from
from clew.agents.model import Request

# After each turn it would pay for one request to guess the next prompt, and for others to write notes for later calls.
_QWEN_DEFAULTS = {
    "ui": {"enableFollowupSuggestions": False},
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
}


class Copilot(AcpAgent):
    name = "copilot"
    program = "copilot"
    label = "Copilot CLI"
    install = "npm install -g @github/copilot"
    login = "copilot login"
    key_variables = ("COPILOT_GITHUB_TOKEN",)
    payers: ClassVar[dict[str, str]] = {
        "COPILOT_PROVIDER_BASE_URL": "that provider, and not a Copilot plan",
        **dict.fromkeys(("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"), "the Copilot plan of that token's owner"),
    }
    oldest_version = "1.0.92"
    effort_control = "--reasoning-effort"

    def launch_agent(self, request: Request, scratch: Path) -> tuple[Launch, Request]:
        argv, env = ["copilot", "--acp", "--no-auto-update", "--no-ask-user"], {}
        if request.access != "full":
            # Its server for GitHub acts on the user's account, and with that variable it would ask nothing.
            argv, env = [*argv, "--disable-builtin-mcps"], {"COPILOT_ALLOW_ALL": "false"}
        if request.model:
            argv += [f"--model={request.model}"]
        if request.effort:
            argv += [f"--reasoning-effort={request.effort}"]
        return Launch([*argv, *self.extra_args], env), replace(request, model=None, effort=None)

    def state_paths(self) -> list[Path]:
        cache = Path.home() / "Library/Caches" if sys.platform == "darwin" else folder_from("XDG_CACHE_HOME", ".cache")
        return [folder_from("COPILOT_HOME", ".copilot"), cache / "copilot"]


class Cursor(AcpAgent):
    name = "cursor"
    program = "cursor-agent"
    label = "Cursor CLI"
    install = "curl -fsS https://cursor.com/install | bash"
    login = "cursor-agent login"
    key_variables = ("CURSOR_API_KEY",)
    payers: ClassVar[dict[str, str]] = {"CURSOR_API_KEY": "the account of that API key"}
    reports_tokens = False

    def launch_agent(self, request: Request, scratch: Path) -> tuple[Launch, Request]:
        model = ["--model", request.model] if request.model else []
        return Launch(["cursor-agent", "--trust", *model, *self.extra_args, "acp"]), replace(request, model=None)

    def state_paths(self) -> list[Path]:
        return [folder_from("CURSOR_CONFIG_DIR", ".cursor"), folder_from("XDG_CONFIG_HOME", ".config") / "cursor"]


class Qwen(AcpAgent):
    name = "qwen"
    program = "qwen"
    label = "Qwen Code"
    install = "npm install -g @qwen-code/qwen-code"
    login = "qwen (or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL)"
    key_variables = ("OPENAI_API_KEY",)
    payers: ClassVar[dict[str, str]] = {"OPENAI_API_KEY": "that API key, unless its settings choose another login"}
    oldest_version = "0.24.0"

    def launch_agent(self, request: Request, scratch: Path) -> tuple[Launch, Request]:
        argv = ["qwen", "--acp", "--chat-recording=false", *([f"--model={request.model}"] if request.model else [])]
        usual = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
        system = Path(os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or f"{usual}/settings.json")
        defaults = os.environ.get("QWEN_CODE_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json"
        scratch.mkdir(0o700)
        file = scratch / "defaults.json"
        file.write_text(json.dumps(cli_settings.merged(cli_settings.read(Path(defaults)), _QWEN_DEFAULTS)))
        env = {"QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(file)}
        return Launch([*argv, *self.extra_args], env), replace(request, model=None)

    def state_paths(self) -> list[Path]:
        return [folder_from("QWEN_HOME", ".qwen")]


COPILOT, CURSOR, QWEN = Copilot(), Cursor(), Qwen()
