"""A plan's history, for a person."""

import time
from collections.abc import Mapping, Sequence

from clew import units
from clew.cli.views.text import result_style, say
from clew.journal import Iteration
from clew.text import one_line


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
            (f"  Mended the skill {', '.join(one.skills_edited)}." if one.skills_edited else "", "dim"),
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
    elif one.result == "done" and one.total:
        say("To take it back: ", (f"clew undo {one.number}", "bold"))
