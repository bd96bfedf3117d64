"""The changes to a plan that an agent may ask for, and only a person can make. Nothing here commits."""

import re
from collections.abc import Sequence
from posixpath import basename
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clew.base.errors import ClewError
from clew.base.secrets import MARK
from clew.base.text import one_line, some, visible
from clew.plan import Box, Phase, PlanFile
from clew.plan.amending import PLAN, TEXT, Amended, Amendment, amend, scope_of
from clew.plan.fields import FIELDS, split_field
from clew.plan.spans import span
from clew.plan.state import BoxState, digest_of

MOST = 5
_TARGET = re.compile(r"[\[`(]*(?:(?:action|phase|box) )?(plan|[A-Za-z_-]*\d[\w.-]*)[\]`),:]*\s+(?=\S)", re.I)
_NEEDS = re.compile(
    r"\b(?:needs?|needed|must|(?:ha(?:s|d|ve)) to|requir\w+|necessary|unavoidabl\w+|only way|(?:fault|bug) is in)\b|\?",
    re.I,
)
_APPLY_AT_EVERY_LEVEL = ("gates", "protect", "measures")
_worked_out: WeakKeyDictionary[PlanFile, dict[tuple[str, ...], Amended | None]] = WeakKeyDictionary()


class PendingAmendment(NamedTuple):
    """An amendment as a person sees it."""

    reason: str
    summary: str
    diff: str
    digest: str
    """Ties an approval to exactly this."""


def read(plan: PlanFile, own: Box | Phase, lines: Sequence[str], *, needs_ids: bool = False) -> list[str]:
    """A report's amendments, as they are stored. Empty if they change nothing. Raises ClewError if one is no use."""
    if len(lines) > MOST:
        raise ClewError(f"A report may have {MOST} of them.")
    if needs_ids and not all(map(_TARGET.match, lines)):
        raise ClewError("It must start with an id, since the action has several boxes.")
    amendments = [_read_line(plan, own, line) for line in lines]
    if not amendments or not _checked(plan, amendments).diff:
        return []
    stored = list(map(str, amendments))
    if any(summary(plan, [each]) in plan.state.turned_down for each in stored):
        raise ClewError("A person has turned that down already.")
    return stored


def offer(
    plan: PlanFile, own: Box | Phase, said: str, questions: Sequence[str], protected: Sequence[str]
) -> tuple[list[str], str]:
    """The `May edit` for protected paths that were changed, and its reason, if the agent says that it needs them."""
    sentences = re.split(r"(?<=[.?!])\s+|\n", said[-20_000:])
    pleas = [*questions, *filter(_NEEDS.search, sentences)]
    names = "|".join(re.escape(name) for path in protected for name in (path, basename(path)))
    plea = next((text for text in pleas if re.search(rf"(?<![\w/-])(?:{names})(?![\w/-])", text)), "")
    globs = ", ".join(span(re.sub(r"[*?\[{]|^!", r"[\g<0>]", path)) for path in protected)
    try:
        return read(plan, own, [f"May edit: {globs}"]) if plea else [], plea
    except ClewError:
        return [], ""


def hold(plan: PlanFile, key: str, stored: list[str], reason: str) -> None:
    """Make this part wait for a person's decision."""
    record = plan.state.record(key)
    record.amendment, record.amendment_reason = stored, reason
    amended = _amended(plan, record)
    record.amendment_lines = _digest_of_lines(amended.diff) if amended else ""


def _digest_of_lines(diff: str) -> str:
    """Without the ids, which shift when boxes are added."""
    return digest_of("\n".join(line for line in diff.split("\n") if not line.startswith("@@")))


def pending(plan: PlanFile, key: str) -> PendingAmendment | None:
    """What this part waits for. None also if the lines that it would change are no longer as they were."""
    from hashlib import sha256

    record = plan.state.peek(key)
    if not (amended := _amended(plan, record)) or _digest_of_lines(amended.diff) != record.amendment_lines:
        return None
    digest = sha256("\0".join([*record.amendment, amended.diff]).encode(errors="replace")).hexdigest()[:24]
    return PendingAmendment(record.amendment_reason, summary(plan, record.amendment), visible(amended.diff), digest)


