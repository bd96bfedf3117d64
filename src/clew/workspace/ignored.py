"""What git ignores, remembered for a whole run so that an agent which empties `.gitignore` exposes nothing."""

from collections.abc import Collection

from clew.git import Repo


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
        listed = "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")
        asked = ("check-ignore", "-z", "--stdin", *(["--no-index"] if even_if_tracked else []))
        found = self._repo.attempt(*asked, stdin=listed, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout if paths else b""
        return found.decode(errors="surrogateescape").split("\0")[:-1]

    def may_commit(self, path: str) -> bool:
        """For the few files that clew itself writes, again and again."""
        if path not in self._by_rule:
            self._by_rule[path] = path.startswith("../") or path in self or bool(self.by_rule([path]))
        return not self._by_rule[path]
