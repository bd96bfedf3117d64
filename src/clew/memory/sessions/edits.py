"""The edits that `clew setup` makes. Each returns a file's text with clew's part added if `wanted`, or else removed."""

import json
import re
from typing import Any

from clew.base.errors import ClewError
from clew.memory.sessions.jsonc import JsonSettings

_HOOK = re.compile(r"\bclew'? memory hook ")
_SHARED = "<!-- clew:begin ({}) -->"
_USERS = re.compile(r"<!-- clew:begin \(([a-z, ]*)\) -->")


def block(name: str, text: str, body: str, agent: str, wanted: bool) -> str:
    """Edit clew's marked block in a markdown file.

    It lists the agents that use it, and is removed with the last of them.
    """
    found = _USERS.search(text)
    users = set(found[1].split(", ") if found else ()) - {agent} | ({agent} if wanted else set())
    content = f"{_SHARED.format(', '.join(sorted(users)))}\n{body}\n<!-- clew:end -->" if users else ""
    return _splice(name, text, _USERS.pattern, "<!-- clew:end -->", content)


def skill(name: str, text: str, page: str, agent: str, wanted: bool) -> str:
    """Edit clew's skill file. Its front matter stays for as long as the file has anything else."""
    opening, body = page.split("\n---\n", 1)
    opening += "\n---\n"
    if text and not _USERS.search(text):  # The user's own, under the same name.
        return text
    result = block(name, text or opening, body.strip(), agent, wanted)
    return "" if result.replace("\r\n", "\n") == opening else result


def toml_server(name: str, text: str, program: str, wanted: bool) -> str:
    """Edit clew's MCP server in Codex's TOML settings."""
    import tomllib

    begin, end = "# clew:begin", "# clew:end"
    table = f'[mcp_servers.clew]\ncommand = {json.dumps(program)}\nargs = ["mcp"]'
    try:
        if begin not in text and "clew" in tomllib.loads(text).get("mcp_servers", {}):
            return text
        if wanted and begin in text:  # Codex saves its own settings for a server under that server's table.
            return text
        result = _splice(name, text, begin, end, f"{begin}\n{table}\n{end}" if wanted else "")
        tomllib.loads(result)
    except (tomllib.TOMLDecodeError, TypeError) as error:
        fix = "Fix the file, or write `mcp_servers` as [tables], then run this again. Nothing was changed."
        raise ClewError(f"{name}: clew's server cannot be merged into this TOML: {error}.", fix) from None
    return result


def json_server(name: str, text: str, key: str, entry: dict[str, Any], wanted: bool, *, schema: str = "") -> str:
    """Edit clew's MCP server in JSON settings.

    OpenCode adds `$schema` at the top of a file that lacks it, so clew writes `schema` into a file that it creates.
    """
    settings = JsonSettings(name, text)
    ours = schema and (not text or list(settings.get()) == [key, "$schema"])
    if wanted:
        settings.set([key, "clew"], entry)
        if ours:
            settings.set(["$schema"], schema)
    else:
        settings.remove([key], lambda server, value: server == "clew" and '"mcp"' in json.dumps(value))
        if ours and not settings.get(key):
            settings.remove([], lambda member, _: member == "$schema")
    return _final_text(text, settings)


def hooks(name: str, text: str, commands: dict[str, str], wanted: bool, *, flat: bool = False) -> str:
    """Edit clew's hooks in JSON settings.

    `commands` is by event. Cursor lists hooks `flat`, and the others in groups.
    """
    settings = JsonSettings(name, text)
    if flat and wanted:
        settings.set(["version"], 1)
    for event, command in commands.items():
        if not wanted:
            settings.remove(["hooks", event], lambda _, value: _is_ours(value))
        elif not _HOOK.search(json.dumps(settings.get("hooks", event))):
            entry = {"command": command} if flat else {"hooks": [{"type": "command", "command": command}]}
            settings.append(["hooks", event], entry)
    if not wanted and _HOOK.search(json.dumps(settings.get("hooks"))):
        cause = f"{name}: a hook of clew's has been moved, or shares its group with another."
        raise ClewError(cause, "Delete the hook that runs `clew memory hook`, then run this again.")
    return _final_text(text, settings)


def _is_ours(entry: object) -> bool:
    group = entry.get("hooks", [entry]) if isinstance(entry, dict) else []
    return bool(group) and all(_HOOK.search(json.dumps(hook)) for hook in group)


def _final_text(text: str, settings: JsonSettings) -> str:
    """The file's new text, which is empty if nothing is left but the version that Cursor needs."""
    if settings.text == (text if text.strip() else "{}\n"):
        return text
    bare = not settings.get().keys() - {"version"} and not re.search(r"(?<!:)//|/\*", settings.text)
    return "" if bare else settings.text


def _splice(name: str, text: str, begin: str, end: str, content: str) -> str:
    """Put `content` between the marks, or at the end. With no content, undo exactly what adding it did."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    content = content.replace("\n", line_end)
    if not (opening := re.search(begin, text)):
        # A file with no final line end still has none afterwards, which is how removal knows.
        closing = line_end if not text or text.endswith("\n") else ""
        return text + ((line_end if closing else line_end * 2) if text else "") + content + closing if content else text
    if (stop := text.find(end, opening.end())) < 0:
        line = text.count("\n", 0, opening.start()) + 1
        raise ClewError(
            f"{name}:{line}: clew's block has lost its closing `{end}`.", "Put it back where the block ends."
        )
    above, below = text[: opening.start()], text[stop + len(end) :]
    if content:
        return above + content + below
    if not below:
        return above.removesuffix(line_end * 2)
    spaced = above.endswith(line_end * 2)
    return (above.removesuffix(line_end) if spaced else above) + below.removeprefix(line_end)
