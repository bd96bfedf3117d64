"""Code spans, in which a plan writes commands, globs and paths."""

import json
import re
from collections.abc import Iterator


def split_at_spans(text: str) -> Iterator[tuple[str, str]]:
    """Yield pairs of prose and the code span after it. A regex would be quadratic on many stray backticks."""
    runs = [match.span() for match in re.finditer("`+", text)]
    closers: dict[int, int] = {}
    nearest: dict[int, int] = {}
    for start, end in reversed(runs):
        closers[start] = nearest.get(end - start, 0)
        nearest[end - start] = end
    position = 0
    for start, _ in runs:
        if start >= position and closers[start]:
            yield text[position:start], text[start : closers[start]]
            position = closers[start]
    yield text[position:], ""


def code_spans(text: str) -> list[str]:
    """The contents of each code span in a text."""
    return [code.strip("`").replace("\n", " ").strip() for _, code in split_at_spans(text) if code]


def whole_span(text: str) -> str | None:
    """The code, if a text is a single code span with at most a full stop after it. Otherwise None."""
    if not (text := text.strip()).startswith("`"):
        return None
    prose, code = next(split_at_spans(text))
    return code_spans(code)[0] or None if not prose and text[len(code) :] in ("", ".", "。") else None


def without_spans(text: str) -> str:
    return "".join(prose for prose, _ in split_at_spans(text))


def span(code: str) -> str:
    """Put text in a code span, with enough backticks around it for those that it contains."""
    ticks = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
    pad = " " if "`" in code else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def path_span(path: str) -> str:
    """A file's name as a code span. One that a span cannot hold, such as a name with a newline, is quoted as JSON."""
    fits = path.isprintable() and path == path.strip() and not path.startswith('"')
    return span(path if fits else json.dumps(path))


def span_path(code: str) -> str:
    """The path in a code span that `path_span` wrote."""
    try:
        return str(json.loads(code)) if code.startswith('"') else code
    except ValueError:
        return code


def plain(text: str) -> str:
    """A heading or label without its emphasis."""
    emphasis = r"\*+|(?<!\w)_+|(?<!_)_++(?!\w)"
    return "".join(re.sub(emphasis, "", prose) + code for prose, code in split_at_spans(text)).strip()
