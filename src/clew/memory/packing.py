"""Choosing the entries that fit a budget, and writing them out under their headings."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from clew.base.secrets import mask
from clew.base.text import head, printable, size
from clew.memory.notes import TABLE_HEAD, Entry, Heading

# Sections shrink together, each to a size in proportion to its weight, so that no long one crowds out the rest.
_WEIGHTS = {"log": 8, "match": 8, "state": 5, "next": 5, "project": 4, "lesson": 4, "dead-end": 4, "decision": 3}
_WEIGHTS |= {"tool": 3, "preference": 3, "convention": 3, "progress": 1, "session": 1}
_LAST_TO_GO = ("blocker", "constraint", "rule")
_READ_FROM_THE_END = ("log", "lesson", "dead-end", "decision", "progress")


class Packed(NamedTuple):
    """The entries that fitted, and their text with its headings."""

    text: str
    kept: list[Entry]
    left_out: dict[str, int]
    """How many entries of each file did not fit whole."""


def pack(entries: Sequence[Entry], budget: int) -> Packed:
    """As many entries as fit in `budget` bytes, in the order given."""
    if sum(len(entry.text) for entry in entries) <= budget and size(text := _render(entries)) <= budget:
        return Packed(text, list(entries), {})
    kept: dict[Entry, Entry] = {}
    opened: set[tuple[str, Heading | None]] = set()
    closed = set()
    room = budget
    for section, entry in _by_priority(entries):
        if section in closed:
            continue
        headings = [heading for heading in (None, *entry.under) if (entry.path, heading) not in opened]
        overhead = 2 + sum(size(heading.title if heading else entry.path) + 9 for heading in headings)
        shown = _shortened(entry, max(budget // 4, 160))
        if size(shown.text) + overhead > room:
            closed.add(section)  # Skipping to a shorter entry would leave a hole that nobody can see.
            continue
        room -= size(shown.text) + overhead
        opened.update((entry.path, heading) for heading in headings)
        kept[entry] = shown
    left_out: dict[str, int] = {}
    for entry in entries:
        if kept.get(entry) != entry and entry.kind != "match":
            left_out[entry.path] = left_out.get(entry.path, 0) + 1
    return Packed(head(_render(kept[entry] for entry in entries if entry in kept), budget), list(kept), left_out)


def _by_priority(entries: Sequence[Entry]) -> list[tuple[object, Entry]]:
    """The entries, each with its section, in the order in which they get a place."""
    sections: dict[tuple[object, ...], list[Entry]] = {}
    for entry in entries:
        # A log, or a file of decisions with a heading each, is one list.
        whole = entry.kind in ("log", "match", "decision", "lesson", *_LAST_TO_GO)
        sections.setdefault((entry.path, entry.kind, None if whole else entry.under[:2]), []).append(entry)
    logs = (key for key in sections if key[1] == "log")
    latest_log = max(logs, key=lambda key: str(key[0]).rpartition("/")[::-1], default=None)
    closing = [entry for entry in entries if entry.kind in ("note", "fact") and entry.path == "MEMORY.md"][-1:]
    ranked = []
    for key, section in sections.items():
        kind, used = section[0].kind, 0.0
        weight = _WEIGHTS.get(kind, 2) / (3 if kind == "log" and key != latest_log else 1)
        for at, entry in enumerate(_newest_first(section, closing)):
            first = entry.filed or entry in closing or kind in ("lesson", "dead-end", "decision", "state", "next")
            newest = at < 3 if key == latest_log else at == 0 and first
            used += min(len(entry.text), 1_000)
            # Blockers and constraints get the larger share of the first rank, but cannot shut the newest entries out.
            rank = (0, used / 8) if kind in _LAST_TO_GO else (0, used) if newest else (1, used / weight)
            ranked.append((rank, key, entry))
    return [(key, entry) for _, key, entry in sorted(ranked, key=lambda item: item[0])]


def _newest_first(section: list[Entry], closing: list[Entry]) -> list[Entry]:
    """A section's entries, most wanted first. That is the end of a list unless its dates fall, and the top of prose."""
    kind = section[0].kind
    if kind in ("match", "session"):
        return section
    filed = [entry for entry in reversed(section) if entry.filed]
    written = [entry for entry in section if not entry.filed]
    days = [day for entry in written if (day := entry.day)]
    if kind in _READ_FROM_THE_END or len(days) > len(written) / 2:
        falling = len(days) > 1 and days[0] > days[-1]
        written = sorted(written if falling else reversed(written), key=lambda e: e.day or date.min, reverse=True)
    elif written and written[-1] in closing:  # A person's latest correction is at the foot of the file.
        written.insert(0, written.pop())
    if filed and written and written[0].start > filed[0].start:
        return [written[0], *filed, *written[1:]]
    return filed + written


def _shortened(entry: Entry, limit: int) -> Entry:
    if len(entry.text) * 4 <= limit or size(entry.text) <= limit:
        return entry
    text = head(mask(entry.text, wary=True), limit - 24)  # Half of a secret would no longer be recognised.
    fence = "\n```" if text.count("```") % 2 else ""
    return entry._replace(text=f"{text} [cut]{fence}")


def _render(entries: Iterable[Entry]) -> str:
    parts: list[str] = []
    last: Entry | None = None
    for entry in entries:
        same_file = last is not None and last.path == entry.path
        shown = last.under if last and same_file else ()
        headings = [heading for heading in entry.under if heading not in shown]
        if not same_file:
            title = headings.pop(0).title if headings and headings[0].level == 1 else ""
            adds = title.lower().replace(" ", "") not in entry.path.lower()
            parts.append(f"\n## {entry.path}{f': {title}' if adds else ''}")
        parts += [
            f"\n{h.title}" if h.level == TABLE_HEAD else f"{'#' * min(max(h.level + 1, 3), 6)} {h.title}"
            for h in headings
        ]
        apart = last and same_file and not headings and not (_is_item(entry) and entry.text[0] == last.text[0])
        parts.append(f"\n{entry.text}" if apart and not entry.text[0].isdigit() else entry.text)
        last = entry
    return mask(printable("\n".join(parts)), wary=True).strip("\n")


def _is_item(entry: Entry) -> bool:
    return entry.text.startswith(("- ", "* ", "+ ", "|"))
