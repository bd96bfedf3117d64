"""Warnings for lines that were meant as a field but are not read as one. Ordinary prose must get no warning."""

import re

from clew.base.named_agents import BUILT_IN
from clew.plan.fields import FIELDS, Check, Scope, canonical
from clew.plan.spans import span

COMMAND = (
    r"(?:(?:pytest|npm|npx|pnpm|yarn|bun|cargo|ruff|mypy|tsc|eslint|mvn|gradle|dotnet|uv|poetry|pip|python3?|node|bash"
    r"|sh|grep|git|docker|clew|rspec|bundle|tox|curl)(?= |$)|make(?: [\w-]+)?$|go (?:test|vet|build)\b|test -|\./\S)"
)
"""How a shell command starts, for text that has no backticks to say so."""

_COMMAND, _GLOBS, _NUMBER = "a command in backticks", "globs in backticks", "a whole number"
# For each field: a pattern that shows a bad value was meant as a value and not as prose, and what a good one is.
_EXPECTED = {
    "run": (rf"^{COMMAND}|^`[^`]+` \(", f"only {_COMMAND}, or an agent will do it"),
    "gate": (".", f"{_COMMAND}, or `defer` on a box"),
    "suite": (rf"^`?{COMMAND}|(?i:^\W*(?:no|off|false|skip)\W*$)", f"only {_COMMAND}, or `none`"),
    "minimize": (rf"^`|^{COMMAND}|^(?:wc|du|cat) ", f"only {_COMMAND}"),
    "maximize": (rf"^`|^{COMMAND}|^(?:wc|du|cat) ", f"only {_COMMAND}"),
    "tolerance": (r"^\W*\d[\d.,]* ?(?:%|percent)$", "a share under 100%, such as 2%, or a plain number"),
    "protect": (".", _GLOBS),
    "may edit": (".", _GLOBS),
    "allow secrets": (".", _GLOBS),
    "for each": (".", f"{_GLOBS}. For a list of names, write `Items` instead"),
    "items from": (".", "one file's name, in backticks"),
    "batch": (r"^\W*\d", _NUMBER),
    "approval": (".", "`required`"),
    "unit": (r"(?i)^\W*(?:box|parent|phase|task|action)\S*$", "`box`, `parent` or `phase`"),
    "sources": (r"\*\.\w|\*/|/\*|^`", f"only {_GLOBS}"),
    "context": (r"(?i)^\W*(?:dir|ext|map)[a-z_ -]{0,12}\W*$", "`direct`, `extract` or `map-reduce`"),
    "skill": ("^`", "the name of one skill"),
    "needs": (r"(?i)^\W*(?:\d|phase)", "phase numbers, or `none`"),
    "parallel": (r"^\S+$", "`yes` or `no`"),
    "max iterations": (".", _NUMBER),
    "max cost": (".", "dollars, such as $20"),
    "max tokens": (".", "a number, such as 2M"),
    "attempts per action": (".", _NUMBER),
    "iterations without progress": (".", _NUMBER),
    "timeout": (r"^(?!\d+ ?ms)\S+(?: \S+)?$", "a time, such as 10m"),
    "agent": (rf"(?i)^(?:{'|'.join(BUILT_IN)})\b|^`", "only names, each in backticks"),
    "model": (r"(?i)^`?(?:opus|sonnet|haiku|claude|gpt|gemini|o\d)\b", "only names, each in backticks"),
    "effort": (r"^`|^(?:minimal|xhigh|maximum)$|^(?:low|medium|high), \w+$", "`low`, `medium`, `high` or `max`"),
    "inspect": (r"(?i)^\W*(?:yes|true|always|off|phases|at (?:the )?end)\W*$", "`phase`, `end` or `no`"),
    "tools": (r"^`?(?:Bash|Read|Edit|Write|Grep|Glob)`?(?:[,(]|$)", "the whole list in one pair of backticks"),
    "access": (r"(?i)^\W*(?:read|write|work|full|none)\S*$", "`read`, `workspace` or `full`"),
    "setup": (rf"^`?{COMMAND}", f"only {_COMMAND}"),
    "copy": (r"^`?\.env", f"only {_GLOBS}"),
}
_REAL_WORDS = {"date", "rate", "late", "game", "mode", "modal", "models", "project", "content", "contexts", "source"}
_REAL_WORDS |= {"outcomes", "create", "creates", "patch", "match", "watch", "catch", "need", "tool", "units", "init"}
_REAL_WORDS |= {"agents", "owners", "owned", "still", "ship", "skim", "skin", "skips", "kill", "runs", "seeds", "pools"}
_REAL_WORDS |= {"site", "suit", "suits", "suites", "suited", "quite", "minimized", "maximized", "tolerances"}
_REAL_WORDS |= {"efforts", "inspects", "insect", "item", "stems"}

