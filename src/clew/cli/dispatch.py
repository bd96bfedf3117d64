"""Finding a command, running it, and turning its errors into messages."""

import gc
import sys
from importlib import import_module

import click

from clew.base import errors

# The summaries are here so that `clew --help` need not import every command.
_SECTIONS = {
    "Start": {
        "demo": "Watch a small example job run. Needs no account.",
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
        "next": "Print the next action's prompt, so you can do it yourself.",
        "done": "Check and commit the action that `next` started.",
        "compare": "Compare fresh agents with one long session.",
        "schedule": "Print a cron line, systemd timer or GitHub workflow.",
        "worker": "Work for runs that were started on other machines.",
    },
    "Steer": {
        "tell": "Answer a question, or leave a note for the agents.",
        "approve": "Approve an action or phase, or pass a human check.",
        "edit": "Edit the plan in your editor, even during a run.",
        "stop": "End the run after its current iteration.",
        "undo": "Revert an iteration, and untick its box.",
    },
    "See": {
        "status": "Show where a plan stands.",
        "log": "List the iterations, or show one in full.",
        "report": "Report what changed, and on what evidence.",
        "ship": "Make a branch to review, without the bookkeeping.",
        "board": "Watch and steer every plan from a browser.",
    },
    "Remember": {
        "memory": "Read and update the project's memory.",
        "audit": "Propose rules from patterns in the git history.",
        "rules": "List, add, activate and retire rules.",
        "insights": "Review lessons that apply across workstreams.",
        "setup": "Give the project's memory to an agent's own sessions.",
        "mcp": "Serve the memory and the plan over MCP.",
    },
    "Documents": {
        "check": "Check a document without writing a shell script.",
        "text": "Print the text of a PDF, an Office file or a web page.",
    },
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

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by section, and then the options, all in one pair of columns."""
        options = dict(filter(None, (option.get_help_record(ctx) for option in self.get_params(ctx))))
        width = max(map(len, self.list_commands(ctx)))
        for title, entries in (_SECTIONS | {"Options": options}).items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in entries.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0], self.list_commands(ctx), 1)
            hint = f" Did you mean `{near[0]}`?" if near else ""
            ctx.fail(f"There is no command called `{args[0]}`.{hint}")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="clew", message="clew %(version)s", help="Show the version.")
@click.help_option("-h", "--help", help="Show this help. After a command, show that command's help.")
def cli() -> None:
    """Finish a job too long for any agent's context: one markdown plan, and a fresh agent for each action."""


def main() -> None:
    """Run a command. This is the one place where an error becomes a message and an exit code."""
    gc.set_threshold(50_000)  # By default Python would look for garbage some hundred times while modules load.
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
    finally:
        gc.freeze()  # Or it would look once more, through everything, on the way out.


def _fail(message: str, exit_code: int) -> None:
    from clew.base.secrets import mask
    from clew.base.text import printable

    click.echo(f"clew: {printable(mask(message))}", err=True)
    sys.exit(exit_code)


def _save_details() -> str:
    """Write the current traceback to a temporary file, and return its path."""
    import tempfile
    import traceback

    from clew.base.secrets import mask

    with tempfile.NamedTemporaryFile("w", prefix="clew-bug-", suffix=".txt", errors="replace", delete=False) as file:
        file.write(mask(f"{sys.argv}\n{sys.version}\n\n{traceback.format_exc()}"))
    return file.name
