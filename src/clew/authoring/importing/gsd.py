"""GSD's plans. Their tasks look like XML, but hold code and `&&` as they are, so no XML parser reads them."""

import re
from pathlib import Path
from textwrap import dedent
from typing import Any
from xml.sax.saxutils import unescape

from clew.base.text import one_line

_OPENING = r"^[ \t]*<task(\s+\w+=[^>\n]*)?>"
_TASK = re.compile(rf"{_OPENING}(.*?)(?:</task>|(?=^[ \t]*<(?:task[\s>]|/tasks>))|\Z)", re.M | re.S)
_TAG = re.compile(r"<([a-z][\w-]*)(?:\s[^<>]*)?>")
_FOR_GSD_ITSELF = re.compile(r"^<(execution_context|output)>.*?</\1>|^[ \t]*</?tasks>", re.M | re.S)
_OBJECTIVE = re.compile(r"^<objective>(.*?)</objective>", re.M | re.S)


def read(text: str, path: Path, notes: list[str]) -> dict[str, Any] | None:
    tasks = [_task(attributes, body) for attributes, body in _TASK.findall(text)]
    if not tasks:
        return None
    summary = path.with_name(path.name.replace("PLAN", "SUMMARY"))
    if summary != path and summary.is_file():
        notes.append(f"GSD writes {summary.name} when it has finished a plan, so every task is ticked.")
        tasks = [task | {"status": "done"} for task in tasks]
    rest = _FOR_GSD_ITSELF.sub("", _TASK.sub("", text))
    objective = _OBJECTIVE.search(rest)
    rest = re.sub(r"\n{3,}", "\n\n", _OBJECTIVE.sub("", rest, 1))
    return {"objective": objective and _text(objective[1]), "tasks": tasks, "the rest of the plan": rest}


def _task(attributes: str, body: str) -> dict[str, Any]:
    own = dict(re.findall(r"""(\w+)=["']([^"']*)""", attributes))
    parts, loose = _elements(body)
    parts.pop("resume-signal", None)
    title = parts.pop("name", "") or parts.pop("title", "") or own.get("name", "")
    said = (parts.get(name, "") for name in ("decision", "what-built", "action"))
    title = title or one_line(next(filter(None, said), loose), 160)
    task: dict[str, Any] = {"title": title, "status": own.get("status")}
    if own.get("type", "").startswith("checkpoint"):
        task["title"] = f"For a person: {title}"
    else:
        inner, prose = _elements(parts.pop("verify", ""), only=("automated", "manual"))
        commands = [{"command": inner.pop("automated")}] if inner.get("automated") else []
        texts = (prose, *inner.values(), parts.pop("acceptance_criteria", ""), parts.pop("done", ""))
        task["verify"] = [*commands, *(point for text in texts for point in _points(text))]
    # Under one key, so that a tag such as `done` or `steps` is not taken for what it means in other tools' files.
    return task | {"details": parts | {"note": loose}}


def _elements(body: str, only: tuple[str, ...] = ()) -> tuple[dict[str, str], str]:
    """The outermost elements by name, and the text that stands between them."""
    parts: dict[str, str] = {}
    loose, position = "", 0
    for tag in _TAG.finditer(body):
        is_wanted = tag.start() >= position and (not only or tag[1] in only)
        if is_wanted and (end := body.find(closing := f"</{tag[1]}>", tag.end())) >= 0:
            parts[tag[1]] = "\n".join(filter(None, (parts.get(tag[1]), _text(body[tag.end() : end]))))
            loose, position = loose + body[position : tag.start()], end + len(closing)
    return parts, _text(loose + body[position:])


def _text(written: str) -> str:
    return unescape(dedent(re.sub(r"<!\[CDATA\[|\]\]>", "", written)).strip(), {"&quot;": '"', "&apos;": "'"})


def _points(text: str) -> list[str]:
    return [point for point in re.split(r"(?m)^[-*] +(?:\[[ xX]\] )?", text) if point.strip()]
