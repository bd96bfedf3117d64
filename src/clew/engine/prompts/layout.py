"""The order and the budgets of a working agent's prompt, for an action of a plan and for a round of a loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clew.agents.model import TURNING_POINT
from clew.engine.prompts import Part, assemble
from clew.engine.prompts.settling import SettledStart
from clew.memory import rules
from clew.memory.job_memory import JobMemory
from clew.memory.notes import wording

_MEMORY_BYTES = 14_000


@dataclass
class PromptParts:
    """In the prompt's order. What changes least comes first, so that a model's cache can serve the most."""

    standing: Sequence[Part]
    """The protocol and the job."""
    inherited: Sequence[Part]
    """What earlier phases hand on."""
    growing: Sequence[Part]
    """Lists that gain entries as the job goes on."""
    learnings: Sequence[str]
    recent: Sequence[Part]
    notes: Sequence[str]
    """A person's."""
    now: Sequence[Part]
    """What to do."""
    failure: str
    resumed: bool
    """The failed attempt's work is in the files."""
    record: str
    """The file that has all the learnings and notes."""
    afterword: str = ""
    """What the last attempt said, and what has become of its work."""
    decisions: Sequence[str] = ()
    """Those that the other parts have already, and that the memory need not repeat."""


def lay_out(
    root: Path,
    memory: JobMemory,
    start: SettledStart,
    material: PromptParts,
    topic: str,
    words: str,
    paths: Sequence[str] = (),
) -> tuple[str, list[str]]:
    """The prompt, and the names of the rules in it. Memory is searched for `topic`; `words` and `paths` pick rules."""
    every_rule = rules.load(root)
    carried, unfit = rules.fit(rules.matching(every_rule, words, paths))
    # A lesson that has become a rule comes only as that rule. Going by all rules keeps the prompt's start the same.
    ruled = [
        form for rule in rules.fit([each for each in every_rule if each.status == "active"])[0] for form in rule.lessons
    ]
    in_rules = set(map(wording, ruled))
    learnings = [text for text in material.learnings if wording(text) not in in_rules]
    remembered = memory.for_prompt(topic, _MEMORY_BYTES, [*material.learnings, *material.decisions, *ruled])
    why = "Why the last attempt was not accepted" if material.resumed or material.afterword else "What went wrong"
    fixed = [
        *material.standing,
        Part("Rules", "\n\n".join(rule.text for rule in carried if rule.always)),
        Part("What the project remembers", remembered.lasting, _MEMORY_BYTES, rank=4),
        *material.inherited,
    ]
    lists = [*material.growing, Part("Learnings", learnings, 4_096, material.record, rank=6)]
    settled, new = start.divide(fixed, lists)
    parts = [
        *settled,
        Part("", TURNING_POINT),
        *new,
        Part("Recent memory", remembered.recent, _MEMORY_BYTES, rank=2),
        *material.recent,
        Part("Notes from a person", material.notes, 4_000, material.record, rank=9),
        Part("Rules for this action", "\n\n".join(rule.text for rule in carried if not rule.always)),
        *material.now,
        Part(why, material.failure, 4_500, rank=10, from_end=True),
        Part("" if material.failure else why, material.afterword),
    ]
    left_out = [*remembered.left_out, *(f"the rule {rules.FOLDER}/{name}.md" for name in unfit)]
    return assemble(parts, left_out), [rule.name for rule in carried]
