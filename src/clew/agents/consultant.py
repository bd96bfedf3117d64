"""The agent of a short command, such as `clew plan`, while a person waits at the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from clew.agents import registry
from clew.agents.agent import Agent
from clew.agents.caller import Call, Caller
from clew.agents.sandboxing import inside_sandbox, open_sandbox
from clew.base import config
from clew.base.errors import BLOCKED, UNAVAILABLE, ClewError
from clew.base.events import Event, Events
from clew.base.options import Options
from clew.base.process import Guardian
from clew.base.secrets import mask
from clew.base.stopping import Halt, StopSwitch
from clew.base.usage import Usage
from clew.repo.copies import ThrowawayCopy, throwaway_copy
from clew.repo.git import Repo

_LONGEST_WAIT = 60.0
"""Seconds. That allows three retries of an overload, and no wait for a usage limit that resets much later."""
_MAX_FILE_BYTES = 20_000_000


class Consultant:
    """Asks through a Caller, always in a throw-away copy. The agent is looked for only when it is first needed."""

    def __init__(self, root: Path, options: Options, tell: Callable[[str], None], *, show_activity: bool = False):
        """`tell` gets a line for each wait, and with `show_activity` for each of the agent's tool calls."""
        self.root = root
        self.tell = tell
        self._options = options
        self._show_activity = show_activity

    @cached_property
    def _settings(self) -> config.Config:
        settings = config.load(self.root)
        # A run's check may be `clew memory handoff`. It is confined already, and sandboxes cannot always be nested.
        return replace(settings, sandbox=False) if inside_sandbox() else settings

    @cached_property
    def _caller(self) -> Caller:
        caller = Caller(self._options, self._settings, Events(self._show), StopSwitch(), longest_wait=_LONGEST_WAIT)
        caller.use_only(self.agent())  # The person is told which agent will be paid, so no fallback takes over.
        caller.require_fit(caller.agent_for(), None, cost=False, tokens=False)
        caller.introduce(caller.agent_for())
        return caller

    def agent(self) -> Agent:
        """Raises ClewError if it is not installed."""
        return registry.choose(self._options.agent, self._options.agent_cmd, self._settings)

    @property
    def is_chosen(self) -> bool:
        """Whether a flag or the settings name an agent, as opposed to one that is merely installed."""
        return any((self._options.agent, self._options.agent_cmd, self._settings.agent, self._settings.agent_cmd))

    @property
    def usage(self) -> Usage:
        return self._caller.spent

    @contextmanager
    def project_copy(self) -> Iterator[ThrowawayCopy]:
        """A copy of the project to ask in, without the files that are too large for any agent to read."""
        repo = Repo.find(self.root)
        if repo and repo.attempt("check-ignore", "--quiet", f"{self.root.resolve()}/").returncode == 0:
            repo = None  # A home folder's repository may ignore every project in it. Its copy would not have this one.
        top = repo.root if repo else self.root
        with throwaway_copy(top, max_file_bytes=_MAX_FILE_BYTES) as copy:
            copy.add_work_tree(repo)
            folder = copy.root / self.root.resolve().relative_to(top.resolve())  # A memory may be in a sub-folder.
            folder.mkdir(parents=True, exist_ok=True)
            yield ThrowawayCopy(self.root, folder)

    def ask(self, prompt: str, *, role: str, copy: ThrowawayCopy, access: str = "read") -> str:
        """The agent's final message. Raises ClewError if the agent is unavailable or does not finish."""
        caller = self._caller
        call = Call(role, mask(prompt), config.timeout_for(self._options, self._settings), access=access)
        try:
            with open_sandbox(self._options, self._settings) as confine, Guardian(confine=confine) as guardian:
                # A run retries a quick crash to save an attempt. A person would rather see the error at once.
                agent, reply = caller.call(call, guardian, copy, worked=lambda: True)
        except Halt as halt:
            raise ClewError(halt.reason, exit_code=UNAVAILABLE) from None
        if reply.ending != "finished":
            raise ClewError(f"The agent ({agent.label}) did not finish: {reply.detail}", exit_code=BLOCKED)
        return reply.text

    def _show(self, event: Event) -> None:
        if event.event != "activity":
            self.tell(event.text)
        elif self._show_activity and self._caller.agent_for().reports_tool_calls:
            self.tell(f"  {event.text}")
