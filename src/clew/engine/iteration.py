"""One iteration: assign, perform, judge, commit.

`start` does all four, or hands the assignment to an executor. `finish` does the last two, wherever the attempt ran.
"""

import time

from clew.base.stopping import Halt
from clew.base.text import some
from clew.engine import recording
from clew.engine.attempt import Attempt, Executor, perform
from clew.engine.job import Job
from clew.engine.judging.judge import judge, passes_alone
from clew.repo.git import history
from clew.repo.hints import restore_hint
from clew.repo.store import attempt_refs

_MOST_JUDGEMENTS = 3
"""Each commit that arrives during the checks calls for another. Past this, the final checks must catch it."""


def start(job: Job, key: str, executor: Executor | None) -> None:
    context = job.context
    with context.workspace.in_flight():
        assignment = job.assign(key)
        job.state.begun = True
        if executor and executor.takes(assignment):
            job.state.under_way.append(assignment.keys)
            executor.start(assignment)
            return
        workspace, guardian, checks = context.workspace, context.guardian, context.checks
        finish(job, perform(assignment, workspace, guardian, checks, context.caller, context.stop_switch))


def collect(job: Job, executor: Executor) -> None:
    """Finish the next attempt that the executor has ready, if it has one within a moment."""
    if not (attempt := executor.wait()):
        return
    job.state.under_way.remove(attempt.assignment.keys)
    try:
        finish(job, attempt)
    except Halt:
        executor.done(attempt)  # Its work has been saved. After any other error, the executor has the only copy.
        raise
    executor.done(attempt)


def finish(job: Job, attempt: Attempt) -> None:
    """Judge an attempt on the branch as it is now, and commit the outcome."""
    job.context.checks.forget()
    with job.context.workspace.in_flight():
        if obstacle := _bring_in(job, attempt) or _judge_and_commit(job, attempt):
            _drop(job, attempt, obstacle)


def _bring_in(job: Job, attempt: Attempt) -> str | None:
    """Apply work that was done elsewhere to the run's own files. Returns why not, if that cannot be done."""
    if attempt.work.stranded and attempt.assignment.keys[0] not in job.state.overtaken:
        return f"A worker cannot send {some(attempt.work.stranded)}."
    if attempt.ref and not job.context.workspace.apply_saved(attempt.ref):
        return "Its work conflicts with what was committed meanwhile."
    return None


def _judge_and_commit(job: Job, attempt: Attempt) -> str | None:
    """Returns why nothing was committed, if the branch has moved on in a way that is no fault of the attempt's."""
    context, branch = job.context, job.context.workspace.branch
    merged_with_newer_work = bool(attempt.ref) and attempt.assignment.base != branch.tree
    for _ in range(_MOST_JUDGEMENTS):
        _stage(job, attempt)
        job.record.catch_up()
        if not (case := job.case_for(attempt)):
            return "Its action was changed or closed meanwhile."
        if attempt.ref:
            context.emit("notice", f"Judging {case.terms.name}.")
        try:
            if attempt.halt:
                raise attempt.halt
            judgement = judge(context, case.terms, case.review, attempt)
        except Halt:
            _suspend(job, attempt, case.entry.action)
            raise
        if not branch.others:  # Otherwise someone committed during the checks, which must then run again.
            break
    if merged_with_newer_work and passes_alone(context, attempt, judgement):
        return f"It passes alone, but not with what was committed meanwhile. {judgement.verdict.reason}"
    assert case
    recording.commit(job, case, attempt, judgement)
    return None


def _stage(job: Job, attempt: Attempt) -> None:
    """Stage the attempt's files, without its edits to the job's record or its damage to the memory's logs."""
    workspace, work = job.context.workspace, attempt.work
    found = workspace.collect(attempt.assignment.allow_secrets)
    if attempt.ref:  # A worker's submodule has fetched from its remote since this folder's did.
        found.unpublished = []
    work.update(found)
    if not attempt.ref:
        work.ignored = workspace.ignored.written_since(attempt.began or attempt.assignment.began)
    if edited := [path for path in job.record.paths if work.changes.pop(path, None)]:
        work.secrets = [place for place in work.secrets if not place.startswith(tuple(f"{path}:" for path in edited))]
        ref = workspace.keep("plan-edit", history.message(f"An edit to {some(edited)} during an iteration", "", {}))
        advice = f"{job.record.note_edit()} {restore_hint(ref, edited)}"
        workspace.revert(edited)
        workspace.emit(
            "warning", f"{some(edited)} was edited during the iteration, and the edit is set aside. {advice}"
        )
    if work.changes and (repaired := job.context.memory.restore_logs(work.changes, workspace.read)):
        workspace.overwrite(repaired)
        workspace.emit("warning", f"Earlier entries were missing from {', '.join(repaired)}, and have been put back.")


def _suspend(job: Job, attempt: Attempt, name: str) -> None:
    """The run is ending in mid-iteration. Keep the work for the next run, and count nothing."""
    if saved := recording.put_away(job, attempt, f"{name}, cut off"):
        job.keep_for_next_run(attempt, saved)
        hint = restore_hint(saved, attempt.work.changes)
        job.context.emit("notice", f"The unfinished work on {name} is saved, and the next run starts from it. {hint}")


def _drop(job: Job, attempt: Attempt, why: str) -> None:
    """Save an attempt that the branch has overtaken. It does not count, and its action will be assigned again."""
    context, call = job.context, attempt.assignment.call
    name = call.action if call else "An action"
    if attempt.ref:
        saved = f"{attempt_refs(job.path)}/overtaken-{time.time_ns():x}"
        context.repo.git("update-ref", saved, attempt.ref)
        context.workspace.restore()
    else:
        saved = recording.put_away(job, attempt, name)
    job.state.overtaken.add(attempt.assignment.keys[0])
    text = f"{name} will be started again. {why} {restore_hint(saved) if saved else ''}"
    context.emit("result", text.strip(), action=name, result="overtaken")
