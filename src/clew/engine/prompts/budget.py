"""Fitting the parts of a prompt into their budgets, and the whole into its cap."""

from collections.abc import Sequence
from dataclasses import dataclass

from clew.base.secrets import mask
from clew.base.text import count, head, size, tail

CAP = 32_768
_RESERVE = 900
"""For the headings' blank lines and the note on what was left out."""


@dataclass
class Part:
    title: str
    content: str | Sequence[str]
    """Text, or entries that are kept or dropped whole, oldest first."""
    budget: int | None = None
    """In bytes. A part with none is never cut."""
    rest: str = ""
    """Where what was cut can be found."""
    rank: int = 0
    """When the whole is over its cap, the lowest give way first."""
    from_end: bool = False
    """For output, whose last lines say the most."""
    aside: bool = False
    """Source text, which does not count towards the cap."""

    def fit(self, budget: int | None) -> tuple[str, str]:
        """The text within this budget, and a phrase for what that left out."""
        if not isinstance(self.content, str):
            return self._fit_entries(budget)
        if budget is None or size(self.content) <= budget:
            return self.content, ""
        if self.from_end:
            first = head(self.content.partition("\n")[0], budget // 3)
            return f"{first}\n…\n{tail(self.content, budget - size(first) - 5)}" if budget > 200 else "", "the start of"
        kept = head(self.content, budget)
        kept = kept.rpartition("\n")[0] if "\n" in kept[len(kept) // 2 :] else kept
        return kept, "the rest of" if kept else "all of"

    def _fit_entries(self, budget: int | None) -> tuple[str, str]:
        kept: list[str] = []
        used = 0
        for entry in reversed(self.content):
            used += size(entry) + 3
            if budget is not None and used > budget:
                break
            kept.append(f"- {entry}")
        kept.reverse()
        dropped = len(self.content) - len(kept)
        return "\n".join(kept), f"{count(dropped, 'entry', 'entries')} of" if dropped else ""


def assemble(parts: Sequence[Part], left_out: Sequence[str] = ()) -> str:
    """The parts in order. What was cut is named at the very end, so that the start stays the same between prompts."""
    fitted = [part.fit(part.budget) for part in parts]
    counted = (size(text) + size(part.title) for part, (text, _) in zip(parts, fitted, strict=True) if not part.aside)
    excess = sum(counted) + _RESERVE - CAP
    for position, part in sorted(enumerate(parts), key=lambda numbered: numbered[1].rank):
        if excess > 0 and part.budget is not None:
            before = size(fitted[position][0])
            fitted[position] = part.fit(max(0, before - excess))
            excess -= before - size(fitted[position][0])
    sections, cuts = [], list(left_out)
    for part, (text, cut) in zip(parts, fitted, strict=True):
        if text.strip():
            sections.append(f"## {part.title}\n\n{text}" if part.title else text)
        if cut:
            cuts.append(f"{cut} “{part.title}”" + (f" (in {part.rest})" if part.rest else ""))
    if cuts:
        sections.append(head(f"Left out for space: {'; '.join(cuts)}.", _RESERVE - 200))
    return mask("\n\n".join(sections)) + "\n"
