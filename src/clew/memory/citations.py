"""The paths and commands that an entry cites, and whether the repository still has them."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clew.memory.notes import Entry

_SPAN = re.compile(
    r"`([^`\n]{1,300})`|\]\(([^)\s]{1,300})\)|(?<![\w/.:@~$-])((?:[\w.-]{1,80}/){1,12}[\w-]{1,80}\.\w{1,8})\b"
)
_PATH = re.compile(r"(?:\.{1,2}/)*[\w.@-]+(?:/[\w.@-]+)*/?")
# A note which says that a file is gone or unwanted is not out of date when that file is missing.
_SAYS_GONE = (
    r"(?i)\b(?:delet|remov|renam|replac|formerly|used to|no longer|never (?:create|add|commit)|do(?:es)? ?n.t (?:exist|"
    r"create|add|commit)|moved|was\b)|\[ \]|删除|刪除|移除|削除"
)
_HYPOTHETICAL = r"(?i)\b(?:will\b|planned|to be\b|create\b|generat|writes|output|e\.g\.|example|such as|if\b)"
_TASK = (
    r"(?:^|&& )(?:(?:npm|pnpm|yarn|bun) run|(make|just)) (\w[\w:.-]*)(?=$| (?!.*(?:-[Cfw]\b|--(?:prefix|work|filt))))"
)
_RUNNER = re.compile("npm |yarn |bun |make |just ")
_SHELL_FENCE = re.compile(r"(?:```|~~~) *(?:sh|bash|shell|zsh|console)\b")
_PAST_OR_FUTURE_KINDS = ("log", "progress", "next", "dead-end")


class Citation(NamedTuple):
    """A path that a line of an entry mentions."""

    line: int
    path: str
    is_run: bool
    """The line runs the file as a script."""
    hypothetical: bool
    """The file may never have existed: the line is a plan, an example, or an option that a decision rejected."""


def _snippets(entry: Entry) -> Iterator[tuple[int, str, bool, bool]]:
    """Each code span, link or path: its line, its text, whether it is a link, and whether it is hypothetical."""
    shell = fenced = False
    for number, line in enumerate(entry.text.split("\n"), entry.start + 1):
        if line.lstrip().startswith(("```", "~~~")):
            fenced, shell = not fenced, bool(_SHELL_FENCE.match(line.lstrip()))
        elif fenced:
            if shell:
                yield number, line.partition("#")[0].strip().removeprefix("$ "), False, False
        elif ("`" in line or "/" in line or "](" in line) and not re.search(_SAYS_GONE, prose := _SPAN.sub("", line)):
            hypothetical = bool(re.search(_HYPOTHETICAL, prose))
            yield from ((number, m[1] or m[2] or m[3], bool(m[2]), hypothetical) for m in _SPAN.finditer(line))


@lru_cache(maxsize=2048)
def paths(entry: Entry) -> list[Citation]:
    """The paths that an entry cites. Entries about the past or the future, such as logs, count as citing none."""
    found = []
    for line, snippet, is_link, hypothetical in () if entry.kind in _PAST_OR_FUTURE_KINDS else _snippets(entry):
        first, *rest = snippet.split() or [""]
        # Of a command's arguments only the script is sure to exist already.
        runs = rest and first in ("python", "python3", "node", "bash", "sh", "ruby", "source", "pytest")
        word = re.sub(r"(?::\d+(?:-\d+)?|#.*|::.*)$", "", rest[0] if runs else first)
        if _PATH.fullmatch(word) and re.search(r"\w/|^\./|\w\.[A-Za-z]\w{0,7}$", word) and (not rest or "/" in word):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path) if is_link else "", word))
            if not path.startswith("..") and not re.search(r"YYYY|\.\.\.", path) and _is_encodable(path):
                is_run = bool(rest) or word.startswith("./")
                found.append(Citation(line, path, is_run, hypothetical or entry.kind == "decision"))
    return found


def _is_encodable(path: str) -> bool:
    """Whether the file system's encoding can hold this path. In an ASCII locale, it may not."""
    try:
        return bool(os.fsencode(path))
    except UnicodeError:
        return False


def missing_paths(root: Path, entries: Iterable[Entry], *, depth: int | None) -> list[tuple[Entry, Citation]]:
    """The cited paths that are gone. `depth` is how many commits to look through, or None for all."""
    absent = [(entry, cited) for entry in entries for cited in paths(entry) if not _exists(root, entry, cited.path)]
    names = frozenset(cited.path for _, cited in absent)
    gone = (_gone if depth else _gone.__wrapped__)(root, names, depth) if names else {}
    return [
        (entry, cited) for entry, cited in absent if cited.path in gone and (gone[cited.path] or not cited.hypothetical)
    ]


def _exists(root: Path, entry: Entry, path: str) -> bool:
    folder = posixpath.dirname(entry.path)
    forms = (path, f"{folder}/{path}", path.removeprefix(f"{folder}/"))
    return any(os.path.lexists(f"{root}/{form}") for form in forms)


@lru_cache(maxsize=8)
def _gone(root: Path, absent: frozenset[str], depth: int | None) -> dict[str, bool]:
    """The absent paths that count as gone, and whether git once had each.

    Much that looks like a path is a branch, a package, a build product or another project's file. So a path that git
    never had counts only if it names a file in a folder that exists. The answer is cached, so that a run asks git
    again only when another path goes missing.
    """
    from clew.memory.history import repository
    from clew.repo.git import history

    near = {path for path in absent if re.search(r"/.*\.\w+$", path) and (root / path.partition("/")[0]).is_dir()}
    if not (repo := repository(root)):
        return dict.fromkeys(sorted(near), False)
    once = _searchable(history.changed_paths(repo, depth))
    now = _searchable(path for path in repo.files() if os.path.lexists(f"{root}/{path}"))
    known = {path for path in absent if f"/{path}\n" in once or ("/" in path and f"\n/{path}/" in once)}
    lost = {path for path in near | known if f"/{path}/" not in now and f"/{path}\n" not in now}
    asked = os.fsencode("\0".join(lost))
    ignored = repo.attempt("check-ignore", "-z", "--stdin", stdin=asked, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    return {path: path in known for path in sorted(lost - set(os.fsdecode(ignored).split("\0")))}


def _searchable(names: Iterable[str]) -> str:
    """One path on each line, so that a substring search can match the start or the end of any of them."""
    return "\n" + "".join(f"/{name.strip()}\n" for name in set(names))


def missing_commands(root: Path, entry: Entry) -> list[tuple[int, str, str]]:
    """Each script or target that its manifest lacks: the line, the command, and the manifest."""
    found = []
    likely = entry.kind not in _PAST_OR_FUTURE_KINDS and _RUNNER.search(entry.text)
    # After a `cd`, or beside the name of a folder, the manifest may be another one.
    if not likely or re.search(r"\bcd |\b(?:in|from|under) `[^`]+`", entry.text):
        return []
    from clew.memory import manifests

    for line, snippet, _, hypothetical in _snippets(entry):
        for match in () if hypothetical else re.finditer(_TASK, snippet):
            manifest, defined = manifests.tasks(root, match[1] or "npm")
            if defined is not None and match[2] not in defined:
                found.append((line, match[0].removeprefix("&& "), manifest))
    return found
