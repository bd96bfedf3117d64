"""What an agent may use: the tools that a plan's `Tools` lists, and no command that publishes."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

PUBLISHING = (
    *(f"git {verb}" for verb in ("push", "send-pack", "send-email", "subtree push", "lfs push")),
    *(f"gh pr {verb}" for verb in ("create", "merge", "close", "comment", "review")),
    *(f"gh issue {verb}" for verb in ("create", "close", "comment", "delete")),
    *(f"gh release {verb}" for verb in ("create", "upload", "edit", "delete")),
    *(f"gh {verb}" for verb in ("repo create", "repo delete", "repo edit", "gist create", "workflow run")),
    *(f"glab {verb}" for verb in ("mr create", "mr merge", "release create")),
    *(f"{tool} publish" for tool in ("npm", "pnpm", "yarn", "yarn npm", "bun", "deno", "cargo", "dart pub")),
    *(f"{tool} publish" for tool in ("uv", "poetry", "hatch", "flit", "pdm")),
    *(f"{tool} push" for tool in ("docker", "docker image", "podman", "helm", "gem", "dotnet nuget")),
    "npm unpublish",
    *(f"{twine} upload" for twine in ("twine", "python -m twine", "python3 -m twine")),
    "mvn deploy",
)
"""The starts of commands that `workspace` access denies."""
PUSH_PATTERNS = ("git -* push", "git -* push *", "*=* git push", "*=* git push *")
"""The same for `git -C dir push` and `NAME=value git push`, as wildcards."""


_BEFORE_A_COMMAND = (
    r"(?:\w+=\S*|env|sudo|command|exec|time|nohup|xargs|npx|uvx|then|do|else|timeout \S+|\S*sh -\w*c|-\S+)"
)
_PUBLISHES = re.compile(
    rf"(?:^|[;&|(`\n{{!]) ?(?:{_BEFORE_A_COMMAND} )*+(?:[^\s;&|]*/)?"
    rf"(?:{'|'.join(map(re.escape, PUBLISHING))}|git -[^;&|\n]{{0,300}} push)(?![\w-])"
)


def publishes(command: str) -> bool:
    """Whether any part of a shell command is one that `workspace` access denies, for an agent that asks clew."""
    return bool(_PUBLISHES.search(re.sub(r"[ \t]+", " ", re.sub(r"""["']|\\\n""", "", command))))


class Tool(NamedTuple):
    name: str
    pattern: str = ""
    """What its use is limited to, such as `npm test` in `Bash(npm test)`."""

    def __str__(self) -> str:
        return f"{self.name}({self.pattern})" if self.pattern else self.name


def offered(listed: str | None, defaults: Sequence[str], file_tools: Collection[str]) -> list[Tool]:
    """The tools that an agent gets. `file_tools` holds all of the CLI's tools for the shell and for files.

    A list that names none of those, only web tools for instance, adds to the defaults. Otherwise it replaces them.
    """
    tools = [Tool(*found) for found in re.findall(r"([^\s,()]+)(?:\(([^)]*)\))?", listed or "")]
    if any(tool.name in file_tools for tool in tools):
        return tools
    return [*map(Tool, defaults), *tools]
