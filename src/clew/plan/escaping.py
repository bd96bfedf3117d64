"""Making an agent's text safe to put in a plan, where it must not be read as a box, a field or other markup."""

import re

from clew.base.text import one_line
from clew.plan.fields import FIELDS, split_field
from clew.plan.spans import split_at_spans

_OPENERS = r"[#>+*=_~|\[<-]"


def escaped(text: str, limit: int = 300) -> str:
    """The text as one line of at most `limit` characters, escaped so that it cannot start any markup or a field."""
    flat = one_line(text, limit).replace("<!--", "&lt;!--").replace("```", "'''")
    # After a backslash, what looks like a code span may not be one.
    flat = (
        _escape_prose(flat)
        if "\\`" in flat
        else "".join(_escape_prose(prose) + code for prose, code in split_at_spans(flat))
    )
    flat = re.sub(r"\[([ xX~/-])\]", r"\\[\1\\]", flat)
    flat = re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", flat)
    flat = re.sub("[:：]", "&#58;", flat, count=1) if _names_a_field(flat) else flat
    return "\\" + flat if re.match(_OPENERS, flat) else flat


def unescaped(text: str) -> str:
    """Undo `escaped`, for a prompt or a terminal. Other backslashes are the text's own."""
    text = re.sub(r"\\\[([ xX~/-])\\\]", r"[\1]", text).replace("!\\[", "![")
    text = re.sub(rf"^\\(?={_OPENERS})|^(\d+)\\(?=[.)])", r"\1", text)
    return text.replace("&lt;", "<").replace("&#58;", ":")


def _escape_prose(prose: str) -> str:
    return prose.replace("<", "&lt;").replace("![", "!\\[")


def _names_a_field(text: str) -> bool:
    return bool((found := split_field(text)) and found[0] in FIELDS)
