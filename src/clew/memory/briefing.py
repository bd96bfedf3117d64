"""The briefing: the part of the memory that a new agent should read, chosen to fit a budget."""

from collections.abc import Collection, Container, Iterable, Sequence
from datetime import date
from itertools import accumulate

from clew.base.text import count, head, one_line, size, some
from clew.memory import contents, personal, positions
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import TAUGHT
from clew.memory.layout import Layout
from clew.memory.notes import Entry, date_in, is_bullet, label_of, parse, without_comments, wording
from clew.memory.packing import pack
from clew.memory.retiring import Retired
from clew.memory.staleness import OLD_AFTER_DAYS, Doubt, Doubter

NO_BLOCKERS = "No blockers are recorded."
_MATCHES = 6
_LINES_OF_PROGRESS = 12
"""A bank has one log for all days. This many of its entries stand for the two logs that a journal would give."""
_LONGEST_SESSION = 100_000
_LASTING_SHARE = 0.6
"""A memory whose curated files fit in this share of a briefing is briefed whole."""
_SHORT_BYTES = 24
"""A log entry shorter than this, such as "None", means something else under each heading, so is never a repeat."""


class BriefingEntries:
    """The entries that a briefing can be made from."""

    def __init__(self, layout: Layout, today: date, doubter: Doubter, budget: int, known: Collection[str] = ()) -> None:
        """`budget` is the room in bytes for what lasts. `known` are the wordings that the reader gets elsewhere."""
        self.layout, self.today, self._doubter = layout, today, doubter
        # One file that cannot be read must not cost an agent its whole briefing. The briefing names it instead.
        self.draft = MemoryDraft(layout, skip_unreadable=True)
        self.personal, self._personal_faults = ([], []) if layout.root == personal.root() else personal.entries()
        files = [file for file in layout.curated if not file.is_template]
        sizes = accumulate(size(without_comments(self.draft.text(file.path))) for file in files)
        is_small = all(total <= budget for total in sizes)
        self.curated = self._read(f.path for f in layout.curated if f.always or (is_small and not f.is_template))
        # With no brief, only a bank's product context says what the project is.
        if layout.name == "bank" and not is_small and not any(entry.kind == "project" for entry in self.curated):
            self.curated[:0] = self._read(file.path for file in layout.curated if file.role == "product")
        self._whole = {file.path for file in files if is_small} | {entry.path for entry in self.curated}
        if any(entry.kind == "blocker" and not entry.says_none for entry in self.curated):
            self.curated = [e for e in self.curated if e.kind != "blocker" or e.plan or not e.says_none]
        self._retired, self._known = Retired(self.draft), frozenset(known)
        self._said = (
            set(self._retired.texts)
            | self._known
            | {wording(e.text) for e in self.curated if e.filed or e.kind in TAUGHT}
        )
        self._logged = [entry for entry in self.curated if entry.kind == "log"]
        unshown = {
            *positions.of_finished_plans(layout.root, self.curated),
            *filter(self._retired.has_come_back, self.curated),
        }
        lasting = (e for e in self.curated if e.kind != "log" and e not in unshown and not self._retired.sums_up(e))
        self.curated = self._each_once(lasting)

    def _each_once(self, entries: Iterable[Entry]) -> list[Entry]:
        """Two branches may each have learnt the same lesson."""
        seen, kept = set(self._known), []
        for entry in entries:
            if entry.kind in TAUGHT and (entry.filed or size(entry.text) >= _SHORT_BYTES):
                if wording(entry.text) in seen:
                    continue
                seen.add(wording(entry.text))
            kept.append(entry)
        return kept

    @property
    def unreadable(self) -> list[str]:
        """What is wrong with each file that was needed so far and could not be read."""
        return [error.cause.rstrip(".") for error in self.draft.unreadable.values()] + self._personal_faults

    def logs(self, budget: int) -> list[Entry]:
        """The latest entries, each once. Only the end of a long log is read, since no more of it could fit."""
        entries = self._logged[-_LINES_OF_PROGRESS:]
        for path in self.latest_logs():
            with self.draft.reading(path):
                text = self.draft.text(path)
                # The newest entries of a session note are at the end of each section.
                start = 0 if self.layout.name == "index" and len(text) < _LONGEST_SESSION else len(text) - 2 * budget
                entries += _entries_between(path, text, start, len(text))
        last = {entry.text: entry for entry in entries}
        entries = [entry for entry in entries if last[entry.text] is entry or size(entry.text) < _SHORT_BYTES]
        # A run's own "next action" entry is newer than the one in its last report.
        stated = any(entry.plan and entry.kind == "next" for entry in self.curated)
        said, kept = set(self._said), []
        for entry in reversed(entries):
            is_outdated = stated and entry.plan and label_of(entry.text) == "next"
            is_repeat = (entry.plan or any(h.kind in TAUGHT for h in entry.under)) and wording(entry.text) in said
            if not (self._retired.hides(entry) or is_outdated or is_repeat):
                kept.append(_trimmed(entry, said, with_next=entry is entries[-1] and not stated))
                said.update(wording(line) for line in entry.text.split("\n") if label_of(line) in TAUGHT)
        return kept[::-1]

    def called_for(self, task: str) -> list[Entry]:
        """The topic files that a task names, by their own names or by what the index says of them."""
        from clew.memory.search.terms import topics

        wanted = topics(task)
        rows = [entry.text for entry in self.curated if entry.path == self.layout.index]
        paths = []
        for path in self.on_demand()[:200]:
            name = path.rpartition("/")[2]
            about = " ".join([name[:-3], *(row for row in rows if name in row)])
            paths += [path] if wanted & topics(about.replace(".md", "")) else []
        return self._each_once(self._read(paths[:4]))

    def matches(self, task: str, shown: Sequence[Entry]) -> list[Entry]:
        """Older entries that are relevant to a task and are not among those `shown`, best first."""
        from clew.memory.search import best_lines

        seen = (
            set(self._retired.texts)
            | self._known
            | {wording(line) for e in shown for line in (e.text, *e.text.split("\n"))}
        )
        places = {(entry.path, line + 1) for entry in shown for line in range(entry.start, entry.end)}
        found: list[Entry] = []
        for path, line in best_lines(self.layout, task, places, self.draft.unreadable.__setitem__):
            entry = self._entry_at(path, line)
            is_position = entry and entry.plan and (entry.kind != "log" or label_of(entry.text) == "next")
            if entry and entry.kind != "session" and not is_position and wording(entry.text) not in seen:
                found.append(_trimmed(entry, self._said | seen, with_next=False))
                seen.update(map(wording, (entry.text, *entry.text.split("\n"))))
            if len(found) == _MATCHES:
                break
        under = "Older notes that match the task"
        return [
            Entry(under, at, at, f"- {entry.where}: {one_line(entry.body, 500)}", (), "match")
            for at, entry in enumerate(self.marked(found))
        ]

    def on_demand(self) -> list[str]:
        """The topic files that a briefing includes only when a task calls for them."""
        return [f.path for f in self.layout.curated if not f.always and not f.is_template and f.path not in self._whole]

    def marked(self, entries: Sequence[Entry]) -> list[Entry]:
        """The same entries, with a `[stale: …]` warning on each that may no longer be true."""
        doubts: dict[Entry, list[Doubt]] = {}
        for doubt in self._doubter.doubts(self.draft, entries, self.today):
            doubts.setdefault(doubt.entry, []).append(doubt)
        return [_with_warning(entry, doubts[entry]) if entry in doubts else entry for entry in entries]

    def _entry_at(self, path: str, line: int) -> Entry | None:
        text, entries = self.draft.text(path), []
        if self.layout.is_log(path) or self.layout.is_archive(path):
            at = len(text) - len(text.split("\n", line - 1)[-1])
            end = text.find("\n- ", at, at + 2_000)
            if end < 0 or "```" in text[at:end]:  # What looks like the next entry may be inside a fence.
                end = at + 2_000
            with self.draft.reading(path):
                entries = _entries_between(path, text, at + 2, end)
        else:
            entries = self._read([path])
        return next((entry for entry in entries if entry.start < line <= entry.end), None)

    def latest_logs(self) -> list[str]:
        """The paths of the latest logs.

        One that an agent dated in the future does not displace the real latest ones.
        """
        logs = self.layout.logs
        ahead = [path for path in logs[-20:] if (date_in(path.rpartition("/")[2]) or date.min) > self.today]
        past = logs[: len(logs) - len(ahead)]
        one_day = len({date_in(path.rpartition("/")[2]) for path in past[-2:]}) == 1
        # clew's own file for the day must not hide a note that someone wrote beside it.
        beside = one_day and past[-1] == self.layout.log_for(date_in(past[-1].rpartition("/")[2]) or self.today)
        number = 2 if self.layout.name == "journal" or beside else 1
        return past[-number:] + ahead[-number:] + self.layout.own_logs[-2:]

    def _read(self, paths: Iterable[str]) -> list[Entry]:
        return [entry for path in paths for entry in self.draft.note(path).entries]


