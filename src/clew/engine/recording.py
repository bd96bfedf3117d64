"""The last step of an iteration: its report goes into the job's record and the memory, and all into one commit."""

import time

from clew.agents import Report
from clew.base.text import one_line, size, some, tail
from clew.engine.attempt import Attempt
from clew.engine.job import Case, Job, Wording
from clew.engine.judging.model import Facts, Judgement
from clew.memory.iterations import Filing
from clew.repo import transcripts
from clew.repo.git import history
from clew.repo.journal import Iteration
from clew.repo.store import attempt_refs


def commit(job: Job, case: Case, attempt: Attempt, judgement: Judgement) -> None:
    """Commit accepted work with the record. Other work is saved under a ref, and only the record is committed."""
    context, entry = job.context, case.entry
    verdict, facts = judgement
    _describe(entry, attempt, judgement)
    if verdict.accepted:
        entry.files = list(attempt.work.changes)
        _warn_of_what_is_left_out(job, entry, facts)
        job.gates.note_accepted(case.terms.gates, facts.passed)
        if facts.changed:
            context.baseline.advance(facts.after.values(), facts.numbers.values())
    else:
        entry.saved = put_away(job, attempt, f"{entry.action}, attempt {entry.attempt}")
        job.gates.note_rolled_back()
    wording = job.apply(attempt, judgement, entry)
    job.state.iterations += 1  # Even if the commit is lost to a person's, since the agent has been paid.
    job.state.overtaken.discard(attempt.assignment.keys[0])
    entry.usage, entry.seconds = job.record.uncommitted_usage(), time.time() - attempt.assignment.began
    transcripts.begin(context.repo, entry, _transcript(attempt, facts))
    memory_files = _file_in_memory(job, entry, wording, verdict.accepted)
    job.record.commit(one_line(wording.subject, 72), entry.body(), entry.trailers(), memory_files)
    context.emit(
        "result",
        entry.note,
        iteration=entry.number,
        action=case.terms.name,
        result=entry.result,
        evidence=entry.evidence or None,
        proof=entry.proof or None,
        proved_by=entry.proved_by or None,
        score=entry.score,
        saved=entry.saved or None,
        parked=wording.parked,
        denied=list(attempt.reply.denied) if attempt.reply else [],
        seconds=round(entry.seconds, 2),
        done=entry.done,
        total=entry.total,
        tokens=context.caller.spent.tokens,
        cost_usd=context.caller.spent.cost_usd,
    )


def put_away(job: Job, attempt: Attempt, what: str) -> str:
    """Save the staged work and put the files back. Returns the ref that holds the work, if there was any."""
    workspace, ref = job.context.workspace, ""
    if attempt.work.changes:
        name = f"{attempt_refs(job.path)}/{job.record.last_iteration + 1}"
        ref = workspace.save(name, history.message(f"Work on {what}, not accepted", "", {}))
    workspace.restore()
    return ref


def _describe(entry: Iteration, attempt: Attempt, judgement: Judgement) -> None:
    verdict, call = judgement.verdict, attempt.assignment.call
    report = attempt.reply.report if attempt.reply else Report()
    said = {
        "Reason": [verdict.reason],
        "Summary": [report.summary],
        "Commit": [report.commit],
        "Learning": report.learnings,
        "Decision": report.decisions,
        "Replaces": report.replaces,
        "Dead end": report.dead_ends,
        "Handoff": report.handoffs,
        "Follow-up": report.follow_ups,
        "Question": report.questions,
        "Doubt": [f"It {sign}." for sign in judgement.facts.signs[:5]],
        "Flaky": judgement.facts.flaky[:10],
    }
    entry.said = {label: list(lines) for label, lines in said.items() if any(lines)}
    entry.result, entry.output = verdict.result, tail(verdict.output, 4_000)
    entry.agent, entry.rules = attempt.agent, attempt.assignment.rules
    entry.model = attempt.reply.model if attempt.reply else ""
    entry.prompt_bytes = size(call.prompt) if call else 0


def _warn_of_what_is_left_out(job: Job, entry: Iteration, facts: Facts) -> None:
    """Name the accepted work that no clone of the repository will get."""
    context, ignored = job.context, facts.ignored
    if ignored:
        entry.said["Ignored"] = [some(ignored)]
    if new_places := {path.partition("/")[0] for path in ignored} - context.named_ignored:
        context.named_ignored |= new_places
        advice = " ".join(["If that is source, change .gitignore.", *facts.work.rescued])
        text = f"{entry.action} wrote {some(ignored)}, which git ignores, so no commit holds it. {advice}"
        context.emit("warning", text)
    for path in facts.work.unpublished:
        context.emit("warning", f"The submodule {path} is at a commit that no remote has. Push it from there.")


def _file_in_memory(job: Job, entry: Iteration, wording: Wording, accepted: bool) -> dict[str, bytes]:
    memory = job.context.memory
    if not memory.exists:
        return {}
    filing = Filing(
        task=wording.task,
        result=entry.evidence or entry.result,
        summary=entry.note,
        next_action=wording.next_action,
        decisions=tuple(entry.said.get("Decision", ())),
        dead_ends=tuple(entry.said.get("Dead end", ())),
        lessons=tuple(entry.said.get("Learning", ())),
        accepted=accepted,
        replaces=tuple(entry.said.get("Replaces", ())),
        follow_ups=tuple(entry.said.get("Follow-up", ())),
        files=[path for path in entry.files if not memory.holds(path)],
        number=entry.number,
    )
    return memory.file_report(filing)


def _transcript(attempt: Attempt, facts: Facts) -> dict[str, str]:
    call, results = attempt.assignment.call, [*filter(None, [attempt.ran]), *facts.results[-20:]]
    return {
        "Prompt": call.prompt if call else "",
        "Transcript": attempt.reply.transcript if attempt.reply else "",
        "Checks": "\n\n".join(result.describe() for result in results),
        "Review": facts.review.transcript if facts.review else "",
    }
