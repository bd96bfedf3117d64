"""The one error that clew raises on purpose, and the exit codes."""

DONE = 0
BUG = 1
REFUSED = 2
BLOCKED = 3
CONTINUE = 4
UNAVAILABLE = 5


class ClewError(Exception):
    """A problem that the user can fix: what went wrong, how to fix it, and the code to exit with."""

    def __init__(self, cause: str, fix: str = "", *, exit_code: int = REFUSED) -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix
        self.exit_code = exit_code


def missing_extra(feature: str, extra: str) -> ClewError:
    """The error for a feature whose optional dependencies are not installed."""
    return ClewError(
        f"{feature} needs the `{extra}` extra, which is not installed.",
        f"In clew's checkout, run: pip install '.[{extra}]'",
    )


def describe(error: OSError) -> str:
    """An operating-system error, such as a full disk, as a message that names the file."""
    cause = error.strerror or str(error)
    return f"{cause}: {error.filename}" if error.filename else cause
