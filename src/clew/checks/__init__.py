"""Running a job's commands, getting a result for each test or a number from them, and comparing two runs."""

from clew.checks.results import CheckResult, TestResult
from clew.checks.runner import Checks

__all__ = ["CheckResult", "Checks", "TestResult"]
