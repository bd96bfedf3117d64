"""Reading the settings of an agent's CLI, and adding clew's own to them for one call."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|$)', re.S)


def read(file: Path) -> Any:
    """Read a file of JSON with comments. None if it is missing or invalid, which is for the CLI to complain of."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        return json.loads(_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text))
    return None


def merged(weaker: Any, stronger: Any) -> Any:
    """Tables are merged and lists are joined. The keys of `stronger` come last, as some CLIs take the last match."""
    if isinstance(weaker, list) and isinstance(stronger, list):
        return [*weaker, *stronger]
    if not (isinstance(weaker, dict) and isinstance(stronger, dict)):
        return stronger
    kept = {key: value for key, value in weaker.items() if key not in stronger}
    return kept | {key: merged(weaker.get(key), value) for key, value in stronger.items()}
