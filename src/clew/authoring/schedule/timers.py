"""A schedule on this machine: a line for cron, or a systemd service with its timer."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from clew.authoring.schedule import variables
from clew.authoring.schedule.job import ScheduledRun
from clew.base.errors import CONTINUE, ClewError
from clew.base.text import some

_MAX_CRON_LINE = 990
"""Debian's cron reads no more than 1,000 characters of a command."""
_ALWAYS_ON_PATH = (os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin")
_KEYCHAIN = (
    "On macOS, cron often cannot read the keychain, where agents and `gh` keep their logins. If the log says that one"
    " is not logged in, give it a token in a variable, such as CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`."
)


class _CronCommand(NamedTuple):
    text: str
    variables: dict[str, str]
    dropped_folders: list[str]
    """Those that were taken off its PATH to make it fit. None holds a known program."""


def cron(job: ScheduledRun) -> str:
    return f"{job.cron_time} {_cron_command(job).text}"


def _cron_command(job: ScheduledRun) -> _CronCommand:
    log = job.repo.store.schedule_log(job.name)
    store, target = (_cron_quote(os.path.relpath(path, job.folder)) for path in (log.parent, log))
    command = " ".join(map(_cron_quote, [*_program(), *job.arguments]))
    started = " ".join([*(agent.starts for agent in job.agents), job.command or ""]).split()
    known = [*started, "clew", "git", "gh", "bwrap", "node", "python3", "bash", "cargo", "go"]
    needed = {os.path.dirname(program) for name in known if (program := shutil.which(name))}
    folders, here, wanted = _path(), _cron_quote(str(job.folder)), variables.carried()
    spare = [each for each in folders if each.rstrip("/") not in {*needed, *_ALWAYS_ON_PATH}]
    # Half of a provider's variables could send the bill elsewhere, so those that do not fit are all left out.
    for carried in (wanted, {name: value for name, value in wanted.items() if name in variables.BASIC}):
        for kept in range(len(spare), -1, -1):
            passed = {"PATH": os.pathsep.join(each for each in folders if each not in spare[kept:])} | carried
            settings = " ".join(f"{name}={_cron_quote(value)}" for name, value in passed.items())
            line = f"cd {here} && mkdir -p {store} && {settings} {command} </dev/null >>{target} 2>&1"
            if len(os.fsencode(line)) <= _MAX_CRON_LINE:
                return _CronCommand(line, passed, spare[kept:])
    raise ClewError("The line would be too long for cron.", "Use --as systemd, or shorten the command.")


def _cron_quote(word: str) -> str:
    """Cron ends a command at a bare `%`, even in quotes, and some crons halve `\\\\`. This reads the same to both."""
    parts = re.split(r"(%)|(?<=\\)", word)
    return "".join("\\%" if part == "%" else shlex.quote(part) for part in parts if part) or "''"


def systemd(job: ScheduledRun) -> str:
    def quoted(word: str) -> str:
        return json.dumps(word, ensure_ascii=False).replace("%", "%%")

    unit, passed = unit_name(job), {"PATH": os.pathsep.join(_path())} | variables.carried()
    lines = [
        f"# ~/.config/systemd/user/{unit}.service",
        f"[Unit]\nDescription=clew {job.name}\n\n[Service]\nType=oneshot",
        f"WorkingDirectory={str(job.folder).replace('%', '%%')}/",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in passed.items()),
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


def advice(job: ScheduledRun, form: str) -> list[str]:
    if form == "cron":
        _, written, dropped = _cron_command(job)
        lines = [f"Add this line with `crontab -e`. Its output goes to {job.repo.store.schedule_log(job.name)}."]
        if dropped:
            lines.append(f"To fit, its PATH leaves out {some(dropped)}. If a check needs those, use --as systemd.")
        where = "above the line in the crontab"
    else:
        unit, written = unit_name(job), variables.carried()
        lines = [
            "Save each half as the file that its first line names. Then run:",
            f"  systemctl --user daemon-reload && systemctl --user enable --now {unit}.timer && loginctl enable-linger",
            f"Its output: journalctl --user -u {unit}",
        ]
        where = "in an EnvironmentFile of the service"
    if names := variables.left_out(written, job.keys):
        are = "is" if len(names) == 1 else "are"
        lines.append(f"{', '.join(names)} {are} not passed on. Set what the run needs {where}, or log the agent in.")
    if "SSH_AUTH_SOCK" in names:
        lines.append(
            "Your SSH agent's socket changes at each login, so signing and pushing need a key that works without."
        )
    if sys.platform == "darwin":
        lines.append(_KEYCHAIN)
    absent = ((agent.label, agent.why_not_installed()) for agent in job.agents)
    return lines + [
        f"{label} is not installed: {why}. Install it, then run this again." for label, why in absent if why
    ]


def _program() -> list[str]:
    script = Path(sys.executable).with_name("clew")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "clew"]


def _path() -> list[str]:
    """The folders on the current PATH, which the schedule keeps so that gates can find their programs."""
    folders = dict.fromkeys([*os.environ.get("PATH", "").split(os.pathsep), *_ALWAYS_ON_PATH])
    return [each for each in folders if os.path.isabs(each) and os.path.isdir(each) and each.isprintable()]
