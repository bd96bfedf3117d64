"""Stands in for `cargo test`, and records each test's result from what it prints. Stable Rust has no other report."""

import json
import os
import re
import subprocess
import sys
from itertools import pairwise

from _clew_results import ResultLog, end_recording

_COLOUR = re.compile(r"\x1b(?:\[[\d;]*m|\(B)")
_TARGET = re.compile(r"\s+Running (?:unittests )?(.+) \(.*/(\S+)-[0-9a-f]+\)$|\s+Doc-tests (\S+)$")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ?(ok$|FAILED|ignored)?")
_NO_SUCH_TARGET = re.compile(r"error: (?:no test target named|target .* requires the features|[Cc]an't mix --doc)")
_RUNS_NO_TEST = {"--no-run", "--list", "--help", "-h"}


class _CargoListener:
    def __init__(self, log: ResultLog, targets: list[dict[str, str]]) -> None:
        self._log, self._targets = log, targets
        self._file = self._group = ""
        self._tests: dict[str, str] = {}
        """What was printed after the name of each test in the running target."""
        self._output: dict[str, str] = {}
        self._shown = ""
        """The test whose output is being printed."""

    def hear(self, line: str) -> None:
        if target := _TARGET.match(line):
            self.add_tests(finished=True)
            files = (each["file"] for each in self._targets if each["name"].replace("-", "_") == target[2])
            self._file = next((file for file in files if file.endswith(target[1])), target[1] or "")
            self._group = self._file or f"{target[3]} (doc)"
        elif heading := re.fullmatch(r"---- (.+) stdout ----", line):
            self._shown = heading[1]
        elif line in ("failures:", "successes:"):
            self._shown = ""
        elif self._shown:
            self._output[self._shown] = (self._output.get(self._shown, "") + line + "\n")[-20_000:]
        elif test := _TEST.match(line):
            self._tests[test[1]] = test[2] or ""
        elif line.strip() in self._tests:  # With `--nocapture`, only the closing list of failures can be relied on.
            self._tests[line.strip()] = "FAILED"
        elif line.startswith("test result: "):
            self.add_tests(finished=True)
        elif line.lstrip().startswith("process didn't exit successfully") and "(exit status: 101)" not in line:
            self.add_tests(finished=False)
            self._log.add(self._group, "failed", self._file, self._group, line)

    def add_tests(self, *, finished: bool) -> None:
        outcomes = {"ok": "passed", "FAILED": "failed", "ignored": "skipped", "": "passed" if finished else "failed"}
        for test, said in self._tests.items():
            name = re.sub(r" ?\(line \d+\)$", "", test)  # A doctest is named by its line, which any edit moves.
            name = f"{self._file}::{name}" if self._file else name
            self._log.add(name, outcomes[said], self._file, self._group, self._output.get(test, ""))
        self._tests, self._output = {}, {}


def _targets(cargo: list[str], flags: list[str], log: ResultLog) -> list[dict[str, str]]:
    """The name, kind and file of each target. Cargo prints a file's path only from its own package."""
    spaced = [word for flag in flags for word in flag.split("=", 1)]
    manifest = [word for pair in pairwise(spaced) if pair[0] == "--manifest-path" for word in pair]
    command = [*cargo, "metadata", "--no-deps", "--offline", "--format-version=1", *manifest]
    listed = json.loads(subprocess.run(command, capture_output=True, check=False).stdout or "{}")
    return [
        {"name": target["name"], "kind": target["kind"][0], "file": log.relative(target["src_path"])}
        for package in listed.get("packages", ())
        for target in package["targets"]
    ]


def main(program: str, *words: str) -> int:
    start = 1 if words[0].startswith("+") else 0
    if _RUNS_NO_TEST.intersection(words):
        os.execv(program, [program, *words])
    log, cargo, loud = ResultLog(), [program, *words[:start]], [word for word in words if word not in ("-q", "--quiet")]
    end_recording()
    end = loud.index("--") if "--" in loud else len(loud)
    flags = [flag for flag in loud[start + 1 : end] if flag != "--no-fail-fast"]
    targets = _targets(cargo, flags, log)
    chosen = [each for each in targets if each["file"] in (log.only or ())]
    if log.only is not None and not chosen:
        return 0
    if all(each["kind"] == "test" for each in chosen):
        flags += [f"--test={each['name']}" for each in chosen]
    listener, command = _CargoListener(log, targets), [*cargo, "test", "--no-fail-fast", *flags, *loud[end:]]
    env, is_elsewhere = os.environ | {"CARGO_TERM_QUIET": "false"}, False
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env) as process:
        for data in process.stdout or ():
            os.write(sys.stdout.fileno(), data)
            line = _COLOUR.sub("", data.decode(errors="replace")).rstrip()
            listener.hear(line)
            is_elsewhere |= bool(chosen and _NO_SUCH_TARGET.match(line))
    listener.add_tests(finished=not process.returncode)
    return 0 if is_elsewhere else process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
