"""`clew doctor`: whether a run would work here, and how far each agent's limits hold. It spends nothing."""

import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from clew import agents, config
from clew.errors import ClewError
from clew.git import Repo
from clew.plan import Plan
from clew.plan.lint import lint
from clew.process.sandbox import why_not
from clew.text import count, some
from clew.workspace import flight, lock

_OLDEST_GIT = (2, 32)
_EXTRAS = {"board": "starlette", "mcp": "mcp", "notify": "apprise", "semantic": "onnxruntime", "temporal": "temporalio"}


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str
    details: tuple[str, ...] = ()


def examine(plan: Path, agent: str | None, agent_cmd: str | None) -> Iterator[Finding]:
    here = Path.cwd()
    try:
        version = Repo(here, here, here).git("--version")
        repo = Repo.find(here) if _numbers(version) >= _OLDEST_GIT else None
        settings = config.load(repo.root if repo else here)
    except ClewError as error:
        yield Finding("problem", error.cause, (error.fix,))
        return
    if _numbers(version) < _OLDEST_GIT:
        yield Finding("problem", f"{version} is too old.", ("Install git 2.32 or later.",))
        return
    yield Finding("ok", f"{version.replace(' version', '')}, Python {sys.version.split()[0]}")
    yield from _repository(repo)
    yield _plan(plan)
    yield from _agents(agent, agent_cmd, settings)
    problem = why_not()
    yield Finding("note", f"--sandbox would be refused: {problem}.") if problem else Finding("ok", "--sandbox works.")
    if absent := [extra for extra, module in _EXTRAS.items() if not find_spec(module)]:
        yield Finding("note", f"Extras that are not installed: {', '.join(absent)}.")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _repository(repo: Repo | None) -> Iterator[Finding]:
    if not repo:
        yield Finding("problem", "This folder is not in a git repository.", ("Run: git init",))
        return
    if repo.committer() is None:
        yield Finding("problem", "git does not know who you are.", ("Set user.name and user.email with `git config`.",))
    dirty = [
        entry[3:]
        for entry in repo.names("status", "--porcelain", "-z", "--no-renames", env={"GIT_OPTIONAL_LOCKS": "0"})
    ]
    if pid := lock.holder(repo):
        yield Finding("note", f"A run is going on here (process {pid}).")
    elif flight.read(repo):
        yield Finding("note", "An iteration was left unfinished. The next run saves its work and goes on.")
    elif not repo.branch():
        yield Finding("problem", "HEAD is detached, so there is no branch to commit to.", ("Run: git switch -c NAME",))
    elif dirty:
        advice = "A run commits changes to the plan and the memory by itself, and refuses to start with any others."
        yield Finding("note", f"Uncommitted: {some(dirty)}.", (advice,))
    else:
        yield Finding("ok", f"{repo.root} is clean, on {str(repo.branch()).removeprefix('refs/heads/')}.")


def _plan(path: Path) -> Finding:
    try:
        problems = lint(Plan.read(path))
    except ClewError as error:
        return Finding("problem" if path.exists() else "note", error.cause, (error.fix,))
    if not problems:
        return Finding("ok", f"{path} has no problems.")
    level: Literal["note", "problem"] = "problem" if any(problem.fatal for problem in problems) else "note"
    return Finding(level, f"{path}: `clew lint` has {count(len(problems), 'finding')}.")


def _agents(name: str | None, command: str | None, settings: config.Config) -> Iterator[Finding]:
    try:
        chosen = agents.choose(name, command, settings)
    except ClewError as error:
        yield Finding("problem", error.cause, tuple(error.fix.split("\n")))
        return
    for agent in [
        chosen,
        *(agents.choose(other, None, settings) for other in agents.installed() if other != chosen.name),
    ]:
        found = agents.probe(agent)
        label = " ".join(filter(None, (agent.label, found.version)))
        trouble: Literal["note", "problem"] = "problem" if agent is chosen else "note"
        reports = (
            "tokens and cost" if agent.reports_cost else "tokens, not cost" if agent.reports_tokens else "no usage"
        )
        limits = {"Access: read": "read", "Access: workspace": "workspace", "Tools": "tools"}
        details = (f"It reports {reports}.", *(f"{field}: {agent.enforces[key]}" for field, key in limits.items()))
        if agent.name in agents.NAMES and not found.version:
            yield Finding(trouble, f"{label} is on PATH, but does not start.", (f"Install it again: {agent.install}",))
        elif found.logged_in is False:
            yield Finding(trouble, f"{label} is not logged in.", (f"Log in: {agent.login}", *details))
        else:
            login = " and logged in" if found.logged_in else ""
            yield Finding("ok", f"{label} is {'the agent' if agent is chosen else 'installed'}{login}.", details)
