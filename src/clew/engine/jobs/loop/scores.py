"""A loop that makes a number better: what it aims at, what each round scored, and the plot of that."""

from collections.abc import Sequence
from typing import NamedTuple

from clew.base import plot
from clew.checks.measures import Bar, shown

_STYLE = (
    "text{font:10px sans-serif;fill:#555}.rule{stroke:#ddd}.best{fill:none;stroke:#26a;stroke-width:2}"
    ".kept{fill:#26a}.dropped{fill:#fff;stroke:#c43}"
)


class Aim(NamedTuple):
    """What `--minimize` or `--maximize` asks for."""

    bar: Bar
    target: float | None

    def is_reached(self, best: float | None) -> bool:
        return self.target is not None and best is not None and self.bar.gain(self.target, best) >= 0

    def describe(self, best: float | None) -> str:
        """For an agent."""
        direction = "lower" if self.bar.measure.minimize else "higher"
        margin = f" by more than {self.bar.tolerance}" if self.bar.tolerance else ""
        sentences = [
            f"A round is kept only if the last number that `{self.bar.measure.command}` prints is {direction}{margin}."
        ]
        sentences += [] if best is None else [f"It is {shown(best)} now."]
        return " ".join(sentences + ([] if self.target is None else [f"The target is {shown(self.target)}."]))


class RoundScore(NamedTuple):
    """It is stored in `state.json` as an object, so the names of its fields cannot change."""

    round: int
    """For the value at the start of a run, the last round before it."""
    value: float
    kept: bool
    tried: str = ""
    """What the agent said that it did."""

    def describe(self) -> str:
        fate = "kept" if self.kept else "dropped"
        return f"Round {self.round} scored {shown(self.value)}, and was {fate}. {self.tried}"


def svg(scores: Sequence[RoundScore]) -> str:
    """A dot for each round, filled if it was kept, and a line for the best so far."""
    values, rounds = [score.value for score in scores], range(scores[0].round, scores[-1].round + 1)
    chart = plot.Plot(rounds, max(values), "{:.4g}".format, lowest=min(values))
    best = {score.round: score.value for score in scores if score.kept}
    line: list[tuple[int, float]] = []
    for number in rounds:
        if number in best or line:
            line.append((number, best[number] if number in best else line[-1][1]))
    if line:
        chart.steps("best", line)
    for score in scores:
        chart.dots("kept" if score.kept else "dropped", score.round, [score.value])
    size = f'viewBox="0 0 {plot.WIDTH} {plot.HEIGHT}" width="{2 * plot.WIDTH}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="background:#fff"><title>Score by round</title>'
    return f"{start}\n<style>{_STYLE}</style>\n{chart.svg()}\n</svg>\n"
