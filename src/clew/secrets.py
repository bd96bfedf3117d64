"""Finding and masking credentials."""

import re
from typing import NamedTuple

_RULES = {
    "Anthropic key": re.compile(r"sk-ant-[\w-]{20,}"),
    "password in a URL": re.compile(r"(?<=://)[^\s:/@]+:[^\s@/]{6,}(?=@)"),
}


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


def find(text: str) -> list[Secret]:
    """The secrets in a text, in order."""
    found = (Secret(kind, *match.span()) for kind, rule in _RULES.items() for match in rule.finditer(text))
    return sorted(found, key=lambda secret: secret.start)


def mask(text: str) -> str:
    """The text with each secret replaced by a mark that `find` does not report."""
    for secret in reversed(find(text)):
        text = f"{text[: secret.start]}[masked]{text[secret.end :]}"
    return text
