"""Git, as clew uses it."""

from clew.repo.git.repo import Repo

__all__ = ["Repo"]
