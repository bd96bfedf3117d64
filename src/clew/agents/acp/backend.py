"""The back end for an agent that speaks the protocol."""

import json
import sys
from abc import abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from clew.agents.acp.events import AcpStream
from clew.agents.acp.terms import SessionTerms
from clew.agents.agent import Agent
from clew.agents.cli_agent import CliAgent, Launch, RunCli
from clew.agents.command import launch_command
from clew.agents.model import Outage, Probe, Request
from clew.agents.stream import Stream
from clew.base.errors import ClewError, missing_extra
from clew.base.process import Guardian


class AcpAgent(CliAgent):
    extra = "acp"
    effort_control = "the session's level of thought, where the agent offers one"
    enforces: ClassVar[dict[str, str]] = {
        "read": "When it asks, it may only read and search. What it does without asking is not limited.",
        "workspace": "When it asks, it may not push, publish, or edit outside here and /tmp; a script can evade that.",
        "tools": "Not applied: the protocol has no allow-list of tools.",
    }

    @abstractmethod
    def launch_agent(self, request: Request, scratch: Path) -> tuple[Launch, Request]:
        """How to start the agent itself, and the request without what that has settled already, such as the model."""

    def launch(self, request: Request, scratch: Path) -> Launch:
        agent, left = self.launch_agent(request, scratch)
        terms = SessionTerms(agent.argv, left.prompt, left.access, left.model, left.effort)
        return Launch([sys.executable, "-P", "-m", "clew.agents.acp.client"], agent.env, json.dumps(terms._asdict()))

    def stream(self, scratch: Path) -> Stream:
        return AcpStream()

    def missing_extra(self) -> ClewError | None:
        return None if super().why_not_installed() or find_spec("acp") else missing_extra(self.label, self.extra)

    def why_not_installed(self) -> str | None:
        return super().why_not_installed() or (None if find_spec("acp") else "it needs clew's `acp` extra")

    def find_login(self, run: RunCli) -> Probe:
        return self._open_session()

    def _open_session(self) -> Probe:
        """An agent that is not logged in usually refuses a session. One that opens it may still have a bad key."""
        with Guardian() as guardian:
            request = Request("", "doctor", Path.cwd(), access="read", timeout=40)
            reply = self.run(request, guardian, lambda _: None, lambda: False)
        if reply.outage and reply.outage.kind == "login":
            return Probe(logged_in=False)
        return Probe() if reply.ending == "finished" else Probe(broken=True, fault=reply.detail)


class NamedAcpAgent(AcpAgent):
    """One that the settings define as `agents.NAME.acp`."""

    reports_cost = True
    usage_is_unknown = True

    def __init__(self, name: str, command: str, built_in: Sequence[Agent]) -> None:
        self.name = self.label = name
        self.command = command
        self._built_in = built_in

    def launch_agent(self, request: Request, scratch: Path) -> tuple[Launch, Request]:
        return launch_command(self.command, request), request

    def state_paths(self) -> list[Path]:
        """If the command starts a CLI that clew knows, a sandbox must let that write where it usually does."""
        programs = {Path(word).name for word in self.command.split()}
        known = (agent for agent in self._built_in if isinstance(agent, CliAgent) and agent.program in programs)
        return [path for agent in known for path in agent.state_paths()]

    def probe(self) -> Probe:
        return self._open_session()

    def advice(self, outage: Outage) -> str:
        if outage.kind == "setup":
            return f"Check agents.{self.name}.acp in the settings, and any model that you have chosen."
        return super().advice(outage)
