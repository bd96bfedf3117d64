"""What git knows about entries: when each was written, and by which iteration."""

import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError
from clew.git import Repo
from clew.memory.draft import Draft
from clew.memory.layout import Layout
from clew.memory.notes import Entry, essence
from clew.memory.retiring import holding
from clew.secrets import mask
from clew.text import one_line

_TRAILERS = ("Clew-Plan", "Clew-Iteration", "Clew-Action")
_MOST = 10


class Origin(NamedTuple):
    path: str
    line: int
    text: str
    date: str | None
    commit: str | None = None
    subject: str | None = None
    author: str | None = None
    plan: str | None = None
    iteration: str | None = None
    action: str | None = None


class Written(NamedTuple):
    commit: str
    day: date


def repository(root: Path) -> Repo | None:
    """The repository that holds a memory, if it has commits, with paths taken from the memory's root."""
    try:
        repo = Repo.find(root)
    except ClewError:
        return None
    return Repo(root, repo.git_dir, repo.common_dir) if repo and repo.resolve("HEAD") else None


def origins(layout: Layout, text: str) -> list[Origin]:
    draft = Draft(layout)
    paths = [*(file.path for file in layout.curated), *filter(layout.is_archive, layout.paths), *layout.logs]
    distinct: dict[str, Entry] = {}
    for entry in sorted(holding(draft, text, paths), key=lambda entry: entry.kind in ("log", "session")):
        distinct.setdefault(essence(entry.text), entry)
    if not distinct:
        raise ClewError(f'No entry holds "{one_line(text, 80)}".', "Find its words with: clew memory search")
    repo = repository(layout.root)
    return [_origin(repo, layout, entry) for entry in list(distinct.values())[:_MOST]]


def _origin(repo: Repo | None, layout: Layout, entry: Entry) -> Origin:
    """The first commit with the entry's words, wherever in the memory they were: archiving is not teaching."""
    written = str(entry.day) if entry.day else None
    origin = Origin(entry.path, entry.start + 1, one_line(mask(entry.body, wary=True)), written)
    if not repo:
        return origin
    fields = ["%as", "%h", "%s", "%an", *(f"%(trailers:key={key},valueonly,separator=%x2C)" for key in _TRAILERS)]
    places = dict.fromkeys((entry.path, "MEMORY.md", "TOOLS.md", layout.folder, layout.log_folder, layout.archive))
    words = entry.body.partition("\n")[0][:1_000]
    commits = repo.names("log", "-z", "--reverse", f"--format={'%x1f'.join(fields)}", f"-S{words}", "--", *places)
    if not commits:
        return origin
    day, *rest = (one_line(mask(field)) or None for field in commits[0].split("\x1f")[: len(fields)])
    return Origin(origin.path, origin.line, origin.text, origin.date if entry.filed else day, *rest)


def blame(repo: Repo | None, path: str) -> dict[int, Written]:
    """The commit that last changed each line, by number. Lines that are not committed yet have none."""
    if not repo:
        return {}
    output = repo.attempt("blame", "--line-porcelain", "-w", "-M", "--", path).stdout.decode(errors="replace")
    found = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:.*\n){2}author-time (\d+)", output)
    return {int(line): Written(commit, date.fromtimestamp(int(at))) for commit, line, at in found if commit.strip("0")}


def changed_since(repo: Repo | None, commit: str, path: str) -> str | None:
    """The latest commit to change a file after another commit, unless the file is back as it was."""
    if not repo or not repo.attempt("diff", "--quiet", "-w", "--diff-filter=M", commit, "HEAD", "--", path).returncode:
        return None
    return repo.git("log", "-1", "--format=%h on %as", f"{commit}..HEAD", "--", path) or None
