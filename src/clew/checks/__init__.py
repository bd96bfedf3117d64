"""Running a plan's check commands, and noticing when an agent's work has made them easier to pass."""

from clew.checks.runner import CheckResult, Checks
from clew.checks.weakening import weakened

__all__ = ["CheckResult", "Checks", "weakened"]
