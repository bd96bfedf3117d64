"""What the commands that start a run have in common."""

import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click

from clew.git import Repo
from clew.loop.elsewhere import branch_for
from clew.loop.options import Options
from clew.loop.running import Publish, locate


def options_from(max_time: float | None = None, deadline: str | None = None, **flags: Any) -> Options:
    ends = [*([time.time() + max_time] if max_time else []), *([_next_time(deadline)] if deadline else [])]
    return Options(deadline=min(ends, default=None), **flags)


def _next_time(text: str) -> float:
    now = datetime.now()
    for form in ("%H:%M", "%H:%M:%S"):
        try:
            moment = datetime.combine(now.date(), datetime.strptime(text, form).time())
        except ValueError:
            continue
        return (moment if moment > now else moment + timedelta(days=1)).timestamp()
    raise click.BadParameter(f"{text!r} is not a time of day like 07:30.", param_hint="--deadline")


def offer_git_init(file: Path) -> None:
    """A plain folder becomes a repository if a person at a terminal agrees. Otherwise the run says what to do."""
    if not (sys.stdin.isatty() and file.is_file()) or Repo.find(file.resolve().parent):
        return
    here = Path.cwd()
    if file.resolve().is_relative_to(here) and click.confirm(
        f"clew keeps its progress in git, and {here} is not a repository. Run `git init` and commit its files?"
    ):
        from clew.starting.repository import make_repository

        make_repository(here)


def pull_request_opener(plan: Path, options: Options) -> Publish:
    """Refuses before the run whatever would keep a pull request from being opened after it."""
    from clew.report import pull_request

    repo, name = locate(plan)
    pull_request.check(repo, branch_for(name) if options.worktree else None)
    return lambda branch: f"Pull request: {pull_request.open_pull_request(repo, name, branch)}"
