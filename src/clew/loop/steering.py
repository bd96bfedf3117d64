"""Applying what people have sent: notes, approvals, edits and undos. Each gets a commit of its own."""

from collections.abc import Callable

from clew import journal, memory
from clew.errors import ClewError
from clew.files import write_atomic
from clew.git import history, trees
from clew.loop import inbox, outcomes, remembering, settle
from clew.loop.bench import Bench
from clew.loop.decide import open_actions
from clew.loop.session import Session, usable
from clew.plan import Box, Phase, Plan
from clew.plan.inline import path_span
from clew.plan.state import Record
from clew.text import one_line


def apply_waiting(session: Session, *, strict: bool = False) -> None:
    """A message that no longer fits is reported and dropped. With `strict`, its error is raised."""
    for path, message in inbox.waiting(session.bench.repo, session.path):
        session.save()
        try:
            session.emit("notice", _HANDLERS[message["kind"]](session, message))
        except Stale as error:
            path.unlink()
            if strict:
                raise
            session.emit("warning", str(error))
        else:
            path.unlink()


class Stale(ClewError):
    """The plan or the files have moved on since the message was sent."""


def _part(session: Session, message: inbox.Message) -> Box | Phase:
    if message["key"] not in session.plan.keyed:
        raise Stale(f"{message['id']} has changed since a person's message about it, so that was not applied.")
    return session.plan.keyed[message["key"]]


def _tell(session: Session, message: inbox.Message) -> str:
    part = _part(session, message) if message.get("key") else None
    notes = session.plan.state.record(part.key).notes if part else session.plan.state.notes
    question = session.plan.state.peek(part.key).parked if part else ""
    note = f"{message['text']} (in answer to: {one_line(question, 300)})" if question else message["text"]
    notes[:] = [*(earlier for earlier in notes if earlier != note), note][-50:]
    if part and (record := session.plan.state.record(part.key)).awaiting:  # A person has turned its work down.
        record.awaiting, record.unmet = False, True
    session.unpark(part)
    session.save(f"Take a person's note{f' on {part.id}' if part else ''}", event="tell")
    return f"Noted{f' for {part.id}' if part else ''}: {one_line(message['text'], 200)}"


def _approve(session: Session, message: inbox.Message) -> str:
    part, plan = _part(session, message), session.plan
    if message.get("digest"):
        plan.state.record(part.key).approved = message["digest"]
        if plan.state.peek(part.key).parked:
            session.unpark(part)
    elif not plan.state.peek(part.key).awaiting:
        raise Stale(f"{part.id} is no longer waiting for a person's check.")
    elif isinstance(part, Box):
        outcomes.close(plan, part, "approved")
    else:
        settle.close_phase(session, part)
    session.history.settled = False
    session.save(f"Approve {part.id}", event="approve")
    return f"Approved {part.id}."


def _edit(session: Session, message: inbox.Message) -> str:
    before, edited = (Plan.decode(message[name].encode("latin-1"), session.path) for name in ("before", "after"))
    try:
        session.replace(usable(_replay(before, session.plan, edited)))
    except ClewError as error:
        kept = session.bench.repo.store / "edit-not-applied.md"
        write_atomic(kept, message["after"].encode("latin-1"))
        raise Stale(f"An edit to the plan could not be applied: {error.cause}", f"It is kept in {kept}") from None
    session.history.prepared.clear()
    session.unpark()
    session.save(f"Edit {session.path}", event="edit")
    return f"Applied an edit to {session.path}."


def _replay(before: Plan, current: Plan, edited: Plan) -> Plan:
    """Plans are never merged as text. What the runner did since the edit began is done again to the edited plan."""
    while additions := _added_since(before, current, edited):
        edited = edited.nest(additions)
    for box in current.outline.boxes:
        old, new = before.keyed.get(box.key), edited.keyed.get(box.key)
        if isinstance(new, Box) and box.done != (isinstance(old, Box) and old.done):
            edited.tick(new, None) if box.done else edited.reopen(new)
    for role, lines in current.ledger.sections.items():
        theirs, old_lines = edited.ledger.sections[role], before.ledger.sections[role]
        theirs[:] = (
            lines
            if theirs == old_lines or role == "log"
            else [*theirs, *(x for x in lines if x not in old_lines and role != "state")]
        )
    edited.state = current.state
    return edited


