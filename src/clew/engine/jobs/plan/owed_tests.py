"""A plan's lists of failing tests: those that actions owe, and those that failed anyway. Nothing here runs anything."""

from collections.abc import Collection, Mapping

from clew.checks import CheckResult, TestResult, comparing
from clew.plan import Box, PlanFile
from clew.plan.state import State

_PHASE = "Owed tests"
_ACTION = "Make the owed tests pass"


def update(
    state: State,
    suite: str | None,
    before: Mapping[str, CheckResult],
    after: Mapping[str, CheckResult],
    added: Collection[TestResult] = (),
) -> None:
    """Bring both lists up to date with the results `after` a change, which is allowed to have `added` failures."""
    owed: list[str] = []
    failing: list[str] = []
    new = set(added)
    for command, result in after.items():
        its_own = {*comparing.still_owed(result, state.owed_tests, state.failing_tests), *new}
        owed += comparing.listing([test for test in result.failures() if test in its_own], command)
        failing += comparing.listing([test for test in result.failures() if test not in its_own], command)
    if state.owed_tests:  # Another phase's gate may be the only command that runs some of them.
        results = [*before.values(), *after.values()]
        seen = {name for result in results for test in result.tests or () for name in (test.name, test.group)}
        owed += [name for name in state.owed_tests if name not in seen and name not in after]
    # Whatever failed anyway may now be hidden behind a file or a command that is owed.
    hidden = state.failing_tests if any("::" not in name for name in owed) else []
    state.owed_tests, state.failing_tests = list(dict.fromkeys(owed)), list(dict.fromkeys([*failing, *hidden]))
    ran = after.get(suite or "")
    state.suite = ran.command if ran and (ran.passed or ran.tests or ran.command in owed) else ""


def is_payer(box: Box) -> bool:
    """Whether this is the action that is added when tests are still owed at the end."""
    return box.text.endswith(_ACTION) and bool(box.phase and box.phase.title == _PHASE)


def payer(plan: PlanFile) -> Box | None:
    return next(filter(is_payer, plan.outline.actions), None)


def with_payer(plan: PlanFile) -> PlanFile:
    # One action with no id of its own would take theirs from all the others.
    has_own_ids = any(box.id[0].isalpha() for box in plan.outline.actions[:1])
    return plan.append_phase(_PHASE, f"OWED-1 {_ACTION}" if has_own_ids else _ACTION)
