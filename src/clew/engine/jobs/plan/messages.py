"""Applying what people have sent to a plan: notes, approvals, edits and undos. Each gets a commit of its own."""

from dataclasses import dataclass

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.text import one_line
from clew.engine import inbox
from clew.engine.context import RunContext
from clew.engine.inbox import Message, StaleMessage
from clew.engine.jobs.plan import amendments, closing, editing, outcomes, undoing
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.past import TURN_DOWN
from clew.engine.jobs.plan.record import PlanRecord, usable
from clew.engine.sent_files import commit_sent_files
from clew.plan import Box, Phase, PlanFile


@dataclass
class MessageHandler:
    """Each handler returns what to tell the person."""

    context: RunContext
    record: PlanRecord
    state: PlanRunState

    def apply_waiting(self, *, strict: bool = False) -> None:
        """A message that no longer fits is dropped with a warning. With `strict`, its error is raised."""
        for path, message in inbox.waiting(self.context.repo, self.record.path):
            self.record.save()
            try:
                self.context.emit("notice", self._apply(message))
            except StaleMessage as error:
                path.unlink()
                if strict:
                    raise
                self.context.emit("warning", str(error))
            else:
                path.unlink()

    def _apply(self, message: Message) -> str:
        if message["kind"] == "files":
            return commit_sent_files(self.context, message)
        handlers = {"tell": self._tell, "approve": self._approve, "edit": self._edit, "undo": self._undo}
        return (handlers | {"amend": self._amend, "withdraw": self._withdraw})[message["kind"]](message)

    def _part(self, message: Message) -> Box | Phase:
        if message["key"] not in self.record.plan.keyed:
            raise StaleMessage(f"{message['id']} has changed since the message about it, so that was not applied.")
        return self.record.plan.keyed[message["key"]]

    def _tell(self, message: Message) -> str:
        state, part = self.record.plan.state, self._part(message) if message.get("key") else None
        notes = state.record(part.key).notes if part else state.notes
        question = state.peek(part.key).parked if part else ""
        refused = amendments.turn_down(self.record.plan, part.key) if part and message.get("sees_amendment") else ""
        note = f"{message['text']} (in answer to: {one_line(question, 300)})" if question else message["text"]
        notes[:] = [*(earlier for earlier in notes if earlier != note), note][-inbox.MOST_NOTES :]
        was_waiting = bool(part and self.record.plan.awaits_check(part))
        if part and was_waiting:  # A person has turned its work down.
            box_state = state.record(part.key)
            box_state.awaiting, box_state.unmet, box_state.done_in = False, True, 0
            amendments.note_turned_down(self.record.plan, f"The earlier work on {part.id}: {one_line(note, 200)}")
        for freed in map(self.record.plan.keyed.get, () if message.get("aside") else self.record.unpark(part)):
            if isinstance(freed, Box) and freed.run and (box_state := state.record(freed.key)).failure:
                box_state.told = not box_state.has_run
        subject = _subject_of_a_note(part, question, was_waiting, refused)
        self.record.save_decision(subject, "tell", message["text"])
        noted = f"Noted{f' for {part.id}' if part else ''}: {one_line(message['text'], 200)}"
        return f"Turned down the amendment. {noted}" if refused else noted

    def _withdraw(self, message: Message) -> str:
        state, part = self.record.plan.state, self._part(message) if message.get("key") else None
        notes = state.record(part.key).notes if part else state.notes
        if message["text"] not in notes:
            raise StaleMessage(f"This note is gone already: {one_line(message['text'], 200)}")
        notes.remove(message["text"])
        self.record.save_decision(f"Withdraw a note{f' on {part.id}' if part else ''}", "tell", message["text"])
        return f"Withdrew the note: {one_line(message['text'], 200)}"

    def _amend(self, message: Message) -> str:
        part, plan = self._part(message), self.record.plan
        proposal = amendments.pending(plan, part.key)
        if not proposal or proposal.digest != message["digest"]:
            raise StaleMessage(f"The amendment from {part.id} is no longer what was approved, so it was not made.")
        self.record.replace(amendments.accept(plan, part.key))
        self.state.prepared.clear()
        self.state.reopened.clear()
        self.state.parked_in_a_row = 0
        self.record.save(one_line(f"Amend the plan: {proposal.summary}", 72), event="approve")
        return f"Changed the plan, as {part.id} asked."

    def _approve(self, message: Message) -> str:
        part, plan = self._part(message), self.record.plan
        if message.get("digest"):
            plan.state.record(part.key).approved = message["digest"]
            if plan.state.peek(part.key).parked:
                self.record.unpark(part)
        elif not plan.awaits_check(part):
            raise StaleMessage(f"{part.id} is no longer waiting for a person's check.")
        elif isinstance(part, Box):
            outcomes.close(plan, part, "approved")
        else:
            closing.close_phase(self.record, part)
            self.context.emit("notice", f"{part.label} is finished.")
        self.state.settled = False
        self.record.save(f"Approve {part.id}", event="approve")
        return f"Approved {part.id}."

    def _edit(self, message: Message) -> str:
        path, before, after = self.record.path, inbox.unpack(message["before"]), inbox.unpack(message["after"])
        old, edited = PlanFile.decode(before, path), PlanFile.decode(after, path)
        try:
            self.record.replace(usable(editing.replay(old, self.record.plan, edited)))
        except ClewError as error:
            write_atomic(kept := self.context.repo.store.unapplied_edit, after)
            cause = f"An edit to the plan could not be applied: {error.cause}"
            raise StaleMessage(cause, f"It is kept in {kept}") from None
        self.state.prepared.clear()
        self.record.unpark()
        self.record.save(f"Edit {path}", event="edit")
        return f"Applied an edit to {path}."

    def _undo(self, message: Message) -> str:
        said = undoing.undo(self.context.workspace, self.record, message["iteration"])
        self.state.settled = False
        return said


def _subject_of_a_note(part: Box | Phase | None, question: str, was_waiting: bool, amendment: str) -> str:
    if not part:
        return "Take a person's note"
    if was_waiting:
        return TURN_DOWN + part.id
    if amendment:
        return f"Turn down the amendment from {part.id}"
    return f"Answer the question from {part.id}" if question else f"Take a person's note on {part.id}"
