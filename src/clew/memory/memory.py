"""`clew.Memory`: a project's memory, from Python."""

import os
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.base.text import one_line
from clew.memory import briefing, filing, layout, retiring
from clew.memory.draft import editing
from clew.memory.kinds import KINDS
from clew.memory.rules import for_briefing

if TYPE_CHECKING:
    from clew.memory.checking import MemoryProblem
    from clew.memory.history import Origin
    from clew.memory.search import Hit

BYTES_PER_TOKEN = 4


class Memory:
    """The memory in a project's folder, in whichever layout it has. Every call reads the files afresh."""

    def __init__(self, root: str | os.PathLike[str] = ".") -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise ClewError(f"There is no folder {self.root}.")

    def init(self, layout: str | None = None) -> list[str]:
        """Make the starter files that are missing, and return their paths. The default is the layout in use."""
        from clew.memory import starters

        return starters.create(self.root, layout)

    def brief(self, task: str = "", *, budget: int = 4_000, rules: Sequence[str] | None = None) -> str:
        """What a fresh agent should read, in at most `budget` tokens. `rules` replace the project's active ones."""
        if budget < 1:
            raise ClewError("A briefing's budget must be at least 1 token.")
        rules = for_briefing(self.root, task) if rules is None else rules
        return briefing.brief(layout.require(self.root), task, budget * BYTES_PER_TOKEN, rules, date.today())

    def add(self, kind: str, text: str, *, replaces: str | None = None) -> filing.Filed:
        """File one entry. A project with no memory gets a journal."""
        if kind not in KINDS:
            raise ClewError(f"There is no kind of entry called `{kind}`.", f"The kinds are: {', '.join(KINDS)}.")
        filing.validate(text)
        remarks = []
        if replaces is None and not layout.find(self.root) and (made := self.init()):
            remarks.append(f"This project had no memory, so clew made {' and '.join(made)}.")
        with editing(self.root) as draft:
            if replaces is not None:
                old = retiring.retire(draft, replaces, date.today(), kind=kind)
                remarks.append(f"Retired from {old.path}: {one_line(mask(old.body, wary=True), 200)}")
            line = filing.flat(text)
            if kind in ("log", "dead-end"):
                retiring.revive(draft, line)
            filed = filing.file(draft, kind, line, datetime.now())
        return filed._replace(remarks=(*remarks, *filed.remarks))

    def resolve(self, text: str) -> str:
        """Retire the entry that contains `text`, and return its whole text."""
        with editing(self.root) as draft:
            return mask(retiring.retire(draft, text, date.today(), kind="blocker").body, wary=True)

    def search(self, query: str, limit: int = 5, *, semantic: bool | None = None) -> "list[Hit]":
        """The best passage of each file, best first. By default, meaning counts if the `semantic` extra is there."""
        from clew.memory.search import search

        return search(layout.require(self.root), query, limit, semantic)

    def check(self) -> "list[MemoryProblem]":
        """The problems in the memory: whatever is unsafe, too large or out of date."""
        from clew.memory.checking import check

        return check(layout.require(self.root), date.today())

    def why(self, text: str) -> "list[Origin]":
        """Where each entry that holds `text` came from."""
        from clew.memory.history import origins

        return origins(layout.require(self.root), text)
