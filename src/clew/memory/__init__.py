"""A project's memory: markdown notes that clew reads, searches, adds to and keeps within size limits."""

from clew.memory.finding import find_root
from clew.memory.memory import Memory

__all__ = ["Memory", "find_root"]