Advice = tuple[str, str] | None
"""What is wrong and how to fix it, or None if there is nothing to say."""


def bad_value(name: str, written: str) -> Advice:
    """Advice for a known field whose value cannot be read."""
    if name not in _EXPECTED or not re.search(_EXPECTED[name][0], written[:300]):
        return None
    return read_as_prose(name)


def escaped_backticks(name: str, written: str) -> Advice:
    """Some editors put a backslash before each backtick, which then is no longer the start of a code span."""
    if name in FIELDS and FIELDS[name].read is not str and re.fullmatch(r"\\`.*\\`\.?", written):
        return f"{label(name)} is read as prose, because its backticks are escaped.", "Take the backslashes out."
    return None


def read_as_prose(name: str) -> tuple[str, str]:
    return f"{label(name)} is read as prose, because its value does not fit.", expected(name)


def expected(name: str) -> str:
    """A sentence on what a field's value must be, if it cannot be just any text."""
    return f"Give {_EXPECTED[name][1]}." if name in _EXPECTED else ""


def misplaced(name: str, written: str, value: object, scope: Scope) -> Advice:
    """Advice for a field in a place where it has no effect. There is none if its name is also an everyday word."""
    everyday = {
        "verify": isinstance(value, tuple) and isinstance(value[0], Check) and value[0].kind == "prose",
        "sources": scope == "box" and "*" not in written,
        "skill": "`" not in written,
        "suite": not re.match(rf"(?i)`?(?:{COMMAND}|none\b)", written),
        "items": True,
        "setup": scope == "box",
        "copy": scope == "box",
    }
    if everyday.get(name, name in ("run", "outcome", "owner", "created", "workstream")):
        return None
    if name == "gate":
        return f"`Gate: defer` has no effect on a {scope}.", "It belongs to a box."
    return f"{label(name)} has no effect on a {scope}.", f"It belongs to a {' or a '.join(FIELDS[name].scopes)}."


def misspelled(name: str, written: str) -> Advice:
    """Advice for an unknown name that is one typo away from a field's."""
    for known, kind in FIELDS.items() if written and name not in _REAL_WORDS else ():
        if _one_typo_apart(name, known) and (
            kind.read(written) is not None or (len(known) > 4 and bad_value(known, written))
        ):
            return f"{label(name)} is not a field, so it is read as prose.", f"Did you mean {label(known)}?"
    return None


def no_colon(line: str) -> Advice:
    """Advice for a field that lacks its colon."""
    match = re.fullmatch(r"([A-Za-z* ]{4,16}?) ?[-–—=;]? `[^`]+`", line.strip())
    if not match or (name := canonical(match[1])) not in ("verify", "verify once", "gate", "protect", "for each"):
        return None
    return f"{label(name)} has no colon, so it is read as prose.", f"Write `{name.capitalize()}:` before the value."


def label(name: str) -> str:
    """A field's name as messages show it."""
    return span(name.capitalize())


def _one_typo_apart(written: str, known: str) -> bool:
    """Whether one letter left out, added, changed or swapped with its neighbour separates the two."""
    if abs(len(written) - len(known)) > 1 or len(written) < 3:
        return False
    same = next((n for n, (a, b) in enumerate(zip(written, known, strict=False)) if a != b), None)
    if same is None:
        return True
    a, b = written[same:], known[same:]
    swapped = a[:2] == b[1::-1] and a[2:] == b[2:]
    return swapped or (len(known) > 3 and (a[1:] in (b, b[1:]) or a == b[1:]))
