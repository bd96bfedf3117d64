"""Options and value types that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from clew.base import ladder, units

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_Command = TypeVar("_Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)


class _Amount(click.ParamType[float]):
    """A number as people write it, such as `30m` or `500k`."""

    def __init__(self, name: str, parse: Callable[[str], float | None], expected: str) -> None:
        self.name = name
        self._parse = parse
        self._expected = expected

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        amount = self._parse(str(value))
        if amount is None:
            self.fail(f"{value!r} is not {self._expected}.", param, ctx)
        return amount


class _AgentName(click.ParamType[str]):
    """Any name is taken here, since a worker finds the settings that define it only once it has cloned them."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not (name := str(value).strip().lower()):
            self.fail("It needs an agent's name, such as claude.", param, ctx)
        return name

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        from clew.base.config import agent_names

        return [CompletionItem(name) for name in agent_names(Path.cwd()) if name.startswith(incomplete)]


AGENT_NAME = _AgentName()
DURATION = _Amount("time", units.parse_duration, "a length of time, such as 90s, 30m or 2h")
DOLLARS = _Amount("dollars", units.parse_dollars, "an amount in dollars, such as 5 or 0.25")
COUNT = _Amount("n", units.parse_count, "a whole number, such as 20, 500k or 2M")
ITERATION = _Amount("n", units.parse_count, "an iteration's number. `clew log` lists them")
SHARE = _Amount("percent", units.parse_share, "a percentage below 100, such as 20%")


plan_argument = click.argument("plan", default="PRD.md", type=FILE)
last_plan_argument = click.argument("plan", required=False, type=FILE)
"""For a command that defaults to the plan that ran last."""
plan_option = click.option("--plan", type=FILE, help="The plan. Default: the one that ran last, or PRD.md.")
"""The same, for a command that has other arguments."""
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _name_the_agent(_context: click.Context, _option: click.Parameter, value: str | None) -> None:
    """Through the variable, so that `clew memory` has the same name when the run's agent calls it."""
    if value is not None:
        os.environ["CLEW_AS"] = value


def _efforts(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not ladder.read_efforts(value):
        raise click.BadParameter(f"{value!r} is not low, medium, high or max, or a list such as low,high.")
    return value


effort_option = click.option(
    "--effort",
    metavar="LEVEL",
    callback=_efforts,
    help="low, medium, high or max. In a list, each retry takes the next.",
)


_AGENT_HELP = (
    "claude, codex, gemini, opencode, copilot, cursor, qwen, or one that the settings name."
    " Default: the configured one, or the first on PATH."
)


def agent_options(command: _Command) -> _Command:
    """Adds `--agent`, `--agent-cmd` and `--model`."""
    options = (
        click.option("--model", metavar="NAME", help="The model, as its CLI names it. Retries climb a list: a,b."),
        click.option("--agent-cmd", metavar="COMMAND", help="Use a shell command as the agent. Stdin is the prompt."),
        click.option("--agent", type=AGENT_NAME, help=_AGENT_HELP),
    )
    for option in options:
        command = option(command)
    return command


def run_options(command: _Command) -> _Command:
    """The limits and safeguards that `run` and `loop` share. `clew.cli.running.options_from` reads them."""
    options = (
        effort_option,
        click.option("--fallback", type=AGENT_NAME, help="The agent to use while the first is unavailable."),
        click.option("--reviewer", type=AGENT_NAME, help="The agent that reviews. Default: the working agent."),
        click.option("--review", is_flag=True, help="Send every action to the reviewer."),
        click.option("--max-cost", type=DOLLARS, help="Stop when this run has spent this much."),
        click.option("--max-tokens", type=COUNT, help="Stop when this run has used this many tokens."),
        click.option("--max-time", type=DURATION, help="Stop after this long, such as 8h."),
        click.option("--deadline", metavar="HH:MM", help="Stop at this time of day."),
        click.option("--timeout", type=DURATION, help="The time limit for each agent call or check. Default: 30m."),
        click.option("--reserve", type=SHARE, help="Leave this much of a subscription's quota unused."),
        click.option("--allow-overage", is_flag=True, help="Continue past a subscription's quota, at extra cost."),
        click.option("--sandbox", is_flag=True, help="Let agents and checks write only to the work tree."),
        click.option("--allow-red", is_flag=True, help="Start even if a gate fails. It is enforced once it passes."),
        click.option(
            "--as",
            metavar="NAME",
            expose_value=False,
            callback=_name_the_agent,
            help="Use this named agent's memory too. Default: $CLEW_AS.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print events as JSON, one per line."),
    )
    for option in reversed(options):
        command = option(command)
    return agent_options(command)
