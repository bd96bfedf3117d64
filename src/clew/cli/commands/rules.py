import click

from clew.cli.options import json_option


@click.group("rules", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, add, activate and retire the rules that prompts carry."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)
    context.default_map = {"list": {"as_json": as_json}}  # `--json` may come before `list`.


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each rule, with its uses and their outcomes. This is the default."""
    from clew.cli.views.learning import print_json, show_rules
    from clew.learning import rulebook, shelf

    uses = rulebook.listing(shelf.project_root())
    print_json([use.to_json() for use in uses]) if as_json else show_rules(uses)


@command.command()
@click.argument("text")
@click.option("--name", metavar="NAME", help="Default: its first words.")
@click.option("--path", "paths", metavar="GLOB", multiple=True, help="Load it for these files. May repeat.")
@click.option("--keyword", "keywords", metavar="WORD", multiple=True, help="Load it for this word. May repeat.")
def add(text: str, name: str | None, paths: tuple[str, ...], keywords: tuple[str, ...]) -> None:
    """Add an active rule. With no path and no keyword, every prompt carries it."""
    from clew.cli.views.text import say
    from clew.learning import rulebook, shelf

    say(rulebook.add(shelf.project_root(), text, name=name, paths=paths, keywords=keywords))


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def activate(names: tuple[str, ...]) -> None:
    """Put rules into prompts. The start of a name will do."""
    _set(names, "active")


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def retire(names: tuple[str, ...]) -> None:
    """Take rules out of prompts, or turn down proposed ones."""
    _set(names, "retired")


def _set(names: tuple[str, ...], status: str) -> None:
    from clew.cli.views.text import say
    from clew.learning import rulebook, shelf

    for name in names:
        say(rulebook.set_status(shelf.project_root(), name, status))
