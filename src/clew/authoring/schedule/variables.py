"""Which of the present environment's variables a schedule on this machine carries, and which it can only name."""

import os
import re
from collections.abc import Collection

from clew.base.secrets import mask

BASIC = ("HOME", "USER", "LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
"""Where programs find their settings and logins."""
_PROVIDER = re.compile(
    r"CLAUDE_CODE_(?:USE|SKIP)_\w+|CLAUDE_CODE_CLIENT_\w+|ANTHROPIC_\w+|AWS_\w+|CLOUD_ML_REGION|VERTEX_REGION_\w+"
    r"|GOOGLE_(?:CLOUD_\w+|GENAI_\w+|GEMINI_BASE_URL|APPLICATION_CREDENTIALS|API_KEY)|AZURE_\w+|OPENAI_\w+"
    r"|GEMINI_(?:MODEL|CLI_HOME)|OPENCODE_CONFIG\w*|COPILOT_\w+|QWEN_HOME"
)
_NETWORK = re.compile(
    r"(?i:(?:https?|all|no)_proxy)|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE"
    r"|CODEX_CA_CERTIFICATE|GIT_SSL_CA\w+|GIT_SSH\w*|SSH_AUTH_SOCK|GNUPGHOME|GH_(?:HOST|CONFIG_DIR|TOKEN)|GITHUB_TOKEN"
)
"""How an agent, git and `gh` reach the network from this machine."""
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|HEADERS|CONTENT")
_HOLDS_A_LOGIN = re.compile(r":.*@|^[^/]*@|[?&]\w+=|sshpass|pass(?:word|phrase)", re.I)
"""A URL with a user or a query, whatever characters its password has, or a command with a password."""
_OF_ONE_LOGIN = re.compile(r"/ssh-\w+/|/agent\.\w+$|launchd|/\.ssh/agent/")
"""An SSH agent's socket that has a new name after each login."""


def carried() -> dict[str, str]:
    """The variables that are safe to write into a schedule. A secret never is."""
    present = [name for name in BASIC if name in os.environ]
    return {name: os.environ[name] for name in (*present, *_needed()) if _can_be_written(name, os.environ[name])}


def left_out(written: Collection[str], keys: Collection[str]) -> list[str]:
    """The variables that are set and may be needed, such as these `keys`, but are not among those `written`."""
    return [name for name in dict.fromkeys([*keys, *_needed()]) if os.environ.get(name) and name not in written]


def of_providers() -> list[str]:
    """The variables that are set and choose an agent's provider."""
    return [name for name in _needed() if _PROVIDER.fullmatch(name)]


def _needed() -> list[str]:
    return sorted(
        name for name, value in os.environ.items() if value and (_PROVIDER.fullmatch(name) or _NETWORK.fullmatch(name))
    )


def _can_be_written(name: str, value: str) -> bool:
    if name in BASIC or not value.isprintable():
        return value.isprintable()
    is_secret = _SECRET_NAME.search(name) or _HOLDS_A_LOGIN.search(value) or mask(value) != value
    return not is_secret and not (name == "SSH_AUTH_SOCK" and _OF_ONE_LOGIN.search(value))
