"""The pages about what outlasts a plan: memory, rules and insights."""

from pathlib import Path

from clew.board.pages import Board, Fields, Missing, Page, fingerprint
from clew.files import read_text
from clew.learning import insights as insight_files
from clew.learning import rulebook
from clew.memory import Memory, layout
from clew.secrets import mask
from clew.text import split_lines

_HITS = 20
_FILE_BYTES = 2_000_000


def memory(board: Board, fields: Fields) -> Page:
    root, query = board.repo.root, fields.get("q", "").strip()
    found = layout.find(root)
    if not found:
        return Page("memory.html", {"layout": None})
    listed = {path for path in found.paths if _is_inside(root, path)}
    # By words only: matching by meaning may have to download its model, and the board stays off the network.
    hits = Memory(root).search(query, _HITS, semantic=False) if query else []
    values = {
        "layout": found.name,
        "query": query,
        "hits": [hit for hit in hits if hit.path in listed],
        "findings": [] if query else Memory(root).check(),
        "listed": listed,
        "curated": [file for file in found.curated if file.path in listed],
        "logs": [path for path in reversed(found.logs) if path in listed],
        "archive": sorted(filter(found.is_archive, listed), reverse=True),
    }
    return Page("memory.html", values)


def memory_file(board: Board, fields: Fields) -> Page:
    root, path = board.repo.root, fields["file"]
    found = layout.find(root)
    if not (found and path in found.paths and _is_inside(root, path)):
        raise Missing("The memory has no such file.")
    if (root / path).stat().st_size > _FILE_BYTES:
        raise Missing(f"{path} is too large to show here.", "Open it in an editor.")
    lines = split_lines(mask(read_text(root / path), wary=True))
    return Page("memory_file.html", {"file": path, "lines": [line.rstrip("\r\n") for line in lines]})


def _is_inside(root: Path, path: str) -> bool:
    """A link in the memory's folder could lead to any file at all."""
    file = root / path
    return not file.is_symlink() and file.resolve().is_relative_to(root.resolve())


def rules(board: Board, fields: Fields) -> Page:
    uses = [(use, mask(use.rule.text), fingerprint(use.rule)) for use in rulebook.listing(board.repo.root)]
    groups = {
        status: [one for one in uses if one[0].rule.status == status] for status in ("proposed", "active", "retired")
    }
    return Page("rules.html", {"groups": groups})


def insights(board: Board, fields: Fields) -> Page:
    found = sorted(insight_files.load(board.repo.root), key=lambda insight: insight.date, reverse=True)
    shown = [
        (one._replace(text=mask(one.text), evidence=tuple(map(mask, one.evidence))), fingerprint(one)) for one in found
    ]
    groups = {status: [one for one in shown if one[0].status == status] for status in insight_files.STATUSES}
    return Page("insights.html", {"groups": groups})
