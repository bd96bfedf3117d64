"""Stands in for `go test`. It asks for JSON, records each test's result, and prints what go would have printed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from _clew_results import ResultLog, end_recording

_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)
_RUNS_NO_TEST = re.compile(r"--?(?:c|n|h|help|list|bench|fuzz)(?:=|$)")
_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped", "run": "started"}


class _GoListener:
    def __init__(self, go: list[str], log: ResultLog, *, verbose: bool) -> None:
        self._go, self._log, self._verbose = go, log, verbose
        self._output: dict[tuple[str, str], str] = {}
        """By package and test. A package's own output has no test."""
        self._explained: set[str] = set()
        """The packages in which a test has failed without stopping the rest."""
        self._places: dict[str, dict[str, str]] = {}
        self._folders: dict[str, str] = {}

    def hear(self, line: str) -> str:
        """Returns the text to print for one of go's lines."""
        if unbuilt := re.match(r"FAIL\s+(\S+) \[\w+ failed\]", line):  # Before go 1.24, this was not JSON.
            self._log.add(unbuilt[1], "failed", group=unbuilt[1], output=line)
        if not line.startswith("{"):
            return line
        event = json.loads(line)
        package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        if text := event.get("Output", ""):
            if not text.startswith("=== "):
                self._output[package, test] = (self._output.get((package, test), "") + text)[-20_000:]
            return text if self._verbose or not (test or text == "PASS\n") else ""
        if not (outcome := _OUTCOMES.get(event["Action"])):
            return ""
        output = self._output.pop((package, test), "") if outcome != "started" else ""
        if test:
            return self._add_test(package, test, outcome, output if outcome == "failed" else "")
        unfinished = "".join(self._output.pop(key) for key in list(self._output) if key[0] == package)
        if outcome == "failed" and package not in self._explained:
            built = self._output.get((event.get("FailedBuild", ""), ""), "")
            self._log.add(package, outcome, group=package, output=built + unfinished + output)
        return "" if self._verbose else unfinished

    def _add_test(self, package: str, test: str, outcome: str, output: str) -> str:
        file = self._files_in(package).get(test.partition("/")[0], "")
        self._log.add(f"{file or package}::{test}", outcome, file, package, output)
        if outcome == "failed":
            self._explained.add(package)
        if "\npanic: " in output:
            self._explained.discard(package)
        return "" if self._verbose else output

    def _files_in(self, package: str) -> dict[str, str]:
        """The file of each test in a package. Go's events do not name it."""
        for asked in ("./...", package):
            if package not in self._folders:
                command = [*self._go, "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", asked]
                listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
                self._folders.update(line.partition(" ")[::2] for line in listed.splitlines())
        if package not in self._places:
            files = Path(self._folders.setdefault(package, "")).glob("*_test.go")
            self._places[package] = {name: self._log.relative(file) for file in files for name in _tests_in(file)}
        return self._places[package]


def _tests_in(file: Path) -> list[str]:
    return _TEST_FUNCTION.findall(file.read_text(errors="replace")) if file.is_file() else []


def main(go: str, *words: str) -> int:
    end = words.index("-args") if "-args" in words else len(words)
    if any(map(_RUNS_NO_TEST.match, words[:end])):
        os.execv(go, [go, *words])
    log, flags = ResultLog(), [word for word in words[1:end] if not re.match(r"--?failfast", word)]
    end_recording()
    start = [go, *(flags[:2] if flags[:1] == ["-C"] else [])]  # This flag has to be the first.
    flags = flags[len(start) - 1 :]
    if log.only is not None:
        names = [name for file in log.only for name in _tests_in(Path(log.root, file))]
        flags.append(f"-run=^({'|'.join(names)})$")
    given = {word.lstrip("-").removesuffix("=true") for word in [*flags, *os.environ.get("GOFLAGS", "").split()]}
    listener = _GoListener(start, log, verbose="v" in given)
    command = [*start, "test", "-json", *flags, *words[end:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        for line in process.stdout or ():
            text = listener.hear(line)
            print(line if "json" in given else text, end="", flush=True)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
