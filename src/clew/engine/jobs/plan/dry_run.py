"""Looking ahead without changing anything: `run --dry-run` and `lint --checks`. Both work in a throw-away copy."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from clew.agents import registry
from clew.base import config, globs
from clew.base.events import Events
from clew.base.options import Options
from clew.base.stopping import StopSwitch
from clew.base.text import one_line
from clew.engine.clean_start import ignored_job
from clew.engine.jobs.plan import additions, choosing, inputs, inspection, listing
from clew.engine.jobs.plan.brief import Situation
from clew.engine.jobs.plan.decide import max_iterations
from clew.engine.jobs.plan.frontier import Act, Blocker, Frontier, Prepare
from clew.engine.jobs.plan.job import PlanJob, open_plan
from clew.engine.jobs.plan.location import in_repository
from clew.engine.jobs.plan.record import usable
from clew.engine.jobs.plan.status import status_of
from clew.engine.jobs.plan.task import Task, is_own_action, needs_reviewer, task_for
from clew.plan import Box, Phase, PlanFile, Problem
from clew.plan.lint import lint, refuse_fatal
from clew.plan.spans import span
from clew.repo.copies import scratch_copy


@dataclass
class Forecast:
    next: str
    """The next prompt, or a sentence on why there is none."""
    iterations: int
    agent_calls: int
    reviews: int
    """With the two before it, if every attempt succeeds."""
    most_iterations: int
    gate_seconds: dict[str, float]
    red_gates: list[str]
    suite: str | None
    about_suite: str
    """Sentences for a person, on which command the suite is and why."""
    inspections: int
    """If each passes, and no box is proved by tests."""
    warnings: Sequence[str] = ()
    """What a person has written or named, and a run would not act on."""


@contextmanager
def _copy(path: Path, options: Options, *, is_run: bool = False) -> Iterator[PlanJob]:
    usable(PlanFile.read(path))
    repo, name = in_repository(path)
    # Read here, so that a fault is shown with the path of the real settings and not of the copy.
    registry.require_known(config.load(repo.root), options.agent, options.reviewer, options.fallback)
    if is_run and not options.worktree and repo.ignores(name):
        raise ignored_job(name, is_plan=True)
    with scratch_copy(repo, also=[name]) as copy, open_plan(copy, name, options, Events(), StopSwitch()) as job:
        job.context.memory.is_trial = True
        yield job


def forecast(path: Path, options: Options) -> Forecast:
    with _copy(path, options, is_run=True) as job:
        job.state.only = choosing.keys_of(job.plan, options.only)
        problems = [*lint(job.plan), *inputs.of_plan_at(path, job.plan)]
        refuse_fatal(problems, job.path)
        warnings = [problem.describe(job.path) for problem in sorted(problems) if problem.unheeded]
        for gate in job.plan.outline.fields.gates:  # One of them may turn out to be the suite, which the prompt names.
            job.context.baseline.note([job.context.checks.run(gate, job.record.gate_timeout, "gate")])
        upcoming = _next(job)
        _expand(job)
        tasks = list(_tasks(job.plan, job.state.only))
        outline, seconds, red = job.plan.outline, {}, []
        for gate in dict.fromkeys(gate for task in tasks for gate in task.gates):
            result = job.context.checks.run(gate, job.record.gate_timeout, "gate")
            red += [] if result.passed else [gate]
            seconds[gate] = result.seconds * sum(gate in task.gates for task in tasks)
        by_agent = [task for task in tasks if not task.run]
        reviews = sum(job.context.always_review or bool(task.all_checks("prose")) for task in by_agent)
        reviews += sum(box.open and needs_reviewer(task_for(job.plan, box, [box])) for box in outline.criteria)
        most = max_iterations(job.plan) - job.plan.state.iteration
        most, gates = min(most, options.max_iterations or most), tasks[0].gathered("gates") if tasks else []
        suite = job.suite.command(gates), job.suite.describe(gates)
        return Forecast(
            upcoming, len(tasks), len(by_agent), reviews, most, seconds, red, *suite, _inspections(job, tasks), warnings
        )


def _inspections(job: PlanJob, tasks: list[Task]) -> int:
    plan, wanted = job.plan, job.plan.outline.fields.inspect
    if wanted == "no" or not tasks:
        return int(inspection.is_due_at_the_end(plan))
    if wanted == "phase":
        return len({task.phase for task in tasks})

    def has_proof(task: Task) -> bool:
        around = [each for box in task.boxes for each in (*box.ancestors, box)]
        return bool(task.run or any(task.checks.values()) or any(box.checks or box.fields.measures for box in around))

    unproved = not job.context.always_review and not all(has_proof(task) or task.is_criterion for task in tasks)
    return int(bool(wanted or unproved or plan.notes("follow-ups") or any(inspection.unproved(plan))))


def _next(job: PlanJob) -> str:
    while True:
        moves = (
            move for move in Frontier(job.plan, job.state.prepared, job.state.only) if not isinstance(move, Blocker)
        )
        move = next(moves, None)
        if isinstance(move, Prepare):
            job.preparer.prepare(move.part)
        elif isinstance(move, Act):
            task = choosing.task_within(job.plan, move.part, job.state.only)
            record = job.plan.state.peek(task.key)
            if task.run:
                return f"The next action, {task.id}, starts no agent. It runs: {task.run}"
            return job.calls.work(task, Situation(record.failure, bool(record.saved)))[0].prompt
        else:
            return f"No prompt comes next. {status_of(job.plan).reason}"


def _expand(job: PlanJob) -> None:
    """Add the boxes that later phases would get if their files were as they are now."""
    parts = job.plan.keyed.values()
    for key in [p.key for p in parts if p.fields.repeats or (p.fields.context and any(b.open for b in p.walk()))]:
        if key not in job.state.prepared and not (isinstance(part := job.plan.keyed[key], Box) and part.skip):
            job.preparer.prepare(job.plan.keyed[key])


def _tasks(plan: PlanFile, only: Collection[str]) -> Iterator[Task]:
    taken: set[Box] = set()
    for box in plan.outline.actions or plan.outline.criteria:
        is_work = box.open and (box.run or not additions.parts_of(box)) and not box.waits_for_a_person
        if is_work and box not in taken and choosing.covers(only, box):
            task = choosing.task_within(plan, box, only)
            taken.update(task.boxes)
            yield task
    for phase in plan.outline.phases:
        if is_own_action(plan, phase) and not phase.fields.skip and choosing.covers(only, phase):
            yield task_for(plan, phase)


def try_checks(path: Path) -> list[Problem]:
    """Run each open check and gate, and name those that prove nothing or cannot run. `Run` commands are never run."""
    found = []
    with _copy(path, Options()) as job:
        outline, context = job.plan.outline, job.context
        for fields in (outline.fields, *(phase.fields for phase in outline.phases)):
            for gate in fields.gates:
                result = context.checks.run(gate, context.timeout(outline.fields.timeout), "gate")
                if result.missing:
                    found.append(_cannot_run(fields.lines["gates"], gate, result.missing))
                elif not result.passed and fields is outline.fields:
                    cause = (
                        f"The gate {span(one_line(gate, 80))} fails now ({result.ending}), so a run would be refused."
                    )
                    found.append(Problem(fields.lines["gates"], cause, "Fix it, or run with --allow-red."))
        found += _measures_without_number(job)
        for part in job.plan.keyed.values():
            if any(box.open for box in part.walk()) or (isinstance(part, Phase) and not part.boxes):
                found += _try_part(job, part)
    return found


def _try_part(job: PlanJob, part: Box | Phase) -> Iterator[Problem]:
    if isinstance(part, Box) and part.item is not None:
        return
    checks = list(part.checks if isinstance(part, Box) else part.fields.checks)
    if isinstance(part, Box) and part.fields.repeats:
        for first in listing.stand_ins(job.context.repo.root, job.plan, part, job.context.repo.files())[:1]:
            checks += first.checks  # One item stands for all.
    patterns = part.fields.for_each or part.fields.sources
    if patterns and not globs.select(job.context.repo.files(), patterns):
        cause = f"{', '.join(map(span, patterns))} matches no file in git yet."
        line = part.fields.lines["for_each" if part.fields.for_each else "sources"]
        yield Problem(line, cause, "Correct it, unless an earlier action makes those files.")
    line, timeout = part.fields.lines.get("checks", part.line), job.context.timeout(part.fields.timeout)
    results = [job.context.checks.run(check.text, timeout, "before") for check in checks if check.kind == "command"]
    for result in results:
        if result.missing:
            yield _cannot_run(line, result.command, result.missing)
        elif result.ending == "exit 2" and "syntax error" in result.output:
            yield Problem(
                line, f"{span(one_line(result.command, 80))} is not valid shell.", one_line(result.output), True
            )
    if results and all(result.passed for result in results):
        cause = f"{span(one_line(results[0].command, 80))} already passes, so it cannot prove that {part.id} was done."
        yield Problem(line, cause, "Check something that only the work makes true.")


def _cannot_run(line: int, command: str, program: str) -> Problem:
    cause = f"{span(one_line(command, 80))} cannot run, because `{program}` is not installed."
    return Problem(line, cause, "Install it, or correct its name.", fatal=True)


def _measures_without_number(job: PlanJob) -> Iterator[Problem]:
    unfinished = (part for part in job.plan.keyed.values() if any(box.open for box in part.walk()))
    for fields in (job.plan.outline.fields, *(part.fields for part in unfinished)):
        for command, _ in fields.measures:
            if job.context.checks.measure(command, job.record.gate_timeout).number is None:
                cause = f"{span(one_line(command, 80))} prints no number now, so there is nothing to compare with."
                yield Problem(fields.lines["measures"], cause, "Make it print one, such as with `| wc -l`.")
