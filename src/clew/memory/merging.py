"""Having git keep both sides when two branches have added to the same memory file."""

import re
from contextlib import suppress
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.memory import borrowing
from clew.memory.layout import SERENA, Layout

FILE = ".gitattributes"
_COMMENT = "# A merge keeps what each branch has added to the project's memory."
_RULE = re.compile(rb"/\S*\.md merge=union")


def arrange(layout: Layout) -> bool:
    """Put the rules where they are committed, so that they hold in every clone. Returns whether any was missing."""
    return bool(borrowing.git_folders(layout.root)) and _add(layout.root / FILE, _rules(layout, ""))


def arrange_locally(layout: Layout) -> list[str]:
    """Put them in this clone's own attributes, if none are committed. The first time, this returns a remark on that."""
    if not (folders := borrowing.git_folders(layout.root)):
        return []
    top, _, shared = folders
    prefix = "".join(f"/{part}" for part in layout.root.relative_to(top).parts)
    with suppress(ClewError, OSError):  # A sandbox may not let an agent write there.
        is_committed = _COMMENT.encode() in _content(layout.root / FILE)
        if not is_committed and _add(shared / "info" / "attributes", _rules(layout, prefix)):
            return ["In this clone, git will now merge two branches' memory. For every clone, run: clew memory init"]
    return []


def only_adds_rules(before: bytes, after: bytes) -> bool:
    """Whether this change to an attributes file is no more than `arrange` makes."""
    added = filter(None, after.removeprefix(before).splitlines())
    return after.startswith(before) and all(line == _COMMENT.encode() or _RULE.fullmatch(line) for line in added)


def _rules(layout: Layout, prefix: str) -> list[str]:
    """Another tool's files are left out, unless they are the memory that clew writes in."""
    homes = {path for kind in ("fact", "tool") for path in layout.seen_by("").homes(kind)}
    files = [path for path in layout.top_files if path in homes]
    outer = (folder for folder in layout.folders if not folder.startswith(f"{layout.folder}/"))
    patterns = [*files, *(f"{folder}/**/*.md" for folder in outer if folder != SERENA or layout.folder == SERENA)]
    escaped = re.sub(r"[\s*?\[\\]", "?", prefix)  # A space would end the pattern.
    return [f"{escaped}/{pattern} merge=union" for pattern in patterns]


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _add(file: Path, rules: list[str]) -> bool:
    old = _content(file)
    present = {line.strip() for line in old.splitlines()}
    new = [line for line in (rule.encode(errors="replace") for rule in (_COMMENT, *rules)) if line not in present]
    if new:
        end = b"\r\n" if b"\r\n" in old else b"\n"
        write_atomic(
            file, old + (end if old and not old.endswith(b"\n") else b"") + b"".join(line + end for line in new)
        )
    return bool(new)
