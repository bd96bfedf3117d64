"""Counting each rule's uses. That reads the branch's whole history, so it is done in the background."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from clew.base.errors import ClewError
from clew.learning import rulebook
from clew.memory.rules import Rule
from clew.repo.git import Repo

_WAIT_SECONDS = 0.3


class RuleUses:
    """The latest counts, which are redone in a thread whenever HEAD or the list of rules changes."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._lock = threading.Lock()
        self._counter: threading.Thread | None = None
        self._counted: object = None
        self._uses: dict[str, rulebook.RuleUse] = {}

    def get(self, rules: Sequence[Rule]) -> tuple[dict[str, rulebook.RuleUse], bool]:
        """The latest counts by name, and whether newer ones are on their way."""
        wanted = self._repo.resolve("HEAD"), [rule.name for rule in rules]
        with self._lock:
            if not self._counter or (self._counted != wanted and not self._counter.is_alive()):
                self._counter = threading.Thread(target=self._count, args=(wanted,), daemon=True)
                self._counter.start()
            counter = self._counter
        counter.join(_WAIT_SECONDS)
        behind = self._counted != wanted
        return self._uses, behind

    def _count(self, wanted: object) -> None:
        with suppress(ClewError, OSError):  # A rule's file has just been broken, which the next page will say.
            self._uses = {use.rule.name: use for use in rulebook.listing(self._repo.root)}
            self._counted = wanted
