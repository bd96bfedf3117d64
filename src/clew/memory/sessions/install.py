"""`clew setup`: adding clew's instructions, hooks and MCP server to an agent's files, or removing them."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import Encoding, decode, read_bytes, read_text, write_atomic
from clew.base.locks import locked
from clew.memory.finding import find
from clew.memory.sessions import edits, texts
from clew.memory.sessions.jsonc import JsonSettings

_Edit = Callable[[str, str], str]
"""Takes a file's name and text, and returns its new text. Empty text means that there is no file."""

_HOOKS = {
    "claude": (".claude/settings.json", "SessionStart", "Stop"),
    "codex": (".codex/hooks.json", "SessionStart", "Stop"),
    "gemini": (".gemini/settings.json", "SessionStart", "AfterAgent"),
    "cursor": (".cursor/hooks.json", "sessionStart", "stop"),
}
_SERVERS = {"claude": ".mcp.json", "gemini": ".gemini/settings.json", "cursor": ".cursor/mcp.json"}
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_OPENCODE_SCHEMA = "https://opencode.ai/config.json"
_AFTERWARDS = {
    "claude": "Claude Code will ask you once whether to use the project's MCP server.",
    "codex": "Codex runs none of this until you trust the project and then its hooks, when it asks or with /hooks.",
    "gemini": "Gemini CLI runs the hooks and the MCP server only in a folder that you have trusted.",
    "opencode": "OpenCode downloads its plugin library at its next start. Offline, it waits a minute for it.",
}


def set_up(root: Path, agent: str, *, remove: bool) -> list[str]:
    """Set an agent up, and return messages for the user.

    All edits are prepared first, so a bad file changes nothing.
    """
    with locked(root):
        before: dict[Path, tuple[str, Encoding]] = {}
        after: dict[Path, str] = {}
        for name, edit in _edits(root, agent, not remove):
            path = Path(os.path.realpath(root / name))  # CLAUDE.md is often a link to AGENTS.md.
            if path not in before:
                before[path] = decode(read_bytes(path), name) if path.exists() else ("", Encoding())
            after[path] = edit(name, after.get(path, before[path][0]))
        said = [_save(root, path, text, *before[path]) for path, text in after.items() if text != before[path][0]]
    if remove:
        return said or [f"Nothing to remove: {agent} is not set up here."]
    return [*(said or [f"Nothing to change: {agent} is already set up."]), *_advice(root, agent, bool(said))]


def _edits(root: Path, agent: str, wanted: bool) -> Iterator[tuple[str, _Edit]]:
    program = _program()
    # Which file an agent loads can change, so the block is also looked for in the others.
    chosen = _instruction_file(root, agent)
    for name in (*(name for name in _INSTRUCTION_FILES if _has_block(root, name, but=chosen)), chosen):
        yield name, partial(edits.block, body=texts.INSTRUCTIONS, agent=agent, wanted=wanted and name == chosen)
    skill = f"{'.claude' if agent == 'claude' else '.agents'}/skills/clew-memory/SKILL.md"
    yield skill, lambda name, text: edits.skill(name, text, texts.SKILL, agent, wanted)

    if agent == "opencode":
        plugin = texts.OPENCODE_PLUGIN.replace("PROGRAM", json.dumps(program)) if wanted else ""
        yield ".opencode/plugins/clew-memory.js", lambda _name, _text: plugin
    else:
        file, start, stop = _HOOKS[agent]
        # `|| true`: a colleague who has not installed clew must not see their sessions fail.
        flag = " --cursor" if agent == "cursor" else ""
        line = f"{shlex.quote(program)} memory hook {{}}{flag} 2>/dev/null || true"
        commands = {start: line.replace("{}", "start"), stop: line.replace("{}", "stop")}
        yield file, lambda name, text: edits.hooks(name, text, commands, wanted, flat=agent == "cursor")

    if agent == "codex":
        yield ".codex/config.toml", lambda name, text: edits.toml_server(name, text, program, wanted)
    elif agent == "opencode":
        file = "opencode.jsonc" if (root / "opencode.jsonc").exists() else "opencode.json"
        local = {"type": "local", "command": [program, "mcp"]}
        yield file, lambda name, text: edits.json_server(name, text, "mcp", local, wanted, schema=_OPENCODE_SCHEMA)
    else:
        server: dict[str, object] = {"command": program, "args": ["mcp"]}
        if agent == "cursor":  # It may start the server in the home folder.
            server["env"] = {"CLEW_PROJECT": "${workspaceFolder}"}
        yield _SERVERS[agent], lambda name, text: edits.json_server(name, text, "mcpServers", server, wanted)


def _instruction_file(root: Path, agent: str) -> str:
    """The instruction file that the agent loads now. A new file could hide it, as CLAUDE.md hides AGENTS.md."""
    if agent == "gemini":
        names = _gemini_names(root)
    elif agent == "claude":
        hidden = (root / "CLAUDE.local.md").exists() or any((root / ".claude/rules").glob("**/*.md"))
        names = ["CLAUDE.md", ".claude/CLAUDE.md", *([] if hidden else ["AGENTS.md"])]
    elif agent == "codex" and (root / "AGENTS.override.md").exists():
        names = ["AGENTS.override.md"]
    else:
        names = ["AGENTS.md", *(["CLAUDE.md"] if agent == "opencode" else [])]
    return next((name for name in names if (root / name).exists()), names[0])


def _gemini_names(root: Path) -> list[str]:
    for path in (root / ".gemini/settings.json", Path.home() / ".gemini/settings.json"):
        with suppress(ClewError):
            named = JsonSettings(str(path), read_text(path)).get("context", "fileName")
            names = [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]
            if names := [name for name in names if name and not os.path.isabs(name) and ".." not in name]:
                return names
    return ["GEMINI.md"]


def _has_block(root: Path, name: str, *, but: str) -> bool:
    path = root / name
    if not path.is_file() or path.resolve() == (root / but).resolve():
        return False
    # Searched as bytes, so that the encoding of a file that clew has no part in is no error. UTF-16 adds NULs.
    return b"clew:begin" in read_bytes(path).replace(b"\0", b"")


def _program() -> str:
    """The command for clew: its bare name if that works, since people with other paths share these files."""
    beside = Path(sys.executable).with_name("clew")
    return "clew" if shutil.which("clew") or not beside.exists() else str(beside)


def _save(root: Path, path: Path, text: str, old: str, encoding: Encoding) -> str:
    name = os.path.relpath(path, root.resolve())
    if text:
        write_atomic(path, encoding.encode(text))
        return f"{'Changed' if old else 'Made'} {name}"
    path.unlink()
    with suppress(OSError):
        for folder in list(Path(name).parents)[:-1]:
            (root / folder).rmdir()
    return f"Removed {name}"


def _advice(root: Path, agent: str, changed: bool) -> Iterator[str]:
    if changed and agent in _AFTERWARDS:
        yield _AFTERWARDS[agent]
    if changed and _program() != "clew":
        yield f"`clew` is not on your PATH, so the settings name {_program()}, which only this machine has."
    if not find_spec("mcp"):
        yield "The MCP server will not start until the `mcp` extra is installed. The rest works without it."
    if not find(root):
        yield "This project has no memory yet. Run `clew memory init`, or `clew memory bootstrap` to fill it too."
