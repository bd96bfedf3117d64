"""The agent back ends by name, and choosing one of them."""

from collections.abc import Callable
from importlib import import_module

from clew.agents.agent import Agent
from clew.base.config import Config
from clew.base.errors import UNAVAILABLE, ClewError
from clew.base.text import one_line

_ANY_COMMAND = "--agent-cmd 'ANY SHELL COMMAND'"


def _in_module(module: str) -> Callable[[], Agent]:
    return lambda: import_module(module).AGENT


# In order of preference. A module is imported only when its back end is first needed.
_BACK_ENDS: dict[str, Callable[[], Agent]] = {
    "claude": _in_module("clew.agents.claude"),
    "codex": _in_module("clew.agents.codex"),
    "gemini": _in_module("clew.agents.gemini"),
    "opencode": _in_module("clew.agents.opencode"),
}


def register(name: str, loader: Callable[[], Agent]) -> None:
    """Add a back end. `loader` is called each time that it is needed, and returns an Agent with this name."""
    _BACK_ENDS[name] = loader


def names() -> list[str]:
    return list(_BACK_ENDS)


def load(name: str) -> Agent:
    """The back end with this name, whether or not it is installed."""
    if name not in _BACK_ENDS:
        from difflib import get_close_matches

        near = get_close_matches(name, names(), n=1)
        fix = f"Did you mean `{near[0]}`?" if near else f"Choose from {', '.join(names())}, or use {_ANY_COMMAND}."
        raise ClewError(f"There is no agent called `{one_line(name, 60)}`.", fix)
    return _BACK_ENDS[name]()


def installed() -> list[str]:
    return [name for name in _BACK_ENDS if not load(name).why_not_installed()]


def choose(name: str | None, command: str | None, config: Config) -> Agent:
    """The agent that a flag names, else the configured one, else the first that is installed. Starts no process."""
    if name is not None and command is not None:
        raise ClewError("--agent and --agent-cmd each choose the agent.", "Give only one of them.")
    if name is None and command is None:
        name, command = config.agent, config.agent_cmd
        if name is not None and command is not None:
            raise ClewError("The settings have both `agent` and `agent_cmd`.", "Keep only one in config.toml.")
    if command is None:
        return _first_installed() if name is None else _require_installed(load(name.strip().lower()))
    if not command.strip():
        raise ClewError("The agent's command is empty.", f"Give one, as in {_ANY_COMMAND}.")
    from clew.agents.command import CommandAgent

    return CommandAgent(command)


def _first_installed() -> Agent:
    for agent in map(load, _BACK_ENDS):
        if not agent.why_not_installed():
            return agent
    commands = "".join(f"  {load(name).install}\n" for name in _BACK_ENDS)
    raise ClewError(
        f"No agent is installed: clew looked for {', '.join(_BACK_ENDS)}.",
        f"Install one:\n{commands}Or use another program, with {_ANY_COMMAND}.",
        exit_code=UNAVAILABLE,
    )


def _require_installed(agent: Agent) -> Agent:
    if reason := agent.why_not_installed():
        fix = f"Install it: {agent.install}"
        if others := installed():
            fix += f"\nOr use --agent {others[0]}, which is installed."
        raise ClewError(f"{agent.label} is not installed: {reason}.", fix, exit_code=UNAVAILABLE)
    return agent
