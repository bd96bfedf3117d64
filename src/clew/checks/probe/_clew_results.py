"""Writes the results of tests where `checks.recorder` reads them: one line of JSON for each, as soon as it is known."""

from __future__ import annotations

import os
from contextlib import suppress
from json import dumps
from os import write

_OUTPUT_KEPT = 4_000


class ResultLog:
    """It opens its file at once, since a test may replace `open` or the whole file system."""

    def __init__(self) -> None:
        folder, self.root = os.environ["CLEW_RESULTS"], os.environ["CLEW_ROOT"]
        self._file = os.open(f"{folder}/{os.urandom(8).hex()}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.only: set[str] | None = None
        """The test files to run, if not all."""
        with suppress(FileNotFoundError), open(f"{folder}/only", "rb") as listed:
            self.only = set(os.fsdecode(listed.read()).split("\0"))

    def relative(self, path: object) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self.root)

    def add(self, name: str, outcome: str, file: str = "", group: str = "", output: str = "") -> None:
        """`outcome` is `passed`, `failed` or `skipped`. A test that has only `started` has crashed or hung."""
        if len(output) > _OUTPUT_KEPT:  # Runners differ in whether the cause comes first or last.
            lines = output[: _OUTPUT_KEPT // 2].split("\n")[:-1] + output[-_OUTPUT_KEPT // 2 :].split("\n")[1:]
            output = "\n".join(lines)
        line = dumps({"name": name, "outcome": outcome, "file": file, "group": group or file, "output": output})
        with suppress(OSError):
            write(self._file, line.encode() + b"\n")


def end_recording() -> None:
    """A runner that one of the project's tests starts is no part of the suite."""
    os.environ.pop("CLEW_RESULTS", None)
