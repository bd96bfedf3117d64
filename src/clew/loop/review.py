"""A second opinion, from an agent with a fresh context whose edits are discarded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from clew.loop.bench import Bench
from clew.loop.calls import Call
from clew.prompt import Part, assemble, protocols
from clew.text import one_line, tail


class Review(NamedTuple):
    passed: bool
    objections: str
    transcript: str


def prompt(job: Sequence[Part], asked: str, questions: Sequence[str], diff: str | None, output: str) -> str:
    """With no `diff`, the reviewer judges the repository as it stands."""
    change = diff or "No file was changed, so this passes only if it was true already."
    return assemble(
        [
            Part("", protocols.REVIEW),
            *job,
            Part("What was asked", asked),
            Part("Decide in particular", "\n".join(f"- {question}" for question in questions)),
            Part("Checks that passed", output, 3_000, rank=9, from_end=True),
            Part("The change", "" if diff is None else change, 22_000, "git diff --cached", rank=8),
        ]
    )


def review(bench: Bench, call: Call) -> Review:
    """With no verdict it is asked once more. Anything but a clear pass is no pass."""
    transcript = ""
    for extra in ("", f"\n{protocols.NO_VERDICT}\n"):
        try:
            _, reply = bench.caller.call(replace(call, prompt=call.prompt + extra), bench.guardian, bench.repo.root)
        finally:
            bench.workspace.tidy("The reviewer")
        transcript += reply.transcript
        if verdict := reply.report.verdict if reply.ending == "finished" else None:
            break
    objections = tail(reply.text.strip(), 3_000) if verdict else "The reviewer gave no verdict."
    passed = verdict == "pass"
    said = "The reviewer passed it." if passed else one_line(f"The reviewer did not pass it. {objections}", 200)
    bench.emit("review", said, action=call.action, passed=passed)
    return Review(passed, "" if passed else objections, transcript)
