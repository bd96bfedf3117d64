"""What the commands that start a run have in common."""

import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click

from clew.base.options import Options
from clew.repo.git import Repo


def options_from(max_time: float | None = None, deadline: str | None = None, **flags: Any) -> Options:
    """A run's options from its flags. Of `--max-time` and `--deadline`, the one that comes first applies."""
    ends = []
    if max_time:
        ends.append(time.time() + max_time)
    if deadline:
        ends.append(_next_time(deadline))
    return Options(deadline=min(ends, default=None), **flags)


def _next_time(text: str) -> float:
    """When it will next be this time of day, in seconds since the epoch."""
    now = datetime.now()
    for form in ("%H:%M", "%H:%M:%S"):
        try:
            moment = datetime.combine(now.date(), datetime.strptime(text, form).time())
        except ValueError:
            continue
        return (moment if moment > now else moment + timedelta(days=1)).timestamp()
    raise click.BadParameter(f"{text!r} is not a time of day, such as 07:30.", param_hint="--deadline")


def offer_git_init(file: Path) -> None:
    """At a terminal, offer to make a plain folder a repository. Without one, the run fails and says what to do."""
    if not (sys.stdin.isatty() and file.is_file()) or Repo.find(file.resolve().parent):
        return
    here = Path.cwd()
    if file.resolve().is_relative_to(here) and click.confirm(
        f"clew keeps its progress in git, and {here} is not a repository. Run `git init` and commit its files?"
    ):
        from clew.authoring.repository import make_repository

        make_repository(here)
