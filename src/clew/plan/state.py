"""What the runner knows about a plan beyond its ticks. It is stored as JSON in a comment in the State section."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from clew.base.formatters import without_words
from clew.base.signals import CONTINUE
from clew.base.text import count
from clew.base.usage import Usage

FORMAT = 1
Evidence = Literal["verified", "reviewed", "approved", "claimed"]
"""Why a box counts as done: a check or test proved it, a reviewer or a person passed it, or the agent said so."""
STRONGEST_FIRST: tuple[Evidence, ...] = ("verified", "reviewed", "approved", "claimed")
NAMES_KEPT = 20
"""Of the tests that verify one box, so that the plan stays small."""


@dataclass
class BoxState:
    """What has happened so far with one open box, or with a phase that is itself an action."""

    attempts: int = 0
    stalled: int = 0
    """Iterations spent on it or its steps since one of them last closed."""
    red: str = ""
    """A hash of one of its commands that has been seen to fail, so that passing it proves something."""
    probed: bool = False
    """For a parent: its commands were run before work on its first child began."""
    unmet: bool = False
    """For a criterion, parent or phase: its checks failed, so it has become an action itself."""
    split: bool = False
    """An agent has split it into steps."""
    alone: bool = False
    """It failed as part of a batch, and is now tried by itself."""
    failure: str = ""
    """What the next attempt is told about the last one."""
    summary: str = ""
    """The agents' own summaries of the attempts that the next one follows."""
    saved: str = ""
    """The ref of the work that the next attempt starts from."""
    parked: str = ""
    """The question that a person must answer before it is tried again."""
    missing: str = ""
    """The program that is not installed, if that is why it is waiting."""
    awaiting: bool = False
    """Its work is done, and it is waiting for its `human` check."""
    approved: str = ""
    """A digest of the text and commands that a person approved."""
    notes: list[str] = field(default_factory=list)
    started_at: dict[str, float] = field(default_factory=dict)
    """For a parent or a criterion: what each of its measures was before any work on it, by the command's hash."""
    sound: str = ""
    """The ref of saved work that must outlive a bad attempt: a partial one that broke nothing, or a command's."""
    removed: bool = False
    """The last attempt changed files, and the next one does without that."""
    handoffs: list[str] = field(default_factory=list)
    """What the attempts that were not accepted have handed on to the next."""
    held_by: str = ""
    """The key of the first box of its batch, which waits for a person on behalf of them all."""
    has_run: bool = False
    """Its `Run` command has succeeded, and what that broke is left for an agent to repair."""
    told: bool = False
    """Its `Run` command has failed, and a person has left a note since."""
    amendment: list[str] = field(default_factory=list)
    """The changes to the plan that it waits for, each as `KEY Name: value`."""
    amendment_reason: str = ""
    amendment_lines: str = ""
    """A hash of the lines that it removed and added when it was asked for."""
    out_of_bounds: bool = False
    """Its saved work can only be accepted with that amendment."""
    done_in: int = 0
    """The iteration whose work is waiting for its `human` check."""


@dataclass
class TestProof:
    """The tests that verified a box."""

    names: list[str] = field(default_factory=list)
    count: int = 0
    owed: bool = False
    """They were left failing by an earlier action, and not written by this one."""

    def describe(self) -> str:
        return count(self.count, "owed test" if self.owed else "new test")


@dataclass
class Spent:
    """What one phase has used of its budgets, or what has been spent on one model."""

    iterations: int = 0
    tokens: int = 0
    cost: float = 0.0
    closed: bool = False
    """The phase's end has been checked, and its handoff written."""
    inspected: bool = False

    def add(self, usage: Usage) -> None:
        self.tokens, self.cost = self.tokens + usage.tokens, round(self.cost + (usage.cost_usd or 0), 6)


