"""Telling a person who is not watching that a run has ended, is blocked, or has a long wait ahead.

A URL or a command may hold a credential, so neither is ever shown, and nor is anything that they print.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from clew.base import units
from clew.base.config import Config
from clew.base.errors import ClewError, missing_extra
from clew.base.events import Event, Events, Listener
from clew.base.process import Exit, Guardian, shell
from clew.base.signals import BLOCKED_NEED_HUMAN
from clew.base.text import count, head, one_line
from clew.base.usage import Usage

VARIABLE = "CLEW_NOTIFY"
LONG_WAIT = 300
SECONDS = 20
"""How long sending may take. All destinations are tried at once."""

_CTRL_C = 130
_NOT_UNDERSTOOD = 3
_HEADLINES = {
    "TASK_COMPLETE": "is complete",
    "BLOCKED_NEED_HUMAN": "needs you",
    "AGENT_UNAVAILABLE": "has stopped: no agent is available",
}


class _Destination(NamedTuple):
    name: str
    """All that a warning says of it."""
    argv: Sequence[str]
    env: Mapping[str, str]


def notifier(config: Config, plan: str, emit: Events, *, seconds: float = SECONDS) -> Listener:
    """Put it first among `emit`'s listeners, so that its warnings are shown before the run's closing lines."""
    urls = list(dict.fromkeys([*config.notify, *os.environ.get(VARIABLE, "").split()]))
    if not (urls or config.notify_cmd):
        return lambda event: None
    no_apprise = bool(urls) and not find_spec("apprise")
    destinations = list(_destinations([] if no_apprise else urls, config.notify_cmd))
    title, told_until, asked = plan, 0.0, None

    def listen(event: Event) -> None:
        nonlocal title, told_until, asked
        data = event.data
        if event.event == "started":
            title = one_line(data.get("title") or plan, 80)
            if no_apprise:  # Said at the start, while someone may still be there to fix it.
                emit("warning", one_line(str(missing_extra("Sending to a notification URL", "notify"))))
            return
        if event.event == "notice" and "blockers" in data:  # It is waiting for a person.
            headline, body, asked = "needs you", "\n".join(_ending(event)), event.text
            data = {**data, "signal": BLOCKED_NEED_HUMAN}
        elif event.event == "finished" and data["exit_code"] != _CTRL_C and event.text != asked:
            headline, body = _HEADLINES.get(data["signal"], "has paused"), "\n".join(_ending(event))
        elif event.event == "waiting" and data["until"] - max(event.time, told_until) >= LONG_WAIT:
            headline, body, told_until = "is waiting for its agent", event.text, data["until"]
        else:
            return
        variables = {
            "CLEW_EVENT": "finished" if event.event == "finished" else "waiting",
            "CLEW_PLAN": plan,
            "CLEW_SIGNAL": data.get("signal", ""),
            "CLEW_TITLE": f"clew: {title} {headline}",
            "CLEW_MESSAGE": body,
        }
        for failure in filter(None, _at_once(lambda to: _send(to, variables, seconds), destinations)):
            emit("warning", failure)

    return listen


def _destinations(urls: Sequence[str], command: str | None) -> Iterator[_Destination]:
    for position, url in enumerate(urls, 1):
        scheme = re.match(r"([a-z0-9]{1,16})://", url)
        name = f"URL {position}" + (f" ({scheme[1]})" if scheme else "")
        # Apprise runs in a process of its own, which can be ended on time and whose logs reach nobody.
        yield _Destination(name, [sys.executable, "-P", "-m", __name__], {VARIABLE: url})
    if command:
        yield _Destination("`notify_cmd`", shell(command), {})


def _ending(event: Event) -> Iterator[str]:
    data, blockers = event.data, event.data.get("blockers", [])
    if not any(event.text.startswith(f"{blocker['id']}: ") for blocker in blockers):
        yield one_line(event.text, 500)
    for blocker in blockers[:3]:
        yield one_line(f"{blocker['id']} {one_line(blocker['text'], 80)}: {blocker['question']}", 500)
        if amendment := blocker.get("amendment"):
            yield head(amendment["diff"], 600)
    if len(blockers) > 3:
        yield f"{len(blockers) - 3:,} more wait."
    if data.get("total"):
        yield f"{data['done']:,} of {data['total']:,} done" + (f": {data['evidence']}." if data["evidence"] else ".")
    if "iterations" in data:
        spent = Usage(data.get("tokens", 0), cost_usd=data.get("cost_usd")).describe()
        took = f"{count(data['iterations'], 'iteration')} in {units.duration(data.get('seconds', 0))}"
        yield f"This run: {', '.join(filter(None, (took, spent)))}."


def _at_once(send: Callable[[_Destination], str], destinations: Sequence[_Destination]) -> list[str]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max(len(destinations), 1)) as pool:
        return list(pool.map(send, destinations))


def _send(to: _Destination, variables: Mapping[str, str], seconds: float) -> str:
    """What went wrong, if anything did."""
    try:
        with Guardian() as guardian:
            ended = guardian.run(
                to.argv,
                cwd=Path.cwd(),
                timeout=seconds,
                stdout=lambda chunk: None,
                stdin=f"{variables['CLEW_MESSAGE']}\n".encode(errors="replace"),
                env={**variables, **to.env},
            )
    except (ClewError, OSError, ValueError):
        return f"The notification to {to.name} could not be started."
    why = _why(to, ended, seconds)
    return f"The notification to {to.name} failed: {why}." if why else ""


def _why(to: _Destination, ended: Exit, seconds: float) -> str:
    if ended.timed_out:
        return f"it took more than {units.duration(seconds)}"
    if not ended.code:
        return ""
    if VARIABLE not in to.env:
        return "exit 127, so its program may not be installed" if ended.code == 127 else f"exit {ended.code}"
    return "Apprise does not understand it" if ended.code == _NOT_UNDERSTOOD else "it was refused, or out of reach"


def _through_apprise() -> int:
    import apprise

    services = apprise.Apprise()
    if not services.add(os.environ[VARIABLE]):
        return _NOT_UNDERSTOOD
    kinds = {"TASK_COMPLETE": apprise.NotifyType.SUCCESS, "CONTINUE": apprise.NotifyType.INFO}
    sent = services.notify(
        title=os.environ["CLEW_TITLE"],
        body=os.environ["CLEW_MESSAGE"],
        notify_type=kinds.get(os.environ["CLEW_SIGNAL"], apprise.NotifyType.WARNING),
        body_format=apprise.NotifyFormat.TEXT,
    )
    return 0 if sent else 1


if __name__ == "__main__":
    sys.exit(_through_apprise())
