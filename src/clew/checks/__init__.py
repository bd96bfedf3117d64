"""Running a plan's commands, and noticing when an attempt has made them easier to pass."""

from clew.checks.runner import Checks, Result
from clew.checks.weakening import weakened

__all__ = ["Checks", "Result", "weakened"]
