"""Markdown files that open with YAML settings, as rules and skills do."""

import re
from collections.abc import Mapping
from typing import Any

from clew.errors import ClewError

_FRONT = re.compile(r"\A\s*---[ \t]*(?:\r\n|\r|\n)(.*?)(?<=[\r\n])---[ \t]*(?:\r\n|\r|\n|\Z)", re.S)
_UNCLOSED = re.compile(r"\A\s*---[ \t]*[\r\n]+[\w-]+:")


def body(text: str) -> str:
    return re.sub(r"\r\n?", "\n", _FRONT.sub("", text, count=1)).strip()


def settings(text: str, name: str) -> dict[str, Any]:
    """Every value is text or a list of it, so that the keyword `no` or `3.10` stays as it was written."""
    if not (match := _FRONT.match(text)):
        if _UNCLOSED.match(text):
            raise ClewError(f"{name}:1: the front matter is not closed.", "End it with a line of `---`.")
        return {}
    import yaml

    try:
        found = yaml.load(match[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{name}:{mark.line + 2 if mark else 1}: the front matter is not valid YAML."
        raise ClewError(cause, "Put quotes around any value that starts with `*` or holds a colon.") from None
    if not isinstance(found, dict):
        raise ClewError(f"{name}:2: the front matter must be `name: value` lines.")
    return {str(key).lower(): value for key, value in found.items() if value not in ("null", "~")}


def listed(value: object) -> tuple[str, ...]:
    """A setting that is a list, or text with commas."""
    items = value if isinstance(value, list) else re.split(r",(?![^{]*\})", str(value or ""))
    return tuple(text for item in items if (text := str(item).strip()))


def render(values: Mapping[str, object], text: str) -> str:
    """Empty values are left out."""
    import yaml

    kept = {key: value for key, value in values.items() if value}
    return f"---\n{yaml.safe_dump(kept, sort_keys=False, allow_unicode=True, width=10_000)}---\n{text}\n"


def with_setting(text: str, name: str, key: str, value: str) -> str:
    """The same file with one plain value set. Comments, order and line ends stay as they are."""
    before, match = settings(text, name), _FRONT.match(text)
    if before.get(key) == value:
        return text
    found = re.search(r"\r\n|\r|\n", text)
    end = found[0] if found else "\n"
    if not match:
        return f"---{end}{key}: {value}{end}---{end}{text}"
    line = rf"(?<![^\r\n])([\"']?{re.escape(key)}[\"']?[ \t]*:)[^\r\n]*?(?=[ \t]+#|[\r\n])"
    front, replaced = re.subn(line, lambda old: f"{old[1]} {value}", match[1], flags=re.I)
    edited = text[: match.start(1)] + front + ("" if replaced else f"{key}: {value}{end}") + text[match.end(1) :]
    try:
        if settings(edited, name) == before | {key: value}:
            return edited
    except ClewError:
        pass
    raise ClewError(
        f"{name}: clew cannot edit front matter that is laid out like this.", f"Set `{key}: {value}` there."
    )
