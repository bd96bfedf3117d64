"""Steering a plan from outside its run. The CLI and the board both come through here.

Each function returns what to tell the person. During a run a message waits for the current iteration to end;
otherwise it is applied and committed at once.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.events import Event, Events
from clew.base.options import Options
from clew.base.secrets import mask
from clew.base.stopping import StopSwitch
from clew.base.text import one_line, printable, visible
from clew.engine import inbox
from clew.engine.jobs.plan import amendments, location, worktree_run
from clew.engine.jobs.plan.job import open_plan
from clew.engine.jobs.plan.record import usable
from clew.engine.jobs.plan.status import status_of
from clew.engine.jobs.plan.task import approval_digest, approval_holder, approval_terms, asks_for_approval
from clew.engine.observers import live
from clew.engine.processes import RUN_MARK
from clew.engine.steering import notes
from clew.plan import Box, Phase, PlanFile
from clew.repo import crash_marker, hints, journal, lock
from clew.repo.git import Repo

_NOTE_CHARACTERS = 3_000
_SHOWN_TERMS = 40
SENT = "Sent. It applies before the next iteration."


class Target(NamedTuple):
    """A plan, in the work tree where it is being run."""

    repo: Repo
    plan: str

    def data(self) -> bytes:
        """While an attempt is in flight the file on disk may be an agent's version, so then this is git's."""
        mark = crash_marker.read(self.repo)
        committed = self.repo.read(mark.head, self.plan) if mark and mark.head else None
        return committed or PlanFile.read(self.repo.root / self.plan, self.plan).encode()

    def read(self) -> PlanFile:
        return PlanFile.decode(self.data(), self.plan)


def find(path: Path | None, folder: Path | None = None, *, loops: bool = False) -> Target:
    """With no path: the plan that is running, else the one that ran last, else PRD.md."""
    repo = Repo.open(path.resolve().parent if path else folder or Path.cwd())
    mark = crash_marker.read(repo)
    plan = repo.relative(path) if path else (mark and mark.notes.get("plan")) or location.last_plan(repo, loops=loops)
    there = worktree_run.unfinished(repo, plan)
    if repo.ignores(plan):  # Only its run's branch can hold what a person says to it.
        if not there and location.locate(repo, plan, location.unmerged(repo)).branch:
            refuse_own_agent(repo)
            there = worktree_run.reopen(repo, plan)
        return Target(there or repo, plan)
    return Target(repo if lock.holder(repo) else there or repo, plan)


def is_own_agent(repo: Repo) -> bool:
    import psutil

    runners = lock.holders(repo)
    descends = runners and any(parent.pid in runners for parent in psutil.Process().parents())
    return bool(descends) or os.environ.get(RUN_MARK) == str(repo.common_dir)


def refuse_own_agent(repo: Repo) -> None:
    if is_own_agent(repo):
        raise ClewError("Only a person may steer a run, and this call comes from the run's own agent or checks.")


def tell(target: Target, text: str, action: str | None = None, *, aside: bool = False) -> str:
    """A note with no `action` also answers every waiting question, unless it is an `aside`."""
    note = printable(mask(text)).strip()
    if not note:
        raise ClewError("The note is empty.")
    if len(note) > _NOTE_CHARACTERS:
        raise ClewError(f"A note may have {_NOTE_CHARACTERS:,} characters.", "Put the rest in a file, and name that.")
    first, _, rest = note.partition(" ")
    like_an_id = not (action or aside) and rest and re.fullmatch(r"\d+(?:\.\d+)+|C\d+", first)
    if like_an_id and not journal.loop_name(*target) and any(box.id == first for box in target.read().outline.boxes):
        action, note = first, rest.strip()  # `clew approve` takes its id like this, so people write it here too.
    if not action:
        return _send(target, "tell", text=note, key=None, id=None, aside=aside)
    part = (plan := target.read()).find(action)
    # A note that was sent while the agent worked is no answer to an amendment that came after it.
    seen = bool(amendments.pending(plan, part.key))
    return _send(target, "tell", text=note, key=part.key, id=part.id, sees_amendment=seen)


def withdraw(target: Target, words: str, action: str | None = None) -> str:
    """Take back the one note that has these words. It may still be waiting in the inbox."""
    standing = notes.standing(target.repo, target.plan, None if journal.loop_name(*target) else target.read())
    chosen = [one for one in standing if not action or one.about.lower() == action.lower()]
    return withdraw_note(target, notes.pick(chosen, words))


def withdraw_note(target: Target, note: notes.PersonsNote) -> str:
    refuse_own_agent(target.repo)
    if note.waiting:
        note.waiting.unlink(missing_ok=True)
        return f"Withdrew the note: {one_line(note.text, 200)}"
    return _send(target, "withdraw", text=note.text, key=note.key, id=note.about)


def approve(target: Target, wanted: str, digest: str | None = None, *, amendment: bool = False) -> str:
    """With a `digest`, the approval is given only if the terms are still those that it was made from.

    `amendment` says that it is meant for one, where it could also be meant for the action itself.
    """
    plan = target.read()
    part = plan.find(wanted)
    proposal = amendments.pending(plan, part.key)
    if amendment and not proposal:
        raise ClewError(f"{part.id} is not waiting for an amendment.", f"See: clew status {hints.plan_path(*target)}")
    if not proposal:
        return _approve_action(target, plan, part, digest)
    if not amendment and (digest or asks_for_approval(part)):
        cause = f"{part.id} asks to change the plan, and approving the action itself would not accept that."
        accept = status_of(plan).blockers
        command = next((each.command(hints.plan_argument(*target)) for each in accept if each.id == part.id), "")
        raise ClewError(f"{cause}\n\n{proposal.diff}\n", f"To accept it: {command or 'add --amendment'}")
    if digest not in (None, proposal.digest):
        raise ClewError(f"{part.id} has changed since it was shown to you.", "Look at it again.")
    return f"{_send(target, 'amend', key=part.key, id=part.id, digest=proposal.digest)}\n{proposal.diff}"


def _approve_action(target: Target, plan: PlanFile, part: Box | Phase, digest: str | None) -> str:
    holder = part if plan.awaits_check(part) else approval_holder(part)
    if holder and digest is not None and digest != approval_digest(holder):
        raise ClewError(f"{holder.id} has changed since it was shown to you.", "Look at it again.")
    if plan.awaits_check(part):
        return _send(target, "approve", key=part.key, id=part.id)
    if not holder or (any(True for _ in holder.walk()) and not any(box.open for box in holder.walk())):
        status = f"clew status {hints.plan_path(*target)}"
        raise ClewError(f"{part.id} is not waiting for an approval, or for a person's check.", f"See: {status}")
    sent = _send(target, "approve", key=holder.key, id=holder.id, digest=approval_digest(holder))
    terms = [f"  {visible(term)}" for term in approval_terms(holder)]
    if len(terms) > _SHOWN_TERMS:
        terms[_SHOWN_TERMS:] = [f"  and {len(terms) - _SHOWN_TERMS:,} more lines"]
    return "\n".join([f"{sent} It holds once, for:", *terms])


def edit(target: Target, before: bytes, after: bytes) -> str:
    """`before` is what `Target.data` gave when the edit began."""
    usable(PlanFile.decode(after, target.plan))
    return _send(target, "edit", before=inbox.pack(before), after=inbox.pack(after))


def undo(target: Target, number: int) -> str:
    found = location.locate(target.repo, target.plan, location.unmerged(target.repo))
    if not found.checked_out:
        raise ClewError(f"The work on {target.plan} is on the branch {found.branch}.", f"First: {found.merge_command}")
    entry = journal.find(target.repo, target.plan, number)
    if journal.loop_name(target.repo, target.plan):
        cause = "`clew undo` is for a plan's iterations, and not for a loop's rounds."
        raise ClewError(cause, f"`clew log {number}` shows what it changed, in commit {entry.commit[:12]}.")
    if entry.result not in ("done", "awaiting"):
        raise ClewError(f"Iteration {number} committed no work ({entry.result}), so there is nothing to undo.")
    return _send(target, "undo", iteration=number)


def change_files(
    repo: Repo, files: Mapping[str, bytes], subject: str, entry: inbox.Message | None = None
) -> str | None:
    """Have a live run commit these after its current iteration. None if there is no run, and the caller may write them.

    An `entry` is added to the memory, or retired, as that is then, since the run is writing it too.
    """
    refuse_own_agent(repo)
    if not _is_busy(repo):
        return None
    texts = {path: inbox.pack(data) for path, data in files.items()}
    inbox.post(repo, None, "files", files=texts, subject=subject, entry=entry)
    return SENT


def send_to_worktrees(repo: Repo, files: Mapping[str, bytes], subject: str) -> list[str]:
    """A run with `--worktree` has its own copy of every file. Returns the branches of those that will get these."""
    texts = {path: inbox.pack(data) for path, data in files.items()}
    others = [there for there in worktree_run.under_way(repo) if there.root != repo.root]
    for there in others:
        inbox.post(there, None, "files", files=texts, subject=subject)
    return [(there.branch() or "").removeprefix("refs/heads/") for there in others]


def stop(repo: Repo) -> str:
    """Ask the runs of this repository to end: the one in this folder, else any in its worktrees."""
    refuse_own_agent(repo)
    here = lock.holder(repo)
    runners = [here] if here else lock.holders(repo)
    for pid in runners:
        repo.store.stop_request(pid).touch()
    return "The run will stop after its current iteration." if runners else "No run is going on here."


def _is_busy(repo: Repo) -> bool:
    """Whether a message must wait: a run is live, or `clew next` has started an action."""
    mark = crash_marker.read(repo)
    return bool(lock.holder(repo) or (mark and mark.by_hand))


def _running_in(repo: Repo) -> str | None:
    mark = crash_marker.read(repo)
    runs = (name for name, run in live.runs(repo).items() if run.pid == lock.holder(repo))
    return (mark and mark.notes.get("plan")) or next(runs, None)


def _send(target: Target, kind: str, **content: object) -> str:
    repo, said = target.repo, list[str]()
    refuse_own_agent(repo)
    posted = inbox.post(repo, target.plan, kind, **content)
    if _is_busy(repo):
        other = _running_in(repo) not in (None, target.plan)
        return "Kept for this plan's next run, since another plan is running here." if other else SENT
    if journal.loop_name(repo, target.plan):
        return "Kept for the loop's next round."

    def listen(event: Event) -> None:
        said.append(event.text)

    try:
        with open_plan(repo, target.plan, Options(), Events(listen), StopSwitch()) as job:
            job.messages.apply_waiting(strict=True)
    except ClewError as error:
        if kind == "undo" or isinstance(error, inbox.StaleMessage):
            posted.unlink(missing_ok=True)
            raise
        return f"Kept for the next run, since it cannot be committed now. {error.cause}"
    return "\n".join(said)
