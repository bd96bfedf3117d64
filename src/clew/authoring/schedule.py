"""A cron line, a systemd timer or a GitHub Actions workflow that runs clew. It is printed, never installed."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from clew import agents
from clew.base import config, ladder
from clew.base.errors import CONTINUE, ClewError
from clew.base.files import read_bytes
from clew.base.secrets import mask
from clew.base.text import path_slug, some
from clew.plan import PlanFile
from clew.repo.git import Repo

DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MAX_CRON_LINE = 990
"""Debian's cron reads no more than 1,000 characters of a command."""
_ALWAYS_ON_PATH = (os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin")
# Where programs find their settings and logins. Keys and proxies, which may hold passwords, are never printed.
_PASSED_VARIABLES = ("HOME", "USER", "LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")


@dataclass
class ScheduledRun:
    """A clew command, and when and where to run it."""

    repo: Repo
    folder: Path
    arguments: list[str]
    """What follows `clew`."""
    hour: int
    minute: int
    day: str | None
    """None for every day."""
    agents: list[str]
    """The agent CLIs that it will call."""
    command: str | None
    """The shell command that it uses as its agent, if any."""

    @property
    def keys(self) -> list[str]:
        """The names of the variables from which its agents read API keys."""
        return list(dict.fromkeys(key for agent in self.agents for key in agents.load(agent).key_variables))

    @property
    def name(self) -> str:
        files = [path_slug(word, 40) for word in self.arguments[1:] if word.lower().endswith(".md")][:1]
        return "-".join([self.arguments[0], *files])

    @property
    def cron_time(self) -> str:
        return f"{self.minute} {self.hour} * * {DAYS.index(self.day) if self.day else '*'}"


def job_for(arguments: list[str], at: str, day: str | None, given: Mapping[str, Any]) -> ScheduledRun:
    """Check a command and a time, and describe the job. `given` is the command's parameters, as click parsed them."""
    if not (time := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", at.strip())):
        raise ClewError(f"--at {at} is not a time of day.", "Write it as 02:30.")
    repo = Repo.open(Path.cwd())
    if not all(word.isprintable() for word in (*arguments, str(Path.cwd()))):
        raise ClewError("A schedule cannot hold a line break or a control character.", "Put the command in a script.")
    if mask(line := " ".join(arguments)) != line:
        raise ClewError("The command holds a secret, which a schedule would store as plain text.", "Use a script.")
    settings = config.load(repo.root)
    command = given.get("agent_cmd") or (None if given.get("agent") else settings.agent_cmd)
    day = day or ("mon" if arguments[0] == "audit" else None)
    names = _agents(arguments[0], given, settings)
    return ScheduledRun(repo, Path.cwd(), arguments, int(time[1]), int(time[2]), day, names, command)


def _agents(kind: str, given: Mapping[str, Any], settings: config.Config) -> list[str]:
    """The agents that the command will use: from its flags, else the plan, else the settings."""
    if kind == "audit":  # With nobody to ask, an audit uses an agent only if one is named.
        unused = given.get("no_agent") or given.get("agent_cmd")
        return [name for name in [given.get("agent") or settings.agent] if name in agents.names() and not unused]
    usual = None if settings.agent_cmd else settings.agent or next(iter(agents.installed()), "claude")
    names = [usual]
    if kind == "run":
        plan = PlanFile.read(given["plan"])
        lists = [plan.outline.fields.agent or usual, *(part.fields.agent for part in plan.keyed.values())]
        names = [name for listed in lists for name in ladder.rungs(listed)]
    else:
        read_bytes(given["file"])  # Fail now if the prompt is missing.
    if given.get("agent") or given.get("agent_cmd"):
        names = [given.get("agent")]
    names += [given.get("reviewer") or settings.reviewer, given.get("fallback") or settings.fallback]
    return [name for name in dict.fromkeys(names) if name and name in agents.names()]


def cron(job: ScheduledRun) -> str:
    return f"{job.cron_time} {_cron_command(job)[0]}"


def _cron_command(job: ScheduledRun) -> tuple[str, list[str]]:
    """The command for cron, and the folders dropped from its PATH to make it fit. None holds a known program."""
    log = job.repo.store.schedule_log(job.name)
    store, target = (_cron_quote(os.path.relpath(path, job.folder)) for path in (log.parent, log))
    command = " ".join(map(_cron_quote, [*_program(), *job.arguments]))
    known = [*job.agents, *(job.command or "").split(), "clew", "git", "node", "python3", "bash", "cargo", "go"]
    needed = {os.path.dirname(program) for name in known if (program := shutil.which(name))}
    folders, here = _path(), _cron_quote(str(job.folder))
    spare = [each for each in folders if each.rstrip("/") not in {*needed, *_ALWAYS_ON_PATH}]
    for kept in range(len(spare), -1, -1):
        variables = _variables([each for each in folders if each not in spare[kept:]])
        settings = " ".join(f"{name}={_cron_quote(value)}" for name, value in variables.items())
        line = f"cd {here} && mkdir -p {store} && {settings} {command} </dev/null >>{target} 2>&1"
        if len(os.fsencode(line)) <= _MAX_CRON_LINE:
            return line, spare[kept:]
    raise ClewError("The line would be too long for cron.", "Use --as systemd, or shorten the command.")


def _cron_quote(word: str) -> str:
    """Cron ends a command at a bare `%`, even in quotes, and some crons halve `\\\\`. This reads the same to both."""
    parts = re.split(r"(%)|(?<=\\)", word)
    return "".join("\\%" if part == "%" else shlex.quote(part) for part in parts if part) or "''"


def systemd(job: ScheduledRun) -> str:
    def quoted(word: str) -> str:
        return json.dumps(word, ensure_ascii=False).replace("%", "%%")

    unit = unit_name(job)
    lines = [
        f"# ~/.config/systemd/user/{unit}.service",
        f"[Unit]\nDescription=clew {job.name}\n\n[Service]\nType=oneshot",
        f"WorkingDirectory={str(job.folder).replace('%', '%%')}/",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in _variables(_path()).items()),
        f"ExecStart=/usr/bin/env {' '.join(quoted(word).replace('$', '$$') for word in [*_program(), *job.arguments])}",
        f"SuccessExitStatus={CONTINUE}\nKillMode=mixed\n",
        f"# ~/.config/systemd/user/{unit}.timer",
        f"[Unit]\nDescription=clew {job.name}\n\n[Timer]",
        f"OnCalendar={job.day.capitalize() + ' ' if job.day else ''}*-*-* {job.hour:02}:{job.minute:02}:00",
        # Only an audit catches up after the machine was off. A late run would start in a folder that is in use.
        *(["Persistent=true"] if job.arguments[0] == "audit" else []),
        "\n[Install]\nWantedBy=timers.target",
    ]
    return "\n".join(lines)


def unit_name(job: ScheduledRun) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"clew {job.repo.root.name[:40].lower()} {job.name}").strip("-")


