"""A second opinion, from an agent with a fresh context that works in a throw-away copy."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from clew.base import filetypes
from clew.base.text import head, one_line, size, some, tail
from clew.engine.context import RunContext
from clew.engine.judging.model import Facts, Review, ReviewBrief
from clew.engine.prompts import Part, assemble, protocols

_DIFF_BYTES, _LIST_BYTES, _LEAST_BYTES = 22_000, 2_000, 600
_CUT = "\n[The rest of this file's changes is in: git diff --cached]\n"


def of_change(
    context: RunContext,
    brief: ReviewBrief,
    questions: Sequence[str],
    commands: Sequence[str],
    facts: Facts,
) -> Review:
    """Have the staged work reviewed. `commands` are the action's own checks."""
    diff = in_order(context.workspace.diff(), questions, "\n".join([brief.asked, *commands]))
    change = diff or "No file was changed, so this passes only if it was true already."
    output = "\n\n".join(result.describe() for result in facts.results)
    evidence = [
        Part("Checks that passed", output, 3_000, rank=9, from_end=True),
        Part(
            "What fails with the earlier tests and settings",
            "\n\n".join(dict.fromkeys(facts.old_output)),
            4_000,
            rank=9,
        ),
        Part("The change", change, _DIFF_BYTES, "git diff --cached", rank=8),
    ]
    return _ask(context, brief, questions, evidence)


def of_files(context: RunContext, brief: ReviewBrief, questions: Sequence[str]) -> Review:
    """Have the repository reviewed as it stands."""
    return _ask(context, brief, questions, [])


def in_order(diff: str, questions: Sequence[str], asked: str) -> str:
    """A patch with the files in question first and lock files last, cut so that no one file crowds out the rest."""
    by_path = patches(diff)
    doubted = "\n".join(questions)

    def rank(path: str) -> tuple[bool, bool, bool]:
        return path not in doubted, filetypes.is_lock_file(path), path not in asked

    paths, room, shown = sorted(by_path, key=rank), _DIFF_BYTES - _LIST_BYTES, {}
    # Each kind has what the kinds before it have left. Within a kind the short go first, and leave more for the long.
    for _, kind in groupby(paths, key=lambda path: rank(path)[:2]):
        by_size = sorted(kind, key=lambda path: size(by_path[path]))
        for position, path in enumerate(by_size):
            share = min(room, max(room // (len(by_size) - position), _LEAST_BYTES))
            shown[path] = by_path[path] if size(by_path[path]) <= share else _cut(by_path[path], share)
            room -= size(shown[path])
    listed = head(f"Changed: {some(paths, 100)}", _LIST_BYTES - 2)
    return f"{listed}\n\n" + "".join(shown[path] for path in paths) if paths else ""


def patches(diff: str) -> dict[str, str]:
    """A patch's part for each file."""
    parts = filter(None, re.split(r"(?m)^(?=diff --git )", diff))
    return {patch.partition("\n")[0].rpartition(" b/")[2]: patch for patch in parts}


def _cut(patch: str, room: int) -> str:
    kept = head(patch, room - len(_CUT)).rpartition("\n")[0]
    return kept + _CUT if kept else ""


def _ask(context: RunContext, brief: ReviewBrief, questions: Sequence[str], evidence: Sequence[Part]) -> Review:
    """A reviewer that gives no verdict is asked once more. Anything but a clear pass is no pass."""
    asked = Part("What was asked", brief.asked)
    particulars = Part("Decide in particular", "\n".join(f"- {question}" for question in questions))
    prompt = assemble([Part("", protocols.REVIEW), *brief.background, asked, particulars, *evidence])
    transcript = ""
    for reminder in ("", f"\n{protocols.NO_VERDICT}\n"):
        try:
            call = replace(brief.call, prompt=prompt + reminder)
            _, reply = context.caller.call_in_copy(call, context.guardian, context.repo)
        finally:  # Without the sandbox, an absolute path still reaches the run's own files.
            context.workspace.tidy("The reviewer")
        transcript += reply.transcript
        if verdict := reply.report.verdict if reply.ending == "finished" else None:
            break
    objections = tail(reply.text.strip(), 3_000) if verdict else "The reviewer gave no verdict."
    passed = verdict == "pass"
    said = "The reviewer passed it." if passed else one_line(f"The reviewer did not pass it. {objections}", 200)
    context.emit("review", said, action=brief.call.action, passed=passed)
    return Review(passed, "" if passed else objections, transcript)
