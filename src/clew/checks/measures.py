"""Numbers that a command prints, and that must get better or may not get worse."""

import math
import re
from typing import NamedTuple

from clew.base.text import one_line
from clew.checks.results import CheckResult
from clew.plan.fields import Measure, Tolerance

# Digits that are part of a name, as in `app.v2.js` or `utf-8`, are no number.
_NUMBER = re.compile(
    r"(?<![\w.])(?<![A-Za-z][-/])-?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?", re.A
)


class Bar(NamedTuple):
    """A measure, and what an attempt must do to it."""

    measure: Measure
    tolerance: Tolerance
    key: str = ""
    """The box that must improve it. With none, it only may not get worse."""
    best: float | None = None
    """The best value so far, so that steps within the tolerance cannot add up. For a parent, the value at its start."""

    def gain(self, old: float, new: float) -> float:
        return old - new if self.measure.minimize else new - old

    def is_better(self, old: float, new: float) -> bool:
        return self.gain(old, new) > self.tolerance.around(old)

    def is_worse(self, old: float, new: float) -> bool:
        return -self.gain(old, new) > self.tolerance.around(old) * (1 + 1e-9)

    def reference(self, before: float) -> float:
        """What to compare with. If the last commit is already worse than the best, no attempt made it so."""
        if self.best is None or (not self.key and self.is_worse(self.best, before)):
            return before
        return self.best if self.key or self.gain(before, self.best) > 0 else before

    def objection(self, before: CheckResult, now: CheckResult) -> str:
        """Why the attempt does not clear this bar, or nothing if it does."""
        command = f"`{one_line(self.measure.command, 120)}`"
        if before.number is None and not self.key:
            return ""
        if now.number is None:
            return f"{command} prints no number ({now.ending})."
        # Tools that count faults fail when they find some, and `grep -c` fails when it finds none.
        if now.ending not in ("exit 0", before.ending) and not (now.ending == "exit 1" and now.number == 0):
            return f"{command} fails ({now.ending}), so its number cannot be trusted."
        if before.number is None:
            return ""
        old, allowing = self.reference(before.number), f" by more than {self.tolerance}" if self.tolerance else ""
        change = f"{command} went from {shown(old)} to {shown(now.number)}"
        if self.key and not self.is_better(old, now.number):
            return f"{change}, and must go {'down' if self.measure.minimize else 'up'}{allowing}."
        if self.is_worse(old, now.number):
            return f"{change}, and may not go {'up' if self.measure.minimize else 'down'}{allowing}."
        return ""


def describe_change(before: CheckResult, now: CheckResult) -> str:
    old, new = ("no number" if each.number is None else shown(each.number) for each in (before, now))
    return f"{old} to {new}, by `{one_line(now.command, 200)}`"


def last_number(text: str) -> float | None:
    found = _NUMBER.findall(text)
    number = float(found[-1].replace(",", "")) if found else None
    return number if number is not None and math.isfinite(number) else None


def shown(number: float) -> str:
    return f"{number:.12g}"