def github(job: ScheduledRun) -> str:
    if outside := next((word for word in job.arguments if str(job.repo.root) in word), None):
        raise ClewError(f"{outside} is a path on this machine.", "Give it relative to the current folder.")
    if "--worktree" in job.arguments:
        raise ClewError("The workflow has a branch of its own already.", "Leave out --worktree.")
    # GitHub fills in `${{` before any shell sees the quotes around it.
    command = shlex.join(["clew", *job.arguments]).replace("${{", "$''{{")
    folder = job.repo.relative(job.folder)
    steps = [*([f"cd {shlex.quote(folder)}"] if folder != "." else []), f"{command} || [ $? = {CONTINUE} ]"]
    if job.arguments[0] == "audit":
        steps += ["git add --all", 'git diff --cached --quiet || git commit -m "Record the audit"']
    install = [import_module(f"clew.agents.{agent}").AGENT.install for agent in job.agents]
    keys = [f"{key}: ${{{{ secrets.{key} }}}}" for key in job.keys]
    return _WORKFLOW.format(
        name=job.name,
        time=job.cron_time,
        install="".join(f"\n          {line}" for line in install),
        steps="\n          ".join(steps),
        keys="\n          ".join(["\n        env:", *keys]) if keys else "",
    )


_WORKFLOW = """\
# .github/workflows/clew-{name}.yml
name: clew {name}
on:
  schedule:
    - cron: "{time}"  # UTC
  workflow_dispatch:
concurrency: clew-{name}
permissions:
  contents: write
jobs:
  clew:
    runs-on: ubuntu-latest
    env:
      BRANCH: clew-schedule/{name}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          CLEW_SOURCE: ${{{{ vars.CLEW_SOURCE }}}}
        run: |
          pip install "${{CLEW_SOURCE:?Set this repository variable to git+ and the URL of clew}}"{install}
          # Install here whatever the gates and checks need.
      - name: Continue from the last run
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch "$BRANCH" 2>/dev/null || git switch --create "$BRANCH"
          git merge --no-edit "$GITHUB_SHA"
      - name: Run clew
        id: clew
        timeout-minutes: 330{keys}
        run: |
          {steps}
      - name: Push the branch
        if: ${{{{ always() && steps.clew.outcome != 'skipped' }}}}
        env:
          GH_TOKEN: ${{{{ github.token }}}}
        run: git -c core.hooksPath=/dev/null -c credential.helper='!gh auth git-credential' push origin "$BRANCH\""""


def advice(job: ScheduledRun, form: str) -> list[str]:
    """What to do with what was printed."""
    if form == "github":
        secret = "".join(f", and the secret {' or '.join(agents.load(agent).key_variables)}" for agent in job.agents)
        return [
            "Save this as the file that its first line names.",
            f"Set the repository variable CLEW_SOURCE to git+ and the URL of clew's repository{secret}.",
            f"It pushes to the branch clew-schedule/{job.name}, and to no other.",
        ]
    if form == "cron":
        lines = [f"Add this line with `crontab -e`. Its output goes to {job.repo.store.schedule_log(job.name)}."]
        if left_out := _cron_command(job)[1]:
            lines.append(f"To fit, its PATH leaves out {some(left_out)}. If a check needs those, use --as systemd.")
    else:
        unit = unit_name(job)
        lines = [
            "Save each half as the file that its first line names. Then run:",
            f"  systemctl --user daemon-reload && systemctl --user enable --now {unit}.timer && loginctl enable-linger",
            f"Its output: journalctl --user -u {unit}",
        ]
    lines += [
        f"{key} is not passed on. Log the agent in, or add the variable to the schedule yourself."
        for key in job.keys
        if os.environ.get(key)
    ]
    absent = (agent for agent in job.agents if not shutil.which(agent))
    return lines + [f"`{agent}` is not on PATH. Install it, then run this command again." for agent in absent]


def _program() -> list[str]:
    script = Path(sys.executable).with_name("clew")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "clew"]


def _path() -> list[str]:
    """The folders on the current PATH, which the schedule keeps so that gates can find their programs."""
    folders = dict.fromkeys([*os.environ.get("PATH", "").split(os.pathsep), *_ALWAYS_ON_PATH])
    return [each for each in folders if os.path.isabs(each) and os.path.isdir(each) and each.isprintable()]


def _variables(path: list[str]) -> dict[str, str]:
    passed = {name: os.environ[name] for name in _PASSED_VARIABLES if os.environ.get(name, "\n").isprintable()}
    return {"PATH": os.pathsep.join(path), **passed}
