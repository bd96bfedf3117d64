"""What git knows about entries: when each was written, and by which iteration."""

import os
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError
from clew.git import Repo
from clew.memory.draft import Draft
from clew.memory.layout import Layout
from clew.memory.notes import Entry, essence
from clew.memory.retiring import holding, not_found
from clew.secrets import mask
from clew.text import one_line

_TRAILERS = ("Clew-Plan", "Clew-Iteration", "Clew-Action")
_MOST = 10
_LONGEST = 1_000
_BLAMED = rb"(?m)^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:.*\n){2}author-time (\d+)"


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


class _Written(NamedTuple):
    commit: str
    day: date


def repository(root: Path) -> Repo | None:
    """The repository that holds a memory, with paths taken from the memory's root."""
    try:
        repo = Repo.find(root)
    except ClewError:
        return None
    return Repo(root, repo.git_dir, repo.common_dir) if repo else None


def origins(layout: Layout, text: str) -> list[Origin]:
    draft = Draft(layout)
    paths = [*(file.path for file in layout.curated), *filter(layout.is_archive, layout.paths), *layout.logs]
    distinct: dict[str, Entry] = {}
    for entry in sorted(holding(draft, text, paths), key=lambda entry: entry.kind in ("log", "session")):
        distinct.setdefault(essence(entry.text), entry)
    if not distinct:
        raise not_found(text)
    repo = repository(layout.root)
    return [_origin(repo, layout, entry) for entry in list(distinct.values())[:_MOST]]


def _origin(repo: Repo | None, layout: Layout, entry: Entry) -> Origin:
    """The first commit with the entry's words, wherever in the memory they were: archiving is not teaching."""
    written = str(entry.day) if entry.day else None
    origin = Origin(entry.path, entry.start + 1, one_line(mask(entry.body, wary=True)), written)
    if not repo or not repo.resolve("HEAD"):
        return origin
    fields = ["%as", "%h", "%s", "%an", *(f"%(trailers:key={key},valueonly,separator=%x2C)" for key in _TRAILERS)]
    places = dict.fromkeys((entry.path, "MEMORY.md", "TOOLS.md", layout.folder, layout.log_folder, layout.archive))
    words = entry.body.partition("\n")[0]
    literal = re.sub(r"[\\.\[(){*+?^$|]", r"\\\g<0>", words[:_LONGEST])
    # The whole line must match: an older, longer entry may hold the same words.
    ending = "[[:space:]]*(<!--.*)?$" if len(words) <= _LONGEST else ""
    questions = (
        (f"-G^[-*+0-9:.)[:blank:]]*{literal}{ending}", "--", *places),
        # Git may ignore the memory, but an iteration's report is in its commit's message.
        ("-E", "--all-match", "--grep=^Clew-Iteration:", f"--grep=^([[:alpha:] ]+: )?{literal}{ending}"),
    )
    answers = (repo.names("log", "-z", "--reverse", f"--format={'%x1f'.join(fields)}", *asked) for asked in questions)
    commits = next(filter(None, answers), None)
    if not commits:
        return origin
    day, *rest = (one_line(mask(field)) or None for field in commits[0].split("\x1f")[: len(fields)])
    return Origin(origin.path, origin.line, origin.text, origin.date if entry.filed else day, *rest)


def changed_since(
    root: Path, cited: Sequence[tuple[Entry, int, str]], depth: int | None
) -> list[tuple[Entry, int, str]]:
    """Of these entries, lines and paths, those whose file is no longer as it was when the line was written."""
    if not (repo := repository(root)):
        return []
    written = _written(repo, [(entry, line) for entry, line, _ in cited], depth)
    cited = [(entry, line, path) for entry, line, path in cited if (entry.path, line) in written]
    asked = "".join(f"{written[e.path, line].commit}:./{path}\nHEAD:./{path}\n" for e, line, path in cited)
    blobs = repo.attempt("cat-file", "--batch-check", stdin=os.fsencode(asked)).stdout.splitlines() if cited else []
    pairs = zip(cited, blobs[::2], blobs[1::2], strict=False)
    return [item for item, then, now in pairs if then != now and b" blob " in then and b" blob " in now]


def days_written(root: Path, entries: Sequence[Entry], depth: int | None) -> dict[Entry, date]:
    repo = repository(root)
    written = _written(repo, [(entry, entry.start + 1) for entry in entries], depth) if repo else {}
    return {entry: found.day for entry in entries if (found := written.get((entry.path, entry.start + 1)))}


def _written(repo: Repo, lines: Sequence[tuple[Entry, int]], depth: int | None) -> dict[tuple[str, int], _Written]:
    """When each line was last changed, or `depth` commits ago if that is later. Uncommitted edits have no answer."""
    horizon = repo.resolve(f"HEAD~{depth}") if depth else None
    written: dict[tuple[str, int], _Written] = {}
    untracked = []
    for path in sorted({entry.path for entry, _ in lines}):
        own = [(entry, line) for entry, line in lines if entry.path == path]
        ranges = [f"-L{line},{line}" for line in {line for _, line in own}] + ([f"^{horizon}"] if horizon else [])
        blame = repo.attempt("blame", "--line-porcelain", "-w", "-M", *ranges, "--", os.path.realpath(repo.root / path))
        untracked += own if blame.returncode else []
        for commit, line, at in re.findall(_BLAMED, blame.stdout):
            if commit.strip(b"0"):
                written[path, int(line)] = _Written(commit.decode(), date.fromtimestamp(int(at)))
    return written | (_by_date(repo, untracked, depth) if untracked else {})


def _by_date(repo: Repo, lines: Sequence[tuple[Entry, int]], depth: int | None) -> dict[tuple[str, int], _Written]:
    """For a file that git does not track: the last commit before the entry's day ended and the file was saved."""
    log = repo.attempt("log", "--first-parent", f"--max-count={depth or -1}", "--format=%H %ct").stdout.decode().split()
    commits = list(zip(log[::2], map(int, log[1::2]), strict=True))
    written = {}
    for entry, line in lines:
        latest = (repo.root / entry.path).stat().st_mtime
        latest = min(latest, datetime.combine(entry.day, time.max).timestamp()) if entry.day else latest
        if commit := next((commit for commit, at in commits if at <= latest), None):
            written[entry.path, line] = _Written(commit, date.fromtimestamp(latest))
    return written
