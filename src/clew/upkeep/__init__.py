"""The memory's jobs that call an agent: `curate`, `bootstrap` and `handoff`. The runner checks whatever it says."""

from pathlib import Path
from typing import NamedTuple

from clew import agents, config
from clew.secrets import mask


class Consultant(NamedTuple):
    """The agent that the flags or settings name. It is looked for only when there is something to ask."""

    root: Path
    name: str | None = None
    command: str | None = None
    model: str | None = None

    @property
    def is_chosen(self) -> bool:
        settings = config.load(self.root)
        return any((self.name, self.command, settings.agent, settings.agent_cmd))

    def ask(self, prompt: str, *, role: str, cwd: Path, access: str = "read") -> str:
        settings = config.load(self.root)
        agent = agents.choose(self.name, self.command, settings)
        # The configured model belongs to the configured agent.
        other = self.command or (self.name and settings.agent not in (None, self.name))
        model = self.model or (None if other else settings.model)
        timeout = settings.timeout or 1800.0
        return agents.ask(agent, mask(prompt), role=role, cwd=cwd, access=access, model=model, timeout=timeout).text
