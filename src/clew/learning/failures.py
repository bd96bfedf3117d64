"""Finding the line of output that says why an attempt failed, and recognising the same failure when it recurs."""

import re

from clew.base.text import one_line
from clew.learning.similarity import says_something, words_of

_ERROR = re.compile(
    r"error|exception|fatal|panic|\bfail|cannot|can't|could not|couldn't|unable|not found|no such|denied|refused"
    r"|missing|undefined|invalid|unknown|timed out|not set|\b[A-Z]{1,4}\d{3,4}\b",
    re.I,
)
# Totals, progress, stack frames and a test runner's closing lines, which are the same in every failure.
_BOILERPLATE = re.compile(
    r"^(?:\$ |\[(?:exit|timed out|…|\.\.\.)|[=_*-]{3}|Traceback|File \"|at |raise |make(?:\[\d+\])?: "
    r"|npm (?:ERR!|error)|error: (?:could not compile|aborting|test failed)|error Command failed|FAIL\b"
    r"|(?:BUILD |Tests? |Checks? )?FAILED\W*$)"
    r"|\b\d+ (?:failed|failing|passed|errors?|problems?|tests?)\b|\((?:failures|errors)=|exit (?:code|status)",
    re.I,
)
_LOCATION_PREFIX = re.compile(r"^(?:E\s+|FAILED \S+ - |ERROR \S+ - |[\w./-]+(?::\d+)+:?\s+|\S+: line \d+: )")
_VARYING = re.compile(r"(?:/tmp|/var/folders|/private)/\S+|\b0x[\da-f]+\b|\b[\da-f]{7,}\b|\d+")
_SILENT = re.compile(r"The (gate|check) `.+` fails")


def cause(reason: str, output: str) -> str:
    """One line that says why an attempt failed. Empty if nothing distinguishes this failure from any other."""
    if reason.startswith(("It changed a protected path", "It added", "It stopped git")) or "is not installed" in reason:
        return reason.partition(", so `")[0]
    lines = [_LOCATION_PREFIX.sub("", line.strip())[:300] for line in output.split("\n")[-60:]]
    lines = [line for line in lines if line and not _BOILERPLATE.search(line)]
    errors = [line for line in lines if _ERROR.search(line)] or (lines if len(lines) <= 3 else [])
    for line in reversed(errors):
        if says_something(words_of(re.sub(r"(?i)assert\w*|\d+", "", line))):
            return one_line(line)
    return reason if _SILENT.match(reason) and not lines else ""


def is_silent(text: str) -> bool:
    """Whether all that is known of a failure is its command."""
    return bool(_SILENT.match(text))


def signature(text: str) -> str:
    """A cause without the numbers, hashes and temporary paths that differ from one run to the next."""
    return text if is_silent(text) else _VARYING.sub("0", text)


def objection(output: str) -> str:
    """The first objection in a reviewer's reply."""
    lines = (line.strip(" *-#>") for line in output.split("\n"))
    return next((one_line(line) for line in lines if len(line.split()) > 3 and "verdict" not in line.lower()), "")
