"""Finding a command, running it, and turning its errors into messages."""

import sys
from importlib import import_module

import click

from clew import errors
from clew.cli.menu import SECTIONS, help_text


class _Commands(click.Group):
    """Imports a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for commands in SECTIONS.values() for name in commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"clew.cli.commands.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        command.name = cmd_name
        return command

    def get_help(self, ctx: click.Context) -> str:
        return help_text()

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = "".join(
                f" Did you mean `{name}`?" for name in get_close_matches(args[0], self.list_commands(ctx), 1)
            )
            ctx.fail(f"There is no command called `{args[0]}`.{near}")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="clew", message="clew %(version)s")
def cli() -> None:
    """`menu` has its help."""


def dispatch() -> None:
    """Run a command. This is the one place where an error becomes a message and an exit code."""
    try:
        sys.exit(cli.main(prog_name="clew", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(errors.REFUSED)
    except click.Abort:
        sys.exit(130)
    except errors.ClewError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(errors.describe(error), errors.REFUSED)
    except Exception as error:
        _fail(f"This is a bug in clew ({type(error).__name__}). The details are in {_save_details()}", errors.BUG)


def _fail(message: str, exit_code: int) -> None:
    from clew.secrets import mask
    from clew.text import printable

    click.echo(f"clew: {printable(mask(message))}", err=True)
    sys.exit(exit_code)


def _save_details() -> str:
    import tempfile
    import traceback

    from clew.secrets import mask

    with tempfile.NamedTemporaryFile("w", prefix="clew-bug-", suffix=".txt", errors="replace", delete=False) as file:
        file.write(mask(f"{sys.argv}\n{sys.version}\n\n{traceback.format_exc()}"))
    return file.name
