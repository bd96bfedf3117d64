import shlex
import sys
from pathlib import Path

import click

from clew.cli.options import AGENT_NAME


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option("--agent", type=AGENT_NAME, help="A real agent. Default: a plain script.")
@click.option("--agent-cmd", metavar="COMMAND", help="Or any shell command that takes the prompt on its input.")
@click.option("--model", metavar="NAME", help="The model, as the agent's CLI names it.")
def command(folder: Path | None, agent: str | None, agent_cmd: str | None, model: str | None) -> int:
    """Watch a small job run, with no account.

    It copies an example project into FOLDER, or a temporary one, and runs its plan. The agent is a plain script unless
    you name a real one.
    """
    from clew.cli.views.text import say
    from clew.cli.views.watch import watching
    from clew.loop.options import Options
    from clew.loop.running import run_plan
    from clew.starting import demo

    plan, scripted = demo.lay_out(folder), not (agent or agent_cmd)
    if scripted:
        agent_cmd = demo.SCRIPTED_AGENT + (" --paced" if sys.stdout.isatty() else "")
        say(("The agent here is a plain script, not a model, and one of its attempts is wrong on purpose.", "yellow"))
        say(("The checks, the retry and the commits are real. For a real agent: clew demo --agent claude", "yellow"))
        say()
    there = f"cd {shlex.quote(str(plan.parent))} && "
    chosen = ["--agent", agent] if agent else ["--agent-cmd", str(agent_cmd)]
    with watching(again=f"clew run {shlex.join(chosen)}", there=there) as emit:
        return run_plan(plan, Options(agent=agent, agent_cmd=agent_cmd, model=model), emit).exit_code
