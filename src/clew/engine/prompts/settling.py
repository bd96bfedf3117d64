"""Keeping the start of a run's prompts the same, although its lists grow in nearly every iteration."""

from collections.abc import Sequence
from dataclasses import replace

from clew.base.text import size
from clew.engine.prompts.budget import Part

_COST_OF_A_MISS = 12_000
"""In bytes. New entries are paid for in every prompt, so they move to the start once they have cost as much as that."""


class SettledStart:
    """Remembers how the last prompt began. Anthropic's cache serves that part only if not one byte has changed."""

    def __init__(self) -> None:
        self._fixed: Sequence[Part] = ()
        self._lists: Sequence[Part] = ()
        self._paid = 0

    def divide(self, fixed: Sequence[Part], lists: Sequence[Part]) -> tuple[list[Part], list[Part]]:
        """The parts for the start of the prompt, and parts for later with the entries that `lists` have gained.

        The start is brought up to date when it must change anyway: when a `fixed` part has, or an entry has gone.
        """
        new = self._gained(lists) if fixed == self._fixed else None
        self._paid += sum(size(part.fit(part.budget)[0]) for part in new or ())
        if new is None or self._paid > _COST_OF_A_MISS:
            self._paid = 0
            self._fixed, self._lists, new = fixed, [replace(part, content=list(part.content)) for part in lists], []
        return [*self._fixed, *self._lists], new

    def _gained(self, lists: Sequence[Part]) -> list[Part] | None:
        if [part.title for part in lists] != [part.title for part in self._lists]:
            return None
        new = []
        for before, now in zip(self._lists, lists, strict=True):
            if not (had := set(before.content)).issubset(now.content):
                return None
            title = f"{now.title}, continued" if had else now.title
            new.append(replace(now, title=title, content=[entry for entry in now.content if entry not in had]))
        return new
