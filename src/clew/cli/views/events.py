"""A run's events as lines of text, for a terminal or a log."""

import re
from collections.abc import Iterator
from textwrap import indent

from clew.base import units
from clew.base.events import Event
from clew.base.text import count, without_id
from clew.base.usage import Usage
from clew.checks.measures import shown
from clew.cli.views.plans import waiting_lines
from clew.cli.views.text import Line, result_style, signal_style
from clew.engine.jobs.plan.status import Waiting
from clew.repo.journal import outcome_in_words

_ONLY = re.compile(r" (?:--only (?:'[^']*'|\S+)|'--only=[^']*'|--only=\S+)")
_CHECK_LABELS = {
    "gate": "gate: ",
    "hook": "hook: ",
    "setup": "setup: ",
    "verifier": "verifier: ",
    "alone": "by itself: ",
    "suite": "suite: ",
    "again": "once more: ",
    "old tests": "with the old tests and settings: ",
    "old code": "its tests on the old code: ",
    "new code": "its tests alone: ",
    "measure": "measure: ",
    "baseline": "on the last commit: ",
}


class EventFormatter:
    """Turns each event into the lines to print. It remembers the phase and the action, so as not to repeat them."""

    def __init__(self, *, resume: str = "clew run", prefix: str = "") -> None:
        """`resume` is the command that continues the run. `prefix`, such as `cd x && `, goes before each suggestion."""
        self._resume, self._prefix = resume, prefix
        self._phase = ""
        self._current = ""

    def lines(self, event: Event) -> Iterator[Line]:
        data = event.data
        match event.event:
            case "started":
                by = f" · {data['agent']}" if data["agent"] else ""
                done = f" · {data['done']} of {data['total']} done" if data["total"] else ""
                yield [(data["title"] or data["plan"], "bold"), (f"{done}{by}", "")]
                yield [(event.text, "dim")]
            case "iteration":
                yield from self._iteration(event)
            case "check" if line := _check(event):
                yield line
            case "review":
                yield [("  ✓ ", "green") if data["passed"] else ("  ✗ ", "red"), (event.text, "")]
            case "result":
                yield from self._result(event)
            case "waiting" | "warning":
                yield [(f"! {event.text}", "yellow")]
            case "notice":
                yield from _notice(event)
            case "finished":
                yield from self._summary(event)

    def _iteration(self, event: Event) -> Iterator[Line]:
        data, self._current = event.data, event.data["action"]
        if data["phase"] != self._phase:
            self._phase = data["phase"]
            yield from ([], [(self._phase, "bold")])
        attempt = f" (attempt {data['attempt']})" if data["attempt"] > 1 else ""
        note = " (splitting it)" if data["role"] == "split" else attempt
        yield [(f"{data['action']} ", "cyan"), (without_id(data["action"], event.text), ""), (note, "dim")]

    def _result(self, event: Event) -> Iterator[Line]:
        data = event.data
        word = data.get("evidence") or data["result"]
        whose = "" if data["action"] == self._current else f"{data['action']} "
        took = f" in {units.duration(data['seconds'])}" if "seconds" in data else ""
        said = outcome_in_words(data["result"], data.get("evidence"), data.get("proved_by"))
        yield [(f"  {whose}{said}", f"bold {result_style(word)}"), (took, "dim"), (f"  {event.text}".rstrip(), "")]
        if data.get("saved"):
            hint = f"To see it or get it back: clew log {data['iteration']}"
            yield [(f"  Its work is saved as {data['saved']}. {hint}", "dim")]
        if data.get("parked"):
            yield [(f"  {data['action']} is parked: it will not be tried again until a person looks at it.", "yellow")]

    def _summary(self, event: Event) -> Iterator[Line]:
        data = event.data
        spent = Usage(data["tokens"], cost_usd=data["cost_usd"]).describe()
        yield []
        if data["total"]:
            evidence = f": {data['evidence']}" if data["evidence"] else ""
            yield [(f"{data['done']} of {data['total']} done", "bold"), (evidence, "")]
        took = f"This run: {count(data['iterations'], 'iteration')} in {units.duration(data['seconds'])}"
        yield [(f"{took}, {spent}" if spent else took, "")]
        resume = f"{self._resume} {data['argument']}".strip() if self._resume == "clew next" else self._resume
        resume = _ONLY.sub("", resume) if data.get("chosen_done") else resume
        plan = "" if data.get("is_last", True) else data["argument"] or "PRD.md"
        yield from _blockers(event, plan, resume or "clew run")
        for label, text in data.get("proof", {}).items():
            yield [(f"{label}: ", "bold"), (f"\n{indent(text, '    ')}" if "\n" in text else text, "")]
        if data.get("follow_ups"):
            listed = count(data["follow_ups"], "follow-up")
            yield [(f"{data['plan']} lists {listed}: work that was noticed but not done.", "")]
        if data.get("merge"):
            yield [(f"The work is on the branch {data['branch']}. To merge it: ", ""), (data["merge"], "bold")]
        if data.get("ship") and data["signal"] == "TASK_COMPLETE":
            ship = f"{self._prefix}clew ship" if self._prefix else data["ship"]
            yield [("For a branch to review, with no bookkeeping in it: ", ""), (ship, "bold")]
        if data["signal"] != "TASK_COMPLETE" and self._resume:
            yield [("To continue: " if data["signal"] == "CONTINUE" else "Then: ", ""), (self._prefix + resume, "bold")]
        elif data["iterations"] and data["total"]:
            yield [
                ("To see what was done: ", ""),
                (f"{self._prefix}clew report {'' if self._prefix else data['argument']}".rstrip(), "bold"),
            ]
        yield [(data["signal"], signal_style(data["signal"]))]


