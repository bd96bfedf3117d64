"""Putting a report together from a plan and its history."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.text import one_line, printable
from clew.engine.jobs.plan.location import PlanHistory, find
from clew.engine.jobs.plan.status import Action, Criterion, progress, proved_by, status_of
from clew.plan import Box, Phase, PlanFile
from clew.plan.spans import span
from clew.repo import journal
from clew.repo.git import Repo
from clew.repo.journal import Iteration
from clew.report import advice
from clew.report.model import (
    BY_A_PERSON,
    MEANINGS,
    BoxSummary,
    IterationSummary,
    ModelCost,
    PhaseSummary,
    PlanReport,
    clean,
)


def report_on(path: Path | None) -> PlanReport:
    """The report on a plan, by default the last to run. Outside a repository, it is built from the file alone."""
    file = path or Path("PRD.md")
    if not (file.resolve().parent.is_dir() and Repo.find(file.resolve().parent)):
        return build(PlanFile.read(file), PlanHistory([], set()))
    source = find(path)
    if loop := journal.loop_name(source.repo, source.plan):
        raise ClewError(f"{source.plan} is a loop, not a plan.", f"Its record is in docs/loops/{loop}/progress.md")
    plan = source.read()
    return build(plan, source.past(plan.state.iteration), source.merge_command)


def build(plan: PlanFile, past: PlanHistory, merge: str | None = None) -> PlanReport:
    """`merge` is the command that merges the work, if a run with `--worktree` left it on a branch."""
    outline, fields, status = plan.outline, plan.outline.fields, status_of(plan)
    steps = [_iteration_summary(one, one.commit in past.undone) for one in past.iterations]
    closed_in = _closing_iterations(outline.boxes, steps)
    shown: list[Criterion] = [*status.actions, *status.criteria]
    items = {
        box: _box_summary(plan, box, state, closed_in.get(box)) for box, state in zip(outline.boxes, shown, strict=True)
    }
    waiting = {blocker.id for blocker in status.blockers}
    gates = [*fields.gates, *(gate for phase in outline.phases for gate in phase.fields.gates)]
    done, total = progress(plan)
    return PlanReport(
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
        seconds=round(sum(step.seconds for step in steps), 1),
        usage=plan.state.usage,
        decisions=advice.decisions(plan, status, merge),
        risks=[clean(risk) for risk in advice.risks(plan, status, past)],
        phases=[_phase_summary(plan, phase, [items[box] for box in phase.walk()], waiting) for phase in outline.phases],
        criteria=[items[box] for box in outline.criteria],
        iterations=steps,
        follow_ups=[clean(text) for text in plan.notes("follow-ups")],
        suite=clean(plan.state.suite) or None,
        failing_tests=[clean(name) for name in plan.state.failing_tests] if plan.state.suite or gates else [],
        owed_tests=[clean(name) for name in plan.state.owed_tests],
        flaky=[clean(name) for name in plan.state.flaky],
        models=[ModelCost(clean(name), spent.tokens, spent.cost or None) for name, spent in plan.state.models.items()],
        inspection=clean(plan.state.inspection) or None,
    )


def count_evidence(plan: PlanFile) -> dict[str, int]:
    """How many boxes were closed on each kind of evidence, strongest first."""
    counts = Counter[str](plan.state.evidence.get(box.key, BY_A_PERSON) for box in plan.outline.boxes if box.done)
    return {kind: counts[kind] for kind in MEANINGS}


def _iteration_summary(one: Iteration, undone: bool) -> IterationSummary:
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
    )


def _closing_iterations(boxes: Sequence[Box], steps: Sequence[IterationSummary]) -> dict[Box, int]:
    """The iteration that closed each box. Ids shift when a person inserts boxes, so the text must match too."""
    position = {box.id: at for at, box in enumerate(boxes)}
    by_text: dict[str, list[Box]] = {}
    for box in boxes:
        by_text.setdefault(one_line(box.text, 200), []).append(box)
    found: dict[Box, int] = {}
    for step in (step for step in steps if step.result in ("done", "awaiting") and not step.undone):
        first, _, last = step.action.partition("–")
        if first in position and last in position:
            taken = list(boxes[position[first] : position[last] + 1])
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
        iteration=closed_in if shown.evidence else None,
        proof=shown.proof if isinstance(shown, Action) else None,
        tests=[clean(name) for name in shown.tests] if isinstance(shown, Action) else [],
        proved_by=proved_by(plan, box),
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
