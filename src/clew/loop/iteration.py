"""One iteration, in two halves: `assign` before the agent, and `integrate` after it.

`clew run`, its parallel workers, and `clew next` with `clew done` all go through these two.
"""

from collections.abc import Sequence

from clew import memory
from clew.checks import Result
from clew.errors import ClewError
from clew.git import history
from clew.loop import brief, outcomes, review
from clew.loop.attempt import Assignment, Attempt
from clew.loop.halting import Halt
from clew.loop.judge import Judge, Verdict
from clew.loop.session import Session
from clew.loop.task import Task, approval_holder, checks_of, has_failed, mark_of, task_for
from clew.plan import Box, Phase, Plan
from clew.text import one_line
from clew.workspace.tree import way_back
from clew.workspace.work import Work

_MOST_JUDGEMENTS = 3
"""Each commit that arrives during the checks calls for another. Past this, the final checks must catch it."""


def assign(session: Session, part: Box | Phase) -> Assignment:
    """Pick up the action, check it first, and write its prompt."""
    busy = {key for keys in session.history.under_way for key in keys}
    task = task_for(session.plan, part)
    if any(box.key in busy for box in task.boxes):
        task = task_for(session.plan, part, [box for box in task.boxes if box.key not in busy])
    bench, record = session.bench, session.plan.state.peek(task.key)
    assignment = Assignment(list(task.checks), "", timeout=bench.timeout(task.setting("timeout")))
    splitting = record.attempts >= task.max_attempts and outcomes.can_split(session.plan, task)
    announce(session, task, "split" if splitting else "run" if task.run else "work", len(session.history.under_way))
    if splitting:
        assignment.call = brief.split_call(session, task, record.failure)
        session.begin()
    else:
        assignment.approval = _use_approval(session, task)
        session.begin()
        failed = _check_first(session, task)
        assignment.resume = (record.saved and bench.repo.resolve(record.saved)) or ""
        assignment.allow_secrets, assignment.may_edit = task.gathered("allow_secrets"), task.gathered("may_edit")
        if task.run:
            assignment.command, assignment.resume = task.run, ""
        else:
            failure = record.failure or (failed.describe() if failed and record.unmet else "")
            assignment.call, assignment.rules = brief.work_call(session, task, failure, bool(assignment.resume))
            assignment.call.once = bool(assignment.approval)
    assignment.base = bench.workspace.branch.tree
    return assignment


def announce(session: Session, task: Task, role: str, ahead: int) -> None:
    """`ahead` is how many other attempts are under way."""
    number, attempt = session.plan.state.iteration + ahead + 1, session.plan.state.peek(task.key).attempts + 1
    phase = task.phase.label if task.phase else "Success criteria"
    session.emit(
        "iteration", one_line(task.text, 200), iteration=number, action=task.id, phase=phase, attempt=attempt, role=role
    )


def _use_approval(session: Session, task: Task) -> list[str]:
    """An approval is spent in a commit before the work starts, so that after a crash it must be given again."""
    if not (holder := approval_holder(session.plan.keyed[task.key])):
        return []
    record = session.plan.state.record(holder.key)
    digest, record.approved = record.approved, ""
    session.save(f"Start {task.id}, which a person approved")
    return [holder.key, digest]


def _check_first(session: Session, task: Task) -> Result | None:
    """Note whose commands fail on the last commit: only those can prove anything by passing later."""
    bench, plan = session.bench, session.plan
    timeout, first_failure = bench.timeout(task.setting("timeout")), None
    for gate in task.gates if not plan.state.deferred else ():
        if gate not in session.seen_gates and not bench.checks.run(gate, timeout, "gate").passed:
            (session.red_gates if bench.options.allow_red else session.red_before).add(gate)
    session.seen_gates.update(task.gates)
    retried = plan.state.peek(task.key).attempts and has_failed(plan, task.key, task.checks[task.key])
    parents = (parent for box in task.boxes for parent in box.ancestors if not plan.state.peek(parent.key).probed)
    checks = task.checks | {parent.key: checks_of(parent) for parent in parents if parent.checks}
    if task.run or task.is_criterion or retried:
        checks = {}
    bench.checks.run_many(dict.fromkeys(task.all_checks("command") if checks else (), timeout), "before")
    for key, its_checks in checks.items():
        results = (bench.checks.run(check.text, timeout, "before") for check in its_checks if check.kind == "command")
        failure = next((result for result in results if not result.passed), None)
        bench.brake.check()
        record = plan.state.record(key)
        record.red, record.probed = mark_of(failure.command) if failure else "", key not in task.checks
        first_failure = first_failure or failure
    bench.brake.check()
    return first_failure


