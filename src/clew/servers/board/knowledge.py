"""The pages for the memory, the rules and the insights."""

from pathlib import Path

from clew.base.files import read_text
from clew.base.markdown import read_blocks
from clew.base.secrets import mask
from clew.base.text import split_lines, visible
from clew.learning import insights as insight_files
from clew.learning import rulebook
from clew.learning.insights import Insight
from clew.memory import Memory
from clew.memory.finding import find
from clew.memory.layout import Layout
from clew.memory.rules import STATUSES
from clew.report.model import clean
from clew.servers.board.pages import Board, NotFound, Page, Parameters, fingerprint

_MAX_HITS = 20
_SYMLINK_NOTICE = "This file is a symbolic link, which the board does not follow."
_MAX_FILE_BYTES = 2_000_000


def memory(board: Board, fields: Parameters) -> Page:
    root, query = board.memory_root, fields.get("q", "").strip()
    if not (found := find(root)):
        return Page("memory.html", {"layout": None})
    listed, whole = {path for path in found.paths if _is_shown(found, path)}, Memory(root, agent="")
    # By words only: matching by meaning may have to download its model, and the board stays off the network.
    hits = whole.search(query, _MAX_HITS + 1, semantic=False) if query else []
    findings, links = [] if query else whole.check(), set(found.paths) - listed
    values = {
        "layout": found.name,
        "query": query,
        "hits": [hit for hit in hits[:_MAX_HITS] if hit.path in listed],
        "is_cut": len(hits) > _MAX_HITS,
        "rivals": [] if query or links else whole.rivals(),
        "findings": [one for one in findings if one.path not in links],
        "listed": listed,
        "owner": found.owner,
        "curated": [file for file in found.everyones_curated if file.path in listed],
        "logs": sorted(filter(found.is_log, listed), key=lambda path: path.rpartition("/")[::-1], reverse=True),
        "archive": sorted(filter(found.is_archive, listed), reverse=True),
    }
    return Page("memory.html", values)


def memory_file(board: Board, fields: Parameters) -> Page:
    found, path = find(board.memory_root), fields["file"]
    if not (found and path in found.paths and _is_shown(found, path)):
        raise NotFound("The memory has no such file.")
    if found.on_disk(path).stat().st_size > _MAX_FILE_BYTES:
        raise NotFound(f"{path} is too large to show here.", "Open it in an editor.")
    lines = split_lines(mask(read_text(found.on_disk(path)), wary=True))
    blocks = None if "source" in fields else read_blocks(lines, path)
    return Page("memory_file.html", {"file": path, "lines": [line.rstrip("\r\n") for line in lines], "blocks": blocks})


def _is_shown(found: Layout, path: str) -> bool:
    return _is_inside(found.root if found.on_disk(path) == found.root / path else found.origin or found.root, path)


def _is_inside(root: Path, path: str) -> bool:
    """False for a symbolic link, which could lead to any file on the machine."""
    file = root / path
    return not file.is_symlink() and file.resolve().is_relative_to(root.resolve())


def _fully_visible(text: str) -> str:
    """Text that a person decides on, with invisible characters spelled out, since an agent would read them."""
    return visible(mask(text).replace("\r\n", "\n"))


def rules(board: Board, fields: Parameters) -> Page:
    root, found = board.repo.root, rulebook.load(board.repo.root)
    uses, counting = board.rule_uses.get(found)
    groups: dict[str, list[object]] = {status: [] for status in ("left out", *STATUSES)}
    evidence, left_out = rulebook.evidence(root), rulebook.left_out(found)
    for rule in found:
        own = _is_inside(root, rulebook.path_of(rule.name))
        shown = rule._replace(text=_fully_visible(rule.text) if own else _SYMLINK_NOTICE)
        quotes = [_fully_visible(quote) for quote in evidence.get(rule.name, ()) if own]
        group = "left out" if rule.name in left_out else rule.status
        groups[group].append((shown, uses.get(rule.name), own and fingerprint(rule), quotes))
    faults = [clean(str(fault)) for fault in rulebook.faults(root)]
    return Page("rules.html", {"groups": groups, "counting": counting, "left_out": left_out, "faults": faults})


def insights(board: Board, fields: Parameters) -> Page:
    root = board.repo.root
    groups: dict[str, list[object]] = {status: [] for status in insight_files.STATUSES}
    for one in sorted(insight_files.load(root), key=lambda insight: insight.date, reverse=True):
        own = _is_inside(root, insight_files.path_of(one.name))
        shown = one._replace(text=_fully_visible(one.text), evidence=tuple(map(_fully_visible, one.evidence)))
        groups[one.status].append(
            (shown, fingerprint(one)) if own else (Insight(one.name, one.status, _SYMLINK_NOTICE), None)
        )
    return Page(
        "insights.html", {"groups": groups, "faults": [clean(str(fault)) for fault in insight_files.faults(root)]}
    )
