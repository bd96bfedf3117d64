"""A comparison as one SVG file: a plot for each measure, with a dot for each run and a bar for each arm's mean."""

import math
from html import escape
from statistics import fmean

from clew.base.plot import HEIGHT, WIDTH, Plot, text
from clew.base.text import count, one_line
from clew.learning.compare.results import ARMS, MeasureRow, Results

_PANELS_ACROSS, _PANEL_WIDTH, _PANEL_HEIGHT = 3, WIDTH + 24, HEIGHT + 48
_MARGIN, _HEADER_HEIGHT = 24, 120
_STYLE = (
    "text{font:11px system-ui,sans-serif;fill:#555}.title{font-size:17px}.name{font-size:13px}"
    ".title,.name{font-weight:600;fill:#222}.rule{stroke:#ddd}.goal{fill:none;stroke:#555;stroke-dasharray:3 3}"
    ".fresh{fill:#0072b2}.long{fill:#d55e00}.mean{opacity:.25}circle{opacity:.75}"
)


def svg(results: Results) -> str:
    rows = results.rows()
    width = 2 * _MARGIN + _PANELS_ACROSS * _PANEL_WIDTH
    height = _HEADER_HEIGHT + math.ceil(len(rows) / _PANELS_ACROSS) * _PANEL_HEIGHT
    title = f"{ARMS['fresh']} against {ARMS['long'].lower()}: {one_line(results.plan, 50)}"
    facts = [results.agent, results.model, f"commit {results.commit[:10]}", count(len(results.trials), "run")]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        text(_MARGIN, 32, title, "title"),
        text(_MARGIN, 52, f"{', '.join(filter(None, facts))}. Each dot is a run. The bar and its label are the mean."),
        text(_MARGIN, 68, results.conclusion.replace("`", '"')),
    ]
    for position, row in enumerate(rows):
        down, across = divmod(position, _PANELS_ACROSS)
        x, y = _MARGIN + across * _PANEL_WIDTH, _HEADER_HEIGHT + down * _PANEL_HEIGHT
        caption = text(0, -20, row.title, "name") + text(0, -5, row.verdict)
        parts.append(f'<g transform="translate({x} {y})">{caption}\n{_panel(row)}</g>')
    return "\n".join([*parts, "</svg>\n"])


def _panel(row: MeasureRow) -> str:
    values = [value for runs in row.values.values() for value in runs]
    columns, whole = range(len(row.values)), all(isinstance(value, int) for value in values)
    plot = Plot(columns, row.out_of or max(values), row.measure.show, whole=whole)
    if row.out_of:
        plot.steps("goal", [(columns[-1], row.out_of)])
    for column, (arm, runs) in enumerate(row.values.items()):
        plot.bars(f"{arm} mean", [(column, fmean(runs))])
        plot.dots(arm, column, runs)
    return plot.svg([f"{arm}: {row.measure.show(fmean(runs))}" for arm, runs in row.values.items()])