def integrate(session: Session, attempt: Attempt) -> None:
    """Judge an attempt on the branch as it is now, record the outcome in the plan, and commit once."""
    bench, assignment = session.bench, attempt.assignment
    session.begin()
    bench.checks.forget()
    if attempt.ref and not bench.workspace.apply(f"{attempt.ref}^", attempt.ref):
        outcomes.try_again(session, attempt, "Its work conflicts with what was committed meanwhile.")
        return
    moved = bool(attempt.ref) and assignment.base != bench.workspace.branch.tree
    for _ in range(_MOST_JUDGEMENTS):
        work = _gather(session, attempt)
        session.catch_up()
        if not (task := _task_of(session.plan, assignment.keys)):
            outcomes.try_again(session, attempt, "Its action was changed or closed meanwhile.")
            return
        if attempt.ref:
            session.emit("notice", f"Judging {task.id}.")
        judge = Judge(bench, task, work, session.red_gates)
        try:
            if attempt.halt:
                raise attempt.halt
            verdict = None if assignment.role == "split" else _judge(session, judge, attempt)
        except Halt:
            outcomes.suspend(session, task, attempt)
            raise
        if not bench.workspace.branch.others:  # Else someone committed during the checks, which must then run again.
            break
    if verdict is None:
        outcomes.split(session, judge.task, attempt)
    elif verdict.result == "done":
        outcomes.accept(session, judge, attempt, verdict)
    elif moved and verdict.result == "failed" and _passes_alone(session, judge, attempt):
        outcomes.try_again(
            session, attempt, f"It passes alone, but not with what was committed meanwhile. {verdict.reason}"
        )
    else:
        outcomes.reject(session, judge, attempt, verdict)


def _task_of(plan: Plan, keys: Sequence[str]) -> Task | None:
    parts = [plan.keyed.get(key) for key in keys]
    boxes = [part for part in parts if isinstance(part, Box) and part.open]
    if isinstance(parts[0], Phase):
        return task_for(plan, parts[0])
    return task_for(plan, boxes[0], boxes) if boxes else None


def _gather(session: Session, attempt: Attempt) -> Work:
    """Stage the attempt's files, without its edits to the plan or its damage to the memory's logs."""
    workspace, root = session.bench.workspace, session.bench.repo.root
    work = attempt.work
    work.update(workspace.collect(attempt.assignment.allow_secrets))
    if session.path in work.changes:
        _set_plan_edit_aside(session)
        del work.changes[session.path]
        attempt.work.secrets = [found for found in attempt.work.secrets if not found.startswith(f"{session.path}:")]
    if work.changes and (mended := memory.mend_logs(root, work.changes, workspace.read)):
        workspace.overwrite(mended)
        session.emit("warning", f"Earlier entries were missing from {', '.join(mended)}, and have been put back.")
    return attempt.work


def _set_plan_edit_aside(session: Session) -> None:
    workspace, plan = session.bench.workspace, session.plan
    ref = workspace.keep("plan-edit", history.message(f"An edit to {session.path} during an iteration", "", {}))
    try:
        edited = Plan.read(workspace.root / session.path).outline.boxes
    except ClewError:
        edited = []
    known = {box.text for box in plan.outline.boxes}
    for text in [box.text for box in edited if box.text not in known][:20]:
        plan.ledger.note("follow-ups", text, plan.state.iteration + 1)
    workspace.revert([session.path])
    advice = "To change it during a run, use `clew edit`."
    session.emit(
        "warning",
        f"{session.path} was edited during the iteration, and the edit is set aside. {advice} {way_back(ref)}",
    )


def _judge(session: Session, judge: Judge, attempt: Attempt) -> Verdict:
    task, reply, ran = judge.task, attempt.reply, attempt.ran
    said = reply.report.result if reply else "done"
    if refused := judge.inspect():
        return refused
    if ran and not ran.passed:
        reason = f"`{ran.missing}` is not installed." if ran.missing else f"Its command fails ({ran.ending})."
        return Verdict("failed", reason, ran.describe(), missing=ran.missing)
    if stopped := judge.heed(reply):
        return stopped
    commands = task.all_checks("command")
    red = [key for key, checks in task.checks.items() if has_failed(session.plan, key, checks)]
    if said == "partial" and not (commands and (red or task.is_criterion)):
        return Verdict("partial", "It is not finished yet.")
    if failed := judge.test(commands):
        if reply and reply.ending != "finished":
            failed.reason += f" The agent ended early: {reply.detail}"
        failed.result = "partial" if said == "partial" and not failed.missing else failed.result
        return failed
    if said is None and not judge.real_changes() and not (red or task.is_criterion):
        return Verdict(
            "failed", f"Nothing was changed, and nothing was reported. {reply.detail if reply else ''}".strip()
        )

    def ask(questions: Sequence[str], output: str) -> review.Review:
        asked = brief.action(session, task)
        prompt = review.prompt(brief.job(session, task.phase), asked, questions, session.bench.workspace.diff(), output)
        return review.review(session.bench, brief.call_for(session, task, "review", prompt))

    return judge.weigh(said, red, [*commands, *session.relied_on()], ask)


def _passes_alone(session: Session, judge: Judge, attempt: Attempt) -> bool:
    """Whether the command that failed on the merged files passes on the attempt's own."""
    failed, bench = judge.results[-1] if judge.results else None, session.bench
    if not failed or failed.passed or failed.missing or not attempt.ref:
        return False
    merged = bench.workspace.index.tree()
    bench.workspace.index.reset(attempt.ref, files=True)
    passed = bench.checks.run_once(failed.command, attempt.assignment.timeout, "alone").passed
    bench.workspace.tidy("A check")
    bench.workspace.index.reset(merged, files=True)
    return passed
