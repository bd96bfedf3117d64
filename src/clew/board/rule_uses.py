"""How each rule has fared. Counting reads the branch's whole history, so a page does not wait long for it."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from clew.errors import ClewError
from clew.git import Repo
from clew.learning import rulebook
from clew.rules import Rule

_PATIENCE = 0.3


class RuleUses:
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
        counter.join(_PATIENCE)
        behind = self._counted != wanted
        return self._uses, behind

    def _count(self, wanted: object) -> None:
        with suppress(ClewError, OSError):  # A rule's file has just been broken, which the next page will say.
            self._uses = {use.rule.name: use for use in rulebook.listing(self._repo.root)}
            self._counted = wanted
