"""Writing an iteration into a commit message, and reading it back. A fresh clone has all of this."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from textwrap import indent

from clew.base.errors import ClewError
from clew.base.text import one_line
from clew.base.usage import Usage
from clew.repo.git import Repo, history

SAID = "The person said: "
"""Comes before a person's own words, in the commit that takes their note."""
_OUTPUT = "Output:\n"


@dataclass
class Iteration:
    """One attempt at one action, as its commit records it."""

    plan: str
    number: int
    action: str
    """The action's id at the time. Ids shift when the plan is edited."""
    text: str
    result: str
    """`done`, `awaiting`, `split`, `failed`, `refused`, `partial`, `timeout` or `blocked`.

    A loop's round may also be `kept`, `unchanged` or `unverified`.
    """
    phase: str = ""
    attempt: int = 1
    evidence: str = ""
    agent: str = ""
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0
    prompt_bytes: int = 0
    done: int = 0
    total: int = 0
    """After this iteration, `done` of the plan's `total` boxes were ticked."""
    rules: list[str] = field(default_factory=list)
    skills_edited: list[str] = field(default_factory=list)
    saved: str = ""
    """The ref that holds its work, if that was not accepted."""
    built_on: str = ""
    said: dict[str, list[str]] = field(default_factory=dict)
    """The lines of the agent's report by label, plus the runner's own: `Reason`, and the commands that `Passed`."""
    output: str = ""
    """The output of the check that failed, or the reviewer's objections."""
    commit: str = ""
    time: int = 0
    files: list[str] = field(default_factory=list)
    proof: str = ""
    """For verified work: `check` or `tests`."""
    proved_by: str = ""
    """For a proof by tests: how many and which kind, such as `3 new tests`."""
    score: float | None = None
    """What a loop's measure was after this round."""
    model: str = ""
    transcript: str = ""
    """The token in the name of the file that has its prompt and transcript."""

    @property
    def is_accepted(self) -> bool:
        """Whether its commit holds its work."""
        return self.result in ("done", "awaiting", "kept", "unverified") and not self.saved

    @property
    def outcome(self) -> str:
        return outcome_in_words(self.result, self.evidence, self.proved_by)

    @property
    def note(self) -> str:
        """Why the work was not accepted, or else the agent's summary."""
        return next((lines[0] for label in ("Reason", "Summary") if (lines := self.said.get(label))), "")

    @property
    def summary(self) -> str:
        """What agents said of the work in its commit, part of which earlier attempts may have done."""
        texts = dict.fromkeys([*self.said.get("Earlier attempts", ()), *self.said.get("Summary", ())])
        *earlier, last = texts or [""]
        return " ".join([*(text if text.endswith((".", "!", "?")) else f"{text}." for text in earlier), last])

    def body(self) -> str:
        lines = [f"{label}: {one_line(text, 600)}" for label, texts in self.said.items() for text in texts if text]
        return "\n".join(lines) + (f"\n\n{_OUTPUT}{indent(self.output, '    ')}" if self.output else "")

    def trailers(self) -> dict[str, object]:
        return {
            "Event": "iteration",
            "Plan": self.plan,
            "Iteration": self.number,
            "Action": self.action,
            "Text": one_line(self.text, 200),
            "Phase": self.phase,
            "Attempt": self.attempt,
            "Result": self.result,
            "Evidence": self.evidence,
            "Proof": self.proof,
            "Proved-By": self.proved_by,
            "Score": self.score,
            "Progress": f"{self.done}/{self.total}" if self.total else None,
            "Agent": self.agent,
            "Model": self.model,
            **usage_trailers(self.usage),
            "Seconds": round(self.seconds, 1),
            "Prompt-Bytes": self.prompt_bytes or None,
            "Rules": ", ".join(self.rules),
            "Skills-Edited": ", ".join(self.skills_edited),
            "Saved": self.saved,
            "Built-On": self.built_on,
            "Transcript": self.transcript,
        }


def outcome_in_words(result: str, evidence: str | None, proved_by: str | None) -> str:
    """Such as `failed`, `claimed` or `verified by 3 new tests`."""
    return f"{evidence} by {proved_by}" if proved_by else evidence or result


