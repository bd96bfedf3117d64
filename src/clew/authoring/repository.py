"""Turning a plain folder into a repository."""

from pathlib import Path

from clew.base.errors import ClewError
from clew.base.text import some
from clew.repo.git import Repo
from clew.repo.workspace import screen


def make_repository(folder: Path, identity: tuple[str, str] | None = None) -> Repo:
    """`git init`, and a first commit of what is there, unless that would include a secret or bulk such as build output.

    `identity` is a name and an email address to commit with.
    """
    Repo(folder, folder, folder).git("init", "--quiet", "--initial-branch=main")
    repo = Repo.open(folder)
    if identity:
        for name, value in zip(("user.name", "user.email", "commit.gpgsign"), (*identity, "false"), strict=True):
            repo.git("config", name, value)
    files = dict.fromkeys(repo.names("ls-files", "-z", "--others", "--exclude-standard"), "A")
    unwanted = screen.tops(screen.bulk(folder, files)) or [
        found for path in files for found in screen.new_secrets(folder, path, None, mask=False)
    ]
    if unwanted:
        cause = f"The repository was created, but these should not be committed: {some(unwanted)}."
        raise ClewError(cause, "List them in .gitignore, commit the rest, and run again.")
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--message", "Start")
    return repo
