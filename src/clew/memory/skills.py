"""Skills: a folder with a SKILL.md, and reference files beside it."""

import os
from pathlib import Path
from typing import NamedTuple

from clew.base import frontmatter
from clew.base.errors import ClewError
from clew.base.files import read_text

FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills", ".gemini/skills", ".opencode/skills")
_GENERATED = ("__pycache__", "node_modules")


class Skill(NamedTuple):
    folder: str
    text: str
    references: list[str]


def find(root: Path, name: str) -> Skill:
    for folder in (f"{parent}/{name}" for parent in FOLDERS):
        if (main := root / folder / "SKILL.md").is_file():
            return Skill(folder, frontmatter.body(read_text(main)), [f"{folder}/{path}" for path in _references(main)])
    known = sorted({path.parent.name for parent in FOLDERS for path in (root / parent).glob("*/SKILL.md")})
    fix = f"Write {FOLDERS[0]}/{name}/SKILL.md" + (f", or use one of: {', '.join(known)}." if known else ".")
    raise ClewError(f"There is no skill called `{name}`.", fix)


def _references(main: Path) -> list[str]:
    """A skill's other files, without those that its scripts install or generate, which would flood a prompt."""
    found = []
    for parent, folders, files in os.walk(main.parent):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _GENERATED]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path.relative_to(main.parent).as_posix() for path in found if path != main)


def owner(path: str) -> str | None:
    """The name of the skill that a file belongs to."""
    parent = next((parent for parent in FOLDERS if path.startswith(f"{parent}/")), None)
    name, _, rest = path[len(parent) + 1 :].partition("/") if parent else ("", "", "")
    return name if rest else None
