"""What `clew status` prints for one plan."""

from collections.abc import Iterator, Mapping, Sequence

from clew.base.text import count, one_line, some, without_id
from clew.cli.views.text import Line, say, signal_style
from clew.engine.jobs.plan.status import Action, Criterion, Status, Waiting, evidence_counts, progress, proved_by
from clew.plan import Box, PlanFile

_MARKS = {"done": ("✓", "green"), "open": ("·", "dim"), "blocked": ("!", "yellow"), "skipped": ("–", "dim")}
_LONG_LIST = 20
_SHOWN_NOTES = 5


def show_status(
    plan: PlanFile, status: Status, remarks: Sequence[str], path: str, run: str, answered: Sequence[str] = ()
) -> None:
    """`path` names the plan in the commands that are suggested, and `run` is the command that runs it."""
    shown: dict[Box, Action | Criterion] = dict(
        zip(plan.outline.boxes, [*status.actions, *status.criteria], strict=True)
    )
    say((plan.outline.title or plan.name, "bold"))
    for phase in plan.outline.phases:
        say()
        say((phase.label, "bold"))
        _boxes(plan, phase.boxes, shown, 1)
        if not phase.boxes:
            spent = plan.state.phases.get(phase.key)
            mark, style = _MARKS["done" if spent and spent.closed else "open"]
            say((f"  {mark} ", style), one_line(phase.fields.outcome or "Its checks pass", 90))
    if plan.outline.criteria:
        say()
        say(("Success criteria", "bold"))
        _boxes(plan, [box for box in plan.outline.criteria if not box.parent], shown, 1)
    unanswered = [blocker for blocker in status.blockers if blocker.id not in answered]
    for line in list(waiting_lines(unanswered, path, run)) or [[]]:
        say(*line)
    done, total = progress(plan)
    say((f"{done:,} of {total:,} done", "bold"), f": {evidence_counts(plan)}" if done else "")
    if status.iteration:
        say(", ".join(filter(None, (count(status.iteration, "iteration"), plan.state.usage.describe()))))
    if plan.state.owed_tests:
        say((f"Owed tests: {one_line(some(plan.state.owed_tests), 300)}", "yellow"))
    for note in plan.state.notes[-_SHOWN_NOTES:]:
        say(("Your note: ", "dim"), one_line(note, 200))
    for remark in remarks:
        say((remark, "yellow"))
    repeated = any(status.reason.startswith(f"{blocker.id}: ") for blocker in status.blockers)
    say((status.signal, signal_style(status.signal)), "" if repeated else f"  {one_line(status.reason, 300)}")


def _boxes(plan: PlanFile, boxes: Sequence[Box], shown: Mapping[Box, Criterion], depth: int) -> None:
    listed = boxes
    if len(boxes) > _LONG_LIST and boxes[0].parent:  # Thousands of items are best read as a count.
        listed = [box for box in boxes if not box.done][:5]
    for box in listed:
        mark, style = _MARKS[shown[box].state]
        note = shown[box].evidence or (f"skipped: {one_line(box.skip, 60)}" if box.skip and not box.done else "")
        note = "its check was edited since" if shown[box].outdated else note
        note += f" by {tests}" if (tests := proved_by(plan, box)) else ""
        tint = "yellow" if note == "claimed" or shown[box].outdated else "dim"
        say(
            (f"{'  ' * depth}{mark} ", style),
            (f"{box.id} ", "cyan"),
            one_line(without_id(box.id, box.text), 90),
            (f"  {note}".rstrip(), tint),
        )
        _boxes(plan, box.children, shown, depth + 1)
    if listed is not boxes:
        done = sum(box.done for box in boxes)
        say((f"{'  ' * depth}… {len(boxes) - len(listed):,} more; {done:,} of {len(boxes):,} are done", "dim"))


def waiting_lines(blockers: list[Waiting], plan: str, run: str, most: int = 10) -> Iterator[Line]:
    """What waits for a person, each with the command that resolves it."""
    for blocker in blockers[:most]:
        yield []
        yield [(f"{blocker.id} ", "cyan"), (without_id(blocker.id, blocker.text), "bold")]
        yield [(f"  {blocker.question_about(plan)}", "yellow")]
        for line in blocker.amendment["diff"].split("\n") if blocker.amendment else ():
            yield [(f"    {line}", {"+": "green", "-": "red"}.get(line[:1], "dim"))]
        yield [("  → ", "dim"), (blocker.command(plan, run), "")]
        if blocker.amendment:
            yield [("  or, to turn it down: ", "dim"), (blocker.refusal(plan), "")]
    if len(blockers) > most:
        yield [(f"And {len(blockers) - most:,} more. To list them: clew status --json {plan}".rstrip(), "")]
    if blockers:
        yield []
