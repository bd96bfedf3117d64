"""`clew memory`: what the project knows."""

import sys
from typing import TYPE_CHECKING

import click

from clew.cli import options

if TYPE_CHECKING:
    from pathlib import Path

    from clew.agents.consultant import Consultant
    from clew.memory import Memory

# Spelled out here so that `--help` imports nothing; a test keeps them equal to the memory's own lists.
_LAYOUTS = ("journal", "bank", "index")
_KINDS = "log state fact architecture decision lesson dead-end blocker constraint convention preference tool entity"


_as_option = click.option(
    "--as", "name", metavar="NAME", help="As this named agent, which has files of its own. Default: $CLEW_AS."
)
_personal_option = click.option("--personal", is_flag=True, help="Use your own preferences, which reach every project.")


def _memory(name: str | None = None, personal: bool = False) -> "Memory":
    from pathlib import Path

    from clew.memory import Memory, find_root

    if personal and name:
        raise click.UsageError("Give --personal or --as, and not both.")
    return Memory.personal() if personal else Memory(find_root(Path.cwd()), agent=name)


def _consultant(root: "Path", agent: str | None, agent_cmd: str | None, model: str | None) -> "Consultant":
    from clew.agents.consultant import Consultant
    from clew.base.options import Options

    flags = Options(agent=agent, agent_cmd=agent_cmd, model=model)
    return Consultant(root, flags, tell=lambda line: click.echo(line, err=True))


def _say(*lines: str) -> None:
    from clew.base.text import printable

    for line in lines:
        click.echo(printable(line))


def _print_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2))


class _TextFriendlyGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """No option has a space in its name, so `"- a note"` and `"--force is needed"` are text."""
        return super().parse_args(ctx, [f" {a}" if a[:1] == "-" and " " in a.partition("=")[0] else a for a in args])


@click.group("memory", cls=_TextFriendlyGroup)
def command() -> None:
    """Keep what the project knows, for any agent."""


@command.command()
@click.option("--layout", type=click.Choice(_LAYOUTS), help="Default: the one in use, or else journal.")
@_as_option
def init(layout: str | None, name: str | None) -> None:
    """Make the starter files. Nothing is overwritten."""
    if made := _memory(name).init(layout):
        _say(*(f"Made {path}" for path in made), "Fill them in by hand, or run: clew memory bootstrap")
    else:
        _say("The memory already has all its files.")


@command.command()
@click.option("--for", "task", metavar="TASK", default="", help="Add the older notes that match this task.")
@click.option("--budget", type=options.COUNT, default="4000", metavar="TOKENS", help="At 4 bytes each. Default: 4000.")
@_as_option
def brief(task: str, budget: int, name: str | None) -> None:
    """Print what a fresh agent should read."""
    click.echo(_memory(name).brief(task, budget=budget), nl=False)


@command.command()
@click.argument("text")
@click.option(
    "--kind", required=True, type=click.Choice(_KINDS.split()), metavar="KIND", help=_KINDS.replace(" ", ", ")
)
@click.option("--replaces", metavar="OLD", help="Retire the entry that holds these words.")
@_as_option
@_personal_option
def add(text: str, kind: str, replaces: str | None, name: str | None, personal: bool) -> None:
    """File one entry where its kind belongs. With `-` as TEXT, read it from standard input."""
    from clew.engine.steering.remembering import remember

    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    _say(remember(_memory(name, personal), text, kind, replaces))


@command.command()
@click.argument("text")
@_as_option
@_personal_option
def resolve(text: str, name: str | None, personal: bool) -> None:
    """Retire the blocker, or any entry, that holds TEXT."""
    from clew.engine.steering.remembering import remember

    _say(remember(_memory(name, personal), text))


@command.command()
@click.argument("text")
@_as_option
@_personal_option
def confirm(text: str, name: str | None, personal: bool) -> None:
    """Say that the stale entry which holds TEXT is still true."""
    from clew.engine.steering.remembering import remember

    _say(remember(_memory(name, personal), text, confirm=True))


@command.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "limit", type=click.IntRange(1), default=5, metavar="N", help="How many hits. Default: 5.")
@click.option("--semantic/--no-semantic", default=None, help="Match by meaning too. Default: if the extra is there.")
@options.json_option
@_as_option
@_personal_option
def search(
    query: tuple[str, ...], limit: int, semantic: bool | None, as_json: bool, name: str | None, personal: bool
) -> None:
    """Find entries and passages, in logs and archives too."""
    hits = _memory(name, personal).search(" ".join(query), limit + 1, semantic=semantic)
    if as_json:
        _print_json([hit.to_json() for hit in hits[:limit]])
    else:
        _say("\n\n".join(map(str, hits[:limit])) or "Nothing in the memory matches.")
    if len(hits) > limit:
        click.echo(f"\nMore entries match. To see them, add: -n {4 * limit}", err=as_json)


