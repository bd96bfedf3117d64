"""What does not belong in memory: secrets, transcripts and code dumps."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.base import secrets
from clew.base.text import split_lines

_TURN = (
    r"""(?im)(?:^[ \t>#*_\[-]{0,8}(?:[\d:T -]{4,20}\]? ?)?[*_]{0,2}|"(?:role|type)": ?")"""
    r"""(?:(user|human|用户)|assistant|ai|claude|chatgpt|gpt|gemini|codex|agent|bot|助手)"""
    r"""(?:[*_\]]{0,2}[:："]|\]|[ \t\r]*$)"""
)
_CODE = (
    r"\s*(?:(?:def|class|import|from|return|function|const|let|var|func|fn|pub|public|private|package|#include) "
    r"|(?:if|for|while|else|elif|try|except|with)\b.*[:{]\s*$|[\w.\[\]]+ ?[-+:]?= ?\S|[\w.]+\(.*\)\s*$|.*[;{}]\s*$"
    r"""|"[\w-]+": |</?\w+[ >]|File ".*", line \d|at [\w.$<>]+ ?\(|@@ )"""
)
_NOT_A_DUMP = ("mermaid", "plantuml", "dot", "sh", "bash", "shell", "zsh", "console", "powershell", "env", "dotenv")


class Fault(NamedTuple):
    """Something that should be removed from a text. `line` is counted from 1."""

    line: int
    kind: str
    what: str
    fix: str


def faults(text: str, *, one_entry: bool = False) -> Iterator[Fault]:
    """The secrets, transcripts and pasted code in a text.

    `one_entry` applies tighter limits than those for a file, which may quote a short exchange or example.
    """
    for secret in secrets.find(text, wary=True):
        fix = "Say where it is kept, such as its variable's name, and revoke it if it has been shared."
        yield Fault(_line_at(text, secret.start), "secret", f"a secret ({secret.kind})", fix)
    # A pasted exchange often loses its line ends on the way to a command's argument.
    turns = list(re.finditer(_TURN, re.sub(" (?=(?:User|Human|Assistant): )", "\n", text) if one_entry else text))
    if len(turns) >= (3 if one_entry else 4) and len({bool(turn[1]) for turn in turns}) == 2:
        what = f"a transcript ({len(turns)} turns)"
        yield Fault(_line_at(text, turns[0].start()), "transcript", what, "Keep what was decided or learned.")
    for line, length in _code_runs(split_lines(text)):
        if length >= (10 if one_entry else 25):
            yield Fault(line, "code", f"a code dump ({length} lines)", "Name the file, and say what matters about it.")


def _line_at(text: str, position: int) -> int:
    return len(split_lines(text[:position] + "."))


def _code_runs(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Where each stretch of code starts, and its length. Diagrams, folder trees and lists of commands are notes."""
    code = re.compile(_CODE)
    start = length = gap = 0
    language: str | None = None
    for number, line in enumerate(lines, 1):
        bare = line.strip()[:200]
        if bare.startswith(("```", "~~~")):
            yield start, length
            language = bare.strip("`~ ").lower() if language is None else None
            start, length, gap = number, 0, 0
        elif language in _NOT_A_DUMP or not bare or bare[0] in "│├└┌|":
            continue
        elif language not in (None, "", "text", "txt", "markdown", "md") or (code.match(bare) and bare[:2] != "- "):
            start = start if length or language is not None else number
            length, gap = length + 1, 0
        elif language is None and (gap := gap + 1) > 3:
            yield start, length
            length = 0
    yield start, length
