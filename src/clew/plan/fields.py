"""The `Name: value` fields of a plan: what each is called, where it may stand and which values fit."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clew.base import ladder, units
from clew.plan import lists
from clew.plan.spans import code_spans, plain, span, whole_span, without_spans

Scope = Literal["plan", "phase", "box"]


class Check(NamedTuple):
    """One `Verify` line: a command to run, a sentence for the reviewer, or a request for a person to look."""

    kind: Literal["command", "prose", "human"]
    text: str
    once: bool = False
    """Set by `Verify once`: it is not run again when the plan's checks are repeated."""


def texts_of(kind: str, *groups: Iterable[Check]) -> list[str]:
    """The texts of the checks of this kind, in order and each only once."""
    return list(dict.fromkeys(check.text for checks in groups for check in checks if check.kind == kind))


class Measure(NamedTuple):
    """One `Minimize` or `Maximize` line: a command whose last printed number is to be low, or else high."""

    command: str
    minimize: bool


@dataclass(frozen=True)
class Tolerance:
    """How far a measure may move and still count as the same."""

    size: float = 0
    is_share: bool = False

    def around(self, value: float) -> float:
        return self.size * abs(value) if self.is_share else self.size

    def __bool__(self) -> bool:
        return bool(self.size)

    def __str__(self) -> str:
        return f"{self.size * 100:g}%" if self.is_share else f"{self.size:g}"


NO_SUITE = "none"


@dataclass(slots=True)
class Fields:
    """The fields that one plan, phase or box sets. None or an empty value means that the field is not set."""

    checks: tuple[Check, ...] = ()
    run: str | None = None
    gates: tuple[str, ...] = ()
    defer: bool = False
    suite: str | None = None
    """A command, or `NO_SUITE`."""
    measures: tuple[Measure, ...] = ()
    tolerance: Tolerance | None = None
    protect: tuple[str, ...] = ()
    may_edit: tuple[str, ...] = ()
    allow_secrets: tuple[str, ...] = ()
    for_each: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    items_from: str | None = None
    batch: int | None = None
    approval: bool | None = None
    unit: str | None = None
    skip: str | None = None
    outcome: str | None = None
    sources: tuple[str, ...] = ()
    context: str | None = None
    skill: str | None = None
    needs: list[int] | None = None
    parallel: bool | None = None
    max_iterations: int | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    attempts: int | None = None
    patience: int | None = None
    """The `Iterations without progress` field."""
    timeout: float | None = None
    agent: str | None = None
    model: str | None = None
    effort: str | None = None
    """With the two before it, one value, or several with commas between them, which `base.ladder` reads."""
    inspect: str | None = None
    tools: str | None = None
    access: str | None = None
    setup: str | None = None
    copy: tuple[str, ...] = ()
    owner: str | None = None
    created: str | None = None
    workstream: str | None = None
    lines: dict[str, int] = field(default_factory=dict)
    """The line on which each attribute was first set, counted from 0. Checks also have `check 0`, `check 1`, …."""
    rows: dict[str, list[int]] = field(default_factory=dict, compare=False)
    """All the lines on which each attribute is written."""

    @property
    def has_list(self) -> bool:
        return bool(self.items or self.items_from) and not self.for_each

    @property
    def repeats(self) -> bool:
        """Whether the box is done once for each file or item."""
        return bool(self.for_each or self.items or self.items_from)

    def set(self, name: str, value: object, line: int) -> bool:
        """Add to a field that may repeat, or replace any other. Returns whether a different value was replaced."""
        attribute = attribute_of(name, value)
        before = getattr(self, attribute)
        adds = isinstance(value, tuple) or (before is not None and attribute in ("run", "setup", "outcome", "needs"))
        if adds:
            joint = "; " if name == "outcome" else "\n"
            value = f"{before}{joint}{value}" if isinstance(value, str) else before + value
        setattr(self, attribute, value)
        self.lines.setdefault(attribute, line)
        if attribute == "checks":
            self.lines[f"check {len(before)}"] = line
        return not adds and attribute != "defer" and before not in (None, value)


class FieldKind(NamedTuple):
    """One field's definition: its attribute of `Fields`, where it may appear, and how its value is parsed."""

    attribute: str
    scopes: tuple[Scope, ...]
    read: Callable[[str], object]
    """Returns the value, or None if the text is not valid for this field."""


def _word(text: str) -> str:
    return plain(whole_span(text) or text).rstrip(".。").strip()


def _first_word(text: str) -> str:
    """`extract (about 4,000 lines)` is `extract`."""
    return _word(re.split(r"\s+[(–—-]|[,;]\s|\s+#", text[:200], maxsplit=1)[0])


def _one_of(*choices: str, **spellings: str) -> Callable[[str], str | None]:
    meanings = {choice.replace("-", ""): choice for choice in choices} | spellings
    return lambda text: meanings.get(re.sub(r"[\s_-]", "", _first_word(text).lower()))


def _switch(yes: str, no: str) -> Callable[[str], bool | None]:
    meanings = dict.fromkeys(yes.split(), True) | dict.fromkeys(no.split(), False)
    return lambda text: meanings.get(_first_word(text).lower().replace(" ", "-"))


