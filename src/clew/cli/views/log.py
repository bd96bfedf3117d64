"""What `clew log` prints."""

import time
from collections.abc import Mapping, Sequence

from clew.base import units
from clew.base.text import one_line
from clew.cli.views.text import result_style, say
from clew.repo.hints import restore_hint
from clew.repo.journal import Iteration


def show_log(iterations: Sequence[Iteration]) -> None:
    width = max(len(one.action) for one in iterations)
    for one in iterations:
        word = one.evidence or one.result
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(one.time))
        say(
            (f"{one.number:>{len(str(iterations[-1].number))}}  {when}  ", "dim"),
            (f"{word:<11}", result_style(word)),
            (f"{one.action:<{width}} ", "cyan"),
            one_line(one.text, 70),
            (f"  {one_line(one.note, 120)}".rstrip(), "dim"),
            (f"  Edited the skill {', '.join(one.skills_edited)}." if one.skills_edited else "", "dim"),
        )


def show_iteration(one: Iteration, parts: Mapping[str, str], diff: str, undo: str | None) -> None:
    """`parts` are its saved prompt and transcripts, by title. `undo` is the command that reverts it, if any."""
    say((f"Iteration {one.number}: {one.action} {one.text}", "bold"))
    facts = (
        f"attempt {one.attempt}",
        one.agent,
        one.model,
        units.duration(one.seconds),
        one.usage.describe(),
        f"commit {one.commit[:10]}",
    )
    say((one.outcome, result_style(one.evidence or one.result)), (" · " + " · ".join(filter(None, facts)), "dim"))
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
        say(("Its prompt and transcript are not on this machine. Git does not hold them, and old ones expire.", "dim"))
    if one.saved and diff:
        say(f"Its work was not accepted. {restore_hint(one.saved)}")
    elif one.saved:
        say(f"Its work was saved as {one.saved}, which this repository does not have.")
    elif one.result == "done" and one.total and undo:
        say("To undo it: ", (undo, "bold"))
