"""The geometry of a report's plots. The template draws them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clew import units
from clew.report.model import Report, Step

WIDTH, HEIGHT = 340, 150
LEFT, RIGHT, TOP, BOTTOM = 46, 332, 10, 126


class Tick(NamedTuple):
    at: float
    label: str


class Plot(NamedTuple):
    title: str
    figure: str
    """The one number to take away. It is also what a screen reader gets."""
    shapes: Sequence[tuple[str, str]] = ()
    """Each a CSS class and an SVG path."""
    x_ticks: Sequence[Tick] = ()
    y_ticks: Sequence[Tick] = ()


class _Frame:
    def __init__(self, steps: Sequence[Step], highest: float, whole: bool) -> None:
        self._first, self._last = steps[0].number, steps[-1].number
        self._slot = (RIGHT - LEFT) / (self._last - self._first + 1)
        self._unit = _round_step((highest or 1) / 4, whole)
        self._lines = math.ceil((highest or 1) / self._unit - 1e-9)

    def x(self, number: float) -> float:
        """Where an iteration's slot starts."""
        return round(LEFT + (number - self._first) * self._slot, 2)

    def y(self, value: float) -> float:
        return round(BOTTOM - value / (self._unit * self._lines) * (BOTTOM - TOP), 1)

    def bars(self, values: Sequence[tuple[int, float]]) -> str:
        inset = max(0.14, (1 - 28 / self._slot) / 2) if self._slot > 3 else 0
        return "".join(
            f"M{self.x(number + inset)} {BOTTOM}V{self.y(value)}H{self.x(number + 1 - inset)}V{BOTTOM}z"
            for number, value in values
            if value
        )

    def stairs(self, values: Sequence[tuple[int, float]]) -> str:
        start = f"M{LEFT} {self.y(values[0][1])}"
        return start + "".join(f"V{self.y(value)}H{self.x(number + 1)}" for number, value in values)

    def ticks(self, label: Callable[[float], str]) -> tuple[list[Tick], list[Tick]]:
        every = int(_round_step((self._last - self._first + 1) / 6, whole=True))
        numbers = [number for number in range(0, self._last + 1, every) if number >= self._first]
        levels = [line * self._unit for line in range(self._lines + 1)]
        return [Tick(self.x(n + 0.5), f"{n:,}") for n in numbers], [Tick(self.y(v), label(v)) for v in levels]


def plots(report: Report) -> list[Plot]:
    steps = report.iterations
    return [_progress(report), _cost(report), _prompt_size(steps)] if steps else []


def _round_step(least: float, whole: bool) -> float:
    """The first of 1, 2, 5, 10, 20… (or 0.1, 0.2…) that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return max(step, 1) if whole else step


def _progress(report: Report) -> Plot:
    steps = report.iterations
    frame = _Frame(steps, max(report.total, *(max(step.total, step.done) for step in steps)), whole=True)
    # Criteria are settled after the last iteration, so the line ends where the plan stands now.
    line = frame.stairs([(step.number, step.done) for step in steps]) + f"V{frame.y(report.done)}"
    shapes = [
        ("goal", frame.stairs([(step.number, step.total) for step in steps])),
        ("area", f"{line}V{BOTTOM}H{LEFT}z"),
        ("line", line),
    ]
    return Plot("Progress", f"{report.done:,} of {report.total:,} done", shapes, *frame.ticks(lambda v: f"{v:,.0f}"))


def _cost(report: Report) -> Plot:
    steps, usage = report.iterations, report.usage
    if any(step.cost_usd for step in steps):
        figure = f"{units.dollars(usage.cost_usd or 0)} in all"
        return _bars("Cost", figure, steps, lambda step: step.cost_usd or 0, units.dollars)
    if any(step.tokens for step in steps):
        figure = f"{units.tokens(usage.tokens)} tokens in all"
        return _bars("Cost in tokens", figure, steps, lambda step: step.tokens, _thousands, whole=True)
    figure = f"{units.duration(report.seconds)}; no cost was reported"
    return _bars("Time", figure, steps, lambda step: step.seconds, lambda value: f"{value:g}s")


def _prompt_size(steps: Sequence[Step]) -> Plot:
    largest = max(step.prompt_bytes for step in steps) / 1_000
    figure = f"{largest:,.1f} kB at most" if largest else "no agent was called"
    return _bars("Prompt size", figure, steps, lambda step: step.prompt_bytes / 1_000, lambda value: f"{value:g} kB")


def _bars(
    title: str,
    figure: str,
    steps: Sequence[Step],
    value: Callable[[Step], float],
    label: Callable[[float], str],
    whole: bool = False,
) -> Plot:
    frame = _Frame(steps, max(map(value, steps)), whole)
    shapes = [
        (style, frame.bars([(step.number, value(step)) for step in steps if step.refused == refused]))
        for style, refused in (("bars", False), ("bars refused", True))
    ]
    return Plot(title, figure, [shape for shape in shapes if shape[1]], *frame.ticks(label))


def _thousands(value: float) -> str:
    return units.tokens(round(value)).replace(".0", "")
