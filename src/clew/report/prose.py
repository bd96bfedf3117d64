"""Finding the code spans in text from a plan or an agent. They are the only markup that a report keeps."""

import re
from collections.abc import Iterator

_SPAN = re.compile(r"(?<!`)(`{1,8})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.S)


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Pairs of plain text and the code span after it. The last pair's code is empty."""
    position = 0
    for match in _SPAN.finditer(text):
        if code := match[2].strip():
            yield text[position : match.start()], code
            position = match.end()
    yield text[position:], ""
