"""The repository's git hooks, started as git would start them."""

import os
import re
import shlex
from functools import lru_cache
from pathlib import Path

from clew.repo.git import Repo


def folder(repo: Repo) -> Path:
    setting = repo.settings.get("core.hookspath")
    return repo.root / os.path.expanduser(setting) if setting else repo.common_dir / "hooks"


def file(repo: Repo, name: str) -> Path | None:
    path = folder(repo) / name
    return path if os.access(path, os.X_OK) and path.is_file() else None


def command(repo: Repo, name: str, *arguments: str) -> str | None:
    """The shell command that runs a hook, if the repository has it. A shell also runs a script that has no `#!`."""
    in_settings = any(key.startswith("hook.") and key.endswith(".event") for key in repo.settings)
    if in_settings and not repo.attempt("hook", "list", name).returncode:
        # Only here, since in a worktree this exports GIT_DIR, and a hook that runs tests then wrecks the repository.
        return shlex.join(["git", "hook", "run", name, "--", *arguments])
    path = file(repo, name)
    return shlex.join([str(path), *arguments]) if path and script(repo, name).exists() else None


def script(repo: Repo, name: str) -> Path:
    """The file that says what a hook does. Husky installs every hook, and each only starts a script if it exists."""
    hooks = folder(repo)
    return (hooks.parent if hooks.name == "_" and (hooks / "h").exists() else hooks) / name


@lru_cache(maxsize=32)
def variables(repo: Repo, path: str, *, committer: bool = False) -> dict[str, str]:
    """What git adds to a hook's environment. `path` is the PATH that it would otherwise get."""
    helpers = repo.git("--exec-path")
    found = {"GIT_EDITOR": ":", "GIT_PREFIX": "", "GIT_EXEC_PATH": helpers, "PATH": f"{helpers}{os.pathsep}{path}"}
    if (repo.root / ".git").is_dir():
        found["GIT_INDEX_FILE"] = ".git/index"
    for role in ("AUTHOR", "COMMITTER") if committer else ("AUTHOR",):
        identity = os.fsdecode(repo.attempt("var", f"GIT_{role}_IDENT").stdout)
        if match := re.match(r"(.*) <(.*)>", identity):
            found |= {f"GIT_{role}_NAME": match[1], f"GIT_{role}_EMAIL": match[2]}
    return found
