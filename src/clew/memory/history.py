"""When each memory entry was written, and by which commit and iteration."""

import os
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.base.text import one_line
from clew.memory.borrowing import origin_of
from clew.memory.draft import MemoryDraft
from clew.memory.layout import Layout
from clew.memory.notes import Entry, normalized
from clew.memory.retiring import entries_containing, not_found
from clew.repo.git import Repo, history

_MAX_ORIGINS = 10
_MAX_SEARCH_CHARACTERS = 1_000


class Origin(NamedTuple):
    """An entry, and the commit that first added it. `clew memory why` prints this."""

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
    """When a line of the memory was written."""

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
    """The origin of each entry that contains `text`."""
    draft = MemoryDraft(layout)
    paths = [*(file.path for file in layout.curated), *filter(layout.is_archive, layout.paths), *layout.logs]
    distinct: dict[str, Entry] = {}
    for entry in sorted(entries_containing(draft, text, paths), key=lambda entry: entry.kind in ("log", "session")):
        distinct.setdefault(normalized(entry.text), entry)
    if not distinct:
        raise not_found(text)
    repo = repository(layout.root)
    return [_origin(repo, layout, entry) for entry in list(distinct.values())[:_MAX_ORIGINS]]


def _origin(repo: Repo | None, layout: Layout, entry: Entry) -> Origin:
    written = str(entry.day) if entry.day else None
    origin = Origin(entry.path, entry.start + 1, one_line(mask(entry.body, wary=True)), written)
    if not (repo and (commit := _first_commit(repo, layout, entry))):
        return origin

    def shown(text: str) -> str | None:
        return one_line(mask(text)) or None

    return origin._replace(
        date=origin.date if entry.filed else commit.author_date,
        commit=repo.git("rev-parse", "--short", commit.id),
        subject=shown(commit.subject),
        author=shown(commit.author),
        plan=shown(commit.trailers.get("Plan", "")),
        iteration=shown(commit.trailers.get("Iteration", "")),
        action=shown(commit.trailers.get("Action", "")),
    )


def _first_commit(repo: Repo, layout: Layout, entry: Entry) -> history.Commit | None:
    """The first commit with the entry's words in any memory file, so that a move to the archive does not count."""
    places = dict.fromkeys((entry.path, "MEMORY.md", "TOOLS.md", layout.folder, layout.log_folder, layout.archive))
    words = entry.body.partition("\n")[0]
    literal = re.sub(r"[\\.\[(){*+?^$|]", r"\\\g<0>", words[:_MAX_SEARCH_CHARACTERS])
    # The whole line must match: an older, longer entry may hold the same words.
    ending = "[[:space:]]*(<!--.*)?$" if len(words) <= _MAX_SEARCH_CHARACTERS else ""
    in_files = (f"-G^[-*+0-9:.)[:blank:]]*{literal}{ending}", "--", *places)
    # Git may ignore the memory's files, but an iteration's report is also in its commit message.
    in_messages = ("-E", "--all-match", "--grep=^Clew-Iteration:", f"--grep=^([[:alpha:] ]+: )?{literal}{ending}")
    found = (commit for search in (in_files, in_messages) for commit in history.commits(repo, "--reverse", *search))
    return next(found, None)


def changed_since(
    root: Path, cited: Sequence[tuple[Entry, int, str]], depth: int | None
) -> list[tuple[Entry, int, str]]:
    """Each item is an entry, a line of it, and a path that the line cites. Returns those whose file changed later."""
    if not (repo := repository(root)):
        return []
    written = _written(repo, [(entry, line) for entry, line, _ in cited], depth)
    cited = [(entry, line, path) for entry, line, path in cited if (entry.path, line) in written]
    since = ((entry.confirmed[1] or written[entry.path, line].commit, path) for entry, line, path in cited)
    asked = "".join(f"{commit}:./{path}\nHEAD:./{path}\n" for commit, path in since)
    blobs = repo.attempt("cat-file", "--batch-check", stdin=os.fsencode(asked)).stdout.splitlines() if cited else []
    pairs = zip(cited, blobs[::2], blobs[1::2], strict=False)
    return [item for item, then, now in pairs if then != now and b" blob " in then and b" blob " in now]


def days_written(root: Path, entries: Sequence[Entry]) -> dict[Entry, date]:
    """The day on which each entry was written, for those that git can date."""
    repo = repository(root)
    lines = {entry: range(entry.start + 1, entry.end + 1) for entry in entries}
    written = _written(repo, [(entry, line) for entry in entries for line in lines[entry]], None) if repo else {}
    days = {entry: [written.get((entry.path, line)) for line in lines[entry]] for entry in entries}
    return {entry: max(each.day for each in found if each) for entry, found in days.items() if all(found)}


def _written(repo: Repo, lines: Sequence[tuple[Entry, int]], depth: int | None) -> dict[tuple[str, int], _Written]:
    """When each line was last changed, or `depth` commits ago if that is later. Uncommitted edits have no answer."""
    horizon = repo.resolve(f"HEAD~{depth}") if depth else None
    written: dict[tuple[str, int], _Written] = {}
    untracked: list[tuple[Entry, int]] = []
    for path in sorted({entry.path for entry, _ in lines}):
        own = [(entry, line) for entry, line in lines if entry.path == path]
        ranges = [f"-L{line},{line}" for line in {line for _, line in own}] + ([f"^{horizon}"] if horizon else [])
        blamed = history.blame(repo, os.path.realpath(repo.root / path), "-w", "-M", *ranges)
        if blamed is None:
            untracked += own
        for line in blamed or ():
            written[path, line.number] = _Written(line.commit, date.fromtimestamp(line.author_time))
    return written | _by_date(repo, untracked, depth)


def _by_date(repo: Repo, lines: Sequence[tuple[Entry, int]], depth: int | None) -> dict[tuple[str, int], _Written]:
    """For lines in files that git does not track: the last commit before each can have been written."""
    written = {}
    commits = history.commits(repo, "--first-parent", f"--max-count={depth or -1}")
    commit = next(commits, None) if lines else None
    # Newest first, as the commits are, so that one pass serves every line.
    for latest, path, line in sorted(((_latest_time(repo, e), e.path, line) for e, line in lines), reverse=True):
        while commit and commit.time > latest:
            commit = next(commits, None)
        if commit:
            written[path, line] = _Written(commit.id, date.fromtimestamp(latest))
    return written


def _latest_time(repo: Repo, entry: Entry) -> float:
    """An entry was written before its file was last saved, and before the end of the day in its date."""
    file = repo.root / entry.path
    saved = (file if file.exists() else (origin_of(repo.root) or repo.root) / entry.path).stat().st_mtime
    return min(saved, datetime.combine(entry.day, time.max).timestamp()) if entry.day else saved
