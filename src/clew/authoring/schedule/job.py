"""What a schedule is to run: the command, its time, and the agents that it will need."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clew import agents
from clew.agents.caller import Caller
from clew.base import config, ladder
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.files import read_bytes
from clew.base.options import Options
from clew.base.secrets import mask
from clew.base.stopping import StopSwitch
from clew.base.text import path_slug
from clew.plan import PlanFile
from clew.repo.git import Repo

DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


@dataclass
class ScheduledRun:
    """A clew command, and when and where to run it."""

    repo: Repo
    folder: Path
    arguments: list[str]
    """What follows `clew`."""
    hour: int
    minute: int
    day: str | None
    """None for every day."""
    agents: list[agents.Agent]
    """The agents that it will call by name."""
    command: str | None
    """The shell command that it uses as its agent, if any."""
    is_sandboxed: bool = False
    opens_pull_request: bool = False
    warnings: list[str] = field(default_factory=list)
    """Why the run would be refused as things are now."""

    @property
    def keys(self) -> list[str]:
        """The names of the variables from which its agents read API keys."""
        return list(dict.fromkeys(key for agent in self.agents for key in agent.key_variables))

    @property
    def name(self) -> str:
        files = [path_slug(word, 40) for word in self.arguments[1:] if word.lower().endswith(".md")][:1]
        return "-".join([self.arguments[0], *files])

    @property
    def cron_time(self) -> str:
        return f"{self.minute} {self.hour} * * {DAYS.index(self.day) if self.day else '*'}"


def job_for(arguments: list[str], at: str, day: str | None, given: Mapping[str, Any]) -> ScheduledRun:
    """Check a command and a time, and describe the job. `given` is the command's parameters, as click parsed them."""
    if not (time := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at.strip())):
        raise ClewError(f"--at {at} is not a time of day.", "Write it as 02:30.")
    repo = Repo.open(Path.cwd())
    if not all(word.isprintable() for word in (*arguments, str(Path.cwd()))):
        raise ClewError("A schedule cannot hold a line break or a control character.", "Put the command in a script.")
    if mask(line := " ".join(arguments)) != line:
        raise ClewError("The command holds a secret, which a schedule would store as plain text.", "Use a script.")
    settings = config.load(repo.root)
    command = given.get("agent_cmd") or (None if given.get("agent") else settings.agent_cmd)
    day = day or ("mon" if arguments[0] == "audit" else None)
    called = [agents.load(name, settings) for name in _agents(arguments[0], given, settings)]
    job = ScheduledRun(repo, Path.cwd(), arguments, int(time[1]), int(time[2]), day, called, command)
    job.is_sandboxed, job.opens_pull_request = bool(given.get("sandbox") or settings.sandbox), bool(given.get("pr"))
    job.warnings = _budget_faults(job, given, settings)
    return job


def _budget_faults(job: ScheduledRun, given: Mapping[str, Any], settings: config.Config) -> list[str]:
    caller = Caller(Options(model=given.get("model")), settings, Events(), StopSwitch())
    model = PlanFile.read(given["plan"]).outline.fields.model if job.arguments[0] == "run" else None
    budgets = {"cost": given.get("max_cost") is not None, "tokens": given.get("max_tokens") is not None}
    try:
        for agent in (*job.agents, *([agents.choose(None, job.command, settings)] if job.command else [])):
            caller.require_usage(agent, model, **budgets)
    except ClewError as error:
        return [f"As things are, the run would be refused. {error.cause} {error.fix}"]
    return []


def _agents(kind: str, given: Mapping[str, Any], settings: config.Config) -> list[str]:
    """The agents that the command will use: from its flags, else the plan, else the settings."""
    if kind == "audit":  # With nobody to ask, an audit uses an agent only if one is named.
        unused = given.get("no_agent") or given.get("agent_cmd")
        return [name for name in [given.get("agent") or settings.agent] if name and not unused]
    usual = None if settings.agent_cmd else settings.agent or next(iter(agents.installed()), "claude")
    names = [usual]
    if kind == "run":
        plan = PlanFile.read(given["plan"])
        lists = [plan.outline.fields.agent or usual, *(part.fields.agent for part in plan.keyed.values())]
        planned = (name for listed in lists for name in ladder.rungs(listed))
        names = [name if name in agents.names(settings) else usual for name in planned]
    else:
        read_bytes(given["file"])  # Fail now if the prompt is missing.
    if given.get("agent") or given.get("agent_cmd"):
        names = [given.get("agent")]
    names += [given.get("reviewer") or settings.reviewer, given.get("fallback") or settings.fallback]
    return list(dict.fromkeys(name.strip().lower() for name in names if name))
