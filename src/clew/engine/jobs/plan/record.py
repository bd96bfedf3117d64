"""The plan file during a run: loading it, keeping up with people's commits, and committing it."""

import shutil
from collections.abc import Mapping, Sequence

from clew.base.errors import ClewError
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import count, one_line
from clew.base.usage import Usage
from clew.engine.committing.own_files import Files, OwnFiles
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import listing, setbacks, source_notes, status
from clew.engine.jobs.plan.changed_files import ChangedFiles
from clew.engine.jobs.plan.decide import PlanRunState, allowance, open_actions
from clew.plan import Box, Phase, PlanFile, evidence, texts_of
from clew.plan.lint import lint, refuse_fatal
from clew.plan.state import Spent
from clew.repo import journal
from clew.repo.git import history, trees
from clew.repo.journal import SAID

_RECENT_COMMITS = 300
_MOST_WITHHELD = 40
_MOST_FOLLOW_UPS = 20
_MOST_FLAKY = 30


class PlanRecord:
    """`plan` is the plan in memory. It may be ahead of git until the next `save` or `commit`."""

    def __init__(self, context: RunContext, path: str, state: PlanRunState, gates: Gates) -> None:
        self._context, self._workspace, self._state, self._gates = context, context.workspace, state, gates
        self.path, self.memory = path, context.memory
        self.paths: Sequence[str] = [path]
        self._commands: tuple[PlanFile | None, list[str]] = None, []
        self.load()

    @property
    def last_iteration(self) -> int:
        return self.plan.state.iteration

    @property
    def gate_timeout(self) -> float:
        return self._context.timeout(self.plan.outline.fields.timeout)

    def load(self) -> None:
        repo, path = self._context.repo, self.path
        data = self._workspace.read(path)
        self.plan = usable(PlanFile.read(repo.root / path, path) if data is None else PlanFile.decode(data, path))
        self._committed = data or b""
        self._changes: list[str] = []
        self._count_boxes()
        recent = self.recent_commits()
        self.changed_files = ChangedFiles(self.memory, path, recent)
        if recent:
            self._take_note_of(self._others_since(recent[0]))
        self._context.caller.pending_usage.open(repo, path, self.plan.state.usage)

    def committed_plan(self) -> PlanFile:
        return PlanFile.decode(self._committed, self.path)

    def recent_commits(self) -> list[history.Commit]:
        return list(history.of_plan(self._context.repo, self.path, f"-{_RECENT_COMMITS}", files=True))

    def _others_since(self, last: history.Commit) -> list[history.Commit]:
        """What other people have committed since this commit of clew's."""
        repo, made_on = self._context.repo, last.trailers.get("Parent", "")
        since = [commit for commit in history.commits(repo, f"{last.id}..", files=True) if not commit.by_clew]
        if last.parents and made_on not in ("", last.parents[0]) and repo.resolve(f"{made_on}^{{commit}}"):
            # It has been rebased, so other people's changes lie beneath it.
            since.append(last._replace(files=list(trees.changes(repo, made_on, last.parents[0]))))
        return since

    def catch_up(self) -> None:
        if not (others := self._context.take_others_commits()):
            return
        data = self._workspace.read(self.path)
        if data is None:
            raise ClewError(f"Someone's commit removed {self.path}.")
        if data != self._committed:
            edited = usable(PlanFile.decode(data, self.path))
            edited.state, self._committed = self.plan.state, data
            self.replace(edited)
        self._take_note_of(others)

    def _take_note_of(self, commits: Sequence[history.Commit]) -> None:
        """A person's commit gives parked actions another chance, and reopens the items whose files it changed."""
        if not commits:
            return
        self._state.settled = False
        self.unpark()
        for box_state in self.plan.state.records.values():
            if not box_state.probed:
                box_state.red = ""  # Its check may pass now, through no agent's work.
        touched = {path for commit in commits for path in commit.files}
        listing.note_edits_by_people(self.plan, touched)
        self._state.prepared.clear()
        if stale := [box for box in self.plan.outline.actions if box.done and _source_of(box) in touched]:
            for box in stale:
                self.plan.reopen(box)
            self._count_boxes()
            self.note_change(f"Reopen {count(len(stale), 'item')} whose file has changed")

    def note_edit(self) -> str:
        """Boxes that the agent added become follow-ups."""
        try:
            edited = PlanFile.read(self._workspace.root / self.path).outline.boxes
        except ClewError:
            edited = []
        known = {box.text for box in self.plan.outline.boxes}
        for text in [box.text for box in edited if box.text not in known][:_MOST_FOLLOW_UPS]:
            self.plan.ledger.note_follow_up(text, self.last_iteration + 1)
        return "To change it during a run, use `clew edit`."

    def replace(self, plan: PlanFile) -> None:
        """Go on with a plan that has gained or lost boxes."""
        self.plan = plan
        evidence.drop_outdated(plan.outline, plan.state)
        self._state.settled = False
        self._count_boxes()

    def _count_boxes(self) -> None:
        state = self.plan.state
        state.allowance, state.open = allowance(self.plan), open_actions(self.plan)
        for phase in self.plan.outline.phases:
            if phase.key in state.phases and any(box.open for box in phase.walk()):
                state.phases[phase.key].closed = False

    def unpark(self, part: Box | Phase | None = None) -> list[str]:
        """Let one parked action, or all of them, be tried again from a first attempt. Returns their keys."""
        if freed := setbacks.unpark(self.plan, part):
            for key in freed:
                self._state.reopened.pop(key, None)
            self._state.parked_in_a_row = 0
            self.note_change(f"Try {count(len(freed), 'parked action')} again")
        return freed

    def unpark_for_installed(self) -> None:
        for part in self.now_installed():
            self.unpark(part)

    def now_installed(self) -> list[Box | Phase]:
        """What is parked for a program that has been installed since."""
        missing = {key: each.missing for key, each in self.plan.state.records.items() if each.missing}
        return [self.plan.keyed[key] for key in missing if key in self.plan.keyed and shutil.which(missing[key])]

    def commands(self) -> list[str]:
        """Every check and gate in the plan that is a command."""
        if self._commands[0] is not self.plan:
            scopes = [self.plan.outline.fields, *(part.fields for part in self.plan.keyed.values())]
            checks = set(texts_of("command", *(fields.checks for fields in scopes)))
            self._commands = self.plan, sorted(checks.union(*(fields.gates for fields in scopes)))
        return self._commands[1]

    def note_change(self, what: str) -> None:
        """Name a change to the plan, so that the next `save` commits it."""
        self._changes.append(what)

    def add_spending(self) -> None:
        """Add the calls that have ended to the plan's totals, and to those of their phases."""
        state = self.plan.state
        for phase, usage, model in self._context.caller.pending_usage.take():
            state.usage = state.usage.plus(usage)
            if phase:
                state.spent(phase).add(usage)
            if model:
                state.models.setdefault(model, Spent()).add(usage)

    def uncommitted_usage(self) -> Usage:
        self.add_spending()
        return self._context.caller.pending_usage.taken

    def save_decision(self, subject: str, event: str, words: str = "") -> None:
        """Commit what a person has decided. Unless that has given the run something to do, its last signal stands."""
        state = self.plan.state
        stands = not self._changes and (state.signal == AGENT_UNAVAILABLE or status.upcoming(self.plan) is None)
        if words:
            self.note_change(f"{SAID}{one_line(words, 1_000)}")
        self.save(subject, event=event, **({"signal": state.signal, "reason": state.reason} if stands else {}))

    def save(self, subject: str = "", *, signal: str = CONTINUE, reason: str = "", event: str = "plan") -> None:
        """Commit the plan alone, if it has changed or a `subject` is given. The end of a run must also be news."""
        usage, state = self.uncommitted_usage(), self.plan.state
        if not set(state.flaky).issuperset(self._context.checks.flaky[-_MOST_FLAKY:]):
            self.note_change("Note a flaky test")
        is_news = (signal, reason) != (state.signal, state.reason) if event == "end" else bool(subject)
        if not (is_news or self._changes or usage != Usage()):
            return
        trailers = {"Event": event, "Plan": self.path, "Signal": signal, **journal.usage_trailers(usage)}
        with self._workspace.in_flight():
            self._workspace.tidy("Something outside the run")
            self.catch_up()
            first, *rest = [*filter(None, [subject]), *self._changes] or ["Record what agents have spent"]
            body = "\n".join(f"- {line}" for line in [*rest, reason] if line)
            self.commit(first, body, trailers, {}, signal=signal, reason=reason)

    def commit(
        self,
        subject: str,
        body: str,
        trailers: Mapping[str, object],
        memory_files: Files,
        *,
        signal: str = CONTINUE,
        reason: str = "",
    ) -> None:
        state, gates, commands = self.plan.state, self._gates, self.commands()
        state.signal, state.reason, state.open = signal, reason, open_actions(self.plan)
        state.completed = evidence.plan_digest(self.plan.outline) if signal == TASK_COMPLETE else ""
        state.red = sorted(gates.unenforced.union(gate for gate in state.red if gate in commands) - gates.green)
        state.flaky = list(dict.fromkeys([*self._context.checks.flaky[::-1], *state.flaky[::-1]]))[:_MOST_FLAKY][::-1]
        green = [] if state.deferred else sorted(gates.green.intersection(commands) - gates.red_before)
        # A suite may lint the project's markdown as well. The baseline is asked, since anyone can edit the state.
        if state.suite not in green and self._context.baseline.passes(state.suite):
            green.append(state.suite)
        own = OwnFiles(self._files(memory_files), green, self.gate_timeout, self._quieter)
        trailers = {**trailers, "Parent": self._workspace.branch.head}
        self._context.committer.commit(own, subject, body, trailers, self._note_commit)

    def _note_commit(self, files: Files) -> None:
        self._context.caller.pending_usage.settle(self.plan.state.usage)
        self.plan.ledger.committed()
        self._committed, self._changes = files[self.path], []

    def _files(self, memory_files: Files) -> dict[str, bytes]:
        """The plan and the memory as they are to be committed."""
        plan, memory, files = self.plan, self.memory, dict(memory_files)
        following, signal = status.next_action(plan), plan.state.signal
        summary = status.summary(plan, following)
        shown = [pair for pair in summary if not plan.state.quiet or pair[0] in ("Signal", "Iteration")]
        plan.write_state(shown)
        if memory.exists:
            blockers = [text for name, text in summary if name == "Blocker"] if signal == BLOCKED_NEED_HUMAN else []
            done, boxes = status.progress(plan)
            where = f"{plan.outline.title or self.path}: {done} of {boxes} boxes done ({signal})"
            if signal == TASK_COMPLETE:  # A finished plan has no lines in the memory.
                where = following = ""
            files |= memory.refresh_state(where, following, blockers, files)
        return files | {self.path: plan.encode()}

    def _quieter(self) -> dict[str, bytes]:
        """The plan alone, with its new notes where later prompts find them and a gate does not."""
        state = self.plan.state
        state.quiet = True
        for role, texts in self.plan.ledger.take_back().items():
            state.withheld[role] = list(dict.fromkeys([*state.withheld.get(role, ()), *texts]))[-_MOST_WITHHELD:]
        return {self.path: self._files({})[self.path]}

    def hide_notes_from(self, gate: str) -> None:
        """No gate saw what was committed between runs. If such a note is why this one is red, put it out of sight."""
        context, state = self._context, self.plan.state
        if state.quiet or not self.plan.ledger.has_state or not context.checks.reads.may_read(gate, [self.path]):
            return
        quiet = self.committed_plan()
        quiet.state.quiet = True
        quiet.write_state([])
        if context.committer.guard.accepts(gate, {self.path: quiet.encode()}, self.gate_timeout):
            state.quiet = True
            self.save("Keep the runner's notes from a gate that refuses them")
            context.checks.forget()
        self._workspace.index.publish()


def _source_of(box: Box) -> str | None:
    """The file that a box was done for. Notes are worth taking again only while their phase has work left."""
    if box.is_file:
        return box.item
    note = source_notes.note_of(box)
    unfinished = note and note.kind == "map" and box.phase and any(other.open for other in box.phase.boxes)
    return note.inputs[0] if note and unfinished else None


def usable(plan: PlanFile) -> PlanFile:
    """The plan, unless lint finds something that makes it unsafe to run."""
    refuse_fatal(lint(plan), plan.name)
    return plan
