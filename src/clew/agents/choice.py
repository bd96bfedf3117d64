"""Finding the agent to use."""

import re
import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from clew.agents.agent import Agent
from clew.agents.model import Probe
from clew.config import Config
from clew.errors import UNAVAILABLE, ClewError
from clew.process import Excerpt, Guardian
from clew.text import one_line

NAMES = ("claude", "codex", "gemini", "opencode")
_ANY_COMMAND = "--agent-cmd 'ANY SHELL COMMAND'"


def installed() -> list[str]:
    return [name for name in NAMES if shutil.which(name)]


def choose(name: str | None, command: str | None, config: Config) -> Agent:
    """The agent that a flag names, else the configured one, else the first on PATH. Starts no process."""
    if name is not None and command is not None:
        raise ClewError("--agent and --agent-cmd each choose the agent.", "Give only one of them.")
    if name is None and command is None:
        name, command = config.agent, config.agent_cmd
        if name is not None and command is not None:
            raise ClewError("The settings have both `agent` and `agent_cmd`.", "Keep only one in config.toml.")
    if command is None:
        return _first() if name is None else _named(name.strip().lower())
    if not command.strip():
        raise ClewError("The agent's command is empty.", f"Give one, as in {_ANY_COMMAND}.")
    from clew.agents.command import Command

    return Command(command)


def probe(agent: Agent) -> Probe:
    """Ask a CLI for its version and whether it is logged in. No model is called."""
    if agent.name not in NAMES:
        return Probe(None, None)
    with Guardian() as guardian:

        def run(arguments: Sequence[str]) -> tuple[int, str]:
            output = Excerpt(20_000, 0)
            ended = guardian.run([agent.name, *arguments], cwd=Path.cwd(), timeout=60, stdout=output.write)
            return ended.code, output.text()

        code, output = run(["--version"])
        if code:
            return Probe(None, None)
        version = re.search(r"\d+\.\d+\.\d+[\w.+-]*", output)
        return Probe(version[0] if version else None, agent.logged_in(run))


def _load(name: str) -> Agent:
    agent: Agent = import_module(f"clew.agents.{name}").AGENT
    return agent


def _first() -> Agent:
    if names := installed():
        return _load(names[0])
    ways = "".join(f"  {_load(name).install}\n" for name in NAMES)
    raise ClewError(
        f"No agent is installed: none of {', '.join(NAMES)} is on PATH.",
        f"Install one:\n{ways}Or use another program, with {_ANY_COMMAND}.",
        exit_code=UNAVAILABLE,
    )


def _named(name: str) -> Agent:
    if name not in NAMES:
        from difflib import get_close_matches

        near = get_close_matches(name, NAMES, n=1)
        fix = f"Did you mean `{near[0]}`?" if near else f"Choose from {', '.join(NAMES)}, or use {_ANY_COMMAND}."
        raise ClewError(f"There is no agent called `{one_line(name, 60)}`.", fix)
    agent = _load(name)
    if not shutil.which(name):
        others = "".join(f"\nOr use --agent {other}, which is installed." for other in installed()[:1])
        cause = f"{agent.label} is not installed: `{name}` is not on PATH."
        raise ClewError(cause, f"Install it: {agent.install}{others}", exit_code=UNAVAILABLE)
    return agent