def _added_since(before: Plan, current: Plan, edited: Plan) -> dict[Box, list[str]]:
    additions: dict[Box, list[str]] = {}
    for box in current.outline.boxes:
        parent = edited.keyed.get(box.parent.key) if box.parent else None
        if (
            isinstance(parent, Box)
            and box.key not in before.keyed
            and box.key not in edited.keyed
            and box.text not in (c.text for c in parent.children)
        ):
            additions.setdefault(parent, []).append(f"[ ] {box.text if box.item is None else path_span(box.item)}")
    return additions


def _undo(session: Session, message: inbox.Message) -> str:
    repo, workspace, plan = session.bench.repo, session.bench.workspace, session.plan
    entry = journal.find(repo, session.path, message["iteration"])
    if any(commit.trailers.get("Undoes") == entry.commit for commit in history.of_plan(repo, session.path)):
        raise Stale(f"Iteration {entry.number} has been undone already.")
    # The plan and the memory have been written since, so they are left out of the reversal and edited instead.
    kept = [path for path in entry.files if path == session.path or memory.is_memory_file(repo.root, path)]
    with trees.scratch_index(repo, f"{entry.commit}^") as env:
        repo.git("restore", f"--source={entry.commit}", "--staged", "--", *kept, env=env)
        earlier = repo.git("write-tree", env=env)
    session.begin()
    if not workspace.apply(entry.commit, earlier):
        workspace.land()
        why = "later work builds on it, or an ignored file is in the way"
        raise Stale(f"Iteration {entry.number} cannot be undone, because {why}.")
    old, new = (
        Plan.decode(repo.read(commit, session.path) or b"", session.path)
        for commit in (f"{entry.commit}^", entry.commit)
    )
    ticked = {box.key for box in new.outline.boxes if box.done} - {box.key for box in old.outline.boxes if box.done}
    waiting = {key for key, record in new.state.records.items() if record.awaiting and not old.state.peek(key).awaiting}
    by_id = {box.id: box for box in plan.outline.boxes if box.key not in new.keyed}  # For a box that has been reworded.
    found = (plan.keyed.get(key) or by_id.get(new.keyed[key].id) for key in sorted(ticked | waiting))
    settled = [box for box in plan.outline.criteria if box.done and box.key in plan.state.evidence]
    if not (parts := list(filter(None, found))) and ticked:
        session.emit("warning", f"Its box is no longer in {session.path}, so nothing is reopened.")
    for part in (*parts, *settled):
        plan.state.records[part.key] = Record()
        if isinstance(part, Box):
            plan.reopen(part)
    for phase in plan.outline.phases:
        if phase.id == entry.phase:
            plan.state.spent(phase.key).closed = False
    plan.state.open, plan.state.allowance = open_actions(plan), plan.state.allowance + 1
    session.history.settled = False
    session.bench.checks.forget()
    trailers = {"Event": "undo", "Plan": session.path, "Iteration": entry.number, "Undoes": entry.commit}
    session.commit(f"Undo iteration {entry.number}: {one_line(entry.text, 50)}", "", trailers)
    return f"Undid iteration {entry.number}." + (f" {entry.action} is open again." if parts or not ticked else "")


def _files(session: Session, message: inbox.Message) -> str:
    return commit_files(session.bench, message)


def commit_files(bench: Bench, message: inbox.Message) -> str:
    bench.workspace.begin()
    bench.workspace.tidy("Something outside the run")
    if entry := message.get("entry"):
        try:
            remembering.change(bench.repo.root, entry["text"], entry["kind"], entry.get("replaces"))
        except ClewError as error:
            bench.emit("warning", f"The memory could not be changed. {error}")
        bench.workspace.collect()
    files = {path: text.encode("latin-1") for path, text in message["files"].items()}
    bench.commit(files, message["subject"], "", {"Event": "settings"})
    return f"{message['subject']}."


_HANDLERS: dict[str, Callable[[Session, inbox.Message], str]] = {
    "tell": _tell,
    "approve": _approve,
    "edit": _edit,
    "undo": _undo,
    "files": _files,
}