@dataclass
class State:
    """The record of a whole plan. The names of its fields are stored in plans, so they cannot change."""

    signal: str = CONTINUE
    reason: str = ""
    iteration: int = 0
    last_action: str = ""
    usage: Usage = field(default_factory=Usage)
    allowance: int = 0
    """The limit on iterations where the plan has no `Max iterations`."""
    open: int = 0
    """How many actions were open at the last commit. Any more than that were added since."""
    deferred: bool = False
    """The last box to close had `Gate: defer`."""
    owed: list[str] = field(default_factory=list)
    """Gates that one action was allowed to leave failing, and that have not passed since."""
    notes: list[str] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    records: dict[str, BoxState] = field(default_factory=dict)
    phases: dict[str, Spent] = field(default_factory=dict)
    reviewed_at: dict[str, int] = field(default_factory=dict)
    """The iteration after which a reviewer passed each criterion."""
    outputs: list[str] = field(default_factory=list)
    """Files that a `For each` action made and that match its own glob. They are not items."""
    red: list[str] = field(default_factory=list)
    """Gates that `--allow-red` let a run start with, and that have not passed since."""
    quiet: bool = False
    """A gate has refused clew's notes, so sentences in the State section are escaped to hide them from it."""
    withheld: dict[str, list[str]] = field(default_factory=dict)
    """By role, the notes that were kept out of their sections for that reason."""
    suite: str = ""
    """The suite that last judged the work. It is only shown: no command is ever run from this record."""
    proofs: dict[str, TestProof] = field(default_factory=dict)
    failing_tests: list[str] = field(default_factory=list)
    """Tests that fail through no action's doing. Here and in the next list, a file or command stands for its tests."""
    owed_tests: list[str] = field(default_factory=list)
    """Tests that an action was allowed to leave failing, and that must pass before the plan is complete."""
    flaky: list[str] = field(default_factory=list)
    """Tests and gates that failed, and then passed on the same files."""
    best: dict[str, float] = field(default_factory=dict)
    """The best value so far of each measure that may not get worse, by its command's hash."""
    models: dict[str, Spent] = field(default_factory=dict)
    """By the model's name, or by the agent's where that chose the model."""
    turned_down: list[str] = field(default_factory=list)
    """The amendments and the work that a person has turned down."""
    inspected_at: int = 0
    """The iteration after which the plan was last inspected for good, or was complete."""
    inspections: int = 0
    """How many at the end have added work since a person last had a say."""
    inspection: str = ""
    """How the last one ended: `passed`, `failed` or `unanswered`."""
    inspection_note: str = ""
    earned_by: dict[str, str] = field(default_factory=dict)
    """For each box that has evidence, a hash of its checks as they were then."""
    outdated: list[str] = field(default_factory=list)
    """The ticked boxes that have lost their evidence, because their checks were edited afterwards."""
    completed: str = ""
    """For a finished plan, a hash of the ticks, checks and gates with which it finished."""
    made_later: dict[str, list[str]] = field(default_factory=dict)
    """By the key of a list or a phase: the files that the plan's own work made or changed after those were read."""
    unread: dict[str, list[str]] = field(default_factory=dict)
    """By the same keys: a sentence for each file of which some or all could not be read."""
    shown: str = ""
    """Hashes of the blockers and the next action that the runner wrote, by which a person's are told from them."""

    def record(self, key: str) -> BoxState:
        """A box's state, for changing. It is created if there is none."""
        return self.records.setdefault(key, BoxState())

    def peek(self, key: str) -> BoxState:
        """A box's state, for reading only."""
        return self.records.get(key, _BLANK)

    def spent(self, key: str) -> Spent:
        return self.phases.setdefault(key, Spent())

    def forget_evidence(self, key: str) -> None:
        for known in (self.evidence, self.proofs, self.earned_by):
            known.pop(key, None)
        if key in self.outdated:
            self.outdated.remove(key)

    def rekey(self, new_keys: Mapping[str, str]) -> None:
        """Let what is known of some boxes follow them to their new keys."""
        by_key: tuple[dict[str, Any], ...] = (
            self.evidence,
            self.records,
            self.reviewed_at,
            self.proofs,
            self.earned_by,
        )
        for known in (*by_key, self.made_later, self.unread):
            known.update({new: known.pop(old) for old, new in new_keys.items() if old in known})
        self.outdated = [new_keys.get(key, key) for key in self.outdated]

    def dump(self, keys: Collection[str]) -> list[str]:
        """The state as lines of JSON, leaving out default values and the boxes that are not among `keys`."""
        data = _changed(self) | {
            "usage": self.usage._asdict() if self.usage != Usage() else {},
            "evidence": _by_value(self.evidence, keys),
            "earned_by": _by_value(self.earned_by, keys),
            "records": {key: kept for key, one in self.records.items() if key in keys and (kept := _changed(one))},
            "proofs": {key: _changed(proof) for key, proof in self.proofs.items() if key in keys},
            "made_later": {key: paths for key, paths in self.made_later.items() if key in keys},
            "unread": {key: texts for key, texts in self.unread.items() if key in keys and texts},
            "phases": {key: kept for key, one in self.phases.items() if (kept := _changed(one))},
            "models": {name: _changed(one) for name, one in self.models.items()},
        }
        entries = [f"{json.dumps(name)}: {_in_comment(value)}" for name, value in data.items() if value != {}]
        text = "{" + ",\n ".join(entries) + "}"
        return (without_words(text) if self.quiet else text).split("\n")

    @classmethod
    def load(cls, text: str) -> "State":
        """Raises ValueError for anything that `dump` could not have written."""
        try:
            data = json.loads(text)
            usage = Usage(**data.get("usage", {}))
            usage.plus(usage).describe()  # Fails now, rather than later, if these are not numbers.
            evidence = {key: kind for kind in STRONGEST_FIRST for key in data.get("evidence", {}).get(kind, "").split()}
            records = {key: _build(BoxState, one) for key, one in data.get("records", {}).items()}
            phases = {key: _build(Spent, one) for key, one in data.get("phases", {}).items()}
            proofs = {key: _build(TestProof, one) for key, one in data.get("proofs", {}).items()}
            built = {"usage": usage, "evidence": evidence, "records": records, "phases": phases, "proofs": proofs}
            models = {name: _build(Spent, one) for name, one in data.get("models", {}).items()}
            earned_by = {key: checks for checks, keys in data.get("earned_by", {}).items() for key in keys.split()}
            return _build(cls, data | built | {"models": models, "earned_by": earned_by})
        except (TypeError, AttributeError) as error:
            raise ValueError(str(error)) from None


