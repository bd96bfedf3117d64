"""The coordinator's record of each attempt that it has sent. It is a ref, written before anything leaves this machine.

A workflow's id comes from the commit that its ticket names, so a restarted run finds the same workflow. Each ticket
has a random name, so no later attempt and no other repository can be taken for it.
"""

import os
from dataclasses import dataclass, field
from hashlib import sha256

from clew.base.text import one_line, slug
from clew.base.usage import Usage
from clew.engine.attempt import Assignment
from clew.engine.executors.temporal import messages
from clew.engine.executors.temporal.remote import Remote, read_message, write_message
from clew.engine.jobs.plan.job import PlanJob
from clew.engine.jobs.plan.task import task_for
from clew.plan import Box
from clew.repo import journal
from clew.repo.store import TICKET_REFS


@dataclass
class Ticket:
    name: str
    assignment: Assignment
    action: str
    text: str
    head: str
    """The branch, when the attempt was assigned."""
    red: dict[str, str]
    probed: list[str]
    """With the one before it, what checking first found. That is in no commit yet, and decides the evidence."""
    order: str = ""
    """The commit that was sent last, unless its outcome has been dealt with."""
    earlier: Usage = field(default_factory=Usage)
    """What the orders before that one used."""
    works: list[str] = field(default_factory=list)
    """The commits that workers have handed in, oldest first."""
    taken_at: int | None = None
    """The plan's last iteration when the engine took the attempt, and billed it."""
    paid: str = ""
    """An order that has been billed, though its attempt must be judged again."""
    closed: bool = False
    """Its result is in the branch or under another ref. Only clearing up is left."""

    def mark_paid(self) -> None:
        self.paid, self.earlier = self.order, Usage()


class Tickets:
    """Those of one plan in one work tree, for one remote."""

    def __init__(self, job: PlanJob, remote: Remote) -> None:
        self._job, self._repo = job, job.context.repo
        whose = os.fsencode(f"{self._repo.store.lock.name}\0{job.path}\0{remote.queue}")
        self._folder = f"{TICKET_REFS}/{sha256(whose).hexdigest()[:12]}"

    def new(self, assignment: Assignment) -> Ticket:
        plan = self._job.plan
        parts = [plan.keyed[key] for key in assignment.keys]
        boxes = [part for part in parts if isinstance(part, Box)]
        task = task_for(plan, parts[0], boxes)
        keys = sorted({*assignment.keys, *(parent.key for box in boxes for parent in box.ancestors)})
        return Ticket(
            name=os.urandom(12).hex(),
            assignment=assignment,
            action=task.id,
            text=one_line(task.text, 200),
            head=self._job.context.workspace.branch.head or "",
            red={key: red for key in keys if (red := plan.state.peek(key).red)},
            probed=[key for key in keys if plan.state.peek(key).probed],
        )

    def workflow(self, ticket: Ticket) -> str:
        return f"clew-{slug(self._job.path, 30)}-{slug(ticket.action, 30)}-{ticket.order[:20]}"

    def save(self, ticket: Ticket) -> None:
        kept = (ticket.assignment.base, ticket.assignment.resume, ticket.order, *ticket.works)
        commit = write_message(self._repo, f"A ticket for {ticket.action}", messages.dump(ticket), *kept)
        self._repo.git("update-ref", f"{self._folder}/{ticket.name}", commit)

    def delete(self, ticket: Ticket) -> None:
        self._repo.git("update-ref", "-d", f"{self._folder}/{ticket.name}")

    def left_over(self) -> list[Ticket]:
        """What earlier runs left, oldest first."""
        found = []
        for ref in self._repo.git("for-each-ref", "--format=%(refname)", self._folder).split():
            try:
                found.append(messages.load(Ticket, read_message(self._repo, ref)))
            except ValueError:
                self._job.context.emit(
                    "warning", f"Another version of clew wrote {ref}, so its attempt is not picked up."
                )
        return sorted(found, key=lambda ticket: ticket.assignment.began)

    def is_spent(self, ticket: Ticket) -> bool:
        """The engine takes one attempt at a time, so the next iteration after it took this one was this one's."""
        return ticket.closed or ticket.taken_at not in (None, self._job.plan.state.iteration)

    def still_fits(self, ticket: Ticket) -> bool:
        """False once the action has been changed, closed or worked on in another way, or the branch has been reset."""
        job = self._job
        parts = [job.plan.keyed.get(key) for key in ticket.assignment.keys]
        if not all(part and (not isinstance(part, Box) or part.open) for part in parts):
            return False
        if self._repo.attempt("merge-base", "--is-ancestor", ticket.head, "HEAD").returncode:
            return False
        return all(one.action != ticket.action for one in journal.of_plan(self._repo, job.path, f"{ticket.head}.."))

    def restore_findings(self, ticket: Ticket) -> None:
        state = self._job.plan.state
        for key, red in ticket.red.items():
            state.record(key).red = red
        for key in ticket.probed:
            state.record(key).probed = True
