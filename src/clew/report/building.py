"""Putting a report together from a plan and its history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from clew.base.signals import TASK_COMPLETE
from clew.base.text import one_line, printable
from clew.engine import inbox
from clew.engine.jobs.loop.state import LoopState
from clew.engine.jobs.plan import replies
from clew.engine.jobs.plan.decide import blockers_of
from clew.engine.jobs.plan.location import PlanLocation, find
from clew.engine.jobs.plan.past import PlanHistory
from clew.engine.jobs.plan.status import Action, Criterion, progress, proved_by, status_of
from clew.plan import Box, Phase, PlanFile
from clew.plan.spans import span
from clew.repo import journal
from clew.repo.git import Repo
from clew.repo.hints import as_argument
from clew.repo.journal import Iteration
from clew.report import advice, changes, loops
from clew.report.model import (
    BY_A_PERSON,
    MEANINGS,
    OUTDATED,
    BoxSummary,
    IterationSummary,
    ModelCost,
    PhaseSummary,
    PlanReport,
    clean,
)


def report_on(path: Path | None) -> PlanReport:
    """The report on a plan or a loop. Outside a repository, it is built from the file alone.

    By default it is on the plan that ran last, and on a loop only where there is no plan.
    """
    file = path or Path("PRD.md")
    if not (file.resolve().parent.is_dir() and Repo.find(file.resolve().parent)):
        return build(PlanFile.read(file), PlanHistory())
    source = find(path)
    if not path and source.checked_out and not (source.repo.root / source.plan).exists():
        source = find(path, loops=True)
    plan, _, report = load(source)
    messages = [message for _, message in inbox.waiting(source.repo, source.plan)] if source.checked_out else []
    if not (plan and messages and (answered := replies.answered(blockers_of(plan), messages))):
        return report
    left = [decision for decision in report.decisions if decision.id not in answered]
    return replace(report, decisions=left or [advice.after_an_answer(report.go_on)])


def load(source: PlanLocation) -> tuple[PlanFile | None, PlanHistory, PlanReport]:
    """A job's plan, unless it is a loop, with its history and its report."""
    if name := journal.loop_name(source.repo, source.plan, source.revision):
        return None, *of_loop(source, name)
    plan = source.read()
    past = source.past(plan.state.iteration)
    return plan, past, build(plan, past, source)


def of_loop(source: PlanLocation, name: str) -> tuple[PlanHistory, PlanReport]:
    stored = LoopState.of(source.repo, name)
    past = source.past(stored.rounds)
    last_kept = max((one.number for one in past.standing), default=0)
    steps = [_iteration_summary(one, undone=False, is_done_since=one.number < last_kept) for one in past.iterations]
    return past, _with_history(loops.outline(source.plan, name, stored, past), steps, past, source)


def _with_history(
    report: PlanReport, steps: list[IterationSummary], past: PlanHistory, source: PlanLocation | None
) -> PlanReport:
    closed: dict[int, list[BoxSummary]] = {}
    for box in (*(box for phase in report.phases for box in phase.actions), *report.criteria):
        closed.setdefault(box.iteration or 0, []).append(box)
    repo, standing = source and source.repo, past.standing
    changed = changes.of_iterations(repo, past, closed, report.loop or "")
    proved = {number for number, boxes in closed.items() if all(box.evidence not in (None, "claimed") for box in boxes)}
    unproved = set() if report.loop else {one.number for one in standing} - proved
    return replace(
        report,
        iterations=steps,
        seconds=round(sum(step.seconds for step in steps), 1),
        changes=changed,
        dependencies=changes.new_dependencies(repo, standing) if repo else [],
        read_first=changes.to_read_first(repo, standing, changed, unproved) if repo else [],
        ship=clean(f"clew ship {as_argument(report.plan)}") if any(change.files for change in changed) else None,
    )


def build(plan: PlanFile, past: PlanHistory, source: PlanLocation | None = None) -> PlanReport:
    """Without a `source`, it has nothing that would take git to find out."""
    merge = source.merge_command if source else None
    outline, fields, status = plan.outline, plan.outline.fields, status_of(plan)
    last_done = {one.text: one.number for one in past.standing}
    last_done |= {one_line(box.text, 200): status.iteration + 1 for box in outline.boxes if box.done}
    steps = [
        _iteration_summary(
            one,
            undone=one.commit in past.undone,
            is_done_since=status.signal == TASK_COMPLETE or last_done.get(one.text, 0) > one.number,
        )
        for one in past.iterations
    ]
    closed_in = closing_iterations(outline.boxes, steps)
    past = _with_current_ids(past, closed_in)
    waited = {one.number for one in past.standing if one.result == "awaiting"}
    unapproved = [box.id for box in outline.boxes if not box.done and closed_in.get(box) in waited]
    shown: list[Criterion] = [*status.actions, *status.criteria]
    items = {
        box: _box_summary(plan, box, state, closed_in.get(box)) for box, state in zip(outline.boxes, shown, strict=True)
    }
    waiting = {blocker.id for blocker in status.blockers}
    gates = [*fields.gates, *(gate for phase in outline.phases for gate in phase.fields.gates)]
    done, total = progress(plan)
    report = PlanReport(
        plan=clean(plan.name),
        title=clean(outline.title or plan.name),
        objective=clean(outline.objective.strip()),
        owner=fields.owner and clean(fields.owner),
        workstream=fields.workstream and clean(fields.workstream),
        created=fields.created and clean(fields.created),
        signal=status.signal,
        reason=clean(status.reason),
        done=done,
        total=total,
        evidence=count_evidence(plan),
        gates=[clean(gate) for gate in dict.fromkeys(gates)],
        iteration=status.iteration,
        seconds=0,
        usage=plan.state.usage,
        decisions=advice.decisions(plan, status, merge),
        risks=[clean(risk) for risk in advice.risks(plan, status, past, unapproved)],
        phases=[_phase_summary(plan, phase, [items[box] for box in phase.walk()], waiting) for phase in outline.phases],
        criteria=[items[box] for box in outline.criteria],
        iterations=[],
        follow_ups=[clean(text) for text in plan.notes("follow-ups")],
        suite=clean(plan.state.suite) or None,
        failing_tests=[clean(name) for name in plan.state.failing_tests] if plan.state.suite or gates else [],
        owed_tests=[clean(name) for name in plan.state.owed_tests],
        flaky=[clean(name) for name in plan.state.flaky],
        unapproved=unapproved,
        models=[ModelCost(clean(name), spent.tokens, spent.cost or None) for name, spent in plan.state.models.items()],
        inspection=clean(plan.state.inspection) or None,
        go_on=advice.run_command(plan, merge) if status.blockers else None,
    )
    return _with_history(report, steps, past, source)


