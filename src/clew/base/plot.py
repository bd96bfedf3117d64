"""Small SVG plots. Reports and comparisons choose what to show and in which colours, and this draws it."""

import math
from collections.abc import Callable, Iterable, Sequence
from html import escape

from clew.base.text import one_line

WIDTH, HEIGHT = 340, 150
LEFT, RIGHT, TOP, BOTTOM = 46, 332, 10, 126
"""The edges of the area inside the axes."""
_MAX_BAR_WIDTH = 28


class Plot:
    """Values over a row of numbered columns. The y axis includes zero, so that a small difference looks small.

    Each `style` is a CSS class, which the page around the plot defines. The grid lines have the class `rule`.
    """

    def __init__(
        self, columns: range, highest: float, label: Callable[[float], str], *, whole: bool = False, lowest: float = 0
    ) -> None:
        """`label` formats a value. With `whole`, the grid lines fall only on whole numbers."""
        self._columns, self._label = columns, label
        self._column_width = (RIGHT - LEFT) / len(columns)
        bottom = min(lowest, 0)
        top = max(highest, 0) or (0 if bottom else 1)
        step = _round_up((top - bottom) / 4, whole)
        self._levels = [line * step for line in range(math.floor(bottom / step), math.ceil(top / step - 1e-9) + 1)]
        self._marks: list[str] = []

    def bars(self, style: str, values: Iterable[tuple[int, float]]) -> None:
        """A bar for each column and value."""
        gap = max(0.14, (1 - _MAX_BAR_WIDTH / self._column_width) / 2) if self._column_width > 3 else 0
        outlines = [
            f"M{self._x(column + gap)} {BOTTOM}V{self._y(value)}H{self._x(column + 1 - gap)}V{BOTTOM}z"
            for column, value in values
            if value
        ]
        if outlines:
            self._marks.append(_path(style, "".join(outlines)))

    def steps(self, style: str, values: Sequence[tuple[int, float]], *, filled: bool = False) -> None:
        """A line that is level across each column. A last value just beyond the columns moves only its end."""
        line = f"M{LEFT} {self._y(values[0][1])}"
        line += "".join(f"V{self._y(value)}H{min(self._x(column + 1), RIGHT)}" for column, value in values)
        self._marks.append(_path(style, f"{line}V{BOTTOM}H{LEFT}z" if filled else line))

    def dots(self, style: str, column: int, values: Sequence[float]) -> None:
        """A dot for each value, side by side so that equal values do not hide each other."""
        for position, value in enumerate(values):
            x = self._x(column + 0.5 + 0.2 * ((position + 0.5) / len(values) - 0.5))
            tooltip = f"<title>{escape(self._label(value))}</title>"
            self._marks.append(f'<circle class="{style}" cx="{x}" cy="{self._y(value)}" r="3.5">{tooltip}</circle>')

    def svg(self, names: Sequence[str] = ()) -> str:
        """The elements for a view box of WIDTH by HEIGHT. Without `names`, the columns are labelled by number."""
        every = int(_round_up(len(self._columns) / 6, whole=True))
        numbers = {column: f"{column:,}" for column in self._columns if column % every == 0}
        labels = dict(zip(self._columns, names, strict=True)) if names else numbers
        axes = [text(self._x(column + 0.5), BOTTOM + 16, name, anchor="middle") for column, name in labels.items()]
        for level in self._levels:
            axes.append(_path("rule", f"M{LEFT} {self._y(level)}H{RIGHT}"))
            axes.append(text(LEFT - 6, self._y(level) + 3.5, self._label(level), anchor="end"))
        return "\n".join([*axes, *self._marks])

    def _x(self, column: float) -> float:
        """The left edge of a column, or a point within it for a fraction."""
        return round(LEFT + (column - self._columns.start) * self._column_width, 2)

    def _y(self, value: float) -> float:
        return round(BOTTOM - (value - self._levels[0]) / (self._levels[-1] - self._levels[0]) * (BOTTOM - TOP), 1)


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    """An SVG text element."""
    return f'<text x="{x:g}" y="{y:g}" class="{style}" text-anchor="{anchor}">{escape(one_line(words))}</text>'


def _path(style: str, outline: str) -> str:
    return f'<path class="{style}" d="{outline}"/>'


def _round_up(least: float, whole: bool) -> float:
    """The first of 1, 2, 5, 10, 20… (or 0.1, 0.2…) that is at least this."""
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return max(step, 1) if whole else step
