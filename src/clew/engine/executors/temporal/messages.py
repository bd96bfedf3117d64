"""What a coordinator and its workers tell each other. An `Order` goes through git, and the rest through Temporal."""

import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from clew.agents import Reply
from clew.base.usage import Usage
from clew.checks import CheckResult
from clew.engine.attempt import Assignment
from clew.repo.workspace.work import Work

FORMAT = 1
"""Raised whenever a change here would make an older worker misread an order."""
MAX_PAYLOAD = 400_000
"""Bytes. Temporal refuses a payload of 2 MB, and its SDK warns from 512 KB."""

Json = dict[str, Any]
_Message = TypeVar("_Message")


@dataclass
class Order:
    """All that a worker needs for one attempt. The ceilings in its call are what was left of the budgets."""

    assignment: Assignment
    label: str
    run: str
    """Tells one run from the next, so that each gets `Setup` anew."""
    setup: str | None
    copy: tuple[str, ...]
    gates: list[str]
    timeout: float
    """For `Setup` and each gate."""
    deadline: float | None
    reserve: float | None
    sandbox: bool = False
    """With the one before it, a safeguard that the run asks for. It can only add to the worker's own."""
    format: int = FORMAT


@dataclass
class Dispatch:
    """Where an order is. It names no remote and no command: a worker fetches the order from its own remote."""

    name: str
    """The folder of refs that the attempt uses."""
    order: str
    """A commit."""
    longest: float
    """Seconds after which even a worker that heartbeats is given up."""


@dataclass
class Heartbeat:
    worker: str = ""
    doing: str = ""
    usage: Usage = field(default_factory=Usage)
    """With that of any workers that were lost with this order."""
    working: bool = False
    """Setting up is over."""


@dataclass
class Refusal:
    """Why a worker gives an attempt back. The cause is not the work, so another worker may do better."""

    reason: str
    signal: str = ""
    """How the run ends if all workers say the same. None is given for a cause that passes by itself."""
    until: float = 0


@dataclass
class OrderResult:
    worker: str = ""
    usage: Usage = field(default_factory=Usage)
    commit: str = ""
    """The work, if it was pushed."""
    agent: str = ""
    reply: Reply | None = None
    ran: CheckResult | None = None
    work: Work = field(default_factory=Work)
    refusal: Refusal | None = None
    cut_off: str = ""
    """Why it did not end by itself."""
    over_budget: bool = False
    lost: bool = False
    """No worker lived to finish it."""
    rest_until: float = 0
    """The worker's quota is down to its reserve, and is renewed at this time."""


def dump(message: Any) -> Json:
    data = asdict(message)
    if data.get("ran"):  # It is sent as a list, and an earlier coordinator takes no more than its first five fields.
        data["ran"] = data["ran"][:5]
    return data


def load(kind: type[_Message], data: object) -> _Message:
    """Raises ValueError for anything that `dump` could not have made."""
    try:
        message: _Message = _revive(kind, data)
    except (TypeError, AttributeError) as error:
        raise ValueError(str(error)) from None
    return message


def _revive(kind: Any, data: Any) -> Any:
    """JSON has neither classes nor tuples, so the annotations say where they were."""
    if data is None:
        return None
    if isinstance(kind, UnionType) or type(None) in get_args(kind):
        return _revive(get_args(kind)[0], data)
    if isinstance(kind, type) and is_dataclass(kind):
        hints, names = get_type_hints(kind), {item.name for item in fields(kind)}
        return kind(**{name: _revive(hints[name], value) for name, value in data.items() if name in names})
    if hasattr(kind, "_fields"):
        return kind(*data)
    return tuple(data) if get_origin(kind) is tuple else data


def fitted(outcome: OrderResult) -> Json:
    """The outcome as a payload. Its report is parsed already, so the middle of long texts can go."""
    outcome = replace(outcome, work=outcome.work.findings(50))
    room = MAX_PAYLOAD
    while (reply := outcome.reply) and room > 1_000 and len(json.dumps(dump(outcome))) > MAX_PAYLOAD:
        room = room * 3 // 4
        shorter = replace(reply, text=reply.text[-room // 10 :], transcript=_ends(reply.transcript, room))
        outcome = replace(outcome, reply=shorter)
    return dump(outcome)


def _ends(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return f"{text[: room // 5]}\n[… the middle was too long to send …]\n{text[-room * 4 // 5 :]}"
