"""Each iteration's prompt, transcript and check output, kept on this machine only and pruned as they pile up."""

import json
import os
from pathlib import Path

from clew.base.text import path_slug, slug
from clew.repo.git import Repo
from clew.repo.journal import Iteration

MAX_FILES = 1_000
MAX_BYTES = 50_000_000


def _path(repo: Repo, one: Iteration) -> Path:
    """Each branch has an iteration 1 of its own, so the name has a token too. An earlier clew gave none."""
    token = f"-{slug(one.transcript)}" if one.transcript else ""
    return repo.store.transcripts / f"{path_slug(one.plan)}-{one.number}{token}.json"


def begin(repo: Repo, one: Iteration, parts: dict[str, str]) -> None:
    """Keep the texts of an iteration that is about to be committed. They are by title, already masked and capped."""
    one.transcript = os.urandom(4).hex()
    add(repo, one, parts)
    if one.number % 10 == 0:
        _prune(repo.store.transcripts)


def add(repo: Repo, one: Iteration, parts: dict[str, str]) -> None:
    """Add what happened after an iteration, and belongs to no other."""
    path = _path(repo, one)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(read(repo, one) | {title: text for title, text in parts.items() if text}))


def read(repo: Repo, one: Iteration) -> dict[str, str]:
    """Texts by title. Empty if the iteration ran on another machine, or its file has been pruned."""
    try:
        return dict(json.loads(_path(repo, one).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _prune(folder: Path) -> None:
    newest_first = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda one: -one[0].st_mtime)
    total = 0
    for position, (stat, path) in enumerate(newest_first):
        total += stat.st_size
        if position >= MAX_FILES or total > MAX_BYTES:
            path.unlink(missing_ok=True)
