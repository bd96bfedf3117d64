"""A plan's standing and its history, for a person."""

import time
from collections.abc import Mapping, Sequence

from clew import units
from clew.cli.views.story import waiting_lines
from clew.cli.views.text import result_style, say, signal_style
from clew.journal import Iteration
from clew.loop.status import Action, Criterion, Status, evidence_counts, progress
from clew.plan import Box, Plan
from clew.text import count, one_line

_MARKS = {"done": ("✓", "green"), "open": ("·", "dim"), "blocked": ("!", "yellow"), "skipped": ("–", "dim")}
_LONG_LIST = 20


def show_status(plan: Plan, status: Status) -> None:
    shown: dict[Box, Action | Criterion] = dict(
        zip(plan.outline.boxes, [*status.actions, *status.criteria], strict=True)
    )
    say((plan.outline.title or plan.name, "bold"))
    for phase in plan.outline.phases:
        say()
        say((phase.label, "bold"))
        _boxes(phase.boxes, shown, 1)
        if not phase.boxes:
            spent = plan.state.phases.get(phase.key)
            mark, style = _MARKS["done" if spent and spent.closed else "open"]
            say((f"  {mark} ", style), one_line(phase.fields.outcome or "Its checks pass", 90))
    if plan.outline.criteria:
        say()
        say(("Success criteria", "bold"))
        _boxes([box for box in plan.outline.criteria if not box.parent], shown, 1)
    for line in list(waiting_lines(status.blockers)) or [[]]:
        say(*line)
    done, total = progress(plan)
    say((f"{done:,} of {total:,} done", "bold"), f": {evidence_counts(plan)}" if done else "")
    if status.iteration:
        say(", ".join(filter(None, (count(status.iteration, "iteration"), plan.state.usage.describe()))))
    repeated = any(status.reason.startswith(f"{blocker.id}: ") for blocker in status.blockers)
    say((status.signal, signal_style(status.signal)), "" if repeated else f"  {one_line(status.reason, 300)}")


def _boxes(boxes: Sequence[Box], shown: Mapping[Box, Criterion], depth: int) -> None:
    listed = boxes
    if len(boxes) > _LONG_LIST and boxes[0].parent:  # Thousands of items are best read as a count.
        listed = [box for box in boxes if not box.done][:5]
    for box in listed:
        mark, style = _MARKS[shown[box].state]
        note = shown[box].evidence or (f"skipped: {one_line(box.skip, 60)}" if box.skip and not box.done else "")
        tint = "yellow" if note == "claimed" else "dim"
        say(
            (f"{'  ' * depth}{mark} ", style),
            (f"{box.id} ", "cyan"),
            one_line(box.text, 90),
            (f"  {note}".rstrip(), tint),
        )
        _boxes(box.children, shown, depth + 1)
    if listed is not boxes:
        done = sum(box.done for box in boxes)
        say((f"{'  ' * depth}… {len(boxes) - len(listed):,} more; {done:,} of {len(boxes):,} are done", "dim"))


def show_log(iterations: Sequence[Iteration]) -> None:
    width = max(len(one.action) for one in iterations)
    for one in iterations:
        word = one.evidence or one.result
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(one.time))
        say(
            (f"{one.number:>{len(str(iterations[-1].number))}}  {when}  ", "dim"),
            (f"{word:<9}", result_style(word)),
            (f"{one.action:<{width}} ", "cyan"),
            one_line(one.text, 70),
            (f"  {one_line(one.note, 120)}".rstrip(), "dim"),
        )


def show_iteration(one: Iteration, parts: Mapping[str, str], diff: str) -> None:
    word = one.evidence or one.result
    say((f"Iteration {one.number}: {one.action} {one.text}", "bold"))
    facts = (
        f"attempt {one.attempt}",
        one.agent,
        units.duration(one.seconds),
        one.usage.describe(),
        f"commit {one.commit[:10]}",
    )
    say((word, result_style(word)), (" · " + " · ".join(filter(None, facts)), "dim"))
    for label, lines in one.said.items():
        for line in lines:
            say((f"{label}: ", "dim"), line)
    for title, text in {**parts, "Checks": parts.get("Checks") or one.output, "Diff": diff}.items():
        if text:
            say()
            say((f"── {title} ".ljust(60, "─"), "bold"))
            say(text.rstrip())
    say()
    if not parts:
        say(
            (
                "Its prompt and transcript are not on this machine. They are not committed, and old ones are pruned.",
                "dim",
            )
        )
    if one.saved and diff:
        say("Its work was not accepted. To get it back: ", (f"git cherry-pick --no-commit {one.saved}", "bold"))
    elif one.saved:
        say(f"Its work was saved as {one.saved}, which this repository does not have.")
    elif one.result == "done":
        say("To take it back: ", (f"clew undo {one.number}", "bold"))