def _approval(text: str) -> bool | None:
    """`required by legal` is `required`: the safe reading of a doubtful value is to ask."""
    if re.match(r"\W*(?:required|needed)\b", text, re.I):
        return True
    return _switch("yes true human manual always", "no none false not-required not-needed")(text)


def _check(text: str, once: bool = False) -> tuple[Check]:
    if command := whole_span(text):
        return (Check("human" if command.lower() == "human" else "command", command, once),)
    return (Check("human" if _first_word(text).lower() == "human" else "prose", text, once),)


def _gate(text: str) -> tuple[str] | bool | None:
    if _first_word(text).lower() == "defer":
        return True
    return (command,) if (command := whole_span(text)) else None


def _suite(text: str) -> str | None:
    return NO_SUITE if _first_word(text).lower() == NO_SUITE else whole_span(text)


def _measure(minimize: bool) -> Callable[[str], tuple[Measure] | None]:
    return lambda text: (Measure(command, minimize),) if (command := whole_span(text)) else None


def read_tolerance(text: str) -> Tolerance | None:
    """A share such as `2%`, or an amount in the measure's own unit."""
    word = _first_word(text).removeprefix("±").strip()
    if (share := units.parse_share(word)) is not None:
        return Tolerance(share, is_share=True)
    return Tolerance(float(word)) if re.fullmatch(r"[0-9]{1,15}(?:\.[0-9]+)?", word) else None


def _globs(text: str) -> tuple[str, ...] | None:
    if spans := code_spans(text):
        only_spans = not re.sub(r"\([^()]*\)|\band\b|[\s,;.]", "", without_spans(text))
        return tuple(spans) if only_spans else None
    words = [word.replace("\\*", "*") for word in re.split(r",\s+", text)]
    bare = all(re.fullmatch(r"[^\s:]+", word) and re.search(r"[/*]|\.\w|file$|^[A-Z]{4,}$", word) for word in words)
    return tuple(words) if bare and text.lower() != "n/a" else None


def _file(text: str) -> str | None:
    name = _word(text)
    return whole_span(text) or (name if re.fullmatch(r"[^\s`][^`]*\.\w{2,5}(?:#.+)?", name) else None)


def _needs(text: str) -> list[int] | None:
    word = re.sub(r"\([^()]*\)", "", _word(text[:200]).lower()).replace("`", "").strip()
    if word in ("none", "nothing"):
        return []
    word = re.sub(r"\b(\d\d?) ?(?:[-–]|to) ?(\d\d?)\b", _expand_range, word)
    numbers = re.findall(r"\d{1,6}", word)
    return list(map(int, numbers)) if numbers and not re.sub(r"phases?|and|[\d,&\s]", "", word) else None


def _expand_range(ends: re.Match[str]) -> str:
    return " ".join(map(str, range(int(ends[1]), int(ends[2]) + 1))) or ends[0]


def _count(text: str) -> int | None:
    return units.parse_count(re.sub(r"\s+(?:iterations?|attempts?|tokens|files|items)$", "", _first_word(text)))


def _ladder(text: str) -> str | None:
    """Names in code spans, with nothing but commas, arrows or `then` between them."""
    if re.sub(r"\bthen\b|->|[\s,;.→]", "", without_spans(text)):
        return None
    return ", ".join(ladder.rungs(",".join(code_spans(text)))) or None


def _models(text: str) -> str | None:
    """A design document may list its classes after `Model:`."""
    names = ladder.rungs(listed := _ladder(text))
    return None if len(names) > 1 and any(re.fullmatch(r"[A-Z][a-z]\w*", name) for name in names) else listed


def _effort(text: str) -> str | None:
    """Many plans have `Effort: Medium` as an estimate, so one capitalised word is not this field."""
    listed = _ladder(text) or plain(text).rstrip(".")
    return ladder.read_efforts(listed.lower() if "," in listed or "`" in text else listed)


def _skill(text: str) -> str | None:
    word = _word(text)
    return word if re.fullmatch(r"[\w.-]+", word) and word.lower() != "none" else None


def _skip(text: str) -> str | None:
    return None if _word(text).lower() in ("no", "false", "none", "n/a") else text


_ANY: tuple[Scope, ...] = ("plan", "phase", "box")
_PLAN_OR_PHASE: tuple[Scope, ...] = ("plan", "phase")
_PHASE_OR_BOX: tuple[Scope, ...] = ("phase", "box")

