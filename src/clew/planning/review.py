"""Judging a draft against the project, and listing what it would let a run do."""

from collections.abc import Iterator

from clew import sources
from clew.plan import Box, Fields, Phase, Plan, Problem
from clew.plan.inline import span
from clew.plan.lint import lint
from clew.planning.project import Project

_MODES = ("direct", "extract", "map-reduce")


def findings(plan: Plan, project: Project) -> list[Problem]:
    outline = plan.outline
    found = [*lint(plan), *_sizes(plan, project), *_budgets(plan, project)]
    if not outline.criteria:
        cause = "The plan has no success criteria, so nothing checks the job as a whole."
        found.append(Problem(0, cause, "Add `## Success Criteria`, with a box and a `Verify` for each."))
    return sorted(found)


def _sizes(plan: Plan, project: Project) -> Iterator[Problem]:
    """A glob that matches nothing is wrong only where no earlier action could make its files."""
    first = next((box for box in plan.outline.actions if box.open), None)
    for phase in plan.outline.phases:
        fields = phase.fields
        if not fields.sources or (phase.boxes and not any(box.open for box in phase.walk())):
            continue
        matched, context = project.select(fields.sources), fields.context or "direct"
        lines = sum(source.lines for source in matched)
        if _MODES.index(needed := sources.strategy_for(lines)) > _MODES.index(context):
            cause = f"These sources measure {lines:,} lines, which is too much for `Context: {context}`."
            yield Problem(fields.lines["sources"], cause, f"Set `Context: {needed}`, or narrow them.", fatal=True)
        elif not matched and first and first.phase is phase:
            yield Problem(fields.lines["sources"], "These sources match no file.", "Correct the glob.")
    if first and first.fields.for_each and not first.children and not project.select(first.fields.for_each):
        yield Problem(first.fields.lines["for_each"], "`For each` matches no file.", "Correct the glob.")


def _budgets(plan: Plan, project: Project) -> Iterator[Problem]:
    least = {phase: _least_iterations(phase, project, plan.outline.fields.unit) for phase in plan.outline.phases}
    budgets = [(plan.outline.fields, plan.state.iteration, sum(least.values()))]
    for phase, needed in least.items():
        budgets.append((phase.fields, spent.iterations if (spent := plan.state.phases.get(phase.key)) else 0, needed))
    for fields, used, needed in budgets:
        if needed and fields.max_iterations is not None and fields.max_iterations < used + needed:
            cause = f"`Max iterations` is {fields.max_iterations}, and even with no retry this takes {used + needed}."
            yield Problem(fields.lines["max_iterations"], cause, f"Make it {used + 2 * needed}.")


def _least_iterations(phase: Phase, project: Project, unit: str | None) -> int:
    def of(box: Box) -> int:
        if box.fields.for_each and box.open:
            items = (
                sum(child.open for child in box.children) if box.children else len(project.select(box.fields.for_each))
            )
            return -(-items // (box.fields.batch or 1))
        return sum(map(of, box.children)) if box.children else int(box.open)

    own = sum(map(of, phase.boxes))
    if (phase.fields.unit or unit) in ("parent", "phase"):
        return min(own, 1)
    unstarted = own and not any(box.done for box in phase.walk())
    return own + (
        len(project.select(phase.fields.sources)) if unstarted and phase.fields.context == "map-reduce" else 0
    )


def powers(plan: Plan) -> list[tuple[str, str, str]]:
    """Where, what and its value: every command, and every setting that lifts a safeguard."""
    parts = [("plan", plan.outline.fields)]
    for part in sorted(plan.keyed.values(), key=lambda part: part.line):
        parts.append((f"phase {part.id}" if isinstance(part, Phase) else part.id, part.fields))
    return [(where, name, value) for where, fields in parts for name, value in _powers(fields) if value]


def _powers(fields: Fields) -> Iterator[tuple[str, str | None]]:
    yield from (("Setup", fields.setup), ("Run", fields.run))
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
