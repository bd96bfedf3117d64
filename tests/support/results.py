"""A command's result, written in few words."""

from clew.checks import CheckResult, TestResult

SUITE = "make test"
_OUTCOMES = {"+": "passed", "-": "failed", "~": "skipped"}


def ran(tests, ending=None):
    """In `+a::x -a::y ~a::z -b`, x passes, y fails, z is skipped, and the file b cannot be loaded. A bool is a result
    that has only an exit code."""
    if isinstance(tests, bool):
        return CheckResult(SUITE, tests, ending or f"exit {int(not tests)}", "")
    found = [TestResult(word[1:], _OUTCOMES[word[0]], *[word[1:].partition("::")[0]] * 2) for word in tests.split()]
    ending = ending or f"exit {int(any(test.outcome == 'failed' for test in found))}"
    return CheckResult(SUITE, ending == "exit 0", ending, "", tests=tuple(found))
