"""Front matter: the YAML settings between two `---` lines at the top of a markdown file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from clew.base import formatters
from clew.base.errors import ClewError
from clew.base.text import line_end, split_lines

_UNCLOSED = re.compile(r"\A\s*---[ \t]*[\r\n]+[\w-]+:")


def inner_lines(lines: Sequence[str]) -> range | None:
    """The numbers of the lines between the front matter's two delimiters, or None if there are no such two."""
    opening = next((number for number, line in enumerate(lines) if line.strip()), None)
    if opening is None or lines[opening].strip() != "---":
        return None
    closing = next((n for n in range(opening + 1, len(lines)) if lines[n].rstrip() in ("---", "...")), None)
    return range(opening + 1, closing) if closing else None


def body(text: str) -> str:
    """What follows the front matter, with plain line ends and without the comments that `render` adds."""
    lines = split_lines(text)
    inner = inner_lines(lines)
    rest = text if inner is None else "".join(lines[inner.stop + 1 :])
    return formatters.unwrapped(re.sub(r"\r\n?", "\n", rest)).strip()


def settings(text: str, name: str) -> dict[str, Any]:
    """The front matter's values, by key in lower case. `name` is the file's, for errors.

    Every value is text or a list of it, so that the keyword `no` or `3.10` stays as it was written.
    """
    lines = split_lines(text)
    if (inner := inner_lines(lines)) is None:
        if _UNCLOSED.match(text):
            raise ClewError(f"{name}:1: the front matter is not closed.", "End it with a line of `---`.")
        return {}
    import yaml

    try:
        found = yaml.load("".join(lines[inner.start : inner.stop]), getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{name}:{inner.start + mark.line + 1 if mark else 1}: the front matter is not valid YAML."
        raise ClewError(cause, "Put quotes around any value that starts with `*` or holds a colon.") from None
    if not isinstance(found, dict):
        raise ClewError(f"{name}:2: the front matter must be `name: value` lines.")
    return {str(key).lower(): value for key, value in found.items() if value not in ("null", "~")}


def listed(value: object) -> tuple[str, ...]:
    """The items of a setting that is written as a list, or as text with commas."""
    items = value if isinstance(value, list) else re.split(r",(?![^{]*\})", str(value or ""))
    return tuple(text for item in items if (text := str(item).strip()))


def render(values: Mapping[str, object], text: str) -> str:
    """A file with these settings and this body. Empty values are left out."""
    import yaml

    dumped = (yaml.safe_dump({key: value}, allow_unicode=True, width=10_000) for key, value in values.items() if value)
    # Prettier would indent, fold and quote all but the simplest setting in its own way.
    lines = (each if re.fullmatch(r"\w+: [\w-]+\n", each) else f"# prettier-ignore\n{each}" for each in dumped)
    return f"---\n{''.join(lines)}---\n\n{formatters.wrapped(text)}\n"


def with_setting(text: str, name: str, key: str, value: str) -> str:
    """The same file with one plain value set. Comments, order and line ends stay as they are."""
    before, lines, end = settings(text, name), split_lines(text), line_end(text)
    if before.get(key) == value:
        return text
    if (inner := inner_lines(lines)) is None:
        return f"---{end}{key}: {value}{end}---{end}{text}"
    line = rf"(?<![^\r\n])([\"']?{re.escape(key)}[\"']?[ \t]*:)[^\r\n]*?(?=[ \t]+#|[\r\n])"
    front = "".join(lines[inner.start : inner.stop])
    front, replaced = re.subn(line, lambda old: f"{old[1]} {value}", front, flags=re.I)
    if not replaced:
        front += f"{key}: {value}{end}"
    edited = "".join([*lines[: inner.start], front, *lines[inner.stop :]])
    try:
        if settings(edited, name) == before | {key: value}:
            return edited
    except ClewError:
        pass
    raise ClewError(
        f"{name}: clew cannot edit front matter that is laid out like this.", f"Set `{key}: {value}` there."
    )
