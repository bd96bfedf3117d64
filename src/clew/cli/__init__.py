"""The command line. Each module in `commands` is one command: it parses, calls and prints, and holds no logic."""

import os
import sys
from importlib import import_module

import click

from clew import errors

_SECTIONS = {
    "Start": ("demo", "init", "plan", "import", "lint", "doctor", "completion"),
    "Run": ("run", "loop", "next", "done", "compare", "schedule", "worker"),
    "Steer": ("tell", "approve", "edit", "stop", "undo"),
    "See": ("status", "log", "report", "board"),
    "Remember": ("memory", "audit", "rules", "insights", "setup", "mcp"),
    "For Verify lines": ("check",),
}


class _Commands(click.Group):
    """Imports a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
        return sorted(name.removesuffix(".py").rstrip("_") for name in names if name[0].isalpha())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"clew.cli.commands.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            rows = [(name.ljust(10), c.get_short_help_str(formatter.width - 16)) for name, c in commands.items()]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="clew", message="clew %(version)s")
def cli() -> None:
    """Finish a job too long for any agent's context: one markdown plan, and a fresh agent for each action."""


def main() -> None:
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
