"""The part of a prompt that says how an attempt will be judged."""

from collections.abc import Collection, Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

from clew.base.text import one_line, some
from clew.checks.measures import Bar, shown
from clew.engine.jobs.plan import additions, numbers
from clew.engine.jobs.plan.task import Task
from clew.engine.prompts import protocols
from clew.plan import PlanFile
from clew.plan.spans import span


class Judges(NamedTuple):
    """What the run knows of them, beyond what the plan says."""

    suite: str | None = None
    measured: Mapping[str, float] = {}
    """Each measure's value, by its command."""
    unenforced: Collection[str] = ()
    owing: Collection[str] = ()
    """With the one before it, as `Gates` has them."""
    has_hook: bool = False


def describe(plan: PlanFile, task: Task, judges: Judges, passing: Collection[str] = ()) -> str:
    """`passing` are the checks that pass on the last commit."""
    checks, gates = ([], []) if task.note else (task.all_checks("command"), task.gathered("gates"))
    protected, exceptions = task.gathered("protect"), task.gathered("may_edit")
    protected, exceptions = [g for g in protected if g not in exceptions], [g for g in exceptions if g not in protected]
    untouchable = ", ".join(map(span, protected))
    if exceptions:
        untouchable += f", except {', '.join(map(span, exceptions))}"
    enforced = [] if task.defers else [gate for gate in gates if gate not in judges.unenforced and gate not in checks]
    must_pass = [_command(each, protocols.PASSES_ALREADY if each in passing else "") for each in checks]
    must_pass += [_command(gate, _about_gate(plan, gate, judges)) for gate in enforced]
    must_pass += ["The repository's pre-commit hook, which the runner starts"] if judges.has_hook else []
    groups = {
        "These must pass:": must_pass,
        "These gates are deferred, so this action may leave them failing:": list(map(_command, gates * task.defers)),
        "These gates fail already, and need not pass yet:": [_command(g) for g in task.gates if g in judges.unenforced],
        "A reviewer will check that:": task.all_checks("prose"),
        "Do not change:": [untouchable] if protected else [],
    }
    lists = [f"{title}\n" + "".join(f"- {item}\n" for item in items) for title, items in groups.items() if items]
    if task.setting("access") == "read" and not task.note:
        lists.append("Change no files: this action may only read.\n")
    measures = _measures(numbers.bars_of(plan, task), judges.measured)
    return "".join(f"{text}\n" for text in lists) + measures + _suite(plan, task, judges.suite)


def _command(command: str, remark: str = "") -> str:
    if "\n" in command:
        return f"{remark}\n{indent(command, '      ')}"
    return f"{span(command)} ({remark})" if remark else span(command)


def _about_gate(plan: PlanFile, gate: str, judges: Judges) -> str:
    if plan.state.deferred:
        return "the last action was allowed to leave it failing"
    return "but for the tests that earlier actions left failing" if gate in judges.owing else ""


def _measures(bars: Sequence[Bar], measured: Mapping[str, float]) -> str:
    lines = []
    for bar in bars:
        (command, minimize), margin = bar.measure, f" by more than {bar.tolerance}" if bar.tolerance else ""
        better, worse = ("down", "up") if minimize else ("up", "down")
        start = f" from {shown(bar.reference(measured[command]))}" if command in measured else ""
        lines.append(f"- {span(command)} {f'must go {better}' if bar.key else f'may not go {worse}'}{start}{margin}\n")
    return f"The last number that is printed by:\n{''.join(lines)}\n" if lines else ""


def _suite(plan: PlanFile, task: Task, suite: str | None) -> str:
    state, is_payer = plan.state, any(map(additions.is_payer, task.boxes))
    if task.note or task.setting("access") == "read":
        return ""
    lines = []
    if suite and (state.suite or suite not in state.failing_tests):
        is_gate = suite in task.gathered("gates")
        lines += [] if task.defers or suite in task.gates else [protocols.KEEP_TESTS_PASSING]
        lines += [] if is_payer or task.is_criterion or task.repairs else [protocols.ADD_A_TEST]
        if task.may_leave_red and not task.defers:
            lines.append(protocols.RED.format("new tests" if is_gate else "tests"))
        if failing := [name for name in state.failing_tests if name != suite]:
            lines.append(f"These fail already, and do not count against you: {one_line(some(failing, 10), 700)}.")
        lines.insert(0, "Tests:" if is_gate else f"The project's test suite is {span(suite)}.")
    if state.owed_tests:
        due = "They must pass now" if is_payer or (state.deferred and not task.defers) else protocols.OWED_LATER
        lines.append(f"Earlier actions left these failing: {one_line(some(state.owed_tests, 20), 1_500)}. {due}.")
    if lines == ["Tests:"]:
        return ""
    return "".join(f"- {line}\n" if number else f"{line}\n" for number, line in enumerate(lines))
