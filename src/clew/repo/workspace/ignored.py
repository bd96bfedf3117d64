"""What git ignores, remembered for a whole run so that an agent which empties `.gitignore` exposes nothing."""

import math
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice

from clew.base import filetypes
from clew.repo import hooks
from clew.repo.git import Repo
from clew.repo.git.repo import listed, unlisted
from clew.repo.workspace.index import folders_of

_COARSE_CLOCK = 5
_MOST_LOOKED_AT = 200_000
"""For each ignored folder. One may hold millions of files."""


def file_time() -> float:
    """Now, by the clock that dates files. On Linux that lags a few milliseconds behind the usual one."""
    return time.clock_gettime(_COARSE_CLOCK) if sys.platform == "linux" else time.time()


class Ignored:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self.paths: set[str] = set()
        """A folder's ends in a slash."""
        self.now: list[str] = []
        """At the last look, when the rules may have been an attempt's own."""
        self._by_rule: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return path in self.paths or any(folder in self.paths for folder in folders)

    def accept(self) -> None:
        """The rules at the last look stand, so what they hid is to be left alone for good."""
        self.paths.update(self.now)

    def release(self, named: Collection[str]) -> None:
        """A person has named these as editable, so git's own rules decide about them. A glob is not naming them."""
        self.paths -= {path.rstrip("/") + end for path in named for end in ("", "/")}

    def by_rule(self, paths: Collection[str], *, even_if_tracked: bool = False) -> list[str]:
        """Those that the rules match now, whether or not they exist."""
        return self._check(paths, *(["--no-index"] if even_if_tracked else []))

    def _check(self, paths: Collection[str], *flags: str) -> list[str]:
        if not paths:
            return []
        asked = ("check-ignore", "-z", "--stdin", *flags)
        found = self._repo.attempt(*asked, stdin=listed(paths), env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
        return unlisted(found)

    def by_new_rules(self, changed: Collection[str], before: Callable[[str], bytes | None]) -> list[str]:
        """What is ignored only by a rule that an attempt added. `before` reads a file as it was until then."""
        new = [path for path in self.now if path not in self]
        rule_files = {path for path in (*changed, *new) if os.path.basename(path) == ".gitignore"}
        found = self._check(new, "--verbose") if rule_files else []
        old_rules = {file: os.fsdecode(before(file) or b"").split() for file in rule_files}
        matches = zip(found[::4], found[2::4], found[3::4], strict=False)
        return [path for file, rule, path in matches if file in old_rules and rule not in old_rules[file]]

    def written_since(self, moment: float, until: float = math.inf, *, with_installed: bool = False) -> list[str]:
        """The ignored files that have changed since then, apart from caches and, by default, dependencies."""

        # Installing a project's packages writes its hooks again, where a tool such as husky keeps them.
        installed_hooks = f"{os.path.relpath(hooks.folder(self._repo), self._repo.root)}/"

        def matters(path: str) -> bool:
            if filetypes.is_cache(path) or path.startswith(installed_hooks):
                return False
            return with_installed or not filetypes.is_installed(path)

        found = []
        for top in filter(matters, self.now):
            for path in islice(self._walk(top, matters), _MOST_LOOKED_AT):
                with suppress(OSError):
                    # A folder's own time is the only sign that something was deleted from it.
                    counts = with_installed or not path.endswith("/")
                    if counts and moment <= os.lstat(self._repo.root / path).st_ctime < until:
                        found.append(path)
        return sorted(found)

    def _walk(self, path: str, matters: Callable[[str], bool]) -> Iterator[str]:
        yield path
        if path.endswith("/"):
            with suppress(OSError), os.scandir(self._repo.root / path) as entries:
                names = [entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "") for entry in entries]
                for inner in filter(matters, (path + name for name in names)):
                    yield from self._walk(inner, matters)

    def is_in_the_way(self, path: str) -> bool:
        """Whether an ignored file is where git would write this new one. Git overwrites those without asking."""
        places = (path, *folders_of(path))
        return (self._repo.root / path).is_file() or any(place in self.now for place in places)

    def may_commit(self, path: str) -> bool:
        """For the few files that clew itself writes, again and again."""
        if path not in self._by_rule:
            self._by_rule[path] = path.startswith("../") or path in self or bool(self.by_rule([path]))
        return not self._by_rule[path]
