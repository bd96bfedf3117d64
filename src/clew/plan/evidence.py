"""Evidence belongs to the checks that earned it. This takes it back once a person has changed those, or the ticks."""

from clew.base.signals import CONTINUE, TASK_COMPLETE
from clew.plan.fields import Fields
from clew.plan.model import Box, Outline
from clew.plan.spans import plain
from clew.plan.state import State, digest_of


def checks_digest(box: Box) -> str:
    """What stands for the checks of a box as they are written now."""
    inherited = _terms(box.parent.fields) + "".join(box.columns.values()) if box.item is not None and box.parent else ""
    return digest_of(inherited + _terms(box.fields))


def plan_digest(outline: Outline) -> str:
    """What stands for all that a finished plan's last sentence vouches for: its ticks, checks and gates."""
    scopes = [outline.fields, *(phase.fields for phase in outline.phases)]
    boxes = (f"{box.key}{box.done}{_terms(box.fields)}{box.fields.gates}" for box in outline.boxes if not box.skip)
    return digest_of("\n".join([*(f"{_terms(fields)}{fields.gates}{fields.suite}" for fields in scopes), *boxes]))


def drop_outdated(outline: Outline, state: State) -> None:
    """An earlier clew stored no digests. Its evidence is taken to be for the checks as they are now."""
    for box in outline.boxes:
        if not box.done:
            state.forget_evidence(box.key)
        elif box.key in state.evidence and state.earned_by.setdefault(box.key, now := checks_digest(box)) != now:
            for each in (box, *(parent for parent in box.ancestors if not _terms(parent.fields))):
                if each.key in state.evidence:
                    state.forget_evidence(each.key)
                    state.outdated.append(each.key)
    if state.signal == TASK_COMPLETE:
        state.inspected_at = state.iteration  # An earlier clew may have finished it, and did not inspect.
        if state.completed not in ("", plan_digest(outline)):
            state.signal, state.reason = CONTINUE, ""


def _terms(fields: Fields) -> str:
    """A formatter may change how a sentence marks emphasis, which does not make it another check."""
    checks = (check.text if check.kind == "command" else plain(check.text) for check in fields.checks)
    return "\0".join(
        [*checks, *filter(None, [fields.run]), *(f"{one.minimize}{one.command}" for one in fields.measures)]
    )
