"""A comparison as one self-contained SVG: a panel for each measure, a dot for each run, and a bar at each mean."""

from collections.abc import Iterator
from html import escape
from statistics import fmean

from clew.compare.results import ARMS, Results, Row
from clew.text import count, one_line

_COLOURS = {"fresh": "#0072b2", "long": "#d55e00"}
_COLUMNS, _WIDTH, _HEIGHT, _MARGIN, _TOP = 3, 310, 150, 24, 100
_LABEL, _AXIS = 44, 170
_STYLE = (
    "text{font:12px system-ui,sans-serif;fill:#222}.title{font-size:17px;font-weight:600}"
    ".name{font-size:13px;font-weight:600}.quiet{fill:#666;font-size:11px}"
)


def svg(results: Results) -> str:
    rows = results.rows()
    width, height = 2 * _MARGIN + _COLUMNS * _WIDTH, _TOP + -(-len(rows) // _COLUMNS) * _HEIGHT
    title = f"{ARMS['fresh']} against {ARMS['long'].lower()}: {one_line(results.plan, 50)}"
    facts = [results.agent, results.model, f"commit {results.commit[:10]}", count(len(results.trials), "run")]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(_MARGIN, 32, title, "title"),
        _text(_MARGIN, 52, f"{', '.join(filter(None, facts))}. A dot is a run, and a bar is the mean.", "quiet"),
        _text(_MARGIN, 68, results.conclusion.replace("`", '"'), "quiet"),
    ]
    for at, row in enumerate(rows):
        x, y = _MARGIN + at % _COLUMNS * _WIDTH, _TOP + at // _COLUMNS * _HEIGHT
        parts += [f'<g transform="translate({x} {y})">', *_panel(row), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(row: Row) -> Iterator[str]:
    """Every axis starts at zero, so that a small difference looks small."""
    show, most = row.measure.show, row.out_of or max(max(values) for values in row.values.values())
    yield _text(0, 8, row.title, "name")
    yield _text(0, 24, row.verdict, "quiet")
    for place, (arm, values) in enumerate(row.values.items()):
        y, colour, mean = 48 + 32 * place, _COLOURS[arm], fmean(values)
        yield _text(0, y + 4, arm)
        yield f'<path d="M{_LABEL} {y}h{_AXIS}" stroke="#ddd"/>'
        for at, value in enumerate(values):
            lift = 16 * ((at + 0.5) / len(values) - 0.5)  # Equal runs would otherwise hide each other.
            dot = f'cx="{_x(value, most)}" cy="{y + lift:.1f}" r="3.5" fill="{colour}" opacity=".6"'
            yield f"<circle {dot}><title>{escape(show(value))}</title></circle>"
        yield f'<path d="M{_x(mean, most)} {y - 12}v24" stroke="{colour}" stroke-width="2"/>'
        yield _text(_LABEL + _AXIS + 14, y + 4, show(mean))
    yield f'<path d="M{_LABEL} 103v-4h{_AXIS}v4" fill="none" stroke="#999"/>'
    yield _text(_LABEL, 116, "0", "quiet", "middle")
    yield _text(_LABEL + _AXIS, 116, show(most) if most else "", "quiet", "middle")


def _x(value: float, most: float) -> str:
    return f"{_LABEL + _AXIS * value / (most or 1):.1f}"


def _text(x: int, y: int, text: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(one_line(text))}</text>'
