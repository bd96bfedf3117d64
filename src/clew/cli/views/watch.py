"""Chooses how a run is shown: live on a terminal, as plain lines in a pipe, or as JSON."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from clew.base.events import Event, Events
from clew.cli.views.events import EventFormatter
from clew.cli.views.text import say
from clew.repo.hints import masked_command


@contextmanager
def watching(*, as_json: bool = False, resume: str | None = None, prefix: str = "") -> Iterator[Events]:
    """Show the events that are sent to what this yields. `resume` defaults to the command that is running."""
    formatter = EventFormatter(resume=resume or masked_command(sys.argv[1:]), prefix=prefix)

    def plain(event: Event) -> None:
        if event.event == "activity":
            say(f"    {event.text}")
        for line in formatter.lines(event):
            say(*line)

    if as_json:
        yield Events(lambda event: say(json.dumps(event.to_json())))
    elif sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from clew.cli.views.live import LiveView

        view = LiveView(formatter)
        try:
            yield Events(view)
        finally:
            view.close()
    else:
        yield Events(plain)
