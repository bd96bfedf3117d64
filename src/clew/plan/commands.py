"""Shell commands as plans list them: in code blocks, bullets and tables."""

import re

from clew.base.markdown import Block
from clew.plan.spans import code_spans, whole_span, without_spans

_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session", "shellscript", "terminal")
_NEEDS_ONE_SHELL = re.compile(
    r"^[ \t]*(?:(?:cd|pushd|export|source|set|\.) |\w+=(?:\S*$|[\"'$])|(?:if|for|while|until|case) )|[\\|&({]$|<<", re.M
)


def script(block: Block) -> str:
    """The shell commands in a code block, or nothing if it is in another language.

    In a terminal transcript, only the lines after a `$ ` prompt are commands.
    """
    if block.language not in _SHELLS:
        return ""
    lines = block.text.strip().split("\n")
    if not next((line for line in lines if line.strip()[:1] not in "#"), "").startswith("$ "):
        return "\n".join(lines)
    typed: list[str] = []
    for line in lines:
        if line.startswith("$ ") or (typed and typed[-1].endswith("\\")):
            typed.append(line.removeprefix("$ "))
    return "\n".join(typed)


def listed(block: Block) -> list[str]:
    """The commands that one block of a `Validation Commands` section names."""
    if block.kind == "code":
        whole = script(block)
        lines = [line.strip() for line in whole.split("\n") if line.strip()[:1] not in "#"]
        open_quote = any(line.partition(" #")[0].count(mark) % 2 for line in lines for mark in "'\"")
        return [whole] if open_quote or _NEEDS_ONE_SHELL.search(whole) else lines
    if block.kind == "row":
        return [command for cell in block.children if (command := whole_span(cell.text))][-1:]
    if block.kind == "paragraph":
        commands = [whole_span(line) or "" for line in block.text.split("\n")]
        return commands if all(commands) else []
    if not block.lead or block.is_box:
        return []
    before, tick, rest = block.lead.text.partition("`")
    if not tick or not (before.rstrip("* ").endswith((":", "：", " -", "—")) or before.lower() in ("", "run ")):
        return []
    only_spans = not re.sub(r"\b(?:and|then)\b|[\s,;.&]", "", without_spans(tick + rest))
    spans = code_spans(tick + rest)
    return spans if only_spans else spans[:1]