FIELDS: dict[str, FieldKind] = {
    "verify": FieldKind("checks", _PHASE_OR_BOX, _check),
    "verify once": FieldKind("checks", ("box",), lambda text: _check(text, once=True)),
    "run": FieldKind("run", ("box",), whole_span),
    "gate": FieldKind("gates", _ANY, _gate),
    "suite": FieldKind("suite", ("plan",), _suite),
    "minimize": FieldKind("measures", _ANY, _measure(minimize=True)),
    "maximize": FieldKind("measures", _ANY, _measure(minimize=False)),
    "tolerance": FieldKind("tolerance", _ANY, read_tolerance),
    "protect": FieldKind("protect", _ANY, _globs),
    "may edit": FieldKind("may_edit", _ANY, _globs),
    "allow secrets": FieldKind("allow_secrets", _ANY, _globs),
    "for each": FieldKind("for_each", ("box",), _globs),
    "items": FieldKind("items", ("box",), lists.read_line),
    "items from": FieldKind("items_from", ("box",), _file),
    "batch": FieldKind("batch", ("box",), lambda text: _count(text) or None),
    "approval": FieldKind("approval", _PHASE_OR_BOX, _approval),
    "unit": FieldKind("unit", _PLAN_OR_PHASE, _one_of("box", "parent", "phase")),
    "skip": FieldKind("skip", _PHASE_OR_BOX, _skip),
    "outcome": FieldKind("outcome", ("phase",), str),
    "sources": FieldKind("sources", ("phase",), _globs),
    "context": FieldKind(
        "context", ("phase",), _one_of("direct", "extract", "map-reduce", extractthenassemble="extract")
    ),
    "skill": FieldKind("skill", ("phase",), _skill),
    "needs": FieldKind("needs", ("phase",), _needs),
    "parallel": FieldKind("parallel", ("phase",), _switch("yes true", "no false")),
    "max iterations": FieldKind("max_iterations", _PLAN_OR_PHASE, _count),
    "max cost": FieldKind("max_cost", _PLAN_OR_PHASE, lambda text: units.parse_dollars(_first_word(text))),
    "max tokens": FieldKind("max_tokens", _PLAN_OR_PHASE, _count),
    "attempts per action": FieldKind("attempts", _PLAN_OR_PHASE, lambda text: _count(text) or None),
    "iterations without progress": FieldKind("patience", _PLAN_OR_PHASE, lambda text: _count(text) or None),
    "timeout": FieldKind("timeout", _ANY, lambda text: units.parse_duration(_first_word(text))),
    "agent": FieldKind("agent", _ANY, lambda text: _ladder(text.lower())),
    "model": FieldKind("model", _ANY, _models),
    "effort": FieldKind("effort", _ANY, _effort),
    "inspect": FieldKind("inspect", ("plan",), _one_of("phase", "end", "no", none="no", never="no", false="no")),
    "tools": FieldKind("tools", _ANY, whole_span),
    "access": FieldKind("access", _ANY, _one_of("read", "workspace", "full", readonly="read")),
    "setup": FieldKind("setup", ("plan",), whole_span),
    "copy": FieldKind("copy", ("plan",), _globs),
    "owner": FieldKind("owner", ("plan",), str),
    "created": FieldKind("created", ("plan",), str),
    "workstream": FieldKind("workstream", ("plan",), str),
}
_SPELLINGS = {
    "verification": "verify",
    "gates": "gate",
    "test command": "gate",
    "context strategy": "context",
    "context mode": "context",
    "source manifest": "sources",
    "protected": "protect",
    "maximum iterations": "max iterations",
    "max total iterations": "max iterations",
    "foreach": "for each",
    "minimise": "minimize",
    "maximise": "maximize",
}
_NAME = r"([A-Za-z][A-Za-z \xa0_-]{1,30}?)"
_FIELD = re.compile(rf"(?:[-*+]\s+)?(\*{{1,3}}|__?|`|){_NAME}(?:\s*+[:：]\1|\1\s*+[:：])\s*(.*)", re.S)
_EMPHASISED = re.compile(rf"(?:[-*+]\s+)?(\*{{1,3}}|__?){_NAME}[:：]\s*+(.*)\1", re.S)


def attribute_of(name: str, value: object) -> str:
    return "defer" if name == "gate" and value is True else FIELDS[name].attribute


def canonical(name: str) -> str:
    """A field's name in its standard spelling and in lower case."""
    lower = re.sub(r"[\s_-]+", " ", plain(name).lower()).strip(" :")
    return _SPELLINGS.get(lower, lower)


def split_field(line: str) -> tuple[str, str] | None:
    """The name, in lower case, and the value of a line shaped like a field. The name may be unknown."""
    match = _FIELD.fullmatch(line.strip())
    if match and match[1] == "`" and not match[2][0].isupper():
        return None  # `timeout`: in code, it is the name of an option.
    if not match and (match := _EMPHASISED.fullmatch(line.strip())) and "`" not in line and match[3].count(" ") > 1:
        return None  # A whole sentence in bold or italics is a remark.
    return (canonical(match[2]), match[3].strip()) if match else None


def read_code(name: str, script: str, code: str) -> object:
    """The value of a field that is followed by a code block. `script` is empty if that holds no shell commands."""
    if FIELDS[name].attribute == "checks":
        return (Check("command" if script else "prose", script or code.strip(), once=name == "verify once"),)
    if FIELDS[name].attribute == "measures":
        return (Measure(script, name == "minimize"),) if script else None
    if name in ("run", "setup", "gate", "suite"):
        return ((script,) if name == "gate" else script) if script else None
    return FIELDS[name].read(", ".join(span(line) for line in code.split("\n") if line.strip()))
