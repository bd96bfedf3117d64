"""The files in `.git` by which an attempt could get past a hook or hide its work."""

import os
from pathlib import Path

from clew.repo import hooks
from clew.repo.git import Repo

_HOOKS_PATH = "core.hooksPath"


def remember(repo: Repo) -> dict[str, str]:
    """A hook in the work tree needs no guard here: a change to it is part of the attempt, and is reviewed."""
    present = [path for name in ("pre-commit", "commit-msg") if (path := hooks.file(repo, name))]
    files = [path for path in present if path.resolve().is_relative_to(repo.common_dir.resolve())]
    setting = {_HOOKS_PATH: _own_hooks_path(repo)} if present else {}
    return {str(path): _content(path) for path in (*files, repo.common_dir / "info" / "exclude")} | setting


def put_back(repo: Repo, remembered: dict[str, str]) -> list[str]:
    """Restore them, and return those whose change would have switched a hook off."""
    tampered = []
    for name, content in remembered.items():
        path, is_hook = Path(name), not name.endswith("exclude")
        if name == _HOOKS_PATH:
            if _own_hooks_path(repo) != content:
                repo.git("config", "--local", *([name, content] if content else ["--unset-all", name]))
                tampered.append(f"git's {name}")
        elif _content(path) != content or (is_hook and not os.access(path, os.X_OK)):
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_bytes(content.encode("latin-1"))
            if is_hook:
                path.chmod(0o755)
                tampered.append(f".git/hooks/{path.name}")
    return tampered


def _own_hooks_path(repo: Repo) -> str:
    return os.fsdecode(repo.attempt("config", "--local", _HOOKS_PATH).stdout).strip()


def _content(path: Path) -> str:
    try:
        return path.read_bytes().decode("latin-1")
    except OSError:
        return ""