def _trimmed(entry: Entry, said: Container[str], *, with_next: bool) -> Entry:
    """A log entry without the lines that are `said` elsewhere or retired, or that name an outdated next step."""
    first, *rest = entry.text.split("\n")
    kept = [line for line in rest if with_next or not line.startswith("  - Next: ")]
    return entry._replace(
        text="\n".join([first, *(line for line in kept if not line.strip() or wording(line) not in said)])
    )


def _with_warning(entry: Entry, doubts: list[Doubt]) -> Entry:
    """It goes on the nested bullet that it is about, or else at the end."""
    lines, reasons = entry.text.split("\n"), dict[int, list[str]]()
    for doubt in doubts:
        at = doubt.line - 1 - entry.start
        on_a_bullet = at < len(lines) and is_bullet(lines[at]) and "```" not in entry.text
        reasons.setdefault(at if on_a_bullet else len(lines) - 1, []).append(doubt.reason)
    for at, found in reasons.items():
        lines[at] += (
            "\n" if lines[at].endswith(("```", "~~~")) else " "
        ) + f"[stale: {some(list(dict.fromkeys(found)), 3)}]"
    return entry._replace(text="\n".join(lines))


def _entries_between(path: str, text: str, start: int, end: int) -> list[Entry]:
    """The entries in a part of a log, from the list item that holds `start`. The rest is not parsed."""
    cut = text.rfind("\n- ", 0, max(start, 0)) + 1
    if text.count("```", 0, cut) % 2:  # A cut inside a fence would turn the rest inside out.
        cut = 0
    skipped = text.count("\n", 0, cut)
    entries = parse(path, text[cut:end], "log").entries
    return [entry._replace(start=entry.start + skipped, end=entry.end + skipped) for entry in entries]


