"""Git, as clew uses it."""

from clew.git.repo import Repo

__all__ = ["Repo"]