@command.command()
@options.json_option
@_as_option
@_personal_option
def check(as_json: bool, name: str | None, personal: bool) -> None:
    """Find what is unsafe, too large or out of date. Exits 3 if anything is.

    Entries that may contradict each other are listed as advice, which does not change the exit code.
    """
    from clew.base.errors import BLOCKED
    from clew.base.text import count, printable

    memory = _memory(name, personal)
    findings, rivals = memory.check(), memory.rivals()
    if as_json:
        _print_json([finding._asdict() for finding in findings])
    else:
        _say(*map(str, findings))
    for rival in rivals:
        click.echo(printable(f"Advice: {rival}"), err=as_json)
    if not as_json:
        summary = f"{count(len(findings), 'finding')}." if findings else "No findings."
        if rivals:
            summary += f" {count(len(rivals), 'pair')} of entries may contradict each other."
        _say(summary if findings or rivals else "The memory is clean.")
    if findings:
        raise SystemExit(BLOCKED)


@command.command()
@click.argument("text")
def why(text: str) -> None:
    """Show the date, commit, plan and iteration that taught an entry."""
    for origin in _memory().why(text):
        commit = f"{origin.commit} {origin.subject} ({origin.author})" if origin.commit else "not committed"
        rows = {"Date": origin.date, "Commit": commit, "Plan": origin.plan}
        rows |= {"Iteration": origin.iteration, "Action": origin.action}
        _say(f"{origin.path}:{origin.line}: {origin.text}")
        _say(*(f"  {name + ':':<11}{value}" for name, value in rows.items() if value))


@command.command()
@click.option("--yes", "-y", is_flag=True, help="Apply the diff without asking.")
@options.agent_options
def curate(yes: bool, agent: str | None, agent_cmd: str | None, model: str | None) -> None:
    """Have an agent distil the logs and prune, as a diff to approve."""
    from clew.memory.upkeep import curate as job

    root = _memory().root
    click.echo("Curating a copy of the memory…", err=True)
    proposal = job.propose(root, _consultant(root, agent, agent_cmd, model), approved=yes)
    _say(proposal.diff or "Nothing to change.", *proposal.remarks)
    if not proposal.diff:
        return
    if not yes and not sys.stdin.isatty():
        job.postpone(root, proposal)
        _say("Nothing is changed yet. To apply this diff, run: clew memory curate --yes")
    elif yes or click.confirm("Apply this?"):
        job.apply(root, proposal)
        _say("Applied.")
    else:
        job.discard(root)
        _say("Nothing was changed.")


@command.command()
@click.option("--layout", type=click.Choice(_LAYOUTS), help="Default: the one in use, or else journal.")
@options.agent_options
def bootstrap(layout: str | None, agent: str | None, agent_cmd: str | None, model: str | None) -> None:
    """Fill a new memory from the codebase."""
    from clew.memory.upkeep import bootstrap as job

    root = _memory().root
    for step in job.bootstrap(root, layout, _consultant(root, agent, agent_cmd, model)):
        _say(step)


@command.command()
@options.agent_options
@_as_option
def handoff(name: str | None, agent: str | None, agent_cmd: str | None, model: str | None) -> None:
    """Test whether a stranger could carry on. Exits 3 if not."""
    from clew.base.errors import BLOCKED
    from clew.memory.upkeep import handoff as job

    memory = _memory(name)
    answers = job.handoff(memory, _consultant(memory.root, agent, agent_cmd, model))
    _say(*(f"{'GAP' if a.gap else 'ok ':<4} {a.topic}: {a.gap or a.stated}" for a in answers))
    if gaps := [answer.topic for answer in answers if answer.gap]:
        _say(f"A stranger could not carry on. Missing: {', '.join(dict.fromkeys(gaps))}.")
        raise SystemExit(BLOCKED)
    _say("A stranger could carry on.")


@command.command(hidden=True)
@click.argument("event", type=click.Choice(["start", "stop"]))
@click.option("--cursor", is_flag=True)
def hook(event: str, cursor: bool) -> None:
    """What the hooks from `clew setup` run."""
    from clew.memory.sessions import hooks

    click.echo(hooks.run(event, cursor=cursor))
