"""What a loop is told to do: a prompt, or a table that specifies it."""

import re
import time
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from clew.base import units
from clew.base.errors import ClewError
from clew.base.markdown import read_blocks
from clew.base.options import Options
from clew.base.text import slug, split_lines
from clew.engine.jobs.loop.scores import Aim
from clew.plan import Check
from clew.plan.fields import canonical
from clew.plan.spans import code_spans, plain, whole_span
from clew.repo.store import loop_folder

ROUNDS = 8
ROUND = "round"
"""The key of every step, since all rounds are alike."""
_FIELDS = {"name", "category", "trigger", "objective", "allowed inputs", "allowed actions", "verify"}
_FIELDS |= {"stop condition", "budget", "approval boundary", "safe output"}
_LIMIT = re.compile(
    r"(\d[\d,.]*[km]?)\s*(rounds?|iterations?|tokens)\b|(\$\s*[\d,.]*\d)|(\d[\d.]*\s*(?:h|m|s)[a-z]*)\b", re.I
)


@dataclass
class Spec:
    name: str
    is_table: bool = False
    command: str | None = None
    """The verifier, where that is a command."""
    question: str | None = None
    """The verifier, where that is a reviewer."""
    rounds: int | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    seconds: float | None = None
    aim: Aim | None = None

    @property
    def folder(self) -> str:
        return loop_folder(self.name)

    @property
    def verifier(self) -> Check | None:
        if self.command:
            return Check("command", self.command)
        return Check("prose", self.question) if self.question else None

    def limiting(self, options: Options) -> Options:
        """The options with the spec's budget wherever no flag sets one."""
        return replace(
            options,
            max_iterations=next(n for n in (options.max_iterations, self.rounds, ROUNDS) if n is not None),
            max_cost=self.max_cost if options.max_cost is None else options.max_cost,
            max_tokens=self.max_tokens if options.max_tokens is None else options.max_tokens,
            deadline=options.deadline or (time.time() + self.seconds if self.seconds else None),
        )


def read_spec(text: str, path: str, name: str | None, until: str | None, aim: Aim | None = None) -> Spec:
    """`name`, `until` and `aim` are the flags, which win over the file."""
    if not text.strip():
        raise ClewError(f"{path} is empty.", "Write the prompt in it.")
    table = _table(text, path)
    spec = Spec(slug(name or plain(table.get("name", ("", 0))[0]) or PurePosixPath(path).stem), bool(table), until)
    spec.aim = aim
    if name and re.fullmatch(r"\w[\w.-]*", name):
        spec.name = name
    if not table:
        return spec
    for wanted, label in (("objective", "Objective"), ("verify", "Verification")):
        if not table.get(wanted, ("", 0))[0] and not (wanted == "verify" and (until or aim)):
            raise ClewError(f"{path}: the loop's table has no {label}.", f"Add a row: | {label} | ... |")
    if not until and table.get("verify", ("", 0))[0]:
        verifier, line = table["verify"]
        spec.command = whole_span(verifier)
        spec.question = None if spec.command else verifier
        if not spec.command and verifier.startswith("`") and len(code_spans(verifier)) == 1:
            cause = f"{path}:{line}: the Verification is neither a command nor a sentence for a reviewer."
            raise ClewError(cause, "To run the command, leave only it in the cell. Write any `|` in it as `\\|`.")
    if "budget" in table:
        _read_budget(spec, *table["budget"], path)
    return spec


def _table(text: str, path: str) -> dict[str, tuple[str, int]]:
    """A spec's values and their lines, by name. A prompt may hold other tables, and is not a spec for that."""
    for block in read_blocks(split_lines(text), path):
        rows = [row for row in block.children if block.kind == "table" and len(row.children) == 2]
        values = {canonical(row.children[0].text): (row.children[1].text.strip(), row.start + 1) for row in rows}
        if len(values.keys() & _FIELDS) >= 3 and values.keys() & {"objective", "verify", "stop condition"}:
            return values
    return {}


def _read_budget(spec: Spec, text: str, line: int, path: str) -> None:
    limits = _LIMIT.findall(text)
    for number, noun, dollars, duration in limits:
        if noun.lower() == "tokens":
            spec.max_tokens = units.parse_count(number)
        elif noun:
            spec.rounds = units.parse_count(number)
        elif dollars:
            spec.max_cost = units.parse_dollars(dollars)
        else:
            spec.seconds = units.parse_duration(duration) or spec.seconds
    if text.isdecimal():
        spec.rounds = int(text)
    elif re.search(r"\d", text) and (spec.rounds, spec.max_cost, spec.max_tokens, spec.seconds) == (None,) * 4:
        raise ClewError(f"{path}:{line}: clew cannot read this Budget.", "Write it like: 5 rounds, $2, 30 minutes")
