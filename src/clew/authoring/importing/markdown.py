"""Markdown whose tasks are not boxes: Cursor's todos, GSD's XML, or numbered headings."""

import re
import shlex
from pathlib import Path
from typing import Any

from clew.authoring.importing import formats, gsd, headings
from clew.authoring.importing.model import draft_instead
from clew.base.errors import ClewError
from clew.base.markdown import BOX_LINE, front_matter_length
from clew.base.text import split_lines
from clew.plan import PlanFile

_TODOS = re.compile(r"\s*(?:- )?todos:\s*(?:$|\[\s*\{)")


def read(text: str, path: Path, notes: list[str]) -> dict[str, Any]:
    lines = [f"{line.rstrip()}\n" for line in split_lines(text)]
    top = front_matter_length(lines)
    if any(map(_TODOS.match, lines[:top])):
        if any(map(BOX_LINE.match, lines[top:])):
            notes.append("The boxes below the front matter are kept as text. Only the todos became actions.")
        front = formats.parse("".join(lines[: top - 1]), path, ".yaml")
        return {**(front if isinstance(front, dict) else {}), "the plan as it was written": "".join(lines[top:])}
    if found := gsd.read("".join(lines), path, notes):
        return found
    if PlanFile(text, str(path)).outline.boxes:
        cause = f"{path} is markdown with boxes, which needs no import."
        raise ClewError(cause, f"Run it as it is: clew run {shlex.quote(str(path))}")
    if found := headings.read(lines, path, notes):
        return found
    raise ClewError(f"{path} has no boxes, todos, XML tasks or numbered steps to convert.", draft_instead(path))