def _with_current_ids(past: PlanHistory, closed_in: Mapping[Box, int]) -> PlanHistory:
    """Ids shift when a person inserts boxes, and a report must call each box by one id throughout."""
    by_number = {one.number: one for one in past.iterations}
    closing = ((by_number[number], box) for box, number in closed_in.items())
    moved = {(one.action, one.text): box.id for one, box in closing if "–" not in one.action and one.action != box.id}
    iterations = [
        replace(one, action=moved[key]) if (key := (one.action, one.text)) in moved else one for one in past.iterations
    ]
    return past._replace(iterations=iterations)


def count_evidence(plan: PlanFile) -> dict[str, int]:
    """How many boxes were closed on each kind of evidence, strongest first."""
    known = {**dict.fromkeys(plan.state.outdated, OUTDATED), **plan.state.evidence}
    counts = Counter[str](known.get(box.key, BY_A_PERSON) for box in plan.outline.boxes if box.done)
    return {kind: counts[kind] for kind in MEANINGS}


def _iteration_summary(one: Iteration, *, undone: bool, is_done_since: bool) -> IterationSummary:
    """Nothing needs masking here, because a commit's message was masked when it was written."""
    return IterationSummary(
        number=one.number,
        time=one.time,
        action=printable(one.action),
        text=printable(one.text),
        attempt=one.attempt,
        result=printable(one.result),
        evidence=printable(one.evidence) or None,
        undone=undone,
        note=printable(one.note),
        passed=[printable(command) for command in one.said.get("Passed", ())],
        output=printable(one.output),
        done=one.done,
        total=one.total,
        seconds=one.seconds,
        tokens=one.usage.tokens,
        cost_usd=one.usage.cost_usd,
        prompt_bytes=one.prompt_bytes,
        commit=one.commit,
        fixed=is_done_since and not one.is_accepted,
    )


def closing_iterations(boxes: Sequence[Box], steps: Sequence[IterationSummary]) -> dict[Box, int]:
    """The iteration that closed each box. Ids shift when a person inserts boxes, so the text must match too."""
    position = {box.id: at for at, box in enumerate(boxes)}
    by_text: dict[str, list[Box]] = {}
    for box in boxes:
        by_text.setdefault(one_line(box.text, 200), []).append(box)
    found: dict[Box, int] = {}
    for step in (step for step in steps if step.result in ("done", "awaiting") and not step.undone):
        first, _, last = step.action.partition("–")
        taken = list(boxes[position[first] : position[last] + 1]) if first in position and last in position else []
        if taken and (taken[0].item is not None or step.text.startswith(one_line(taken[0].text, 100)[:-1])):
            found |= dict.fromkeys(taken, step.number)
        else:
            alike = by_text.get(step.text, [])
            found |= {box: step.number for box in alike if len(alike) == 1 or box.id == step.action}
    return found


def _box_summary(plan: PlanFile, box: Box, shown: Criterion, closed_in: int | None) -> BoxSummary:
    checks = [span(check.text) if check.kind == "command" else check.text for check in box.checks]
    checks += [f"{'Minimize' if each.minimize else 'Maximize'} {span(each.command)}" for each in box.fields.measures]
    return BoxSummary(
        id=clean(box.id),
        text=clean(box.text),
        state=shown.state,
        evidence=shown.evidence,
        parent=box.parent.id if box.parent else None,
        checks=[clean(check) for check in [*([span(box.run)] if box.run else []), *checks]],
        skip=clean(box.skip) if box.skip and not box.done else None,
        iteration=closed_in if shown.evidence or shown.outdated else None,
        proof=shown.proof if isinstance(shown, Action) else None,
        tests=[clean(name) for name in shown.tests] if isinstance(shown, Action) else [],
        proved_by=proved_by(plan, box),
        outdated=shown.outdated,
    )


def _phase_summary(plan: PlanFile, phase: Phase, actions: list[BoxSummary], waiting: set[str]) -> PhaseSummary:
    spent, states = plan.state.phases.get(phase.key), Counter(action.state for action in actions)
    if phase.fields.skip:
        state = "skipped"
    elif states["blocked"] or phase.id in waiting:
        state = "blocked"
    else:
        checked = spent.closed if spent else bool(actions) and not phase.fields.checks
        state = "done" if checked and not states["open"] else "open"
    return PhaseSummary(
        id=phase.id,
        title=clean(phase.label),
        outcome=clean(phase.fields.outcome or ""),
        state=state,
        done=states["done"],
        total=len(actions) - states["skipped"],
        iterations=spent.iterations if spent else 0,
        cost_usd=spent.cost if spent and plan.state.usage.cost_usd is not None else None,
        actions=actions,
    )
