import click

from clew.cli.options import json_option


@click.group("rules", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, add, activate and retire rules.

    A rule is a standing instruction that clew adds to the prompt of each action that it applies to.
    """
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)
    context.default_map = {"list": {"as_json": as_json}}  # `--json` may come before `list`.


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the rules, with how often each was used and the results. This is the default."""
    from clew.cli.views.learning import show_rules
    from clew.cli.views.text import print_json
    from clew.learning import rule_files, rulebook

    root = rule_files.project_root()
    uses, faults = rulebook.listing(root), rulebook.faults(root)
    if as_json:
        print_json([use.to_json() for use in uses])
    elif uses or not faults:
        show_rules(uses)
    rule_files.refuse(faults)


@command.command()
@click.argument("text")
@click.option("--name", metavar="NAME", help="The rule's name. Default: its first words.")
@click.option("--path", "paths", metavar="GLOB", multiple=True, help="Use it for these files. Repeatable.")
@click.option("--keyword", "keywords", metavar="WORD", multiple=True, help="Use it for this word. Repeatable.")
def add(text: str, name: str | None, paths: tuple[str, ...], keywords: tuple[str, ...]) -> None:
    """Add an active rule, for every action unless you give --path or --keyword."""
    from clew.cli.views.text import say
    from clew.learning import rule_files, rulebook

    say(rulebook.add(rule_files.project_root(), text, name=name, paths=paths, keywords=keywords))


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def activate(names: tuple[str, ...]) -> None:
    """Start using rules in prompts. The start of a name is enough."""
    _set_status(names, "active")


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def retire(names: tuple[str, ...]) -> None:
    """Stop using rules, or reject proposed ones."""
    _set_status(names, "retired")


def _set_status(names: tuple[str, ...], status: str) -> None:
    from clew.cli.views.text import say
    from clew.learning import rule_files, rulebook

    for name in names:
        say(rulebook.set_status(rule_files.project_root(), name, status))
