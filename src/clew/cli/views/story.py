"""A run's events as lines that stay on the screen, or in a log."""

import shlex
from collections.abc import Iterator
from textwrap import indent

from clew import units
from clew.cli.views.plans import waiting_lines
from clew.cli.views.text import Line, result_style, signal_style
from clew.events import Event
from clew.loop.status import Waiting
from clew.text import count, without_id
from clew.usage import Usage


class Story:
    def __init__(self, *, again: str = "clew run", worktree: bool = False, there: str = "") -> None:
        """`again` is the command that resumes the run. `there` goes before each command that is suggested."""
        self._again, self._worktree, self._there = again, worktree, there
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
            case "check" if shown := _check(event):
                yield shown
            case "review":
                yield [("  ✓ ", "green") if data["passed"] else ("  ✗ ", "red"), (event.text, "")]
            case "result":
                yield from self._result(event)
            case "waiting" | "warning":
                yield [(f"! {event.text}", "yellow")]
            case "notice":
                yield [(f"· {event.text}", "dim")]
            case "finished":
                yield from self._summary(event)

    def _iteration(self, event: Event) -> Iterator[Line]:
        data, self._current = event.data, event.data["action"]
        if data["phase"] != self._phase:
            self._phase = data["phase"]
            yield from ([], [(self._phase, "bold")])
        note = " (splitting it)" if data["role"] == "split" else f" (attempt {data['attempt']})" * (data["attempt"] > 1)
        yield [(f"{data['action']} ", "cyan"), (without_id(data["action"], event.text), ""), (note, "dim")]

    def _result(self, event: Event) -> Iterator[Line]:
        data = event.data
        word = data.get("evidence") or data["result"]
        whose = "" if data["action"] == self._current else f"{data['action']} "
        took = f" in {units.duration(data['seconds'])}" if "seconds" in data else ""
        yield [(f"  {whose}{word}", f"bold {result_style(word)}"), (took, "dim"), (f"  {event.text}".rstrip(), "")]
        if data.get("saved"):
            yield [
                (
                    f"  Its work is saved as {data['saved']}. To see it or get it back: clew log {data['iteration']}",
                    "dim",
                )
            ]
        if data.get("parked"):
            yield [(f"  {data['action']} is parked until a person has looked at it.", "yellow")]

    def _summary(self, event: Event) -> Iterator[Line]:
        data = event.data
        spent = Usage(data["tokens"], cost_usd=data["cost_usd"]).describe()
        yield []
        if data["total"]:
            yield [
                (f"{data['done']} of {data['total']} done", "bold"),
                (f": {data['evidence']}" * bool(data["evidence"]), ""),
            ]
        yield [
            (
                f"This run: {count(data['iterations'], 'iteration')} in {units.duration(data['seconds'])}"
                + f", {spent}" * bool(spent),
                "",
            )
        ]
        blockers = [Waiting(**blocker) for blocker in data["blockers"]]
        if not any(event.text.startswith(f"{blocker.id}: ") for blocker in blockers):
            yield [(event.text, "")]
        yield from waiting_lines(blockers)
        for label, text in data.get("proof", {}).items():
            yield [(f"{label}: ", "bold"), (f"\n{indent(text, '    ')}" if "\n" in text else text, "")]
        if data.get("follow_ups"):
            yield [(f"{count(data['follow_ups'], 'follow-up')} in {data['plan']}, noticed and not done.", "")]
        if self._worktree:
            yield [
                (f"The work is on the branch {data['branch']}. To take it: ", ""),
                (f"git merge {data['branch']}", "bold"),
            ]
        if data["signal"] != "TASK_COMPLETE" and self._again:
            yield [
                ("To go on: " if data["signal"] == "CONTINUE" else "Then: ", ""),
                (self._there + self._again, "bold"),
            ]
        elif data["iterations"] and data["total"]:
            yield [
                ("To see what was done: ", ""),
                (f"{self._there}clew report {shlex.quote(data['plan'])}".removesuffix(" PRD.md"), "bold"),
            ]
        yield [(data["signal"], signal_style(data["signal"]))]


def _check(event: Event) -> Line | None:
    """Checks that only confirm what was known are shown when they fail, or when they pass too soon."""
    stage, passed = event.data["stage"], event.data["passed"]
    if stage == "before":
        return [(f"  · {event.text} passes already, so it cannot prove the work", "dim")] if passed else None
    if stage == "recheck" and passed:
        return None
    label = {
        "gate": "gate: ",
        "hook": "hook: ",
        "setup": "setup: ",
        "verifier": "verifier: ",
        "alone": "by itself: ",
    }.get(stage, "")
    took = f" {units.duration(event.data['seconds'])}" if event.data["seconds"] >= 1 else ""
    return [("  ✓ ", "green") if passed else ("  ✗ ", "red"), (label + event.text, ""), (took, "dim")]
