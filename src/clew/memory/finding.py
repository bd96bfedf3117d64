"""Finding a project's memory, and telling which layout it has."""

import os
import re
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import work_tree_around
from clew.memory import borrowing
from clew.memory.layout import GSD_FOLDER, GSD_STATE, ROLE_OF, SERENA, Layout, bare_name, names_in
from clew.memory.notes import date_in

_BANKS = (
    "memory-bank",
    "memory_bank",
    "memorybank",
    ".memory-bank",
    "cline_docs",
    "docs/memory-bank",
    *(f"{tool}/memory-bank" for tool in (".kilocode/rules", ".kilocode", ".clinerules", ".cursor", ".roo", ".github")),
)
_TOPIC_FOLDERS = ("memory", ".memory", "docs/memory", ".claude/memory", ".agents/memory", ".ai/memory")


def find(root: Path, agent: str = "") -> Layout | None:
    """The layout that a project has. Beside a bank or an index, a MEMORY.md is read as one more curated file."""
    own, origin = _in_folder(root), borrowing.origin_of(root)
    if origin and (theirs := _in_folder(origin)):
        is_the_same = own and (own.name, own.folder) == (theirs.name, theirs.folder)
        if not is_the_same and borrowing.borrowed(root, origin, theirs.paths):
            own = Layout(root, theirs.name, theirs.folder, "", theirs.log_folder)
    return own and own.seen_by(agent)


def _in_folder(root: Path) -> Layout | None:
    top = set(names_in(root))

    def listing(folder: str) -> list[str]:
        names = names_in(root / folder) if folder.partition("/")[0] in top else []
        return [name for name in names if name.lower().endswith(".md")]

    for folder in _BANKS:
        if any(ROLE_OF.get(bare_name(name), "index") != "index" for name in listing(folder)):
            return Layout(root, "bank", folder)
    if "MEMORY.md" in top and not (root / "memory/INDEX.md").exists():  # Spares listing years of logs.
        return Layout(root, "journal")
    names = listing("memory")
    if "INDEX.md" in names:
        return Layout(root, "index")
    if "MEMORY.md" in top or any(map(date_in, names)):
        return Layout(root, "journal")
    for folder in _TOPIC_FOLDERS:
        # A source package or a manual's chapter may be called memory too, and have a README or an architecture.md.
        names = listing(folder)
        roles = {ROLE_OF.get(bare_name(name)) for name in names}
        if roles & {"decision", "convention", "constraint", "lesson"} or {"INDEX.md", "MEMORY.md"} & set(names):
            return Layout(root, "index", folder)
    if ("memory" in top and any(map(date_in, listing("sessions")))) or any(map(date_in, listing("memory/sessions"))):
        return Layout(root, "index")
    return _of_another_tool(root, top, has_serenas=bool(listing(SERENA)))


def _of_another_tool(root: Path, top: set[str], *, has_serenas: bool) -> Layout | None:
    if has_serenas:
        return Layout(root, "index", SERENA)
    if ".planning" in top and (root / GSD_STATE).is_file():
        return Layout(root, "journal", GSD_FOLDER)
    return journal if "USER.md" in top and "USER.md" in (journal := Layout(root, "journal")).top_files else None


def require(root: Path, agent: str = "") -> Layout:
    """The project's layout. Raises ClewError if it has no memory."""
    if layout := find(root, agent):
        return layout
    fix = "Run `clew memory init`, or `clew memory bootstrap` to fill it too."
    raise ClewError(f"There is no memory in {root}.", fix)


def find_root(start: Path, top: Path | None = None) -> Path:
    """The nearest folder at or above `start` that has a memory. `top` is the repository's, if that is known.

    If the repository has none, this is its top folder. Outside a repository it is `start`.
    """
    if start == top:
        return start
    folders = [start, *start.parents]
    top = top or work_tree_around(start)
    if top is None:
        folders = [start, *(folder for folder in start.parents if Path.home() in folder.parents)]
    else:
        folders = folders[: folders.index(top) + 1]
    nearest: Layout | None = None
    for layout in filter(None, map(find, reversed(folders))):
        # From `docs/`, the project's own `docs/memory/` looks like the memory of a subproject.
        firsts = (os.path.relpath(layout.root / path, nearest.root) for path in layout.paths[:1]) if nearest else ()
        nearest = nearest if nearest and any(map(nearest.holds, firsts)) else layout
    return nearest.root if nearest else top or start


def agent_named(name: str | None) -> str:
    """The name that `--as` gives, or else the variable CLEW_AS. It is empty for the project's shared memory."""
    name = (os.environ.get("CLEW_AS", "") if name is None else name).strip().lower()
    if name and not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise ClewError(f"{name[:60]!r} cannot be the name of an agent.", "Use up to 40 letters, digits and hyphens.")
    return name
