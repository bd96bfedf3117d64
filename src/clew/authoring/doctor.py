"""`clew doctor`: whether a run would work here, and how far each agent enforces its limits. It spends nothing."""

import re
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from clew import agents
from clew.base import config
from clew.base.errors import ClewError
from clew.base.process.sandbox import why_not
from clew.base.text import count, some
from clew.plan import PlanFile
from clew.plan.lint import lint
from clew.repo import crash_marker, lock
from clew.repo.git import Repo

_OLDEST_GIT = (2, 32)
_EXTRAS = {
    "acp": "acp",
    "board": "starlette",
    "documents": "pypdfium2",
    "mcp": "mcp",
    "notify": "apprise",
    "semantic": "onnxruntime",
    "temporal": "temporalio",
}

Level = Literal["ok", "note", "problem"]


class Diagnosis(NamedTuple):
    """One line of the output. A `problem` would keep a run from starting, or from working as it should."""

    level: Level
    text: str
    details: tuple[str, ...] = ()


def examine(plan: Path, agent: str | None, agent_cmd: str | None) -> Iterator[Diagnosis]:
    here = Path.cwd()
    try:
        version = Repo(here, here, here).git("--version")
        repo = Repo.find(here) if _numbers(version) >= _OLDEST_GIT else None
        settings = config.load(repo.root if repo else here)
    except ClewError as error:
        yield Diagnosis("problem", error.cause, (error.fix,))
        return
    if _numbers(version) < _OLDEST_GIT:
        yield Diagnosis("problem", f"{version} is too old.", ("Install git 2.32 or later.",))
        return
    yield Diagnosis("ok", f"{version.replace(' version', '')}, Python {sys.version.split()[0]}")
    yield from _repository(repo)
    yield _plan(plan)
    yield from _agents(agent, agent_cmd, settings)
    if problem := why_not():
        yield Diagnosis("note", f"--sandbox would be refused: {problem}.")
    else:
        yield Diagnosis("ok", "--sandbox works.")
    if absent := [extra for extra, module in _EXTRAS.items() if not find_spec(module)]:
        yield Diagnosis("note", f"Extras that are not installed: {', '.join(absent)}.")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def _repository(repo: Repo | None) -> Iterator[Diagnosis]:
    if not repo:
        yield Diagnosis("problem", "This folder is not in a git repository.", ("Run: git init",))
        return
    if repo.committer() is None:
        yield Diagnosis(
            "problem", "git does not know who you are.", ("Set user.name and user.email with `git config`.",)
        )
    dirty = [
        entry[3:]
        for entry in repo.names("status", "--porcelain", "-z", "--no-renames", env={"GIT_OPTIONAL_LOCKS": "0"})
    ]
    if pid := lock.holder(repo):
        yield Diagnosis("note", f"A run is going on here (process {pid}).")
    elif crash_marker.read(repo):
        yield Diagnosis("note", "An iteration was left unfinished. The next run saves its work and goes on.")
    elif not repo.branch():
        yield Diagnosis(
            "problem", "HEAD is detached, so there is no branch to commit to.", ("Run: git switch -c NAME",)
        )
    elif dirty:
        advice = "A run commits changes to the plan and the memory by itself, and refuses to start with any others."
        yield Diagnosis("note", f"Uncommitted: {some(dirty)}.", (advice,))
    else:
        yield Diagnosis("ok", f"{repo.root} is clean, on {str(repo.branch()).removeprefix('refs/heads/')}.")


def _plan(path: Path) -> Diagnosis:
    try:
        problems = lint(PlanFile.read(path), config.agent_names(path.parent))
    except ClewError as error:
        return Diagnosis("problem" if path.exists() else "note", error.cause, (error.fix,))
    if not problems:
        return Diagnosis("ok", f"{path} has no problems.")
    level: Level = "problem" if any(problem.fatal for problem in problems) else "note"
    return Diagnosis(level, f"`clew lint {shlex.quote(str(path))}` has {count(len(problems), 'finding')}.")


def _agents(name: str | None, command: str | None, settings: config.Config) -> Iterator[Diagnosis]:
    try:
        chosen = agents.choose(name, command, settings)
    except ClewError as error:
        yield Diagnosis("problem", error.cause, tuple(error.fix.split("\n")))
        return
    yield _agent(chosen, is_chosen=True)
    for setting, other in (("reviewer", settings.reviewer), ("fallback", settings.fallback)):
        try:
            if other:
                agents.choose(other, None, settings)
        except ClewError as error:
            yield Diagnosis("problem", f"The `{setting}` setting: {error.cause}", tuple(error.fix.split("\n")))
    for other in agents.installed(settings):
        if other != chosen.name:
            yield _agent(agents.load(other, settings), is_chosen=False)


def _agent(agent: agents.Agent, *, is_chosen: bool) -> Diagnosis:
    found = agent.probe()
    label = f"{agent.label} {found.version}" if found.version else agent.label
    level: Level = "problem" if is_chosen else "note"
    if found.broken:
        advice = f"Install it again: {agent.install}" if agent.install else "Install it, or correct its command."
        state = "is installed, but does not start" if agent.install else "does not start"
        return Diagnosis(level, f"{label} {state}.", (found.fault, advice))
    if found.version and _numbers(found.version) < _numbers(agent.oldest_version):
        return Diagnosis(level, f"{label} is too old.", (f"Install {agent.oldest_version} or later: {agent.install}",))
    details = (
        _who_pays(agent, found),
        *agent.warnings(),
        f"It reports {_usage(agent)}.",
        f"Access: read: {agent.enforces['read']}",
        f"Access: workspace: {agent.enforces['workspace']}",
        f"Tools: {agent.enforces['tools']}",
        f"Effort: It sets {agent.effort_control}." if agent.effort_control else "Effort: It has no such control.",
    )
    if found.logged_in is False:
        return Diagnosis(level, f"{label} is not logged in.", (agent.advice(agents.Outage("login", "")), *details))
    login = " and logged in" if found.logged_in else ""
    return Diagnosis("ok", f"{label} is {'the agent' if is_chosen else 'installed'}{login}.", details)


def _who_pays(agent: agents.Agent, found: agents.Probe) -> str:
    if note := agent.billing_note():
        return note
    if found.logged_in is False or not agent.payers:
        return ""
    return f"It bills {found.payer or 'the login that it has stored'}."


def _usage(agent: agents.Agent) -> str:
    if agent.usage_is_unknown:
        return "what its agent sends, which may be no usage. A run with a budget then stops after the first call"
    return "tokens and cost" if agent.reports_cost else "tokens, not cost" if agent.reports_tokens else "no usage"