def _notice(event: Event) -> Iterator[Line]:
    inspection = event.data.get("inspection")
    if "blockers" in event.data:
        yield from _blockers(event, event.data["argument"], "clew run")
        yield [("Waiting for you. The run goes on when you answer. To end it: clew stop", "yellow")]
    elif inspection == "started":
        yield from ([], [(event.text, "bold")])
    elif inspection in ("passed", "failed"):
        yield [("  ✓ ", "green") if inspection == "passed" else ("  ✗ ", "red"), (event.text, "")]
    else:
        yield [(f"· {event.text}", "dim")]


def _blockers(event: Event, plan: str, run: str) -> Iterator[Line]:
    blockers = [Waiting(**blocker) for blocker in event.data["blockers"]]
    if not any(event.text.startswith(f"{blocker.id}: ") for blocker in blockers):
        yield [(event.text, "")]
    yield from waiting_lines(blockers, plan, run)


def _check(event: Event) -> Line | None:
    """A check's line, or None if its result was expected: a failure before the work, or a pass when it is rerun."""
    data = event.data
    stage, passed = data.get("purpose") or data["stage"], data["passed"]
    if stage == "before":
        return [(f"  · {event.text} passes already, so it cannot prove the work", "dim")] if passed else None
    if data.get("on_notes") or (stage in ("recheck", "new code") and passed):
        return None
    found = [f"{data[f'tests_{kind}']:,} {kind}" for kind in ("passed", "failed") if data.get(f"tests_{kind}")]
    if "number" in data:
        found = ["no number" if data["number"] is None else shown(data["number"])]
    notes = ", ".join([*found, *([units.duration(data["seconds"])] if data["seconds"] >= 1 else [])])
    # These runs only find something out, so a failure is no fault. The suite's may have been there all along.
    is_neutral = "number" in data or stage in ("old code", "new code", "baseline") or (stage == "suite" and not passed)
    mark = ("  · ", "dim") if is_neutral else ("  ✓ ", "green") if passed else ("  ✗ ", "red")
    return [mark, (_CHECK_LABELS.get(stage, "") + event.text, ""), (f"  {notes}".rstrip(), "dim")]
