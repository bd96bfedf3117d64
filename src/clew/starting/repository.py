"""Turning a plain folder into a repository."""

from pathlib import Path

from clew.errors import ClewError
from clew.git import Repo
from clew.text import some
from clew.workspace import screen


def make_repository(folder: Path, identity: tuple[str, str] | None = None) -> Repo:
    """`git init`, and a first commit of what is there, unless that would put a secret or bulk in git."""
    Repo(folder, folder, folder).git("init", "--quiet", "--initial-branch=main")
    repo = Repo.open(folder)
    if identity:
        for name, value in zip(("user.name", "user.email", "commit.gpgsign"), (*identity, "false"), strict=True):
            repo.git("config", name, value)
    files = dict.fromkeys(repo.names("ls-files", "-z", "--others", "--exclude-standard"), "A")
    unfit = screen.tops(screen.bulk(folder, files)) or [
        found for path in files for found in screen.new_secrets(folder, path, bytes, mask=False)
    ]
    if unfit:
        cause = f"The repository is made, but these should not be committed: {some(unfit)}."
        raise ClewError(cause, "List them in .gitignore, commit the rest, and run again.")
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--message", "Start")
    return repo
