"""The files of a memory, in any of the three layouts, and what each of them is for."""

import os
import re
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from clew.memory import borrowing
from clew.memory.notes import date_in

LAYOUTS = ("journal", "bank", "index")
CAP, TOPIC_CAP = 1_500, 5_000
"""The word limits of a file that is in every briefing, and of one that is read only when a task calls for it."""

SERENA, GSD_STATE, GSD_FOLDER = ".serena/memories", ".planning/STATE.md", ".planning/memory"
"""Other tools' memories. One is the project's memory if there is no other, and is briefed beside it if there is."""
_LONGEST_USER_FILE = 12_000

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
    "tool": "tools commands suggestedcommands",
    "preference": "preferences user",
    "architecture": "systempatterns architecture patterns codebasestructure projectstructure",
    "convention": "conventions projectconventions codestyle codestyleconventions"
    " codestyleandconventions styleandconventions",
    "decision": "decisions decisionlog",
    "entity": "entities",
    "lesson": "lessons lessonslearned learnings knownissues gotchas",
    "progress": "progress",
    "product": "productcontext product",
}
ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_RANK = {role: rank for rank, role in enumerate((*_ROLES, "topic"))}
_KIND_OF = {"tech": "fact", "product": "project", **dict.fromkeys(("soul", "memory", "index", "topic"), "note")}
_ON_DEMAND = {
    "journal": ("architecture", "convention", "decision", "entity", "product", "tech", "index", "topic"),
    "bank": ("entity", "product", "index", "topic"),
    "index": ("architecture", "convention", "decision", "entity", "product", "tech", "topic"),
}

# For each kind: the roles of the files that may hold it, best first, and the file to make if there is none.
_HOMES = {
    "journal": {"tool": "tool TOOLS.md", "": "memory MEMORY.md"},
    "bank": {
        "project": "project projectbrief.md",
        **dict.fromkeys(("state", "next", "blocker", "lesson", "dead-end"), "state activeContext.md"),
        **dict.fromkeys(("fact", "constraint", "tool"), "tech techContext.md"),
        **dict.fromkeys(("architecture", "decision", "convention", "entity"), "architecture systemPatterns.md"),
        "preference": "state activeContext.md",
        "log": "progress progress.md",
    },
    "index": {
        **{kind: f"{kind}s.md" for kind in ("decision", "convention", "constraint")},
        **dict.fromkeys(("state", "next", "blocker"), "state progress index INDEX.md"),
        "architecture": "architecture.md",
        "entity": "entities.md",
        "": "index INDEX.md",
    },
}


class File(NamedTuple):
    """A curated file: one that is edited to stay true, unlike a log, which is only added to."""

    path: str
    role: str
    always: bool
    """Whether every briefing includes it."""
    is_guest: bool = False
    """It is another tool's, and clew only reads it."""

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
        return self.role != "soul" and not self.is_template and not self.is_guest


