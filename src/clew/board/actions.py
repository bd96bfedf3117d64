"""What a person can do from the board. A page may be old, so each first checks that what it showed still holds."""

from collections.abc import Iterable
from pathlib import Path

from clew.board.pages import Ask, Board, Fields, Opened, fingerprint
from clew.errors import ClewError
from clew.git import Repo
from clew.learning import insights, rulebook
from clew.loop import control
from clew.workspace import lock

_LOOK_AGAIN = "Look at it again."


def answer(board: Board, fields: Fields) -> str:
    opened = board.open(fields)
    return control.tell(_target(opened), _text(fields), _ask(opened, fields, "question").decision.id)


def approve(board: Board, fields: Fields) -> str:
    opened = board.open(fields)
    ask = _ask(opened, fields, "check" if fields["kind"] == "check" else "approval")
    if ask.digest != fields["digest"]:
        raise ClewError(f"{ask.decision.id} has changed since it was shown to you.", _LOOK_AGAIN)
    if ask.obscured:
        raise ClewError(f"The board cannot show all of {ask.decision.id}.", f"Run: {ask.decision.command}")
    return control.approve(_target(opened), str(ask.decision.id), digest=fields["digest"])


def note(board: Board, fields: Fields) -> str:
    return control.tell(_target(board.open(fields)), _text(fields))


def stop(board: Board, fields: Fields) -> str:
    source = board.open(fields).source
    if not (run := board.survey.running().get(source.plan)):
        return "This plan is not running."
    # `control.stop` ends whatever runs in a folder. That may be another plan, with this one in a person's worktree.
    for repo in (source.repo, Repo.find(Path(run.folder)) if run.folder else None):
        if repo and lock.holder(repo) == run.pid:
            return control.stop(repo)
    raise ClewError("That run is just starting or ending.", _LOOK_AGAIN)


def decide_rule(board: Board, fields: Fields) -> str:
    _unchanged(rulebook.load(board.repo.root), fields)
    return rulebook.set_status(board.repo.root, fields["name"], fields["status"])


def decide_insight(board: Board, fields: Fields) -> str:
    if fields["status"] not in ("approved", "dismissed"):
        raise ClewError("An insight is either approved or dismissed.")
    _unchanged(insights.load(board.repo.root), fields)
    return insights.decide(board.repo.root, fields["name"], fields["status"] == "approved")


def _target(opened: Opened) -> control.Target:
    source = opened.source
    if not source.checked_out:
        raise ClewError(f"This plan's work is on the branch {source.branch}.", "Merge that, or check it out, first.")
    return control.Target(source.repo, source.plan)


def _text(fields: Fields) -> str:
    return fields["text"].replace("\r\n", "\n")


def _ask(opened: Opened, fields: Fields, kind: str) -> Ask:
    """Found by its key, because ids shift when someone adds a box."""
    for ask in opened.asks:
        if ask.key == fields["key"] and ask.decision.kind == kind:
            return ask
    raise ClewError("That has changed since it was shown to you, or waits no longer.", _LOOK_AGAIN)


def _unchanged(things: Iterable[object], fields: Fields) -> None:
    same = (thing for thing in things if fingerprint(thing) == fields["digest"])
    if not any(getattr(thing, "name", None) == fields["name"] for thing in same):
        raise ClewError("That has changed since it was shown to you.", _LOOK_AGAIN)
