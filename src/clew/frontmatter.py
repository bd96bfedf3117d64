"""Markdown files that open with YAML settings, as rules and skills do."""

import re
from typing import Any

from clew.errors import ClewError

_FRONT = re.compile(r"\A---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.S | re.M)


def body(text: str) -> str:
    return _FRONT.sub("", text, count=1).replace("\r\n", "\n").strip()


def settings(text: str, name: str) -> dict[str, Any]:
    if not (match := _FRONT.match(text)):
        return {}
    import yaml

    try:
        found = yaml.safe_load(match[1]) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{name}:{mark.line + 2 if mark else 1}: the front matter is not valid YAML."
        raise ClewError(cause, "Put quotes around any value that starts with `*` or holds a colon.") from None
    if not isinstance(found, dict):
        raise ClewError(f"{name}:2: the front matter must be `name: value` lines.")
    return {str(key).lower(): value for key, value in found.items()}