class Layout:
    """The files of one memory, with paths relative to `root`. With `agent`, it is as that named agent sees it.

    They are listed once, so make a new Layout after changes.
    """

    def __init__(self, root: Path, name: str, folder: str = "", agent: str = "", log_folder: str = "") -> None:
        self.root, self.name, self.agent = root, name, agent
        self.folder = folder or ("memory-bank" if name == "bank" else "memory")
        # Some editors load everything under their rules folder into each prompt, so these stay out of it.
        beside = ".memory-" if "rules/" in self.folder else f"{self.folder}/"
        self._archive, self._agents = f"{beside}archive", f"{beside}agents"
        self.home = f"{self._agents}/{agent}" if agent else ""
        """The named agent's own folder."""
        self.archive = f"{self.home}/archive" if agent else self._archive
        self.retired = f"{self._archive}/retired.md"
        self.log_folder = log_folder or (_sessions(root, self.folder) if name == "index" else self.folder)
        self.shape = "journal" if agent else name
        """The layout in whose manner new entries are written."""

    def seen_by(self, agent: str) -> "Layout":
        return self if agent == self.agent else Layout(self.root, self.name, self.folder, agent, self.log_folder)

    @cached_property
    def origin(self) -> Path | None:
        return borrowing.origin_of(self.root)

    def on_disk(self, path: str) -> Path:
        """Where a file is, or would be written."""
        is_borrowed = self.origin and borrowing.borrowed(self.root, self.origin, [path])
        return (self.origin if self.origin and is_borrowed else self.root) / path

    @cached_property
    def paths(self) -> list[str]:
        """Every file of the memory: curated files, logs and archives, those of all named agents included."""
        own = self._files_in(self.root)
        if not self.origin:
            return own
        return own + borrowing.borrowed(self.root, self.origin, sorted({*self._files_in(self.origin)} - {*own}))

    def _files_in(self, root: Path) -> list[str]:
        top = [path for path in self.top_files if (root / path).is_file()]
        outer = [folder for folder in self.folders if not folder.startswith(f"{self.folder}/")]
        return top + [path for folder in outer for path in _markdown(str(root), folder)]

    @cached_property
    def curated(self) -> list[File]:
        return [file for file in self.everyones_curated if self.is_visible(file.path)]

    @cached_property
    def everyones_curated(self) -> list[File]:
        files = [self.file(path) for path in self.paths if not self.is_log(path) and not self.is_archive(path)]
        return sorted(files, key=lambda file: (_RANK[file.role], "readme" in file.path.lower(), file.path))

    @cached_property
    def logs(self) -> list[str]:
        """The project's, oldest first."""
        return self._logs_of("")

    @cached_property
    def own_logs(self) -> list[str]:
        """The named agent's."""
        return self._logs_of(self.agent) if self.agent else []

    def _logs_of(self, agent: str) -> list[str]:
        """Within a day the file that clew writes comes last, after `2031-05-04-0930-auth.md`."""
        days = {path: day for path in self.paths if (day := self._log_day(path)) and self.owner(path) == agent}
        return sorted(days, key=lambda path: (days[path], path.endswith(f"/{days[path]}.md"), path))

    def owner(self, path: str) -> str:
        """The named agent whose file this is. A folder with no MEMORY.md is only a topic that is called `agents`."""
        if not path.startswith(f"{self._agents}/"):
            return ""
        name = path[len(self._agents) + 1 :].partition("/")[0]
        return name if name == self.agent or f"{self._agents}/{name}/MEMORY.md" in self._path_set else ""

    @cached_property
    def _path_set(self) -> set[str]:
        return set(self.paths)

    def is_visible(self, path: str) -> bool:
        """Whether a briefing may draw on it, which it may not on another agent's own."""
        return self.owner(path) in ("", self.agent)

    def file(self, path: str) -> File:
        folder, _, name = path.rpartition("/")
        is_near = folder in ("", self.folder, SERENA, f"{self._agents}/{self.owner(path)}") or path == GSD_STATE
        role = ROLE_OF.get(bare_name(name), "topic") if is_near else "topic"
        if role == "memory" and folder == self.folder and self.name == "index":
            role = "index"
        if self.name == "bank" and bare_name(name) == "tasks":  # In a bank these are recipes, not open work.
            role = "topic"
        is_foreign = path in ("USER.md", GSD_STATE) or path.startswith(f"{SERENA}/")
        is_guest = is_foreign and path != self._main and not path.startswith(f"{self.folder}/")
        return File(path, role, role not in _ON_DEMAND[self.name], is_guest)

    def kind_in(self, path: str) -> str:
        """The kind of a file's entries, where nothing in it says otherwise."""
        return "log" if self.is_log(path) else "note" if self.is_archive(path) else self.file(path).kind

    def holds(self, path: str) -> bool:
        """Whether a path is part of the memory, or would be if it existed."""
        inside = path.lower().endswith(".md") and path.startswith(tuple(f"{folder}/" for folder in self.folders))
        return inside or path in self.top_files

    def is_archive(self, path: str) -> bool:
        if "archive/" not in path:
            return False
        return path.startswith((f"{self._archive}/", f"{self._agents}/{self.owner(path)}/archive/"))

    def is_log(self, path: str) -> bool:
        return bool(self._log_day(path))

    def log_for(self, day: date) -> str:
        return self.homes("log")[0] if self.shape == "bank" else f"{self.home or self.log_folder}/{day}.md"

    def homes(self, kind: str) -> list[str]:
        """The files in which a kind of entry may go, best first."""
        if self.agent or self._main == GSD_STATE:
            return [f"{self.home}/MEMORY.md" if self.agent else GSD_STATE]
        homes = _HOMES[self.name]
        *roles, name = (homes.get(kind) or homes[""]).split()
        own = [] if self.name == "journal" else [kind]
        found = [f.path for role in (*own, *roles) for f in self.curated if f.role == role and not f.is_guest]
        return found or [name if self.name == "journal" else f"{self.folder}/{name}"]

    @cached_property
    def index(self) -> str | None:
        """The file that lists the others, in the layout that has one."""
        listed = (file.path for file in self.curated if file.role == "index" and not file.is_guest)
        return next(listed, None) if self.name == "index" else None

    @cached_property
    def folders(self) -> list[str]:
        return list(dict.fromkeys((self.folder, self.log_folder, self._archive, self._agents, SERENA)))

    @cached_property
    def top_files(self) -> list[str]:
        """Those that may lie outside its folders."""
        about_the_user = ["USER.md"] if _describes_the_user(self.on_disk("USER.md")) else []
        return ["MEMORY.md", *(("TOOLS.md", "SOUL.md") if self.name == "journal" else ()), *about_the_user, GSD_STATE]

    @property
    def _main(self) -> str:
        return GSD_STATE if self.folder == GSD_FOLDER else "MEMORY.md"

    def _log_day(self, path: str) -> date | None:
        return None if self.is_archive(path) else date_in(path.rpartition("/")[2])


def _sessions(root: Path, folder: str) -> str:
    """The folder in which the `index` layout keeps its session logs."""
    if folder == SERENA:
        return f"{folder}/sessions"
    beside = f"{folder.rpartition('/')[0]}/sessions".lstrip("/")
    for candidate in (beside, f"{folder}/sessions", "sessions", "docs/sessions", ".sessions", folder):
        if any(name.endswith(".md") and date_in(name) for name in names_in(root / candidate)):
            return candidate
    # An application's own `sessions` package is no place for notes.
    code = any(not name.startswith(".") and not name.endswith(".md") for name in names_in(root / beside))
    return f"{folder}/sessions" if code or (root / folder / "sessions").is_dir() else beside


def _describes_the_user(file: Path) -> bool:
    """A USER.md may as well be the product's manual, which is longer, or says so in its title."""
    if not file.is_file() or file.stat().st_size > _LONGEST_USER_FILE:
        return False
    title = file.read_bytes().lstrip().partition(b"\n")[0]
    return not re.search(rb"(?i)guide|manual|documentation|docs\b|handbook|\bapi\b|model|module", title)


def bare_name(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower().removesuffix(".md"))


def names_in(folder: Path) -> list[str]:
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