def usage_trailers(usage: Usage) -> dict[str, object]:
    tokens = f"{usage.input_tokens} in, {usage.output_tokens} out, {usage.cached_tokens} cached"
    return {
        "Tokens": tokens if usage.tokens else None,
        "Cost": None if usage.cost_usd is None else f"{usage.cost_usd:f}",
    }


def read_usage(trailers: Mapping[str, str]) -> Usage:
    sent, received, cached = _numbers(trailers.get("Tokens", ""), 3)
    cost = _numbers(trailers["Cost"], 1)[0] if "Cost" in trailers else None
    return Usage(int(sent), int(received), int(cached), cost)


def read(commits: Iterable[history.Commit]) -> Iterator[Iteration]:
    """The iterations among these commits."""
    for commit in commits:
        if commit.by_clew and commit.trailers["Event"] == "iteration":
            yield _iteration(commit)


def of_plan(repo: Repo, plan: str, *selection: str, files: bool = False) -> list[Iteration]:
    """A plan's iterations, oldest first."""
    return list(read(history.of_plan(repo, plan, *selection, files=files)))[::-1]


def with_rules(repo: Repo) -> Iterator[Iteration]:
    """The iterations of any plan whose prompts included a rule, newest first."""
    return read(history.commits(repo, "--grep=^Clew-Rules: "))


def find(repo: Repo, plan: str, number: int, *selection: str) -> Iteration:
    """The latest iteration of a plan that has this number."""
    iterations = read(history.of_plan(repo, plan, *selection, files=True))
    found = next((one for one in iterations if one.number == number), None)
    if not found and repo.git("rev-parse", "--is-shallow-repository") == "true":
        cause = f"This is a shallow clone, and its history has no iteration {number} of {plan}."
        raise ClewError(cause, "Fetch the rest: git fetch --unshallow")
    if not found:
        raise ClewError(f"{plan} has no iteration {number} on this branch.", "`clew log` lists them.")
    return found


def loop_name(repo: Repo, plan: str, revision: str = "HEAD") -> str | None:
    """The loop's name if `clew loop` last ran this file, which makes it a prompt. None for a plan."""
    return next((commit.trailers.get("Loop") for commit in history.of_plan(repo, plan, "-1", revision, "--")), None)


def _numbers(text: str, wanted: int) -> list[float]:
    """The first `wanted` numbers in a trailer, padded with zeros."""
    return [*map(float, re.findall(r"\d{1,15}(?:\.\d+)?", text)), *[0.0] * wanted][:wanted]


def _iteration(commit: history.Commit) -> Iteration:
    def text(name: str) -> str:
        return commit.trailers.get(name, "")

    lines, _, output = f"\n{commit.body}".partition(f"\n{_OUTPUT}")
    said: dict[str, list[str]] = {}
    for label, value in re.findall(r"^([A-Z][\w -]+): (.*)$", lines, re.M):
        said.setdefault(label, []).append(value)
    done, total = _numbers(text("Progress"), 2)
    return Iteration(
        plan=text("Plan"),
        number=int(_numbers(text("Iteration"), 1)[0]),
        action=text("Action"),
        text=text("Text"),
        result=text("Result"),
        phase=text("Phase"),
        attempt=int(_numbers(text("Attempt"), 1)[0]),
        evidence=text("Evidence"),
        agent=text("Agent"),
        model=text("Model"),
        usage=read_usage(commit.trailers),
        seconds=_numbers(text("Seconds"), 1)[0],
        prompt_bytes=int(_numbers(text("Prompt-Bytes"), 1)[0]),
        done=int(done),
        total=int(total),
        rules=list(filter(None, text("Rules").split(", "))),
        skills_edited=list(filter(None, text("Skills-Edited").split(", "))),
        saved=text("Saved"),
        built_on=text("Built-On"),
        said=said,
        output=re.sub(r"^    ", "", output, flags=re.M),
        commit=commit.id,
        time=commit.time,
        files=commit.files,
        transcript=text("Transcript"),
        proof=text("Proof"),
        proved_by=text("Proved-By"),
        score=float(text("Score")) if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?", text("Score")) else None,
    )
