import os
import shlex
import sys
from pathlib import Path

import click

from clew.cli.options import AGENT_NAME


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option("--agent", type=AGENT_NAME, help="Use a real agent. Default: a script.")
@click.option("--agent-cmd", metavar="COMMAND", help="Use a shell command as the agent. Stdin is the prompt.")
@click.option("--model", metavar="NAME", help="The model, by the name that the agent's CLI uses.")
def command(folder: Path | None, agent: str | None, agent_cmd: str | None, model: str | None) -> int:
    """Watch a small example job run. Needs no account.

    It copies an example project into FOLDER, or a temporary folder, and runs its plan. The agent is a script unless
    you name a real one.
    """
    from clew import agents
    from clew.authoring import demo
    from clew.base import config
    from clew.base.options import Options
    from clew.cli.views.text import say
    from clew.cli.views.watch import watching
    from clew.engine.running import run_plan

    if agent:  # A mistyped name must not leave a project behind.
        agents.load(agent, config.load(folder or Path(os.devnull)))
    plan, scripted = demo.create_project(folder), not (agent or agent_cmd)
    if scripted:
        agent_cmd = demo.SCRIPTED_AGENT + (" --paced" if sys.stdout.isatty() else "")
        say(("The agent here is a plain script, not a model, and one of its attempts is wrong on purpose.", "yellow"))
        say(("The checks, the retry and the commits are real. For a real agent: clew demo --agent claude", "yellow"))
        say()
    prefix = f"cd {shlex.quote(str(plan.parent))} && "
    chosen = ["--agent", agent] if agent else ["--agent-cmd", str(agent_cmd)]
    if model:
        chosen += ["--model", model]
    with watching(resume=f"clew run {shlex.join(chosen)}", prefix=prefix) as emit:
        return run_plan(plan, Options(agent=agent, agent_cmd=agent_cmd, model=model), emit).exit_code
