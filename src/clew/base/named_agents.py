"""The names of agents: those that clew knows, and those that the settings add as `agents.NAME`."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import one_line

BUILT_IN = ("claude", "codex", "gemini", "opencode", "copilot", "cursor", "qwen")
"""In order of preference. `agents/registry.py` has their back ends."""


class NamedAgent(NamedTuple):
    """One entry of the `agents` setting. With neither command, it adds flags to a built-in agent."""

    acp: str | None = None
    """A shell command that speaks the Agent Client Protocol."""
    command: str | None = None
    """A shell command that reads a prompt and prints a report."""
    args: tuple[str, ...] = ()


def read(path: Path, table: object) -> dict[str, NamedAgent]:
    """The `agents` table of the settings file at `path`. Names are in lower case, as flags and plans have them."""
    if not isinstance(table, dict):
        fix = 'Write `agents.NAME.acp = "COMMAND"` or `agents.NAME.command = "COMMAND"`. To choose one, set `agent`.'
        raise ClewError(f"{path}: `agents` must be a table of agents.", fix)
    names = [name.lower() for name in table]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ClewError(f"{path}: `agents` has `{one_line(twice, 60)}` twice.", "Capitals do not tell names apart.")
    return {name.lower(): _entry(path, name.lower(), entry) for name, entry in table.items()}


def _entry(path: Path, name: str, entry: object) -> NamedAgent:
    setting = f"{path}: `agents.{one_line(name, 60)}"
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ClewError(f"{setting}` cannot be an agent's name.", "Use letters, digits, `-`, `_` and `.`.")
    if not isinstance(entry, dict):
        fix = f'Write `agents.{name}.acp = "COMMAND"` or `agents.{name}.command = "COMMAND"`.'
        raise ClewError(f"{setting}` must be a table.", fix)
    if unknown := min(entry.keys() - set(NamedAgent._fields), default=None):
        dotted = f'Put a name with a dot in quotes: agents."{name}.{one_line(unknown, 60)}".'
        fix = dotted if isinstance(entry[unknown], dict) else "Use acp, command or args."
        raise ClewError(f"{setting}` has no setting called `{one_line(unknown, 60)}`.", fix)
    commands = {}
    for key in entry.keys() & {"acp", "command"}:
        if not isinstance(command := entry[key], str) or not command.strip() or "\0" in command:
            raise ClewError(f"{setting}.{key}` must be a shell command in quotes.")
        commands[key] = command
    if len(commands) > 1:
        raise ClewError(f"{setting}` has both `acp` and `command`.", "Keep only one.")
    if commands and "args" in entry:
        raise ClewError(f"{setting}.args` is only for a built-in agent.", "Put the flags in the command.")
    if not commands and name not in BUILT_IN:
        raise ClewError(f"{setting}` needs `acp` or `command`.", f"Only these can do without: {', '.join(BUILT_IN)}.")
    if (args := _words(entry.get("args", []))) is None:
        raise ClewError(f'{setting}.args` must be a list of flags, such as ["--add-dir", "../lib"].')
    return NamedAgent(commands.get("acp"), commands.get("command"), args)


def _words(value: object) -> tuple[str, ...] | None:
    """A list of words, or one text that is split as a shell would."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        return None
    is_valid = isinstance(words, list) and all(isinstance(word, str) and "\0" not in word for word in words)
    return tuple(words) if is_valid and isinstance(words, list) else None
