"""Chooses how a run is shown: live on a terminal, as plain lines in a pipe, or as JSON."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from clew.cli.views.story import Story
from clew.cli.views.text import say
from clew.events import Event, Events
from clew.secrets import MARK, mask

_LOGIN = re.compile(r"(https?://)[^\s/]*(?=@)", re.I)
_QUERY = re.compile(r"(https?://[^\s?]*\?)[^\s'\"]+", re.I)


def _this_command() -> str:
    """A git remote's token can stand alone before the host, or in the query, where it looks like no secret."""
    words = (_QUERY.sub(rf"\1{MARK}", _LOGIN.sub(rf"\1{MARK}", word)) for word in sys.argv[1:])
    return mask(shlex.join(["clew", *words]), wary=True)


@contextmanager
def watching(
    *, as_json: bool = False, again: str | None = None, worktree: bool = False, there: str = ""
) -> Iterator[Events]:
    """`again` is the command that resumes. By default it is this one."""
    story = Story(again=_this_command() if again is None else again, worktree=worktree, there=there)

    def plain(event: Event) -> None:
        if event.event == "activity":
            say(f"    {event.text}")
        for line in story.lines(event):
            say(*line)

    if as_json:
        yield Events(lambda event: say(json.dumps(event.to_json())))
    elif sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from clew.cli.views.live import LiveView

        view = LiveView(story)
        try:
            yield Events(view)
        finally:
            view.close()
    else:
        yield Events(plain)
