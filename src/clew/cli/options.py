"""Options and value types that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from clew import units

_Command = TypeVar("_Command", bound=Callable[..., Any])

AGENT_NAME = click.Choice(["claude", "codex", "gemini", "opencode"])


class _Amount(click.ParamType[float]):
    def __init__(self, name: str, parse: Callable[[str], float | None], example: str) -> None:
        self.name = name
        self._parse = parse
        self._example = example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        amount = self._parse(str(value))
        if amount is None:
            self.fail(f"{value!r} is not like {self._example}.", param, ctx)
        return amount


DURATION = _Amount("time", units.parse_duration, "90s, 30m or 2h")
DOLLARS = _Amount("dollars", units.parse_dollars, "5 or 0.25")
COUNT = _Amount("n", units.parse_count, "20, 500k or 2M")
ITERATION = _Amount("n", units.parse_count, "7, the number that `clew log` gives an iteration")
SHARE = _Amount("percent", units.parse_share, "20%")


def plan_argument(command: _Command) -> _Command:
    return click.argument("plan", default="PRD.md", type=click.Path(dir_okay=False, path_type=Path))(command)


def plan_option(command: _Command) -> _Command:
    """For a command whose arguments are something else."""
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option("--plan", type=path, help="The plan. Default: the one that ran last, or PRD.md.")(command)


def agent_options(command: _Command) -> _Command:
    """Adds `agent`, `agent_cmd` and `model`."""
    options = (
        click.option("--model", metavar="NAME", help="The model, as the agent's CLI names it."),
        click.option("--agent-cmd", metavar="COMMAND", help="Any shell command that takes the prompt on its input."),
        click.option("--agent", type=AGENT_NAME, help="Default: the configured one, else the first on PATH."),
    )
    for option in options:
        command = option(command)
    return command


def json_option(command: _Command) -> _Command:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)


def run_options(command: _Command) -> _Command:
    """The limits and safeguards that `run` and `loop` share. `clew.cli.running.options_from` reads them."""
    options = (
        click.option("--fallback", type=AGENT_NAME, help="The agent to use while the first is unavailable."),
        click.option("--reviewer", type=AGENT_NAME, help="The agent that reviews. Default: the one that works."),
        click.option("--review", is_flag=True, help="Send every action to the reviewer."),
        click.option("--max-cost", type=DOLLARS, help="Stop when this run has spent this much."),
        click.option("--max-tokens", type=COUNT, help="Stop when this run has used this many tokens."),
        click.option("--max-time", type=DURATION, help="Stop after this long, such as 8h."),
        click.option("--deadline", metavar="HH:MM", help="Stop when the clock next shows this time."),
        click.option("--timeout", type=DURATION, help="For each agent call or check. Default: 30m."),
        click.option("--reserve", type=SHARE, help="Leave this much of a subscription's quota unused."),
        click.option("--allow-overage", is_flag=True, help="Go on into a subscription's paid overage."),
        click.option("--sandbox", is_flag=True, help="Let agents and checks write only to the work tree."),
        click.option("--allow-red", is_flag=True, help="Start although a gate fails. It binds once it has passed."),
        click.option("--json", "as_json", is_flag=True, help="Print events as JSON, one on each line."),
    )
    for option in reversed(options):
        command = option(command)
    return agent_options(command)
