"""`clew memory handoff`: the memory must state five things, and a fresh agent must find them in the briefing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.agents.consultant import Consultant
from clew.agents.labels import SECTIONS, LabelParser
from clew.base.secrets import mask
from clew.base.text import one_line
from clew.memory import Memory, positions
from clew.memory.briefing import NO_BLOCKERS
from clew.memory.draft import MemoryDraft
from clew.memory.finding import require
from clew.memory.notes import Entry
from clew.repo.copies import throwaway_copy


class _Topic(NamedTuple):
    """One of the five things."""

    label: str
    """A pattern for what an answer may call it."""
    kinds: tuple[str, ...]
    """The kinds of entry that state it."""
    wording: str
    """A pattern by which an entry under any heading states it."""
    fix: str
    """The arguments of a `clew memory add` that would state it."""


_COMMAND = (
    r"`(?:\./|(?:npm|pnpm|yarn|bun|make|just|cargo|go|uv|pip|python3?|pytest|mvn|gradle|dotnet|docker|mix)\b[ `])"
)
_TOPICS = {
    "goal": _Topic("goal", ("project",), r"\b(?:goal|purpose|objective)(?:\W*:| is\b)", '--kind fact "Goal: …"'),
    "current state": _Topic("(?:current )?state", ("state",), r"\bcurrent state\W*:", '--kind state "…"'),
    "commands": _Topic("commands?", ("tool",), rf"{_COMMAND}|```(?:ba)?sh", '--kind tool "Test with `…`"'),
    "blockers": _Topic("blockers?", ("blocker",), r"\bno blockers\b|\bblockers?\W*:", '--kind blocker "None"'),
    "next action": _Topic(
        "next(?: action)?", ("next",), r"\bnext(?: action| steps?)?(?:\W*:| is\b)", '--kind state "Next: …"'
    ),
}
# An agent may add its usual report, which is no part of the last answer.
_ANSWER_LABELS = LabelParser(
    "result", "verdict", spellings={name: topic.label for name, topic in _TOPICS.items()}, leniency=SECTIONS
)
_QUOTE_LABEL = LabelParser("quote", "quotation")
_PROMPT = """\
You are taking over a project, and the briefing below is all that you have. Use no tools, and do not guess.
State these five things. Follow each with a passage that proves it, copied word for word from one line of the briefing.
Where the briefing does not say, write "not stated" and give no quote.

Goal: …
Quote: …
Current state: …
Quote: …
Commands: …
Quote: …
Blockers: …
Quote: …
Next action: …
Quote: …

<briefing>
{briefing}</briefing>
"""


class Answer(NamedTuple):
    """What a fresh agent could tell about one topic."""

    topic: str
    stated: str
    gap: str = ""
    """What is missing, if the topic fails the test."""


def handoff(memory: Memory, consultant: Consultant) -> list[Answer]:
    """The five answers. If the files lack any, or have one that is stale, only those gaps, and no agent is called."""
    root, briefing = memory.root, memory.brief()
    entries = _entries_always_briefed(memory)
    unstated = [
        name for name, topic in _TOPICS.items() if not any(_states_topic(entry, topic, briefing) for entry in entries)
    ]
    unstated = [name for name in unstated if name != "blockers" or NO_BLOCKERS not in briefing]
    fix = "the memory does not state it. Run: clew memory add {}"
    if gaps := [*(Answer(name, "", fix.format(_TOPICS[name].fix)) for name in unstated), *_stale(memory, entries)]:
        return gaps
    with throwaway_copy(root) as empty:  # With no files to read, the agent can answer only from the briefing.
        reply = consultant.ask(_PROMPT.format(briefing=briefing), role="handoff", copy=empty)
    sections = {each.name: each.section for each in _ANSWER_LABELS.parse(reply)}
    # A heading or the date proves nothing.
    lines = [line for line in briefing.split("\n")[2:] if not line.startswith(("#", "Left out:", "Find the rest"))]
    lines += [NO_BLOCKERS] if NO_BLOCKERS in briefing else []
    used: list[str] = []
    return [_check_answer(name, sections.get(name, ""), lines, used) for name in _TOPICS]


def _stale(memory: Memory, entries: list[Entry]) -> Iterator[Answer]:
    """A gap for each of `check`'s findings on an entry that states one of the five things."""
    for found in (found for found in memory.check() if found.kind in ("path", "command", "changed", "blocker")):
        kinds = {entry.kind for entry in entries if entry.path == found.path and entry.start < found.line <= entry.end}
        for name in (name for name, topic in _TOPICS.items() if kinds.intersection(topic.kinds)):
            yield Answer(name, "", f"it is stale. {found.path}:{found.line}: {found.message}. {found.fix}")


def _entries_always_briefed(memory: Memory) -> list[Entry]:
    layout = require(memory.root, memory.agent)
    paths = [*(file.path for file in layout.curated if file.always and file.role != "soul"), *layout.logs[-1:]]
    draft = MemoryDraft(layout)
    entries = [entry for path in paths for entry in draft.note(path).entries]
    unshown = set(positions.of_finished_plans(layout.root, entries))
    return [entry for entry in entries if entry not in unshown]


def _states_topic(entry: Entry, topic: _Topic, briefing: str) -> bool:
    if re.fullmatch(r"(?i)\W*(?:tbd|todo|n/a|\[.*\]|<.*>|)\W*", entry.body):
        return False
    under_its_heading = entry.kind == "log" and any(heading.kind in topic.kinds for heading in entry.under)
    # A briefing leaves out what an older log entry said would come next, and then that does not count.
    worded = all(re.search(topic.wording, text, re.I) for text in (entry.text, briefing))
    return under_its_heading or entry.kind in topic.kinds or worded


def _check_answer(name: str, said: str, lines: list[str], used: list[str]) -> Answer:
    """Believe what was said only if it quotes the briefing's `lines`. The quotation is added to `used`."""
    statement, *marked = _QUOTE_LABEL.split(said)
    statement = one_line(mask(statement)).strip("-| ")
    if not said or re.match(r"(?i)\W*(?:not stated|unknown)", statement):
        return Answer(name, "", "a fresh agent could not tell it from the briefing.")
    quotes = [part.strip().partition("\n")[0] for part in marked] or re.findall(r'["“]([^"“”\n]+)["”]', said)
    whole, entries = (
        f" {_words_only(' '.join(lines))} ",
        {_words_only(re.sub(r"^\W*[\d-]{10}", "", line)) for line in lines},
    )
    for quote in filter(None, map(_words_only, quotes)):
        # A word or two is found anywhere, unless it is all that an entry says. One passage cannot prove everything.
        convincing = quote in entries or (len(quote) >= (6 if name == "commands" else 10) and quote in whole)
        if convincing and used.count(quote) < 2:
            used.append(quote)
            return Answer(name, statement or quote)
    return Answer(name, statement, "a fresh agent gave no passage of the briefing that proves it.")


def _words_only(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
