"""Globs over repository paths: `*`, `**`, `?`, `[a-z]` and `{a,b}`."""

import re
from collections.abc import Iterable
from functools import cache

from clew.base.errors import ClewError


@cache
def _compile(pattern: str, like_gitignore: bool) -> re.Pattern[str]:
    from wcmatch import glob

    bare = pattern.removeprefix("./").strip("/")
    forms = [bare, glob.escape(bare)]  # `app/[id].ts` is a file's name more often than it is a character class.
    if like_gitignore and "/" not in pattern.rstrip("/"):
        forms += [f"**/{form}" for form in forms]
    if like_gitignore or "*" not in bare.rpartition("/")[2]:
        forms += [f"{form}/**" for form in forms]
    try:
        expressions, _ = glob.translate(forms, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    except Exception as error:  # wcmatch keeps its exception types private.
        raise ClewError(f"`{pattern}` is not a usable glob: {error}") from None
    return re.compile("|".join(expressions))


def select(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that match as they would in a shell: `*.md` matches only in the top folder.

    A folder's name matches all the files in it.
    """
    wanted, unwanted = _included_and_excluded(patterns, like_gitignore=False)
    return [path for path in paths if _matches(wanted, path) and not _matches(unwanted, path)]


def covers(patterns: Iterable[str], path: str) -> bool:
    """Whether a path matches as it would in `.gitignore`.

    A pattern with no slash applies in every folder, and a folder's name matches all the files in it.
    """
    wanted, unwanted = _included_and_excluded(patterns, like_gitignore=True)
    return _matches(wanted, path) and not _matches(unwanted, path)


def _included_and_excluded(
    patterns: Iterable[str], *, like_gitignore: bool
) -> tuple[list[re.Pattern[str]], list[re.Pattern[str]]]:
    """Compile the patterns in two lists. The second has those that start with `!`, which exclude what they match."""
    listed = list(patterns)
    unwanted = [_compile(pattern[1:], True) for pattern in listed if pattern.startswith("!")]
    return [_compile(pattern, like_gitignore) for pattern in listed if not pattern.startswith("!")], unwanted


def _matches(expressions: list[re.Pattern[str]], path: str) -> bool:
    return any(expression.match(path) for expression in expressions)