_BLANK = BoxState()
_Stored = TypeVar("_Stored", BoxState, TestProof, Spent, State)
_DEFAULTS: dict[type, dict[str, Any]] = {kind: vars(kind()) for kind in (BoxState, TestProof, Spent, State)}


def _changed(value: BoxState | TestProof | Spent | State) -> dict[str, Any]:
    defaults = _DEFAULTS[type(value)]
    return {name: item for name, item in vars(value).items() if item != defaults[name]}


def _by_value(values: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    """Each value once, with its keys in one string, which takes far less room for a list of thousands of items."""
    grouped: dict[str, list[str]] = {}
    for key, value in values.items():
        if key in keys:
            grouped.setdefault(value, []).append(key)
    return {value: " ".join(its_keys) for value, its_keys in grouped.items()}


def _build(kind: type[_Stored], data: dict[str, Any]) -> _Stored:
    known = {item.name: data[item.name] for item in fields(kind) if item.name in data}
    for name, value in known.items():
        wanted = type(_DEFAULTS[kind][name])
        if not isinstance(value, (int, float) if wanted is float else wanted) or not _items_fit(name, value):
            raise ValueError(f"`{name}` cannot be {value!r}")
    return kind(**known)


def _items_fit(name: str, value: Any) -> bool:
    if name in ("best", "started_at"):
        return all(isinstance(item, int | float) for item in value.values())
    if name in ("made_later", "unread", "withheld"):
        return all(isinstance(texts, list) and _items_fit("", texts) for texts in value.values())
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)


def _in_comment(value: object) -> str:
    """JSON that can neither end the comment nor look like a box to a tool that only searches."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    for dangerous, safe in (("<", "\\u003c"), (">", "\\u003e"), ("[ ]", "[\\u0020]"), ("[x]", "[\\u0078]")):
        text = text.replace(dangerous, safe)
    return text


def digest_of(command: str) -> str:
    """What stands for a command in stored state."""
    return f"{zlib.crc32(command.encode(errors='replace')):08x}"
