"""What a commit changed in the files of skills, in a few lines that are safe to show."""

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from clew.base import secrets
from clew.base.text import count, one_line, printable
from clew.memory import skills
from clew.repo.git import Repo

_MAX_FILES = 3
_MAX_LINES = 4
"""For each file."""
_MAX_WIDTH = 120
_LEAD = 30
"""How many characters are kept before the place where a long line changed."""
_MAX_BYTES = 200_000
_MAX_FILE_LINES = 5_000
"""Comparing many lines that repeat takes quadratic time."""
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}
"""A partial clone would otherwise download what it lacks, and an audit only reads."""
_ENTRY = re.compile(r":(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]+)|\w)\0([^\0]+)\0")


class FileChange(NamedTuple):
    """What happened to one file."""

    path: str
    summary: str
    lines: list[str]
    """The first few that changed, each after `+` or `-`. A renamed file's old name comes before them."""


class SkillEdit(NamedTuple):
    """The first few files that a commit changed, and how many more there are."""

    files: list[FileChange]
    more: int = 0


class _DiffLine(NamedTuple):
    """One file in git's raw diff."""

    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    old_path: str
    """Empty unless it was renamed."""
    path: str


class _NotComparable(Exception):
    """Says why a file has no lines to show."""


def read(repo: Repo, commit: str) -> SkillEdit:
    diff = ("diff-tree", "-r", "-z", "--raw", "--root", "--no-commit-id", "--no-abbrev", commit)
    done = repo.attempt(*diff, "--find-renames", "--", *skills.FOLDERS, env=_NO_FETCH)
    if done.returncode:  # Finding renames takes the files' contents, which a partial clone may lack.
        done = repo.attempt(*diff, "--no-renames", "--", *skills.FOLDERS, env=_NO_FETCH)
    entries = [_DiffLine(*fields) for fields in _ENTRY.findall(done.stdout.decode(errors="replace"))]
    entries = [entry for entry in entries if skills.owner(entry.path) or skills.owner(entry.old_path)]
    entries.sort(key=lambda entry: not entry.path.endswith("/SKILL.md"))  # It is the file that goes into prompts.
    return SkillEdit([_change(repo, entry) for entry in entries[:_MAX_FILES]], max(0, len(entries) - _MAX_FILES))


def _change(repo: Repo, entry: _DiffLine) -> FileChange:
    is_new, is_deleted = not int(entry.old_mode), not int(entry.new_mode)
    facts = ["new"] if is_new else ["deleted"] if is_deleted else ["renamed"] if entry.old_path else []
    if entry.old_mode != entry.new_mode and not (is_new or is_deleted):
        facts.append("its mode changed")
    lines = [f"from {_name(entry.old_path)}"] if entry.old_path else []
    if entry.old_id != entry.new_id:
        try:
            removed, added = _compare(_text(repo, entry.old_id), _text(repo, entry.new_id))
        except _NotComparable as why:
            facts.append(str(why))
        else:
            facts += _tally(len(added), len(removed))
            lines += _first_lines(removed, added)
    return FileChange(_name(entry.path), ", ".join(facts) or "only line ends or control characters changed", lines)


def _name(path: str) -> str:
    return one_line(secrets.mask(path), _MAX_WIDTH)


def _text(repo: Repo, blob: str) -> str:
    if not blob.strip("0"):  # This is git's id for a file that does not exist.
        return ""
    size = repo.attempt("cat-file", "-s", blob, env=_NO_FETCH)
    if size.returncode:
        raise _NotComparable("its contents are not in this clone")
    if int(size.stdout) > _MAX_BYTES:
        raise _NotComparable("too large to compare")
    data = repo.attempt("cat-file", "-p", blob, env=_NO_FETCH).stdout
    if b"\0" in data:
        raise _NotComparable("not text")
    if data.count(b"\n") > _MAX_FILE_LINES:
        raise _NotComparable("too large to compare")
    return printable(data.decode("utf-8-sig", errors="replace"))


def _compare(old: str, new: str) -> tuple[list[str], list[str]]:
    """The lines that were removed and those that were added, with secrets masked."""
    before, after = _masked_lines(old), _masked_lines(new)
    removed: list[str] = []
    added: list[str] = []
    for step, start, end, new_start, new_end in SequenceMatcher(None, _lines(old), _lines(new)).get_opcodes():
        if step != "equal":
            gone, come = before[start:end], after[new_start:new_end]
            for at, pair in enumerate(zip(gone, come, strict=False)):
                gone[at], come[at] = _from_difference(*pair)
            removed += gone
            added += come
    return removed, added


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _masked_lines(text: str) -> list[str]:
    """The whole file is searched, since one line of a private key does not look like a secret when seen alone."""
    parts, position = [], 0
    for secret in secrets.find(text, wary=True):
        rows = text.count("\n", secret.start, secret.end) + 1
        parts += [text[position : secret.start], "\n".join([secrets.MARK] * rows)]
        position = secret.end
    return _lines("".join([*parts, text[position:]]))


def _from_difference(old: str, new: str) -> tuple[str, str]:
    """Drop the start that two long lines share. Cut at their ends, they might look the same."""
    shared = len(os.path.commonprefix([old, new]))
    if shared < _MAX_WIDTH // 2 or max(len(old), len(new)) <= _MAX_WIDTH:
        return old, new
    return f"…{old[shared - _LEAD :]}", f"…{new[shared - _LEAD :]}"


def _tally(added: int, removed: int) -> Iterator[str]:
    if added:
        yield f"{count(added, 'line')} added"
    if removed:
        yield f"{removed:,} removed" if added else f"{count(removed, 'line')} removed"


def _first_lines(removed: list[str], added: list[str]) -> list[str]:
    """Each side gets half the room, and whatever the other side does not need."""
    removed, added = list(filter(str.strip, removed)), list(filter(str.strip, added))
    removed = removed[: max(_MAX_LINES // 2, _MAX_LINES - len(added))]
    sides = (("-", removed), ("+", added[: _MAX_LINES - len(removed)]))
    return [f"{sign} {one_line(secrets.mask(line), _MAX_WIDTH)}" for sign, lines in sides for line in lines]
