"""A plan on a bench: loading it, keeping up with what people do to it, and committing it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from clew import journal, memory
from clew.errors import ClewError
from clew.events import Events
from clew.git import Repo, history, trees
from clew.loop import notes, status
from clew.loop.bench import Bench, open_bench
from clew.loop.decide import History, allowance, open_actions
from clew.loop.halting import Brake
from clew.loop.options import Options
from clew.plan import Box, Phase, Plan
from clew.plan.lint import lint
from clew.plan.state import BLOCKED_NEED_HUMAN, CONTINUE
from clew.text import count
from clew.usage import Usage
from clew.workspace import flight, lock

_RECENT_COMMITS = 300


class Session:
    def __init__(self, bench: Bench, path: str) -> None:
        self.bench = bench
        self.path = path
        self.emit = bench.emit
        self.history = History()
        self.red_gates: set[str] = set()
        """With `--allow-red`, those that have not passed yet and so do not bind."""
        self.red_before: set[str] = set()
        """Gates that failed when their phase began. They bind, since its first action may be what mends them."""
        self.seen_gates: set[str] = set()
        self.carried: dict[str, object] = {}
        """Notes that stay in the mark of work in flight until the next commit."""
        self.sources: dict[str, list[str]] = {}
        """The files that each phase reads, by its key, once it has been reached."""
        self._relied_on: tuple[Plan | None, list[str]] = None, []
        self._load()

    def _load(self) -> None:
        bench, path = self.bench, self.path
        data = bench.workspace.read(path)
        self.plan = usable(Plan.read(bench.repo.root / path, path) if data is None else Plan.decode(data, path))
        self._written = data or b""
        self.changed_files: dict[str, str] = {}
        """What this plan has changed, oldest first, and in which phase."""
        self._unsaved: list[str] = []
        self._grow()
        self._read_history()
        bench.caller.tab.open(bench.repo, path, self.plan.state.usage)

    def committed_plan(self) -> Plan:
        return Plan.decode(self._written, self.path)

    def start_over(self) -> None:
        """A commit was not made, so the plan in memory says more than git does. Recover as from a crash."""
        self.bench.recover()
        self._load()

    def _read_history(self) -> None:
        repo = self.bench.repo
        recent = list(history.of_plan(repo, self.path, f"-{_RECENT_COMMITS}", files=True))
        for iteration in reversed(list(journal.read(recent))):
            self.note_files(iteration.files, iteration.phase)
        if recent:
            last, made_on = recent[0], recent[0].trailers.get("Parent", "")
            since = [commit for commit in history.commits(repo, f"{last.id}..", files=True) if not commit.by_clew]
            if last.parents and made_on not in ("", last.parents[0]) and repo.resolve(f"{made_on}^{{commit}}"):
                # It has been rebased, so other people's changes lie beneath it.
                since.append(last._replace(files=list(trees.changes(repo, made_on, last.parents[0]))))
            self._take_note_of(since)

    def note_files(self, paths: Sequence[str], phase: str) -> None:
        for path in paths:
            if path != self.path and not memory.is_memory_file(self.bench.repo.root, path):
                self.changed_files.pop(path, None)
                self.changed_files[path] = phase

    def catch_up(self) -> None:
        """Take in the commits that people have made during the run."""
        branch = self.bench.workspace.branch
        others, branch.others = branch.others, []
        if others:
            self.emit("notice", f"Building on {count(len(others), 'commit')} that someone made during the run.")
            self.bench.checks.forget()
            data = self.bench.workspace.read(self.path)
            if data is None:
                raise ClewError(f"Someone's commit removed {self.path}.")
            if data != self._written:
                edited = usable(Plan.decode(data, self.path))
                edited.state, self._written = self.plan.state, data
                self.replace(edited)
            self._take_note_of(others)

    def replace(self, plan: Plan) -> None:
        """Go on with a plan that has gained or lost boxes."""
        self.plan = plan
        self.history.settled = False
        self._grow()

    def _grow(self) -> None:
        state = self.plan.state
        state.allowance, state.open = allowance(self.plan), open_actions(self.plan)
        for phase in self.plan.outline.phases:
            if phase.key in state.phases and any(box.open for box in phase.walk()):
                state.phases[phase.key].closed = False

    def _take_note_of(self, commits: Sequence[history.Commit]) -> None:
        """A person's commit gives parked actions another chance, and reopens the items whose files it changed."""
        if not commits:
            return
        self.history.settled = False
        self.unpark()
        for record in self.plan.state.records.values():
            record.red = record.red if record.probed else ""  # It may pass now, through no agent's work.
        touched = {path for commit in commits for path in commit.files}
        if stale := [box for box in self.plan.outline.actions if box.done and _source_of(box) in touched]:
            for box in stale:
                self.plan.reopen(box)
            self._grow()
            self.remark(f"Reopen {count(len(stale), 'item')} whose file has changed")

    def unpark(self, part: Box | Phase | None = None) -> None:
        """Let one parked action, or all of them, be tried again from a first attempt."""
        records, freed = self.plan.state.records, 0
        keys = list(records) if part is None else [part.key, *(box.key for box in part.walk())]
        for key in keys:
            if (record := records.get(key)) and record.parked:
                record.parked = record.missing = ""
                record.attempts = record.stalled = 0
                self.history.reopened.pop(key, None)
                record.split = record.split and not record.unmet  # Its steps are spent, so now it is tried whole.
                box = self.plan.keyed.get(key)
                if isinstance(box, Box) and box.parent:
                    self.plan.state.record(box.parent.key).stalled = 0
                freed += 1
        if freed:
            self.history.parked_in_a_row = 0
            self.remark(f"Try {count(freed, 'parked action')} again")

    def relied_on(self) -> list[str]:
        """The commands of the plan's other checks, which an attempt could weaken as well as its own."""
        if self._relied_on[0] is not self.plan:
            scopes = [self.plan.outline.fields, *(part.fields for part in self.plan.keyed.values())]
            commands = {check.text for fields in scopes for check in fields.checks if check.kind == "command"}
            self._relied_on = self.plan, sorted(commands.union(*(fields.gates for fields in scopes)))
        return self._relied_on[1]

    def remark(self, what: str) -> None:
        """Name a change to the plan that the next `save` must commit."""
        self._unsaved.append(what)

    def begin(self, **more: object) -> None:
        """Mark work as in flight."""
        self.bench.workspace.begin(plan=self.path, **self.carried | more)

    def bill(self) -> None:
        state = self.plan.state
        for phase, usage in self.bench.caller.tab.take():
            state.usage = state.usage.plus(usage)
            if phase:
                spent = state.spent(phase)
                spent.tokens, spent.cost = spent.tokens + usage.tokens, round(spent.cost + (usage.cost_usd or 0), 6)
        self.history.usage = self.bench.caller.spent

    def uncommitted_usage(self) -> Usage:
        """What has been spent since the last commit, for that commit's trailers."""
        self.bill()
        return self.bench.caller.tab.taken

    def save(self, subject: str = "", *, signal: str = CONTINUE, reason: str = "", event: str = "plan") -> None:
        """Commit the plan alone, if there is anything to say."""
        usage, state = self.uncommitted_usage(), self.plan.state
        ended = event == "end" and (signal, reason) != (state.signal, state.reason)
        if not (self._unsaved or ended or usage != Usage() or (subject and event != "end")):
            self.bench.workspace.settle()
            return
        remarks = self._unsaved if not subject else [subject, *self._unsaved]
        trailers = {"Event": event, "Plan": self.path, "Signal": signal, **journal.usage_trailers(usage)}
        self.begin()
        self.bench.workspace.tidy("Something outside the run")
        self.catch_up()
        body = "\n".join(f"- {remark}" for remark in [*remarks[1:], *filter(None, [reason])])
        self.commit(
            remarks[0] if remarks else "Record what agents have spent", body, trailers, signal=signal, reason=reason
        )

    def commit(
        self,
        subject: str,
        body: str,
        trailers: Mapping[str, object],
        files: Mapping[str, bytes] | None = None,
        *,
        signal: str = CONTINUE,
        reason: str = "",
    ) -> str:
        """Commit the staged work, the plan and the memory together."""
        plan, root, files = self.plan, self.bench.repo.root, dict(files or {})
        state = plan.state
        state.signal, state.reason, state.open = signal, reason, open_actions(plan)
        following = status.next_action(plan)
        summary = status.summary(plan, following)
        plan.ledger.write_state(summary, state.dump(plan.keyed))
        if memory.has_memory(root):
            blockers = [text for name, text in summary if name == "Blocker"] if signal == BLOCKED_NEED_HUMAN else []
            done, boxes = status.progress(plan)
            where = f"{plan.outline.title or self.path}: {done} of {boxes} boxes done ({signal})"
            files |= memory.refresh_state(root, self.path, where, following, blockers, over=files)
        files[self.path] = plan.encode()
        commit = self.bench.commit(files, subject, body, {**trailers, "Parent": self.bench.workspace.branch.head})
        self.bench.caller.tab.settle(state.usage)
        self._written, self._unsaved, self.carried = files[self.path], [], {}
        return commit


def _source_of(box: Box) -> str | None:
    """The file that a box was done for. Notes are worth taking again only while their phase has work left."""
    if box.item is not None:
        return box.item
    note = notes.note_of(box)
    unfinished = note and note.kind == "map" and box.phase and any(other.open for other in box.phase.boxes)
    return note.inputs[0] if note and unfinished else None


def usable(plan: Plan) -> Plan:
    """The plan, unless lint finds something that makes it unsafe to run."""
    if fatal := [problem for problem in lint(plan) if problem.fatal]:
        raise ClewError("\n".join(problem.describe(plan.name) for problem in fatal))
    return plan


@contextmanager
def open_session(
    repo: Repo, path: str, options: Options, emit: Events, brake: Brake, *, resume: bool = False
) -> Iterator[Session]:
    if not flight.read(repo) and not lock.holder(repo):
        usable(Plan.read(repo.root / path, path))  # A bad plan is refused before anything is committed.
    with open_bench(repo, options, emit, brake, own=path, resume=resume) as bench:
        yield Session(bench, path)
