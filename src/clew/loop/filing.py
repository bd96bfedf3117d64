"""Filing an iteration: its report goes into the plan and the memory, and all of it into one commit."""

import time
from pathlib import Path

from clew import memory, transcripts
from clew.agents import Report
from clew.journal import Iteration
from clew.loop import status
from clew.loop.attempt import Attempt
from clew.loop.bench import Bench
from clew.loop.judge import Judge
from clew.loop.session import Session
from clew.loop.task import Task
from clew.plan import Plan
from clew.plan.ledger import Row
from clew.text import one_line, size


def entry_for(session: Session, task: Task, attempt: Attempt, result: str) -> Iteration:
    state, assignment = session.plan.state, attempt.assignment
    return Iteration(
        plan=session.path,
        number=state.iteration + 1,
        action=task.id,
        text=task.text,
        result=result,
        phase=task.phase.id if task.phase else "",
        attempt=state.peek(task.key).attempts + 1,
        agent=attempt.agent,
        prompt_bytes=size(assignment.call.prompt) if assignment.call else 0,
        rules=assignment.rules,
        built_on=state.peek(task.key).saved if assignment.resume else "",
        said=said_in(attempt.reply.report) if attempt.reply else {},
    )


def said_in(report: Report) -> dict[str, list[str]]:
    said = {
        "Summary": [report.summary],
        "Learning": report.learnings,
        "Decision": report.decisions,
        "Dead end": report.dead_ends,
        "Handoff": report.handoffs,
        "Follow-up": report.follow_ups,
        "Question": report.questions,
    }
    return {label: list(lines) for label, lines in said.items() if any(lines)}


def commit(session: Session, task: Task, attempt: Attempt, entry: Iteration, judge: Judge | None = None) -> None:
    """File the report, count the iteration, and make its one commit."""
    plan, repo, history = session.plan, session.bench.repo, session.history
    accepted = entry.result in ("done", "awaiting")
    _file_in_plan(plan, task, entry, accepted)
    plan.state.iteration, plan.state.last_action = entry.number, f"{task.label} ({entry.evidence or entry.result})"
    if task.phase:
        plan.state.spent(task.phase.key).iterations += 1
    history.iterations += 1
    history.settled = False
    history.overtaken.discard(task.key)
    entry.usage, entry.seconds = session.uncommitted_usage(), time.time() - attempt.assignment.began
    entry.done, entry.total = status.progress(plan)
    transcripts.write(repo, session.path, entry.number, transcript(attempt, judge))
    following = status.next_action(plan) if memory.has_memory(repo.root) else ""
    files = file_in_memory(repo.root, entry, f"{session.path} {task.label}", following, accepted)
    subject = task.text if accepted else f"{entry.result.capitalize()}: {task.label}"
    session.commit(one_line(subject, 72), entry.body(), entry.trailers(), files)
    announce(session.bench, entry, task.id, parked=bool(plan.state.peek(task.key).parked))


def announce(bench: Bench, entry: Iteration, action: str, *, parked: bool) -> None:
    bench.emit(
        "result",
        entry.note,
        iteration=entry.number,
        action=action,
        result=entry.result,
        evidence=entry.evidence or None,
        saved=entry.saved or None,
        parked=parked,
        seconds=round(entry.seconds, 2),
        done=entry.done,
        total=entry.total,
        tokens=bench.caller.spent.tokens,
        cost_usd=bench.caller.spent.cost_usd,
    )


def _file_in_plan(plan: Plan, task: Task, entry: Iteration, accepted: bool) -> None:
    said, where = entry.said, f"Phase {entry.phase}" if entry.phase else "Criteria"
    entries = [
        *(("learnings", text) for text in said.get("Learning", ())),
        *(("learnings", f"Dead end: {text}") for text in said.get("Dead end", ())),
        *(("follow-ups", text) for text in said.get("Follow-up", ())),
        *(("handoffs", f"{where}: {text}") for text in said.get("Handoff", ()) if accepted),
        *(("handoffs", f"{where} decided: {text}") for text in said.get("Decision", ()) if accepted),
    ]
    for role, text in entries:
        plan.ledger.note(role, text, entry.number, limit=400)
    mended = f"Mended the skill {', '.join(entry.skills_edited)}. " if entry.skills_edited else ""
    result, today = entry.evidence or entry.result, time.strftime("%Y-%m-%d")
    plan.ledger.log(Row(str(entry.number), today, entry.phase, task.label, result, mended + entry.note))


def file_in_memory(root: Path, entry: Iteration, task: str, following: str, accepted: bool) -> dict[str, bytes]:
    if not memory.has_memory(root):
        return {}
    filing = memory.Filing(
        task=task,
        result=entry.evidence or entry.result,
        summary=entry.note,
        next_action=following,
        decisions=tuple(entry.said.get("Decision", ())),
        dead_ends=tuple(entry.said.get("Dead end", ())),
        lessons=tuple(entry.said.get("Learning", ())),
        accepted=accepted,
    )
    return memory.file_report(root, filing)


def transcript(attempt: Attempt, judge: Judge | None) -> dict[str, str]:
    call, results = attempt.assignment.call, [*filter(None, [attempt.ran]), *(judge.results[-20:] if judge else ())]
    return {
        "Prompt": call.prompt if call else "",
        "Transcript": attempt.reply.transcript if attempt.reply else "",
        "Checks": "\n\n".join(result.describe() for result in results),
        "Review": judge.review.transcript if judge and judge.review else "",
    }
