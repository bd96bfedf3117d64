"""What `clew run` gives the engine: the plan's next action, its prompt and terms, and what a verdict does to it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from clew.base.events import Events
from clew.base.options import Options
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.stopping import StopSwitch
from clew.base.text import one_line, some
from clew.checks import CheckResult, comparing, measures
from clew.engine import setting_up
from clew.engine.attempt import Assignment, Attempt
from clew.engine.context import RunContext, open_context
from clew.engine.job import Case, Job, Wording
from clew.engine.jobs.plan import additions, listing, numbers, outcomes, owed_tests, status
from clew.engine.jobs.plan.assigning import Assigner
from clew.engine.jobs.plan.calls import PlanCalls
from clew.engine.jobs.plan.closing import Closer
from clew.engine.jobs.plan.decide import Inspect, PlanRunState, Settle, decide, limit_reached
from clew.engine.jobs.plan.frontier import Act, Close, Prepare
from clew.engine.jobs.plan.inspector import Inspector
from clew.engine.jobs.plan.messages import MessageHandler
from clew.engine.jobs.plan.preflight import PlanPreflight
from clew.engine.jobs.plan.prepare import Preparer
from clew.engine.jobs.plan.record import PlanRecord, usable
from clew.engine.jobs.plan.setback_handler import SetbackHandler
from clew.engine.jobs.plan.suite import SuiteKeeper
from clew.engine.jobs.plan.task import Task, has_failed, open_task
from clew.engine.judging import regressions
from clew.engine.judging.model import Facts, Judgement, Terms
from clew.engine.setting_up import WorkerSetUp
from clew.engine.steps import Start, Stop, Wait
from clew.plan import PlanFile
from clew.repo import crash_marker, lock
from clew.repo.git import Repo
from clew.repo.journal import Iteration

_LAST_SUBJECTS = {
    TASK_COMPLETE: "Finish {}",
    BLOCKED_NEED_HUMAN: "Stop {} for a person",
    AGENT_UNAVAILABLE: "Stop {} until an agent is available",
    CONTINUE: "Pause {}",
}


class PlanJob(Job):
    state: PlanRunState
    record: PlanRecord

    def __init__(self, context: RunContext, path: str) -> None:
        super().__init__(context, path, PlanRunState())
        self.record = PlanRecord(context, path, self.state, self.gates)
        self.suite = SuiteKeeper(context, self.record)
        self.calls = PlanCalls(context, self.record, self.state, self.suite, self.gates)
        self.preparer = Preparer(context.workspace, self.record, self.state)
        self.messages = MessageHandler(context, self.record, self.state)
        self._assigner = Assigner(context, self.record, self.state, self.gates, self.calls, self.suite)
        self._closer = Closer(context, self.record, self.state, self.gates, self.calls, self.suite)
        self.inspector = Inspector(context, self.record, self.calls)
        self._setbacks = SetbackHandler(context, self.record, self.state, self.gates)
        self.gates.is_excused = self._fails_only_for_owed_tests
        context.repo.patience.seconds = self.record.gate_timeout

    @property
    def plan(self) -> PlanFile:
        return self.record.plan

    @property
    def plan_to_report(self) -> PlanFile:
        """After an error, the plan in memory may say more than was committed."""
        return self.record.committed_plan() if self.state.failed else self.plan

    def _fails_only_for_owed_tests(self, result: CheckResult) -> bool:
        state = self.plan.state
        return comparing.still_owed(result, state.owed_tests, state.failing_tests) == result.failures()

    def preflight(self, *, needs_agent: bool = True) -> None:
        self.keep_set_up()
        checks = PlanPreflight(self.context, self.record, self.gates, self.suite, self.state)
        checks.run(needs_agent=needs_agent)

    def keep_set_up(self) -> None:
        """From now on, run the plan's `Setup` again before any command, if clew has rewritten a manifest."""
        workspace, checks = self.context.workspace, self.context.checks
        checks.prepare = lambda: setting_up.set_up_again(workspace, checks, self.worker_set_up())

    def worker_set_up(self) -> WorkerSetUp:
        fields = self.plan.outline.fields
        red = self.gates.unenforced | self.gates.owing
        gates = [] if self.plan.state.deferred else [gate for gate in fields.gates if gate not in red]
        return WorkerSetUp(fields.setup, tuple(fields.copy), gates, self.record.gate_timeout)

    def take_messages(self) -> None:
        self.messages.apply_waiting()

    def next_step(self) -> Start | Wait | Stop | None:
        self.record.add_spending()
        match decide(self.plan, self.state, self.context.options, time.time()):
            case Act(part) if self._setbacks.put_note_first(part):
                pass
            case Act(part):
                return Start(part.key)
            case Prepare(part):
                self.preparer.prepare(part)
            case Close(part):
                self._closer.close(part)
            case Settle():
                self._closer.settle()
            case Inspect(phase):
                self.inspector.inspect(phase)
            case step:
                return step
        return None

    def assign(self, key: str) -> Assignment:
        return self._assigner.assign(self.plan.keyed[key])

    def case_for(self, attempt: Attempt) -> Case | None:
        assignment, state = attempt.assignment, self.plan.state
        if not (task := open_task(self.plan, assignment.keys)):
            return None
        entry = Iteration(
            plan=self.path,
            number=state.iteration + 1,
            action=task.id,
            text=task.text,
            result="",
            phase=task.phase.id if task.phase else "",
            attempt=state.peek(task.key).attempts + 1,
            built_on=state.peek(task.key).saved if assignment.resume else "",
        )
        terms = self._terms(task, assignment.role)
        terms.note_sources = self.preparer.quoted_in(task)
        terms.amendment, terms.bad_amendment = self._setbacks.asked_for(task, attempt)
        return Case(terms, self.calls.review_brief(task), entry)

    def _terms(self, task: Task, role: str) -> Terms:
        kind = "command" if task.run else "criterion" if task.is_criterion else "action"
        state, is_payer = self.plan.state, any(map(additions.is_payer, task.boxes))
        return Terms(
            name=task.id,
            text=task.text,
            kind="split" if role == "split" else kind,
            timeout=self.context.timeout(task.setting("timeout")),
            checks=task.checks,
            failed_before=[key for key, checks in task.checks.items() if has_failed(self.plan, key, checks)],
            gates=task.gates,
            unenforced_gates=self.gates.unenforced,
            red_gates=self.gates.red_before,
            suite=self.suite.command(task.gathered("gates")),
            suite_timeout=self.record.gate_timeout,
            failing_tests=state.failing_tests,
            owed_tests=state.owed_tests,
            owed_is_due=is_payer or state.deferred,
            may_leave_red=task.may_leave_red,
            defers=task.defers,
            bars=numbers.bars_of(self.plan, task),
            relied_on=self.record.commands(),
            protect=task.gathered("protect"),
            may_edit=task.gathered("may_edit"),
            own_files=self.record.paths,
            read_only=task.setting("access") == "read",
            note=task.note.output if task.note else None,
            always_review=self.context.always_review,
            may_change_nothing=any(map(additions.answers_a_note, task.boxes)),
        )

    def apply(self, attempt: Attempt, judgement: Judgement, entry: Iteration) -> Wording:
        task = open_task(self.plan, attempt.assignment.keys)
        assert task, "The plan has not changed since `case_for`."
        if judgement.verdict.accepted:
            self._note_tests_and_numbers(self._terms(task, attempt.assignment.role), judgement.facts, entry)
            outcomes.accept(self.plan, task, attempt.assignment, judgement, entry)
            self._setbacks.note_unused_amendment(task, attempt, entry)
            self.state.parked_in_a_row = 0
            self.state.prepared -= listing.outdated_by(self.plan, judgement.facts.work.changes)
            self.record.changed_files.add(entry.files, entry.phase)
        else:
            self._setbacks.after(task, attempt, judgement, entry)
        outcomes.log(self.plan, task, entry)
        self.state.settled = False
        entry.done, entry.total = status.progress(self.plan)
        return Wording(
            subject=task.text if judgement.verdict.accepted else f"{entry.result.capitalize()}: {task.label}",
            task=f"{self.path} {task.label}",
            next_action=self._next_for_the_log(entry),
            parked=bool(self.plan.state.peek(task.key).parked),
        )

    def _next_for_the_log(self, entry: Iteration) -> str:
        """The final checks are no next step for a reader, since they follow at once."""
        if not self.context.memory.exists:
            return ""
        return status.next_action(self.plan) if entry.done < entry.total else "none"

    def _note_tests_and_numbers(self, terms: Terms, facts: Facts, entry: Iteration) -> None:
        state, left = self.plan.state, regressions.left_failing(terms, facts)
        if not terms.suite:
            self.suite.note_accepted(facts.changed)
        if facts.after:
            owed_tests.update(state, terms.suite, facts.before, facts.after, left)
        if left:
            why, names = facts.reply.report.red if facts.reply else "", comparing.names(left)
            entry.said["Red"], entry.said["Owed"] = [why], [some(names, 10)]
            self.context.emit("notice", f"Left failing, and now owed: {one_line(some(names, 3), 400)}. {why}".strip())
        numbers.note_best(state, terms.bars, facts)
        for command, result in facts.numbers.items():
            change = measures.describe_change(facts.numbers_before[command], result)
            entry.said.setdefault("Measured", []).append(change)

    def keep_for_next_run(self, attempt: Attempt, saved: str) -> None:
        task = open_task(self.plan, attempt.assignment.keys)
        if task and attempt.assignment.role != "split":
            box_state = self.plan.state.record(task.key)
            box_state.saved, box_state.failure = saved, box_state.failure or "It was cut off before it could finish."
            self.record.note_change(f"Save the unfinished work on {task.id}")

    def go_on_after_waiting(self) -> None:
        """A person may have changed anything, so start again from what is committed."""
        self.state.prepared.clear()
        self.state.settled = False
        self.record.load()
        self.record.unpark_for_installed()

    def final_gates(self) -> None:
        self._closer.final_gates()

    def record_end(self, stop: Stop) -> None:
        if self.context.repo.store.set_up_is_stale.exists():  # Nobody should find what a refused attempt installed.
            with self.context.workspace.in_flight():
                self.context.checks.prepare()
        reason = "" if stop.signal == CONTINUE else stop.reason
        self.record.save(_LAST_SUBJECTS[stop.signal].format(self.path), signal=stop.signal, reason=reason, event="end")

    def explain_budget(self) -> Stop | None:
        return limit_reached(self.plan, self.state, self.context.options, time.time())


@contextmanager
def open_plan(
    repo: Repo, path: str, options: Options, emit: Events, stop_switch: StopSwitch, *, resume: bool = False
) -> Iterator[PlanJob]:
    if not crash_marker.read(repo) and not lock.holder(repo):
        usable(PlanFile.read(repo.root / path, path))  # A bad plan is refused before anything is committed.
    with open_context(repo, path, options, emit, stop_switch, resume=resume) as context:
        yield PlanJob(context, path)
