"""What the runner knows about a plan beyond its ticks. It is stored as JSON in a comment in the State section."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from clew.usage import Usage

FORMAT = 1
Evidence = Literal["verified", "reviewed", "approved", "claimed"]
STRONGEST_FIRST: tuple[Evidence, ...] = ("verified", "reviewed", "approved", "claimed")

TASK_COMPLETE = "TASK_COMPLETE"
BLOCKED_NEED_HUMAN = "BLOCKED_NEED_HUMAN"
CONTINUE = "CONTINUE"
AGENT_UNAVAILABLE = "AGENT_UNAVAILABLE"


@dataclass
class Record:
    """The story so far of one open box, or of a phase's own action."""

    attempts: int = 0
    stalled: int = 0
    """Iterations spent on it or its steps since one of them last closed."""
    red: str = ""
    """A hash of a command of its own that has been seen to fail, and so will prove something by passing."""
    probed: bool = False
    """A parent whose commands were run before its first child."""
    unmet: bool = False
    """A criterion, parent or phase that was found wanting, and is therefore an action."""
    split: bool = False
    alone: bool = False
    """It failed as part of a batch, and is now tried by itself."""
    failure: str = ""
    """What the next attempt is told about the last one."""
    saved: str = ""
    """The ref of the work that the next attempt starts from."""
    parked: str = ""
    """The question that it waits on."""
    missing: str = ""
    """The program whose absence parked it."""
    awaiting: bool = False
    """Its work is done, and its `human` check is not."""
    approved: str = ""
    """A digest of the text and commands that a person approved."""
    notes: list[str] = field(default_factory=list)


@dataclass
class Spent:
    iterations: int = 0
    tokens: int = 0
    cost: float = 0.0
    closed: bool = False
    """The phase's end has been checked, and its handoff written."""


@dataclass
class State:
    signal: str = CONTINUE
    reason: str = ""
    iteration: int = 0
    last_action: str = ""
    usage: Usage = field(default_factory=Usage)
    allowance: int = 0
    """The default `Max iterations`."""
    open: int = 0
    """How many actions were open at the last commit. Any more than that were added since."""
    deferred: bool = False
    """The last box to close had `Gate: defer`."""
    owed: list[str] = field(default_factory=list)
    """Gates that were lifted for an action, and have not passed since."""
    notes: list[str] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)
    phases: dict[str, Spent] = field(default_factory=dict)
    reviewed_at: dict[str, int] = field(default_factory=dict)
    """The iteration after which a reviewer passed each criterion."""
    outputs: list[str] = field(default_factory=list)
    """Files that a `For each` action made and that match its own glob. They are not items."""

    def record(self, key: str) -> Record:
        return self.records.setdefault(key, Record())

    def peek(self, key: str) -> Record:
        """A record to read, without making one."""
        return self.records.get(key, _BLANK)

    def spent(self, key: str) -> Spent:
        return self.phases.setdefault(key, Spent())

    def dump(self, keys: Collection[str]) -> list[str]:
        """JSON, a line for each entry, without defaults and without boxes that are no longer among `keys`."""
        grouped: dict[str, list[str]] = {}
        for key, evidence in self.evidence.items():
            if key in keys:
                grouped.setdefault(evidence, []).append(key)
        data = _changed(self) | {
            "usage": self.usage._asdict() if self.usage != Usage() else {},
            "evidence": {evidence: " ".join(its_keys) for evidence, its_keys in grouped.items()},
            "records": {key: kept for key, one in self.records.items() if key in keys and (kept := _changed(one))},
            "phases": {key: kept for key, one in self.phases.items() if (kept := _changed(one))},
        }
        entries = [f"{json.dumps(name)}: {_in_comment(value)}" for name, value in data.items() if value != {}]
        return ("{" + ",\n ".join(entries) + "}").split("\n")

    @classmethod
    def load(cls, text: str) -> "State":
        """Raises ValueError for anything that `dump` could not have written."""
        try:
            data = json.loads(text)
            usage = Usage(**data.get("usage", {}))
            usage.plus(usage).describe()  # Fails now, rather than later, if these are not numbers.
            evidence = {key: kind for kind in STRONGEST_FIRST for key in data.get("evidence", {}).get(kind, "").split()}
            records = {key: _build(Record, one) for key, one in data.get("records", {}).items()}
            phases = {key: _build(Spent, one) for key, one in data.get("phases", {}).items()}
            return _build(cls, data | {"usage": usage, "evidence": evidence, "records": records, "phases": phases})
        except (TypeError, AttributeError) as error:
            raise ValueError(str(error)) from None


_BLANK = Record()
_Kept = TypeVar("_Kept", Record, Spent, State)
_DEFAULTS: dict[type, dict[str, Any]] = {kind: vars(kind()) for kind in (Record, Spent, State)}


def _changed(value: Record | Spent | State) -> dict[str, Any]:
    defaults = _DEFAULTS[type(value)]
    return {name: item for name, item in vars(value).items() if item != defaults[name]}


def _build(kind: type[_Kept], data: dict[str, Any]) -> _Kept:
    known = {item.name: data[item.name] for item in fields(kind) if item.name in data}
    for name, value in known.items():
        wanted = type(_DEFAULTS[kind][name])
        if not isinstance(value, (int, float) if wanted is float else wanted):
            raise ValueError(f"`{name}` cannot be {value!r}")
    return kind(**known)


def _in_comment(value: object) -> str:
    """JSON that can neither end the comment nor look like a box to a tool that only searches."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    for dangerous, safe in (("<", "\\u003c"), (">", "\\u003e"), ("[ ]", "[\\u0020]"), ("[x]", "[\\u0078]")):
        text = text.replace(dangerous, safe)
    return text
