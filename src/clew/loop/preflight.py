"""What must be true before a run spends anything."""

import re
import shutil

from clew import journal, rules, skills
from clew.errors import ClewError
from clew.loop import prepare, status
from clew.loop.bench import Bench
from clew.loop.decide import blockers_of, phase_of
from clew.loop.frontier import Act
from clew.loop.outcomes import attempts_of
from clew.loop.session import Session
from clew.loop.task import has_actions, is_own_action, task_for
from clew.plan import Box, Phase
from clew.plan.lint import lint
from clew.text import count, one_line, tail

_KEPT_ATTEMPTS = 50
_SHOWN_WARNINGS = 5


def preflight(session: Session, *, needs_agent: bool = True) -> None:
    plan, bench = session.plan, session.bench
    if bench.options.retry:
        session.unpark()
    for key, record in list(plan.state.records.items()):
        if key in plan.keyed and record.missing and shutil.which(record.missing):
            session.unpark(plan.keyed[key])
    unfinished = [phase for phase in plan.outline.phases if _has_work(session, phase)]
    for phase in unfinished:
        if phase.fields.skill:
            skills.find(bench.repo.root, phase.fields.skill)
        if phase.fields.sources:
            prepare.measured(session, phase)
    _refuse_template(session)
    rules.load(bench.repo.root)
    agent = _agents(session) if needs_agent else ""
    done, total = status.progress(plan)
    bench.announce(session.path, plan.outline.title, agent, (done, total))
    problems = lint(plan) if done < total else []
    for problem in problems[:_SHOWN_WARNINGS]:
        session.emit("warning", problem.describe(session.path).replace(" warning:", "", 1))
    if len(problems) > _SHOWN_WARNINGS:
        session.emit("warning", f"`clew lint` shows {count(len(problems) - _SHOWN_WARNINGS, 'more warning')}.")
    _gates(session)
    _prune_attempts(session)


def _refuse_template(session: Session) -> None:
    move = status.upcoming(session.plan)
    if move and isinstance(move.part, Box) and re.fullmatch(r"\[[^]]+\]|", move.part.text):
        cause = f"{session.path}:{move.part.line + 1}: the next action is blank, or still template text."
        raise ClewError(cause, "Say what is to be done. `clew lint` lists the other blanks.")


def _has_work(session: Session, phase: Phase) -> bool:
    own_action = is_own_action(session.plan, phase)
    return not phase.fields.skip and (own_action or any(box.open for box in phase.walk()))


def _agents(session: Session) -> str:
    """Find every agent that the run will need, make sure that its budgets can be measured, and name the first."""
    plan, caller, options = session.plan, session.bench.caller, session.bench.options
    boxes = [box for box in plan.outline.actions if box.open and not box.run and not box.children]
    tasks = [
        task_for(plan, box, [box])
        for box in boxes
        if box.item is None or not box.parent or box is box.parent.children[-1]
    ]
    tasks += [
        task_for(plan, phase) for phase in plan.outline.phases if not has_actions(phase) and _has_work(session, phase)
    ]
    tasks += [task_for(plan, box, [box]) for box in boxes[:1]]
    wanted = dict.fromkeys(
        (
            task.setting("agent"),
            task.setting("model"),
            task.setting("max_cost") is not None or options.max_cost is not None,
            task.setting("max_tokens") is not None or options.max_tokens is not None,
        )
        for task in tasks
        if not (task.boxes and task.boxes[0].fields.for_each and task.boxes[0].fields.run)
    )
    for name, model, cost, tokens in wanted if not options.temporal else ():
        for agent in (caller.agent_for(name), caller.agent_for(name, "review"), *filter(None, [caller.fallback()])):
            caller.require_fit(agent, model, cost=cost, tokens=tokens)
    return caller.agent_for(tasks[0].setting("agent")).label if wanted and not options.temporal else ""


def _gates(session: Session) -> None:
    """A gate that is red before any agent has started would fail every attempt."""
    plan, move = session.plan, status.upcoming(session.plan)
    session.seen_gates.update(plan.outline.fields.gates)
    if plan.state.deferred or not (move or session.bench.options.allow_red or not blockers_of(plan)):
        return
    phase = phase_of(move.part) if isinstance(move, Act) else None
    gates = [*plan.outline.fields.gates, *(phase.fields.gates if phase else ())]
    session.seen_gates.update(gates)
    if gates:
        session.begin()
        session.red_gates |= red_gates(session.bench, gates, plan.outline.fields.timeout)


def red_gates(bench: Bench, gates: list[str], timeout: float | None) -> set[str]:
    """Those that fail, if `--allow-red` allows that. The caller has marked the workspace as in flight."""
    results = [bench.checks.run(gate, bench.timeout(timeout), "gate") for gate in gates]
    bench.workspace.land()
    bench.brake.check()
    for result in (result for result in results if not result.passed):
        gate = one_line(result.command, 120)
        if result.missing and not bench.options.allow_red:
            raise ClewError(
                f"`{result.missing}` is not installed, so the gate `{gate}` cannot run.", "Install it first."
            )
        if not bench.options.allow_red:
            fix = "Mend it first. If the job is to mend it, use --allow-red: the gate then binds once it has passed."
            if bench.options.worktree:
                fix = f"A new worktree has no ignored files, so the plan may need `Setup` or `Copy`.\nOtherwise: {fix}"
            cause = f"The gate `{gate}` fails on the last commit, before this run has done anything."
            raise ClewError(f"{cause}\n\n{tail(result.describe(), 3_000)}\n", fix)
        bench.emit("notice", f"The gate `{gate}` is red. It binds from the first time that it passes.")
    return {result.command for result in results if not result.passed}


def _prune_attempts(session: Session) -> None:
    """Only an attempt that a later one started from can go: any other may hold the only copy of a person's edit."""
    repo, folder = session.bench.repo, f"{attempts_of(session.path)}/"
    refs = repo.git("for-each-ref", "--sort=-committerdate", "--format=%(refname)", folder).split()
    if len(refs) > _KEPT_ATTEMPTS:
        iterations = journal.of_plan(repo, session.path, files=True)
        superseded = {ref for ref in refs[_KEPT_ATTEMPTS:] if _lives_on(session, ref, iterations)}
        repo.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in superseded).encode())


def _lives_on(session: Session, ref: str, iterations: list[journal.Iteration]) -> bool:
    """Whether every file that it changed went on into a commit."""
    heir = next((one for one in iterations if one.built_on == ref), None)
    while heir and heir.saved:
        heir = next((one for one in iterations if one.built_on == heir.saved and one.number > heir.number), None)
    changed = session.bench.repo.names("diff-tree", "-r", "-z", "--name-only", f"{ref}^", ref) if heir else []
    return bool(heir and heir.result == "done" and set(changed) <= set(heir.files))
