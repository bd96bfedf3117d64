"""The result of each run, the spread within an arm, and whether the arms differ by more than chance."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

from clew.base import units

ARMS = {"fresh": "Fresh contexts", "long": "One long session"}
_SIGNIFICANCE = 0.05
FEWEST_RUNS = 4
"""With three runs of each arm, even a complete separation has p = 0.1."""
_SHUFFLES = 20_000


@dataclass
class Trial:
    """One run of one arm. None stands for what the agent does not report, or for hidden checks when there are none."""

    arm: str
    run: int
    checks_passed: int
    hidden_passed: int | None
    uncached_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: float
    peak_context: int | None
    agent_calls: int
    ending: str
    failed: list[str]
    restored: list[str]


class Quantity(NamedTuple):
    """One quantity that the arms are compared on. `key` is a field of Trial."""

    key: str
    title: str
    show: Callable[[float], str]


def _tokens(number: float) -> str:
    return units.tokens(round(number))


def _dollars(amount: float) -> str:
    return f"${amount:.3f}" if amount < 1 else units.dollars(amount)


def _plain(number: float) -> str:
    return f"{number:,.1f}".removesuffix(".0")


MEASURES = (
    Quantity("checks_passed", "Checks passed", _plain),
    Quantity("hidden_passed", "Hidden checks passed", _plain),
    Quantity("uncached_tokens", "Input tokens, uncached", _tokens),
    Quantity("cached_tokens", "Input tokens, cached", _tokens),
    Quantity("output_tokens", "Output tokens", _tokens),
    Quantity("cost_usd", "Cost", _dollars),
    Quantity("seconds", "Time", units.duration),
    Quantity("peak_context", "Peak context", _tokens),
    Quantity("agent_calls", "Agent calls", _plain),
)


class Spread(NamedTuple):
    """A summary of one measure over the runs of one arm."""

    mean: float
    sd: float | None
    min: float
    max: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, min(values), max(values))


class MeasureRow(NamedTuple):
    """One measure, with its value in every run of both arms."""

    measure: Quantity
    out_of: int | None
    values: dict[str, list[float]]
    """By arm."""

    @property
    def title(self) -> str:
        return self.measure.title + (f", of {self.out_of:,}" if self.out_of else "")

    @property
    def p(self) -> float | None:
        """None if the runs are too few for any result to count."""
        enough = min(map(len, self.values.values())) >= FEWEST_RUNS
        return p_value(*self.values.values()) if enough else None

    @property
    def verdict(self) -> str:
        if (p := self.p) is None:
            return "too few runs to tell"
        higher = max(self.values, key=lambda arm: fmean(self.values[arm]))
        shown = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        return f"{higher} is higher ({shown})" if p < _SIGNIFICANCE else f"none shown ({shown})"


@dataclass
class Results:
    """A whole comparison. Its field names are the keys of results.json."""

    plan: str
    commit: str
    agent: str
    model: str | None
    runs: int
    max_cost_usd: float | None
    max_tokens: int | None
    checks: int
    hidden_checks: int
    caveats: list[str]
    passed_before: int = 0
    """Checks that pass before any work."""
    spent_usd: float | None = None
    """In all, with any run that was cut short."""
    stopped: str | None = None
    """Why the comparison ended early, if it did."""
    trials: list[Trial] = field(default_factory=list)

    def rows(self) -> list[MeasureRow]:
        """One row for each measure that both arms have."""
        totals, rows = {"checks_passed": self.checks, "hidden_passed": self.hidden_checks}, []
        for measure in MEASURES:
            found = {arm: [getattr(t, measure.key) for t in self.trials if t.arm == arm] for arm in ARMS}
            values = {arm: [value for value in each if value is not None] for arm, each in found.items()}
            if all(values.values()) and totals.get(measure.key, 1):
                rows.append(MeasureRow(measure, totals.get(measure.key), values))
        return rows

    @property
    def too_few(self) -> bool:
        return min(sum(trial.arm == arm for trial in self.trials) for arm in ARMS) < FEWEST_RUNS

    @property
    def conclusion(self) -> str:
        if self.too_few:
            return f"The runs are too few to tell a difference from chance. That takes at least {FEWEST_RUNS} of each."
        return "Each p is from a two-sided permutation test. `none shown` does not mean equal: more runs may show one."

    def to_json(self) -> dict[str, object]:
        summary = {
            row.measure.key: {**{arm: Spread.of(values)._asdict() for arm, values in row.values.items()}, "p": row.p}
            for row in self.rows()
        }
        return {"version": 1, **asdict(self), "too_few_runs": self.too_few, "summary": summary}


def p_value(one: Sequence[float], other: Sequence[float]) -> float:
    """The share of random splits of the runs whose means differ at least as much. Exact, unless runs are many."""
    both = [*one, *other]
    expected = fmean(both) * len(one)
    gap = abs(math.fsum(one) - expected) - 1e-9 * max(map(abs, both))
    if math.comb(len(both), len(one)) <= _SHUFFLES:
        return fmean(abs(math.fsum(group) - expected) >= gap for group in combinations(both, len(one)))
    chance = random.Random(0)
    as_far = sum(abs(math.fsum(chance.sample(both, len(one))) - expected) >= gap for _ in range(_SHUFFLES))
    return (as_far + 1) / (_SHUFFLES + 1)
