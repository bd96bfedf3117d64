"""Code spans, and text from an agent made safe to put in a plan."""

import json
import re
from collections.abc import Iterator

from clew.text import one_line

_OPENERS = r"[#>+*=_~|\[<-]"


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Prose and the code span that follows it, in turn. One pass: a regex would search again for each stray tick."""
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
    return [code.strip("`").replace("\n", " ").strip() for _, code in _split(text) if code]


def whole_span(text: str) -> str | None:
    """The code in a value that is one code span and nothing else, but for a closing full stop."""
    if not (text := text.strip()).startswith("`"):
        return None
    prose, code = next(_split(text))
    return code_spans(code)[0] or None if not prose and text[len(code) :] in ("", ".", "。") else None


def without_spans(text: str) -> str:
    return "".join(prose for prose, _ in _split(text))


def span(code: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
    pad = " " if "`" in code else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def path_span(path: str) -> str:
    """A file's name as a code span. One that a span cannot hold, such as a name with a newline, is quoted as JSON."""
    fits = path.isprintable() and path == path.strip() and not path.startswith('"')
    return span(path if fits else json.dumps(path))


def span_path(code: str) -> str:
    try:
        return str(json.loads(code)) if code.startswith('"') else code
    except ValueError:
        return code


def plain(text: str) -> str:
    """A heading or label without its emphasis."""
    emphasis = r"\*+|(?<!\w)_+|(?<!_)_++(?!\w)"
    return "".join(re.sub(emphasis, "", prose) + code for prose, code in _split(text)).strip()


def inert(text: str, limit: int = 300) -> str:
    """One capped line that cannot open a box, heading, field, fence, comment or image wherever it is put."""
    flat = one_line(text, limit).replace("<!--", "&lt;!--").replace("```", "'''")
    # After a backslash, what looks like a code span may not be one.
    flat = _escape(flat) if "\\`" in flat else "".join(_escape(prose) + code for prose, code in _split(flat))
    flat = re.sub(r"\[([ xX~/-])\]", r"\\[\1\\]", flat)
    flat = re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", flat)
    flat = re.sub("[:：]", "&#58;", flat, count=1) if _names_a_field(flat) else flat
    return "\\" + flat if re.match(_OPENERS, flat) else flat


def readable(text: str) -> str:
    """Undo `inert`, for a prompt or a terminal. Other backslashes are the text's own."""
    text = re.sub(r"\\\[([ xX~/-])\\\]", r"[\1]", text).replace("!\\[", "![")
    text = re.sub(rf"^\\(?={_OPENERS})|^(\d+)\\(?=[.)])", r"\1", text)
    return text.replace("&lt;", "<").replace("&#58;", ":")


def _escape(prose: str) -> str:
    return prose.replace("<", "&lt;").replace("![", "!\\[")


def _names_a_field(text: str) -> bool:
    from clew.plan.fields import FIELDS, split_field

    return bool((found := split_field(text)) and found[0] in FIELDS)
