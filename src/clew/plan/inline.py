"""Code spans, and text from an agent made safe to put in a plan."""

import json
import re

from clew.text import one_line

_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.S)
_OPENS_A_BLOCK = re.compile(r"[#>+*=_~|\[<-]|```")


def code_spans(text: str) -> list[str]:
    return [match[2].replace("\n", " ").strip() for match in _SPAN.finditer(text)]


def whole_span(text: str) -> str | None:
    """The code in a value that is one code span and nothing else, but for a closing full stop."""
    match = _SPAN.match(text := text.strip())
    return code_spans(text)[0] or None if match and text[match.end() :] in ("", ".") else None


def without_spans(text: str) -> str:
    return _SPAN.sub("", text)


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
    return re.sub(r"\*+|(?<!\w)_+|_+(?!\w)", "", text).strip()


def inert(text: str, limit: int = 300) -> str:
    """One capped line that cannot open a box, heading, field, fence, comment or image wherever it is put."""
    flat = one_line(text, limit).replace("<!--", "&lt;!--").replace("```", "'''")
    pieces, position = [], 0
    for match in _SPAN.finditer(flat):
        pieces += [_escape(flat[position : match.start()]), match[0]]
        position = match.end()
    flat = re.sub(r"\[([ xX~/-])\]", r"\\[\1\\]", "".join([*pieces, _escape(flat[position:])]))
    flat = re.sub(r"^(\d+)([.)])", r"\1\\\2", flat)
    flat = re.sub(r"^([\w *]{1,32})[:：]", r"\1&#58;", flat) if _names_a_field(flat) else flat
    return "\\" + flat if _OPENS_A_BLOCK.match(flat) else flat


def readable(text: str) -> str:
    """Undo `inert`, for a prompt or a terminal."""
    text = re.sub(r"\\([#>+*=_~|\[\].)!-])", r"\1", text)
    return text.replace("&lt;", "<").replace("&#58;", ":")


def _escape(prose: str) -> str:
    return prose.replace("<", "&lt;").replace("![", "!\\[")


def _names_a_field(text: str) -> bool:
    from clew.plan.fields import FIELDS, split_field

    return bool((found := split_field(text)) and found[0] in FIELDS)
