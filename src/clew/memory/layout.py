"""Finding a project's memory, in any of the three layouts, and knowing what each of its files is for."""

import os
import re
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.memory.notes import date_in

LAYOUTS = ("journal", "bank", "index")
CAP, TOPIC_CAP = 1_500, 5_000
"""The word limits of a file that is in every briefing, and of one that is read only when a task calls for it."""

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

# A file's role, by its name in lower case with no separators. A briefing holds them in this order.
_ROLES = {
    "soul": "soul",
    "memory": "memory",
    "index": "index readme",
    "project": "projectbrief brief project projectoverview",
    "state": "activecontext context current currentstate state status tasks todo",
    "blocker": "blockers",
    "constraint": "constraints",
    "tech": "techcontext technicalcontext tech techstack",
    "tool": "tools commands",
    "preference": "preferences user",
    "architecture": "systempatterns architecture patterns",
    "convention": "conventions projectconventions",
    "decision": "decisions decisionlog",
    "lesson": "lessons lessonslearned learnings knownissues gotchas",
    "progress": "progress",
    "product": "productcontext product",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_RANK = {role: rank for rank, role in enumerate((*_ROLES, "topic"))}
_KIND_OF = {"tech": "fact", "product": "project", **dict.fromkeys(("soul", "memory", "index", "topic"), "note")}
_ON_DEMAND = {
    "journal": ("architecture", "convention", "decision", "product", "tech", "index", "topic"),
    "bank": ("product", "index", "topic"),
    "index": ("architecture", "convention", "decision", "product", "tech", "topic"),
}

# For each kind: the roles of the files that may hold it, best first, and the file to make if there is none.
_HOMES = {
    "journal": {"tool": "tool TOOLS.md", "": "memory MEMORY.md"},
    "bank": {
        "project": "project projectbrief.md",
        **dict.fromkeys(("state", "next", "blocker", "lesson", "dead-end"), "state activeContext.md"),
        **dict.fromkeys(("fact", "constraint", "tool"), "tech techContext.md"),
        **dict.fromkeys(("architecture", "decision", "convention"), "architecture systemPatterns.md"),
        "preference": "state activeContext.md",
        "log": "progress progress.md",
    },
    "index": {
        **{kind: f"{kind}s.md" for kind in ("decision", "convention", "constraint")},
        **dict.fromkeys(("state", "next", "blocker"), "state progress index INDEX.md"),
        "architecture": "architecture.md",
        "": "index INDEX.md",
    },
}


class File(NamedTuple):
    """A curated file: one that is edited to stay true, unlike a log, which is only added to."""

    path: str
    role: str
    always: bool
    """Whether every briefing includes it."""

    @property
    def kind(self) -> str:
        return _KIND_OF.get(self.role, self.role)

    @property
    def cap(self) -> int:
        return CAP if self.always else TOPIC_CAP

    @property
    def is_template(self) -> bool:
        return "/_" in self.path

    @property
    def is_prunable(self) -> bool:
        """Whether `clew memory curate` may change it. SOUL.md says who the agent is, which an agent should not edit."""
        return self.role != "soul" and not self.is_template


class Layout:
    """The files of one memory, with paths relative to `root`.

    They are listed once, so make a new Layout after changes.
    """

    def __init__(self, root: Path, name: str, folder: str = "") -> None:
        self.root, self.name = root, name
        self.folder = folder or ("memory-bank" if name == "bank" else "memory")
        # Some editors load everything under their rules folder into each prompt, so the archive stays out of it.
        self.archive = ".memory-archive" if "rules/" in self.folder else f"{self.folder}/archive"
        self.retired = f"{self.archive}/retired.md"
        self.log_folder = _sessions(root, self.folder) if name == "index" else self.folder

    @cached_property
    def paths(self) -> list[str]:
        """Every file of the memory: curated files, logs and archives."""
        top = [name for name in _names(self.root) if self._is_top_file(name) and (self.root / name).is_file()]
        outer = [folder for folder in self._folders if not folder.startswith(f"{self.folder}/")]
        return top + [path for folder in outer for path in _markdown(str(self.root), folder)]

    @cached_property
    def curated(self) -> list[File]:
        files = [self.file(path) for path in self.paths if not self.is_log(path) and not self.is_archive(path)]
        return sorted(files, key=lambda file: (_RANK[file.role], "readme" in file.path.lower(), file.path))

    @cached_property
    def logs(self) -> list[str]:
        """Oldest first. Within a day the file that clew writes comes last, after `2031-05-04-0930-auth.md`."""
        days = {path: day for path in self.paths if (day := self._log_day(path))}
        return sorted(days, key=lambda path: (days[path], path.endswith(f"/{days[path]}.md"), path))

    def file(self, path: str) -> File:
        folder, _, name = path.rpartition("/")
        role = _ROLE_OF.get(_bare(name), "topic") if folder in ("", self.folder) else "topic"
        if role == "memory" and folder and self.name == "index":
            role = "index"
        if self.name == "bank" and _bare(name) == "tasks":  # In a bank these are recipes, not open work.
            role = "topic"
        return File(path, role, role not in _ON_DEMAND[self.name])

    def kind_in(self, path: str) -> str:
        """The kind of a file's entries, where nothing in it says otherwise."""
        return "log" if self.is_log(path) else "note" if self.is_archive(path) else self.file(path).kind

    def holds(self, path: str) -> bool:
        """Whether a path is part of the memory, or would be if it existed."""
        inside = path.lower().endswith(".md") and path.startswith(tuple(f"{folder}/" for folder in self._folders))
        return inside or self._is_top_file(path)

    def is_archive(self, path: str) -> bool:
        return path.startswith(f"{self.archive}/")

    def is_log(self, path: str) -> bool:
        return bool(self._log_day(path))

    def log_for(self, day: date) -> str:
        return self.homes("log")[0] if self.name == "bank" else f"{self.log_folder}/{day}.md"

    def homes(self, kind: str) -> list[str]:
        """The files in which a kind of entry may go, best first."""
        homes = _HOMES[self.name]
        *roles, name = (homes.get(kind) or homes[""]).split()
        own = [] if self.name == "journal" else [kind]
        found = [file.path for role in (*own, *roles) for file in self.curated if file.role == role]
        return found or [name if self.name == "journal" else f"{self.folder}/{name}"]

    @cached_property
    def index(self) -> str | None:
        """The file that lists the others, in the layout that has one."""
        listed = (file.path for file in self.curated if file.role == "index")
        return next(listed, None) if self.name == "index" else None

    @cached_property
    def _folders(self) -> list[str]:
        return list(dict.fromkeys((self.folder, self.log_folder, self.archive)))

    def _is_top_file(self, path: str) -> bool:
        return path == "MEMORY.md" or (self.name == "journal" and path in ("TOOLS.md", "SOUL.md"))

    def _log_day(self, path: str) -> date | None:
        return None if self.is_archive(path) else date_in(path.rpartition("/")[2])


def find(root: Path) -> Layout | None:
    """The layout that a project has. Beside a bank or an index, a MEMORY.md is read as one more curated file."""
    top = set(_names(root))

    def listing(folder: str) -> list[str]:
        names = _names(root / folder) if folder.partition("/")[0] in top else []
        return [name for name in names if name.lower().endswith(".md")]

    for folder in _BANKS:
        if any(_ROLE_OF.get(_bare(name), "index") != "index" for name in listing(folder)):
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
        roles = {_ROLE_OF.get(_bare(name)) for name in names}
        if roles & {"decision", "convention", "constraint", "lesson"} or {"INDEX.md", "MEMORY.md"} & set(names):
            return Layout(root, "index", folder)
    if ("memory" in top and any(map(date_in, listing("sessions")))) or any(map(date_in, listing("memory/sessions"))):
        return Layout(root, "index")
    return None


def require(root: Path) -> Layout:
    """The project's layout. Raises ClewError if it has no memory."""
    if layout := find(root):
        return layout
    raise ClewError(
        f"There is no memory in {root}.", "Run `clew memory init`, or `clew memory bootstrap` to fill it too."
    )


def find_root(start: Path) -> Path:
    """The nearest folder at or above `start` that has a memory.

    If the repository has none, this is its top folder. Outside a repository it is `start`.
    """
    folders = [start, *start.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), None)
    if top is None:
        own = [start, *(folder for folder in start.parents if Path.home() in folder.parents)]
        return next(filter(find, own), start)
    return next(filter(find, folders[: top + 1]), folders[top])


def _sessions(root: Path, folder: str) -> str:
    """The folder in which the `index` layout keeps its session logs."""
    beside = f"{folder.rpartition('/')[0]}/sessions".lstrip("/")
    for candidate in (beside, f"{folder}/sessions", "sessions", "docs/sessions", ".sessions", folder):
        if any(name.endswith(".md") and date_in(name) for name in _names(root / candidate)):
            return candidate
    # An application's own `sessions` package is no place for notes.
    code = any(not name.startswith(".") and not name.endswith(".md") for name in _names(root / beside))
    return f"{folder}/sessions" if code or (root / folder / "sessions").is_dir() else beside


def _bare(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower().removesuffix(".md"))


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _markdown(root: str, folder: str) -> list[str]:
    try:
        with os.scandir(f"{root}/{folder}") as listing:
            items = [item for item in listing if item.name[0] != "." and item.name != "node_modules"]
    except OSError:
        return []
    found = [f"{folder}/{item.name}" for item in items if item.name.endswith((".md", ".MD")) and item.is_file()]
    for item in items if len(found) < len(items) else ():
        found += _markdown(root, f"{folder}/{item.name}") if item.is_dir(follow_symlinks=False) else ()
    return found