def brief(layout: Layout, task: str, budget: int, rules: Sequence[str], today: date) -> str:
    """The text of a briefing, in at most `budget` bytes."""
    material = BriefingEntries(layout, today, Doubter(), int(budget * _LASTING_SHARE))
    topics = material.called_for(task) if task else []
    logs = material.logs(budget)
    entries = _rule_entries(rules) + material.personal + material.marked(material.curated + topics) + logs
    opening = f"# Project memory\nToday is {today:%A} {today}. {_summary(material, entries)}".rstrip()
    unread = [path for path in material.on_demand() if not any(entry.path == path for entry in topics)]
    unread = [path for path in unread[:50] if not _in_index(material, path)] + unread[50:]
    older = len(layout.logs) + len(layout.own_logs) - len(material.latest_logs())

    room = budget - size(opening) - 5
    if task:  # An entry that the budget would cut still comes back if it matches.
        shown = pack(entries, room * 3 // 4).kept
        entries = _with_matches(entries, material.matches(task, shown))
    unlisted = material.unreadable + ([count(older, "older log")] if older else [])
    packed = pack(entries, room - size(_footer({}, unread, unlisted, room // 4)))
    if packed.left_out:  # Naming what was left out takes room, which leaves out a little more.
        packed = pack(entries, room - min(size(_footer(packed.left_out, unread, unlisted, room)) + 90, room // 4))
    closing = _footer(packed.left_out, unread, unlisted, room - size(packed.text))
    return head("\n\n".join(filter(None, (opening, packed.text, closing))), budget - 1) + "\n"


def _with_matches(entries: list[Entry], matches: list[Entry]) -> list[Entry]:
    """The entries followed by the matches. An entry that is also a match appears only as a match."""
    moved = {match.text.partition(": ")[0] for match in matches}
    return [entry for entry in entries if f"- {entry.where}" not in moved] + matches


def _rule_entries(rules: Sequence[str]) -> list[Entry]:
    return [Entry("Rules", at, at, f"- {rule.removeprefix('- ')}", (), "rule") for at, rule in enumerate(rules)]


def name_left_out(left_out: dict[str, int]) -> list[str]:
    """Phrases such as `3 entries of MEMORY.md`, from the number left out of each file."""
    return [f"{count(number, 'entry', 'entries')} of {path}" for path, number in left_out.items()]


def _in_index(material: BriefingEntries, path: str) -> bool:
    index = material.layout.index
    return bool(index) and contents.names(material.draft.text(index or ""), path)


def _summary(material: BriefingEntries, entries: Sequence[Entry]) -> str:
    """The sentences that open a briefing: that the memory is empty or old, or that nothing is blocked."""
    if not material.unreadable and all(entry.kind == "file" for entry in entries):
        return "Nothing is recorded yet: add to it with `clew memory add`."
    sentences = [f"You are the agent called {agent}."] if (agent := material.layout.agent) else []
    last = next((entry.day for entry in reversed(entries) if entry.kind == "log"), None)
    if last and (material.today - last).days > OLD_AFTER_DAYS:
        sentences.append(f"The last log entry is {(material.today - last).days} days old, so these notes may be stale.")
    notes = (material.draft.note(path) for path in dict.fromkeys(material.layout.seen_by("").homes("blocker")))
    has_section = any(heading.kind == "blocker" for note in notes for heading in note.headings)
    if has_section and not material.unreadable and not any(entry.kind == "blocker" for entry in entries):
        sentences.append(NO_BLOCKERS)
    return " ".join(sentences)


def _footer(left_out: dict[str, int], unread: list[str], unlisted: list[str], limit: int) -> str:
    """The lines that say what was left out and what else to read, in as much detail as fits in `limit` bytes."""
    cut = name_left_out(left_out) + unlisted
    for most in (8, 3, 1):
        lines = [f"Left out: {some(cut, most)}."] if cut else []
        lines += [f"Read when the task calls for it: {some(unread, most)}."] if unread and (most > 1 or not cut) else []
        lines += ["Find the rest with `clew memory search WORDS`."] if cut and most > 1 else []
        if size(text := "\n".join(lines)) <= limit:
            return text
    return head(text, limit)