def accept(plan: PlanFile, key: str) -> PlanFile:
    """The plan with this part's amendment made."""
    state, record = plan.state, plan.state.record(key)
    amendments = list(map(Amendment.read, record.amendment))
    amended = _checked(plan, amendments)
    record.failure = f"It asked for a change to the plan, which a person has made: {summary(plan, record.amendment)}"
    forget(record)
    record.attempts = record.stalled = 0
    for amendment in (each for each in amendments if each.name == "run"):
        state.records[amendment.key] = BoxState(notes=state.peek(amendment.key).notes)
    own = amended.plan.keyed.get(amended.new_keys.get(key, key))
    heir = next((each for each in state.records.values() if each.held_by == key), None)
    if heir and isinstance(own, Box) and own.skip:  # The rest of its batch goes on without it.
        heir.saved, heir.summary, heir.handoffs, heir.failure = (
            record.saved,
            record.summary,
            record.handoffs,
            record.failure,
        )
    state.rekey(amended.new_keys)
    amended.plan.state = state
    return amended.plan


def turn_down(plan: PlanFile, key: str) -> str:
    """Returns what was asked for, or nothing if no amendment was waiting."""
    if not (proposal := pending(plan, key)):
        return ""
    record = plan.state.record(key)
    for each in record.amendment:
        note_turned_down(plan, summary(plan, [each]))
    record.failure = f"It asked for a change to the plan, which a person has turned down: {proposal.summary}"
    if record.out_of_bounds:
        record.saved, record.removed = record.sound, True
    forget(record)
    return proposal.summary


def note_turned_down(plan: PlanFile, what: str) -> None:
    plan.state.turned_down = list(dict.fromkeys([*plan.state.turned_down, what]))[-20:]


def forget(record: BoxState) -> None:
    record.amendment, record.amendment_reason, record.amendment_lines, record.out_of_bounds = [], "", "", False


def _amended(plan: PlanFile, record: BoxState) -> Amended | None:
    """It takes parsing the plan again, and is asked for at every step of a run."""
    known, amendments = _worked_out.setdefault(plan, {}), list(map(Amendment.read, record.amendment))
    ticked = (each.key for each in amendments if isinstance(box := plan.keyed.get(each.key), Box) and box.done)
    if amendments and (name := (*record.amendment, *ticked)) not in known:
        try:
            known[name] = _checked(plan, amendments)
        except ClewError:
            known[name] = None
    return known[name] if amendments else None


def _checked(plan: PlanFile, amendments: Sequence[Amendment]) -> Amended:
    from clew.plan.lint import lint

    for each in (each for each in amendments if each.name in (TEXT, "run")):
        if isinstance(box := plan.keyed.get(each.key), Box) and box.done:
            raise ClewError(f"{box.id} is done, so that would never be carried out. Give a `Step` instead.")
    amended = amend(plan, amendments)
    if fatal := [problem.cause for problem in lint(amended.plan) if problem.fatal]:
        raise ClewError(fatal[0])
    return amended


def summary(plan: PlanFile, stored: Sequence[str]) -> str:
    """With the ids that people know."""
    amendments = map(Amendment.read, stored)
    return "; ".join(
        str(each._replace(key=plan.keyed[each.key].id) if each.key != PLAN else each) for each in amendments
    )


def _read_line(plan: PlanFile, own: Box | Phase, line: str) -> Amendment:
    target = _TARGET.match(line)
    name, value = split_field(line[target.end() :] if target else line) or ("", "")
    if not value or (name not in FIELDS and name != TEXT):
        names = some([each.capitalize() for each in (TEXT, *FIELDS)], 60)
        raise ClewError(f"{span(one_line(line, 80))} is not `ID Field: value`. The fields are: {names}.")
    if MARK in value or value.endswith("…"):
        raise ClewError("Its value has a secret in it, or is too long.")
    if not target:
        part = _meant(own, name)
    elif target[1].lower() == PLAN:
        part = None
    else:
        part = plan.find(target[1].rstrip("."))
    return Amendment(part.key if part else PLAN, name, value)


def _meant(own: Box | Phase, name: str) -> Box | Phase | None:
    """Where a field with no id belongs. A wrong gate is put right where it is set, and a file's check in its list."""
    around: list[Box | Phase] = [own]
    if isinstance(own, Box):
        around = [*([] if own.item is not None and name != "skip" else [own]), *reversed(own.ancestors)]
        around += [own.phase] if own.phase else []
    if name == TEXT:
        return around[0]
    kind = FIELDS[name]
    fitting = [part for part in around if scope_of(part) in kind.scopes]
    if kind.attribute == "checks" and isinstance(own, Box) and not own.checks:  # A step is shown its parent's.
        return next((part for part in fitting if isinstance(part, Box) and part.checks), fitting[0])
    if kind.attribute in _APPLY_AT_EVERY_LEVEL or "box" not in kind.scopes:
        setting = (part for part in fitting if kind.attribute in part.fields.lines)
        return next(setting, None if "plan" in kind.scopes else next(iter(fitting), None))
    return next(iter(fitting), None)
