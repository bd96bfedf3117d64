"""Globs over repository paths: `*`, `**`, `?`, `[a-z]` and `{a,b}`."""

import re
from collections.abc import Iterable
from functools import cache

from clew.errors import ClewError


@cache
def _compile(pattern: str, loosely: bool) -> re.Pattern[str]:
    from wcmatch import glob

    bare = pattern.removeprefix("./").strip("/")
    forms = [bare, glob.escape(bare)]  # `app/[id].ts` is a file's name more often than it is a character class.
    if loosely and "/" not in pattern.rstrip("/"):
        forms += [f"**/{form}" for form in forms]
    if loosely or "*" not in bare.rpartition("/")[2]:
        forms += [f"{form}/**" for form in forms]
    try:
        expressions, _ = glob.translate(forms, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    except Exception as error:  # wcmatch keeps its exception types private.
        raise ClewError(f"`{pattern}` is not a usable glob: {error}") from None
    return re.compile("|".join(expressions))


def select(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that a shell would list: `*.md` is the top folder's only. A folder's name stands for its files."""
    wanted, unwanted = _sides(patterns, loosely=False)
    return [path for path in paths if _matches(wanted, path) and not _matches(unwanted, path)]


def covers(patterns: Iterable[str], path: str) -> bool:
    """Match as `.gitignore` does: a pattern with no slash applies in every folder, and a folder covers its files."""
    wanted, unwanted = _sides(patterns, loosely=True)
    return _matches(wanted, path) and not _matches(unwanted, path)


def _sides(patterns: Iterable[str], *, loosely: bool) -> tuple[list[re.Pattern[str]], list[re.Pattern[str]]]:
    """A pattern that starts with `!` leaves out what it matches."""
    listed = list(patterns)
    unwanted = [_compile(pattern[1:], True) for pattern in listed if pattern.startswith("!")]
    return [_compile(pattern, loosely) for pattern in listed if not pattern.startswith("!")], unwanted


def _matches(expressions: list[re.Pattern[str]], path: str) -> bool:
    return any(expression.match(path) for expression in expressions)
