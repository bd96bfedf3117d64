"""Keeping `.git` small. Each commit stores the whole plan again, and only a pack stores just the difference."""

import re

from clew.repo.git.repo import Repo

_MOST_LOOSE_KB = 4_000


def pack_if_needed(repo: Repo) -> None:
    """Git's own threshold counts objects and not bytes, and only `git commit` would check it."""
    if repo.settings.get("gc.auto") == "0":
        return
    size = re.search(rb"^size: (\d+)", repo.attempt("count-objects", "-v").stdout, re.M)
    if size and int(size[1]) > _MOST_LOOSE_KB:
        repo.attempt("repack", "-d", "-l", "-q", "--no-write-bitmap-index", give_up=repo.patience.hurry)
        repo.attempt("gc", "--auto", "--quiet")
