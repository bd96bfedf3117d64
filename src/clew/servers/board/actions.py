"""What a person can do from the board. A page may be old, so each action first checks that it is still accurate."""

from collections.abc import Iterable
from pathlib import Path

from clew.base.errors import ClewError
from clew.engine.jobs.plan.task import approval_digest
from clew.engine.steering import control, notes
from clew.learning import insights, rulebook
from clew.repo import lock
from clew.repo.git import Repo
from clew.servers.board.pages import Board, LoadedPlan, OpenRequest, Parameters, fingerprint

_RELOAD = "Reload the page, and read it again."


def answer(board: Board, fields: Parameters) -> str:
    """It answers a question, and turns down an amendment or the work that waits for a person's check."""
    opened = board.open(fields)
    request = _open_request(opened, fields, "question")
    if fields.get("digest", request.digest) != request.digest:
        raise ClewError(f"{request.decision.id} has changed since it was shown to you.", _RELOAD)
    return control.tell(_target(opened), _text(fields), request.decision.id)


def approve(board: Board, fields: Parameters) -> str:
    opened = board.open(fields)
    request = _open_request(opened, fields, "check" if fields["kind"] == "check" else "approval")
    if request.digest != fields["digest"]:
        raise ClewError(f"{request.decision.id} has changed since it was shown to you.", _RELOAD)
    if request.hides_command:
        raise ClewError(f"The board cannot show all of {request.decision.id}.", f"Run: {request.decision.command}")
    digest = approval_digest(request.blocker.part) if request.decision.kind == "check" else request.digest
    return control.approve(_target(opened), str(request.decision.id), digest, amendment=bool(request.decision.diff))


def note(board: Board, fields: Parameters) -> str:
    """Questions have forms of their own here, so a note answers none, whatever it starts with."""
    return control.tell(_target(board.open(fields)), _text(fields), aside=True)


def withdraw(board: Board, fields: Parameters) -> str:
    opened = board.open(fields)
    standing = notes.standing(opened.source.repo, opened.source.plan, opened.plan)
    if not (found := next((one for one in standing if fingerprint(one.text, one.key) == fields["digest"]), None)):
        raise ClewError("That note is gone already.")
    return control.withdraw_note(_target(opened), found)


def stop(board: Board, fields: Parameters) -> str:
    source = board.open(fields).source
    if not (run := board.finder.running().get(source.plan)):
        return "This plan is not running."
    # `control.stop` ends whatever runs in a folder. That may be another plan, with this one in a person's worktree.
    for repo in (source.repo, Repo.find(Path(run.folder)) if run.folder else None):
        if repo and lock.holder(repo) == run.pid:
            return control.stop(repo)
    raise ClewError("That run is just starting or ending.", "Try again in a moment.")


def decide_rule(board: Board, fields: Parameters) -> str:
    _require_unchanged(rulebook.load(board.repo.root), fields)
    return rulebook.set_status(board.repo.root, fields["name"], fields["status"])


def decide_insight(board: Board, fields: Parameters) -> str:
    if fields["status"] not in ("approved", "dismissed"):
        raise ClewError("An insight is either approved or dismissed.")
    _require_unchanged(insights.load(board.repo.root), fields)
    return insights.decide(board.repo.root, fields["name"], fields["status"] == "approved")


def _target(opened: LoadedPlan) -> control.Target:
    source = opened.source
    if not source.checked_out:
        raise ClewError(f"This plan's work is on the branch {source.branch}.", "Merge it or check it out first.")
    return control.Target(source.repo, source.plan)


def _text(fields: Parameters) -> str:
    return fields["text"].replace("\r\n", "\n")


def _open_request(opened: LoadedPlan, fields: Parameters, kind: str) -> OpenRequest:
    """The request that a form replies to. It is found by key, because ids shift when someone adds a box."""
    for request in opened.requests:
        can_be_turned_down = request.decision.diff or request.decision.kind == "check"
        if request.key == fields["key"] and kind in (request.decision.kind, "question" if can_be_turned_down else ""):
            return request
    raise ClewError("That has changed since it was shown to you, or is no longer waiting.", _RELOAD)


def _require_unchanged(things: Iterable[object], fields: Parameters) -> None:
    same = (thing for thing in things if fingerprint(thing) == fields["digest"])
    if not any(getattr(thing, "name", None) == fields["name"] for thing in same):
        raise ClewError("That has changed since it was shown to you.", _RELOAD)
