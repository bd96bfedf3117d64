"""The command line. Each module in `commands` is one command: it parses, calls and prints, and holds no logic."""

import sys
from importlib import import_module

import click

from clew import errors

# The summaries stand here, and not only in each command, so that `clew --help` has nothing to import.
_SECTIONS = {
    "Start": {
        "demo": "Watch a small job run, with no account.",
        "init": "Write a starter plan to fill in.",
        "plan": "Have an agent draft a plan.",
        "import": "Convert another tool's task file to a plan.",
        "lint": "Find mistakes and risks in a plan.",
        "doctor": "Check git, the plan and the agents.",
        "completion": "Print the script for tab completion.",
    },
    "Run": {
        "run": "Work through a plan, one fresh agent for each action.",
        "loop": "Repeat one prompt until a verifier passes.",
        "next": "Print the next action's prompt, to do it yourself.",
        "done": "Judge and commit the action that `next` gave out.",
        "compare": "Measure the loop against one long session.",
        "schedule": "Print a cron line, systemd timer or GitHub workflow.",
        "worker": "Do attempts for a run on another machine.",
    },
    "Steer": {
        "tell": "Answer a question, or leave a note for the agents.",
        "approve": "Approve an action or phase, or pass a human check.",
        "edit": "Edit the plan in your editor, even during a run.",
        "stop": "End the run after its current iteration.",
        "undo": "Revert an iteration, and reopen its box.",
    },
    "See": {
        "status": "Show where a plan stands.",
        "log": "List the iterations, or show one in full.",
        "report": "Report what was done, and on what evidence.",
        "board": "Watch and steer every plan from a browser.",
    },
    "Remember": {
        "memory": "Keep what the project knows, for any agent.",
        "audit": "Propose rules from what recurs in the history.",
        "rules": "List, add, activate and retire rules.",
        "insights": "Decide what one workstream should know from another.",
        "setup": "Give an agent's everyday sessions the project's memory.",
        "mcp": "Serve the memory and the plan over MCP.",
    },
    "For Verify lines": {"check": "Check a document, with no shell script."},
}


class _Commands(click.Group):
    """Imports a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for commands in _SECTIONS.values() for name in commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"clew.cli.commands.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        command.name = cmd_name
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, summary in commands.items()])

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
