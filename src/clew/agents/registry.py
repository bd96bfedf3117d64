"""The agent back ends by name, and choosing one of them."""

from collections.abc import Callable
from copy import copy
from importlib import import_module

from clew.agents.agent import Agent
from clew.base.config import Config
from clew.base.errors import UNAVAILABLE, ClewError
from clew.base.named_agents import NamedAgent
from clew.base.text import one_line

_ANY_COMMAND = "--agent-cmd 'ANY SHELL COMMAND'"


def _in_module(module: str, name: str = "AGENT") -> Callable[[], Agent]:
    return lambda: getattr(import_module(module), name)


# In order of preference. A module is imported only when its back end is first needed.
_BACK_ENDS: dict[str, Callable[[], Agent]] = {
    "claude": _in_module("clew.agents.claude"),
    "codex": _in_module("clew.agents.codex"),
    "gemini": _in_module("clew.agents.gemini"),
    "opencode": _in_module("clew.agents.opencode"),
    "copilot": _in_module("clew.agents.acp.known", "COPILOT"),
    "cursor": _in_module("clew.agents.acp.known", "CURSOR"),
    "qwen": _in_module("clew.agents.acp.known", "QWEN"),
}


def register(name: str, loader: Callable[[], Agent]) -> None:
    """Add a back end. `loader` is called each time that it is needed, and returns an Agent with this name."""
    _BACK_ENDS[name] = loader


def names(config: Config | None = None) -> list[str]:
    """The built-in agents, and then those that `config` names."""
    return list(dict.fromkeys([*_BACK_ENDS, *(config.agents if config else ())]))


def load(name: str, config: Config | None = None) -> Agent:
    """The agent with this name, whether or not it is installed. One in `config` can replace a built-in one."""
    if name not in (known := names(config)):
        from difflib import get_close_matches

        near = get_close_matches(name, known, n=1)
        fix = f"Choose from {', '.join(known)}, name it in the settings as agents.NAME.acp, or use {_ANY_COMMAND}."
        if "," in name:
            near, fix = [], "Give one name. A list for retries goes in the plan, as Agent: `cheap`, `strong`."
        raise ClewError(
            f"There is no agent called `{one_line(name, 60)}`.", f"Did you mean `{near[0]}`?" if near else fix
        )
    named = (config.agents if config else {}).get(name, NamedAgent())
    if named.acp:
        from clew.agents.acp.backend import NamedAcpAgent

        return NamedAcpAgent(name, named.acp, list(map(load, _BACK_ENDS)))
    if named.command:
        from clew.agents.command import CommandAgent

        return CommandAgent(named.command, name)
    agent = _BACK_ENDS[name]()
    if named.args:
        agent = copy(agent)
        agent.extra_args = named.args
    return agent


def installed(config: Config | None = None) -> list[str]:
    return [name for name in names(config) if not load(name, config).why_not_installed()]


def choose(name: str | None, command: str | None, config: Config) -> Agent:
    """The agent that a flag names, else the configured one, else the first that is installed. Starts no process."""
    if name is not None and command is not None:
        raise ClewError("--agent and --agent-cmd each choose the agent.", "Give only one of them.")
    if name is None and command is None:
        name, command = config.agent, config.agent_cmd
        if name is not None and command is not None:
            raise ClewError("The settings have both `agent` and `agent_cmd`.", "Keep only one in config.toml.")
    if command is None:
        return _first_installed(config) if name is None else _require_installed(name.strip().lower(), config)
    if not command.strip():
        raise ClewError("The agent's command is empty.", f"Give one, as in {_ANY_COMMAND}.")
    from clew.agents.command import CommandAgent

    return CommandAgent(command)


def require_known(config: Config, *flags: str | None) -> None:
    """Refuse a mistyped name among these flags' values or in the settings, whether or not anything is installed."""
    for name in filter(None, (*flags, config.agent, config.reviewer, config.fallback)):
        load(name.strip().lower(), config)


def _first_installed(config: Config) -> Agent:
    """One that the settings add is never chosen unasked, since it may be meant only as a reviewer."""
    for name in _BACK_ENDS:
        if not (agent := load(name, config)).why_not_installed():
            return agent
    commands = "".join(f"  {load(name).install}\n" for name in _BACK_ENDS)
    fix = f"Install one:\n{commands}Or use another program, with {_ANY_COMMAND}."
    for name in _BACK_ENDS:
        if extra := load(name).missing_extra():
            fix = f"{extra.cause} {extra.fix}"
    if named := [name for name in config.agents if name not in _BACK_ENDS]:
        fix = f"To use one that the settings name, add --agent {' or '.join(named)}."
    raise ClewError(f"No agent is installed: clew looked for {', '.join(_BACK_ENDS)}.", fix, exit_code=UNAVAILABLE)


def _require_installed(name: str, config: Config) -> Agent:
    agent = load(name, config)
    if extra := agent.missing_extra():
        raise extra
    if reason := agent.why_not_installed():
        fix = f"Install it: {agent.install}"
        if others := installed():
            fix += f"\nOr use --agent {others[0]}, which is installed."
        raise ClewError(f"{agent.label} is not installed: {reason}.", fix, exit_code=UNAVAILABLE)
    return agent
