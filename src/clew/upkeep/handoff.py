"""Can a stranger carry on? The files must say five things, and a fresh agent must find them in the briefing."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from clew.memory import Memory
from clew.memory.briefing import NO_BLOCKERS
from clew.memory.draft import Draft
from clew.memory.layout import require
from clew.memory.notes import Entry
from clew.secrets import mask
from clew.text import one_line
from clew.upkeep import Consultant


class _Topic(NamedTuple):
    label: str
    """A pattern for what an answer may call it."""
    kinds: tuple[str, ...]
    wording: str
    """A pattern by which an entry under any heading states it."""
    fix: str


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
    topic: str
    stated: str
    gap: str = ""


def handoff(root: Path, consultant: Consultant) -> list[Answer]:
    """The five answers. If the files lack any, only those gaps, and no agent is called."""
    briefing = Memory(root).brief()
    entries = _entries(root)
    unstated = [
        name for name, topic in _TOPICS.items() if not any(_states(entry, topic, briefing) for entry in entries)
    ]
    if unstated := [name for name in unstated if name != "blockers" or NO_BLOCKERS not in briefing]:
        fix = "the memory does not state it. Run: clew memory add {}"
        return [Answer(name, "", fix.format(_TOPICS[name].fix)) for name in unstated]
    with TemporaryDirectory(prefix="clew-handoff-") as empty:
        reply = consultant.ask(_PROMPT.format(briefing=briefing), role="handoff", cwd=Path(empty))
    # A heading or the date proves nothing.
    lines = [line for line in briefing.split("\n")[2:] if not line.startswith(("#", "Left out:", "Find the rest"))]
    lines += [NO_BLOCKERS] if NO_BLOCKERS in briefing else []
    used: list[str] = []
    return [_judge(name, _said(reply, topic), lines, used) for name, topic in _TOPICS.items()]


def _entries(root: Path) -> list[Entry]:
    layout = require(root)
    paths = [*(file.path for file in layout.curated if file.always and file.role != "soul"), *layout.logs[-1:]]
    draft = Draft(layout)
    return [entry for path in paths for entry in draft.note(path).entries]


def _states(entry: Entry, topic: _Topic, briefing: str) -> bool:
    if re.fullmatch(r"(?i)\W*(?:tbd|todo|n/a|\[.*\]|<.*>|)\W*", entry.body):
        return False
    headed = entry.kind == "log" and any(heading.kind in topic.kinds for heading in entry.under)
    # A briefing leaves out what an older log entry said would come next, and then that does not count.
    worded = all(re.search(topic.wording, text, re.I) for text in (entry.text, briefing))
    return headed or entry.kind in topic.kinds or worded


def _said(reply: str, topic: _Topic) -> str:
    """What follows the topic's label, the last time that it is used, up to the next topic's."""
    label = r"^[-*#>\d. \t]*(?:{})[*_]*(?::[*_]*|[ \t]*$)"
    following = label.format("|".join([*(other.label for other in _TOPICS.values()), "result", "verdict"]))
    found = re.findall(rf"(?ims){label.format(topic.label)}(.*?)(?={following}|\Z)", reply)
    return str(found[-1]).strip() if found else ""


def _judge(name: str, said: str, lines: list[str], used: list[str]) -> Answer:
    statement, *marked = re.split(r"(?i)[*_]*\bquot(?:e|ation)[*_]*:[*_]*", said)
    statement = one_line(mask(statement)).strip("-| ")
    if not said or re.match(r"(?i)\W*(?:not stated|unknown)", statement):
        return Answer(name, "", "a fresh agent could not tell it from the briefing.")
    quotes = [part.strip().partition("\n")[0] for part in marked] or re.findall(r'["“]([^"“”\n]+)["”]', said)
    whole, entries = f" {_plain(' '.join(lines))} ", {_plain(re.sub(r"^\W*[\d-]{10}", "", line)) for line in lines}
    for quote in filter(None, map(_plain, quotes)):
        # A word or two is found anywhere, unless it is all that an entry says. One passage cannot prove everything.
        telling = quote in entries or (len(quote) >= (6 if name == "commands" else 10) and quote in whole)
        if telling and used.count(quote) < 2:
            used.append(quote)
            return Answer(name, statement or quote)
    return Answer(name, statement, "a fresh agent gave no passage of the briefing that proves it.")


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
