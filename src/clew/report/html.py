"""The report as one self-contained HTML page, and the templates that the board shares with it."""

import base64
import hashlib
import time
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from clew.base import plot, units
from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.text import count, one_line, printable, without_id
from clew.report import plots
from clew.report.model import MEANINGS, PlanReport
from clew.report.prose import pieces

TEMPLATES = Path(__file__).with_name("templates")
_MARKUP = {"text": "{}", "code": "<code>{}</code>", "open": "<{}>", "close": "</{}>"}


def environment(*folders: Path) -> Environment:
    """The Jinja environment. All that a template prints is escaped, and stripped of what could reorder or hide text."""
    jinja = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= {
        "prose": _prose,
        "short": one_line,
        "without_id": lambda text, name: without_id(name, text) if name else text,
        "counted": count,
        "commas": "{:,}".format,
        "duration": units.duration,
        "dollars": lambda amount: "–" if amount is None else units.dollars(amount),
        "tokens": units.tokens,
        "clock": lambda moment, form="%Y-%m-%d %H:%M": time.strftime(form, time.localtime(moment)),
    }
    shared: dict[str, Any] = {
        "plot_figures": plots.figures,
        "PLOT_VIEW_BOX": f"0 0 {plot.WIDTH} {plot.HEIGHT}",
        "MEANINGS": MEANINGS,
    }
    jinja.globals |= shared
    return jinja


def _prose(text: str) -> Markup:
    """Text in a right-to-left script is set apart, so that it and its neighbours each keep their direction."""
    shown = Markup().join(Markup(_MARKUP[kind]).format(content) for kind, content in pieces(printable(text)))
    is_right_to_left = not text.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)
    return Markup("<bdi>{}</bdi>").format(shown) if is_right_to_left else shown


@cache
def _report_environment() -> Environment:
    return environment()


def render(report: PlanReport) -> str:
    style = (TEMPLATES / "style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = _report_environment().get_template("report.html")
    return template.render(report=report, style=Markup(style), style_digest=digest)


def write(report: PlanReport, path: Path) -> None:
    # `clew report --html PRD.md` is an easy mistake, since the plan is this command's argument too.
    if path.exists() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size:
        raise ClewError(f"{path} exists, and is not an HTML file.", "Name the page to write: --html report.html")
    if path.exists() and not path.is_file():
        raise ClewError(f"{path} is not an ordinary file.", "Name the page to write: --html report.html")
    write_atomic(path, render(report).encode())
