"""What a command runs, as far as reading can tell: through make, npm, hooks' settings and shell scripts.

This only chooses what to try. No attempt is refused on what it finds.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

ReadText = Callable[[str], str]
"""Gives a file's text, which is empty if there is no such file."""

_INTERPRETER = re.compile(
    r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript|bats"
)
_WRAPPERS = {"!", "env", "time", "exec", "timeout", "nice", "xargs", "sudo", "command", "if", "then", "do", "while"}
_WRAPPERS |= {"uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "bundle", "npx", "run", "{"}
_RECIPES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_RUNS_ALL_OF = {
    "pre-commit": (".pre-commit-config.yaml",),
    "lefthook": ("lefthook.yml",),
    "lint-staged": ("package.json", ".lintstagedrc", ".lintstagedrc.json"),
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"}
_NAMED_LIKE_A_CHECK = re.compile(r"test|check|verif|valid|lint|spec|smoke|bench|measure|(?:^|/)ci\b|\.sh$", re.I)
_SETTINGS_FLAG = re.compile(
    r"(?:(?:pytest|jest|vitest|eslint|mypy|golangci-lint)\b[^;&|\n]* -c|tsc\b[^;&|\n]* -p|make -f"
    r"|--(?:config(?:-file)?|rcfile|ignore-path|baseline))[ =]([\w./-]+)"
)
_READERS = {
    **dict.fromkeys(("pyproject", "setup", "tox"), r"pytest|mypy|ruff|flake8|pylint|pyright|black|isort|coverage|tox"),
    "package": r"jest|eslint|prettier|mocha|\bava\b|\bxo\b",
    "conftest": "pytest",
    "coverage": "cov",
    "tsconfig": "tsc",
}
"""The tools that read a settings file, by the start of its name, where that is not the tool's own."""
_TEST_RUNNER = re.compile(
    r"pytest|py\.test|unittest|nose2|jest|vitest|mocha|ava|tap|jasmine|karma|rspec|phpunit|tox|nox|ctest|bats|gotestsum"
)
_TAKES_A_TASK = {"make", "just", "rake", "cargo", "go", "mix", "dotnet", "mvn", "mvnw", "gradle", "gradlew", "swift"}
_TAKES_A_TASK |= {"deno", "composer", "bazel", "sbt", "zig", "dart", "flutter", "node", *_PACKAGE_MANAGERS}
_INSPECTORS = {"test", "[", "[[", "grep", "egrep", "fgrep", "rg", "ls", "jq", "wc", "head", "tail", "cat", "clew"}
_MOST_COMMANDS = 200


class Reach(NamedTuple):
    text: str
    """The commands, and all that they were found to run."""
    scripts: frozenset[str]
    """Those that judge the work."""
    settings: frozenset[str]
    """The files that a task runner reads, or that a flag names."""

    def runs(self, path: str) -> bool:
        return _is_among(path, self.scripts)

    def includes(self, path: str) -> bool:
        return self.runs(path) or _is_among(path, self.settings)

    def uses(self, path: str) -> bool:
        """The same, or it names the tool whose settings a file of this name holds."""
        stem = re.sub(r"(?:rc|ignore)$", "", re.split(r"[.]", posixpath.basename(path).lstrip(".").lower())[0])
        return self.includes(path) or bool(stem and re.search(_READERS.get(stem, re.escape(stem)), self.text))


def _is_among(path: str, files: frozenset[str]) -> bool:
    """A command may name a file from a folder that it has changed to."""
    parts = path.split("/")
    return any("/".join(parts[start:]) in files for start in range(len(parts)))


def reach(commands: Iterable[str], read: ReadText) -> Reach:
    direct = list(dict.fromkeys(commands))
    texts, all_scripts, settings = list(direct), set[str](), set[str]()
    for position, text in enumerate(texts):  # It grows as more is found.
        settings.update(map(posixpath.normpath, _SETTINGS_FLAG.findall(text)))
        for words, is_tested in _simple_commands(text):
            # In `python app.py | grep hello` the script is the work, and not its judge.
            decides = position < len(direct) and not is_tested
            scripts = [script for script in _scripts(words) if decides or _NAMED_LIKE_A_CHECK.search(script)]
            found = {script: read(script) if _is_shell(script, words, read) else "" for script in scripts}
            tasks = _tasks(words, read)
            all_scripts.update(found)
            settings.update(tasks)
            if len(texts) < len(direct) + _MOST_COMMANDS:
                texts += [inner for inner in (found | tasks).values() if inner and inner not in texts]
    return Reach("\n".join(texts), frozenset(all_scripts), frozenset(settings))


def runs_tests(command: str, read: ReadText) -> bool:
    """Whether a command looks as if it runs a project's tests."""
    for words, _ in _simple_commands(reach([command], read).text):
        program = posixpath.basename(words[0])
        module = words[words.index("-m") + 1 :][:1] if "-m" in words else []
        if any(map(_TEST_RUNNER.fullmatch, [program, *module])):
            return True
        if program in _TAKES_A_TASK and any(re.match(r"(?:--|next|[\w-]+[:_-])?tests?\b", word) for word in words[1:4]):
            return True
        if any(re.search(r"(?:^|[/_.-]|run)tests?\b", script) for script in _scripts(words)):
            return True
    return False


@lru_cache(maxsize=20_000)
def only_inspects(command: str) -> bool:
    """Whether a command only looks at files, as `grep -q x tests/a.py` does. It asks for the edit that it finds."""
    compares = re.search(r"\$\(|`|grep\b.* -\w*f", command)
    return not compares and all(words[0] in _INSPECTORS for words, _ in _simple_commands(command))


def _simple_commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each command's words from its program on, and whether another command gets its output."""
    flat = re.sub(r"""(["'])[^"'\n]*\1""", lambda quoted: _without_operators(quoted, script), script)
    parts = re.split(r"(\|\||&&|(?<![<>])&|[;|\n()`])", flat)
    for before, part, after in zip(["", *parts[1::2]], parts[::2], [*parts[1::2], ""], strict=True):
        words = [word.strip("'\"") for word in part.strip().lstrip("@").split()]
        while words and (words[0] in _WRAPPERS or re.fullmatch(r"\w+=.*|\d+\w?|-.*|", words[0])):
            del words[0]
        if words and not words[0].startswith("#"):
            yield words, after == "|" or (before in ("(", "`") and re.search(r"\$\(|`", script) is not None)


def _without_operators(quoted: re.Match[str], script: str) -> str:
    """Quoted text holds commands only if a shell is to run it."""
    is_run = "$(" in quoted[0] or script.endswith("sh -c ", 0, quoted.start())
    return quoted[0] if is_run else re.sub(r"[;&|()]", " ", quoted[0])


def _scripts(words: list[str]) -> Iterator[str]:
    """The files that a command executes, as opposed to those that it only reads."""
    if "/" in words[0]:
        yield posixpath.normpath(words[0])
    if _INTERPRETER.fullmatch(posixpath.basename(words[0])):
        rest = [word for word in words[1:] if word not in ("run", "<", "") and not word.startswith("-")]
        if "-m" in words and rest:
            yield rest[0].replace(".", "/") + ".py"
        elif "-c" in words and rest:
            yield from _scripts(rest)
        elif rest:
            yield posixpath.normpath(rest[0])


def _is_shell(script: str, words: list[str], read: ReadText) -> bool:
    if script.startswith(("/", "..")) or posixpath.splitext(script)[1] not in ("", ".sh", ".bash"):
        return False
    return words[0].endswith("sh") or not re.match(r"#!(?!.*sh\b)", read(script))


def _tasks(words: list[str], read: ReadText) -> dict[str, str]:
    """If this command starts a task runner: its file, and the commands that the file has for the task."""
    program = posixpath.basename(words[0])
    if program in _RECIPES:
        targets = [word for word in words[1:] if re.fullmatch(r"\w[\w./-]*", word)]
        return {file: _recipes(read(file), targets) for file in _RECIPES[program]}
    if program in _PACKAGE_MANAGERS:
        return {"package.json": _npm_scripts(read("package.json"), words[1:])}
    return {file: read(file) for file in _RUNS_ALL_OF.get(program, ())}


def _recipes(makefile: str, targets: list[str]) -> str:
    variables = dict(re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile, re.M)) | {"MAKE": "make"}
    rules = re.findall(r"^(\w[^:=\n]*):(?!=)(.*)\n?((?:[ \t].*\n?)*)", makefile, re.M)
    wanted, found = list(targets) or [name.split()[0] for name, _, _ in rules[:1]], []
    for target in wanted:
        for _, needs, recipe in (rule for rule in rules if target in rule[0].split()):
            wanted += [name for name in needs.split() if name not in wanted]
            found.append(re.sub(r"\$[({](\w+)[)}]", lambda name: variables.get(name[1], ""), recipe))
    return "\n".join(found)


def _npm_scripts(manifest: str, asked: list[str]) -> str:
    try:
        scripts = dict(json.loads(manifest)["scripts"])
    except (ValueError, KeyError, TypeError):
        return ""
    patterns = [f"{prefix}{word}" for word in asked for prefix in ("pre", "", "post")]
    return "\n".join(str(text) for name, text in scripts.items() if any(fnmatchcase(name, each) for each in patterns))
