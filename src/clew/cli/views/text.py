"""Printing text that is safe for a terminal, in colour where that is wanted."""

import json
import os
import sys

import click

from clew.base.text import printable

Piece = tuple[str, str]
"""Text and its style: a colour, `bold`, `dim`, several of them, or nothing."""
Line = list[Piece]


def _uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(*pieces: Piece | str, err: bool = False) -> None:
    """Print one line. If the pipe is closed, as after `| head`, later output is dropped so that the run continues."""
    styled = (_styled(*piece) if isinstance(piece, tuple) else printable(piece) for piece in pieces)
    stream = sys.stderr if err else sys.stdout
    try:
        line = "".join(styled).encode(stream.encoding or "utf-8", errors="replace").decode(stream.encoding or "utf-8")
        click.echo(line, err=err)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def _styled(text: str, style: str) -> str:
    words = style.split()
    if not words or not _uses_colour():
        return printable(text)
    colour = next((word for word in words if word not in ("bold", "dim")), None)
    return click.style(printable(text), fg=colour, bold="bold" in words or None, dim="dim" in words or None)


def signal_style(signal: str) -> str:
    return {"TASK_COMPLETE": "bold green", "CONTINUE": "bold cyan"}.get(signal, "bold yellow")


def result_style(result: str) -> str:
    if result in ("verified", "reviewed", "approved", "done", "kept"):
        return "green"
    return "red" if result in ("failed", "refused", "timeout") else "yellow"
