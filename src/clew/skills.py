"""Skills: a folder with a SKILL.md, and reference files beside it."""

from pathlib import Path
from typing import NamedTuple

from clew import frontmatter
from clew.errors import ClewError
from clew.files import read_text

FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills", ".gemini/skills", ".opencode/skills")


class Skill(NamedTuple):
    folder: str
    text: str
    references: list[str]


def find(root: Path, name: str) -> Skill:
    for folder in (f"{parent}/{name}" for parent in FOLDERS):
        if (main := root / folder / "SKILL.md").is_file():
            others = sorted(path for path in main.parent.rglob("*") if path.is_file() and path != main)
            return Skill(
                folder, frontmatter.body(read_text(main)), [path.relative_to(root).as_posix() for path in others]
            )
    known = sorted({path.parent.name for parent in FOLDERS for path in (root / parent).glob("*/SKILL.md")})
    fix = f"Write {FOLDERS[0]}/{name}/SKILL.md" + (f", or use one of: {', '.join(known)}." if known else ".")
    raise ClewError(f"There is no skill called `{name}`.", fix)


def owner(path: str) -> str | None:
    """The name of the skill that a file belongs to."""
    parent = next((parent for parent in FOLDERS if path.startswith(f"{parent}/")), None)
    return path[len(parent) + 1 :].partition("/")[0] if parent else None
