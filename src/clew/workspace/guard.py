"""The files in `.git` by which an attempt could get past a hook or hide its work."""

import os
from pathlib import Path

from clew.git import Repo


def hook_path(repo: Repo, name: str) -> Path:
    folder = repo.settings.get("core.hookspath")
    return (repo.root / os.path.expanduser(folder) if folder else repo.common_dir / "hooks") / name


def hook(repo: Repo, name: str) -> Path | None:
    path = hook_path(repo, name)
    return path if os.access(path, os.X_OK) and path.is_file() else None


def remember(repo: Repo) -> dict[str, str]:
    """A hook in the work tree needs no guard here: a change to it is part of the attempt, and is reviewed."""
    hooks = (hook(repo, name) for name in ("pre-commit", "commit-msg"))
    files = [path for path in hooks if path and path.resolve().is_relative_to(repo.common_dir.resolve())]
    return {str(path): _content(path) for path in (*files, repo.common_dir / "info" / "exclude")}


def put_back(remembered: dict[str, str]) -> list[str]:
    """Restore them, and return the hooks that had been changed."""
    tampered = []
    for name, content in remembered.items():
        path, is_hook = Path(name), not name.endswith("exclude")
        if _content(path) != content or (is_hook and not os.access(path, os.X_OK)):
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_bytes(content.encode("latin-1"))
            if is_hook:
                path.chmod(0o755)
                tampered.append(f".git/hooks/{path.name}")
    return tampered


def _content(path: Path) -> str:
    try:
        return path.read_bytes().decode("latin-1")
    except OSError:
        return ""
