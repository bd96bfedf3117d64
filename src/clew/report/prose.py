"""Text from a plan or an agent. Code spans are the only markup that a report honours in it."""

import re
from collections.abc import Iterator

_SPAN = re.compile(r"(?<!`)(`{1,8})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.S)


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Prose and the code that follows it, in turn."""
    position = 0
    for match in _SPAN.finditer(text):
        if code := match[2].strip():
            yield text[position : match.start()], code
            position = match.end()
    yield text[position:], ""
