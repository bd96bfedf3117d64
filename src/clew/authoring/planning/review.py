"""Judging a draft against the project, and listing what it would let a run do."""

import math
from collections.abc import Iterator

from clew.authoring.planning.project import Project
from clew.base.config import agent_names
from clew.engine.jobs.plan import inputs, listing
from clew.plan import Box, Fields, Phase, PlanFile, Problem
from clew.plan.lint import lint
from clew.plan.spans import span


def find_problems(plan: PlanFile, project: Project) -> list[Problem]:
    """What `clew lint` finds, and what only the project's files can show."""
    outline = plan.outline
    found = lint(plan, agent_names(project.root))
    found += [
        *inputs.problems(project.root, plan, project.files),
        *_source_problems(plan, project),
        *_budget_problems(plan, project),
    ]
    if not outline.criteria:
        cause = "The plan has no success criteria, so nothing checks the job as a whole."
        found.append(Problem(0, cause, "Add `## Success Criteria`, with a box and a `Verify` for each."))
    return sorted(found)


def _source_problems(plan: PlanFile, project: Project) -> Iterator[Problem]:
    """A glob that matches nothing is wrong only where no earlier action could make its files."""
    first = next((box for box in plan.outline.actions if box.open), None)
    for phase in plan.outline.phases:
        fields = phase.fields
        if not fields.sources or (phase.boxes and not any(box.open for box in phase.walk())):
            continue
        if first and first.phase is phase and not project.select(fields.sources):
            yield Problem(fields.lines["sources"], "These sources match no file.", "Correct the glob.")
    if first and first.fields.for_each and not first.children and not project.select(first.fields.for_each):
        yield Problem(first.fields.lines["for_each"], "`For each` matches no file.", "Correct the glob.")


def _budget_problems(plan: PlanFile, project: Project) -> Iterator[Problem]:
    least = {phase: _least_iterations(plan, phase, project) for phase in plan.outline.phases}
    budgets = [(plan.outline.fields, plan.state.iteration, sum(least.values()))]
    for phase, needed in least.items():
        budgets.append((phase.fields, spent.iterations if (spent := plan.state.phases.get(phase.key)) else 0, needed))
    for fields, used, needed in budgets:
        if needed and fields.max_iterations is not None and fields.max_iterations < used + needed:
            cause = f"`Max iterations` is {fields.max_iterations}, and even with no retry this takes {used + needed}."
            yield Problem(fields.lines["max_iterations"], cause, f"Make it {used + 2 * needed}.")


def _least_iterations(plan: PlanFile, phase: Phase, project: Project) -> int:
    """How many iterations a phase still needs if no attempt fails."""

    def needed_for(box: Box) -> int:
        if box.fields.repeats and box.open:
            items = box.children or listing.stand_ins(project.root, plan, box, project.files)
            return math.ceil(sum(item.open for item in items) / (box.fields.batch or 1))
        return sum(map(needed_for, box.children)) if box.children else int(box.open)

    own = sum(map(needed_for, phase.boxes))
    if (phase.fields.unit or plan.outline.fields.unit) in ("parent", "phase"):
        return min(own, 1)
    unstarted = own and not any(box.done for box in phase.walk())
    if unstarted and phase.fields.context == "map-reduce":
        return own + len(project.select(phase.fields.sources))  # One more for the note on each source.
    return own


def permissions(plan: PlanFile) -> list[tuple[str, str, str]]:
    """Every command in the plan, and every setting that lifts a safeguard, as (place, field, value)."""
    parts = [("plan", plan.outline.fields)]
    for part in sorted(plan.keyed.values(), key=lambda part: part.line):
        parts.append((f"phase {part.id}" if isinstance(part, Phase) else part.id, part.fields))
    return [(where, name, value) for where, fields in parts for name, value in _permissions_in(fields) if value]


def _permissions_in(fields: Fields) -> Iterator[tuple[str, str | None]]:
    yield from (("Setup", fields.setup), ("Run", fields.run), ("Suite", fields.suite))
    yield from (("Minimize" if each.minimize else "Maximize", each.command) for each in fields.measures)
    yield from (("Gate", gate) for gate in fields.gates)
    yield from (("Verify", check.text) for check in fields.checks if check.kind == "command")
    yield from (("Access", "full" if fields.access == "full" else None), ("Tools", fields.tools))
    yield "Approval", "no" if fields.approval is False else None
    for name, patterns in (
        ("May edit", fields.may_edit),
        ("Allow secrets", fields.allow_secrets),
        ("Copy", fields.copy),
    ):
        yield name, ", ".join(map(span, patterns))
