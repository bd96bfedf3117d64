"""Each iteration's prompt, transcript and check output, kept on this machine only and pruned as they pile up."""

import json
from pathlib import Path

from clew.base.text import path_slug
from clew.repo.git import Repo

MAX_FILES = 1_000
MAX_BYTES = 50_000_000


def _path(repo: Repo, plan: str, iteration: int) -> Path:
    return repo.store.transcripts / f"{path_slug(plan)}-{iteration}.json"


def write(repo: Repo, plan: str, iteration: int, parts: dict[str, str]) -> None:
    """`parts` are texts by title, already masked and capped."""
    path = _path(repo, plan, iteration)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({title: text for title, text in parts.items() if text}))
    if iteration % 10 == 0:
        _prune(path.parent)


def add(repo: Repo, plan: str, iteration: int, title: str, text: str) -> None:
    """Add what happened after an iteration, and belongs to no other."""
    write(repo, plan, iteration, read(repo, plan, iteration) | {title: text})


def read(repo: Repo, plan: str, iteration: int) -> dict[str, str]:
    """Texts by title. Empty if the iteration ran on another machine, or its file has been pruned."""
    try:
        return dict(json.loads(_path(repo, plan, iteration).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _prune(folder: Path) -> None:
    newest_first = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda one: -one[0].st_mtime)
    total = 0
    for position, (stat, path) in enumerate(newest_first):
        total += stat.st_size
        if position >= MAX_FILES or total > MAX_BYTES:
            path.unlink(missing_ok=True)
