"""`clew.Memory`: a project's memory, from Python."""

import os
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.secrets import mask
from clew.memory import borrowing, briefing, filing, finding, merging, personal, retiring
from clew.memory.draft import editing
from clew.memory.kinds import KINDS, OF_THE_MOMENT
from clew.memory.layout import Layout
from clew.memory.rules import FOLDER as RULES
from clew.memory.rules import for_briefing

if TYPE_CHECKING:
    from clew.memory.checking import MemoryProblem
    from clew.memory.history import Origin
    from clew.memory.search import Hit

BYTES_PER_TOKEN = 4


class Memory:
    """The memory in a project's folder, in whichever layout it has. Every call reads the files afresh.

    `agent` is the name of an agent that has files of its own beside the project's. The default is the variable CLEW_AS.
    """

    def __init__(self, root: str | os.PathLike[str] = ".", *, agent: str | None = None) -> None:
        self.root, self.agent = Path(root).resolve(), finding.agent_named(agent)
        self._saves = True
        if not self.root.is_dir():
            raise ClewError(f"There is no folder {self.root}.")

    @classmethod
    def personal(cls) -> "Memory":
        """The person's own preferences, which are in every project's briefing."""
        from clew.memory import starters

        if not personal.exists():
            write_atomic(personal.root() / "MEMORY.md", starters.personal_page().encode())
        return cls(personal.root(), agent="")

    def rehearsal(self) -> "Memory":
        """The same memory, on which `add`, `resolve` and `confirm` say what they would do, and write nothing."""
        same = Memory(self.root, agent=self.agent)
        same._saves = False
        return same

    @property
    def _is_personal(self) -> bool:
        return self.root == personal.root()

    @property
    def _option(self) -> str:
        """What makes a printed command reach this memory."""
        return " --personal" if self._is_personal else f" --as {self.agent}" if self.agent else ""

    @property
    def _rules_root(self) -> Path:
        """A run in a subproject follows the repository's rules."""
        folders = borrowing.git_folders(self.root)
        return folders[0] if folders and (folders[0] / RULES).is_dir() else self.root

    @property
    def _layout(self) -> Layout:
        return finding.require(self.root, self.agent)

    def init(self, layout: str | None = None) -> list[str]:
        """Make the starter files that are missing, and return their paths. The default is the layout in use."""
        from clew.memory import starters

        return starters.create(self.root, layout, self.agent)

    def brief(self, task: str = "", *, budget: int = 4_000, rules: Sequence[str] | None = None) -> str:
        """What a fresh agent should read, in at most `budget` tokens. `rules` replace the project's active ones."""
        if budget < 1:
            raise ClewError("A briefing's budget must be at least 1 token.")
        rules = for_briefing(self._rules_root, task) if rules is None else rules
        layout = finding.find(self.root, self.agent) or (
            Layout(self.root, "journal") if personal.exists() else self._layout
        )
        return briefing.brief(layout, task, budget * BYTES_PER_TOKEN, rules, date.today())

    def add(self, kind: str, text: str, *, replaces: str | None = None) -> filing.Filed:
        """File one entry. A project with no memory gets a journal."""
        from clew.memory import adding

        if kind not in KINDS:
            raise ClewError(f"There is no kind of entry called `{kind}`.", f"The kinds are: {', '.join(KINDS)}.")
        if self._is_personal and kind in OF_THE_MOMENT:
            raise ClewError(
                f"A {kind} is about one project, and would be in the briefing of all.", "Leave out --personal."
            )
        filing.validate(text)
        made = self.init() if self._saves and replaces is None and not finding.find(self.root) else []
        with editing(self.root, self.agent, saves=self._saves) as draft:
            filed = adding.add(draft, kind, text, replaces, datetime.now(), self._option)
        remarks = [f"This project had no memory, so clew made {', '.join(made)}."] if made else []
        remarks += merging.arrange_locally(draft.layout) if self._saves and not self._is_personal else []
        file = draft.layout.on_disk(filed.path)
        path = str(file) if self._is_personal or file != self.root / filed.path else filed.path
        return filed._replace(path=path, remarks=(*remarks, *filed.remarks))

    def resolve(self, text: str) -> str:
        """Retire the entry that contains `text`, and return its whole text."""
        with editing(self.root, self.agent, saves=self._saves) as draft:
            retiring.retire(draft, copies := retiring.choose(draft, text, kind="blocker"), date.today())
            return mask(copies[0].body, wary=True)

    def confirm(self, text: str) -> str:
        """Note that the entry which contains `text` still holds, so that it is not stale. Returns its whole text."""
        from clew.memory.history import repository

        commit = ((repo := repository(self.root)) and repo.resolve("HEAD")) or ""
        with editing(self.root, self.agent, saves=self._saves) as draft:
            return mask(retiring.confirm(draft, text, date.today(), commit[:10]).body, wary=True)

    def search(self, query: str, limit: int = 5, *, semantic: bool | None = None) -> "list[Hit]":
        """The best entries and passages, best first. By default, meaning counts if the `semantic` extra is there."""
        from clew.memory.search import search

        return search(self._layout, query, limit, semantic)

    def check(self) -> "list[MemoryProblem]":
        """The problems in the memory: whatever is unsafe, too large or out of date."""
        from clew.memory.checking import check

        return check(self._layout, date.today(), self._option)

    def rivals(self) -> "list[MemoryProblem]":
        """Advice, which `check` does not count: each entry that a newer one may contradict."""
        from clew.memory.checking import advice

        return advice(self._layout, self._option)

    def why(self, text: str) -> "list[Origin]":
        """Where each entry that holds `text` came from."""
        from clew.memory.history import origins

        return origins(self._layout, text)
