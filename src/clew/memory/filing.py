"""Adding an entry to the file and section for its kind."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import one_line
from clew.memory import archiving, contents, hygiene
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import HEADINGS, OF_THE_MOMENT
from clew.memory.notes import Entry, Heading, label_of, stamp_comment, wording

LONGEST = 4_000


class Filed(NamedTuple):
    """Where an entry was added."""

    path: str
    added: bool
    """False if the memory held it already."""
    remarks: tuple[str, ...] = ()
    """What else happened that the writer should be told."""

    def __str__(self) -> str:
        return "\n".join([f"{'Added to' if self.added else 'Already in'} {self.path}.", *self.remarks])


def validate(text: str) -> None:
    """Raise ClewError if a text is empty or too long, or holds a secret, a transcript or pasted code."""
    if not one_line(text):
        raise ClewError("There is nothing to remember: the text is empty.")
    for fault in hygiene.faults(text, one_entry=True):
        raise ClewError(f"Not added: this holds {fault.what}.", fault.fix)
    if len(text) > LONGEST:
        cause = f"Not added: this is {len(text):,} characters long, and an entry holds at most {LONGEST:,}."
        raise ClewError(cause, "Add one fact at a time, or keep the text in a document and name its path.")


def flat(text: str, limit: int = LONGEST) -> str:
    """The text as one line that cannot open a comment or a fence, or be mistaken for one of clew's stamps."""
    if "\n" in text:  # Lines of a fence or a list must not run together: `make a make b` is another command.
        text = re.sub(r"(?s)(```|~~~)[^\n`]*\n(.*?)\1", _as_spans, text.strip())
        text = re.sub(r"([.:;,]?)[ \t\r\n]*\n[ \t]*[-*] ", lambda item: f"{item[1] or ';'} ", text)
    line = one_line(text, limit).replace("<!--", "<!-").replace("```", "`").replace("~~~", "~")
    return line.removeprefix("- ")


def _as_spans(fence: re.Match[str]) -> str:
    return ", ".join(f"`{line.strip()}`" for line in fence[2].splitlines() if line.strip())


def file(draft: MemoryDraft, kind: str, text: str, now: datetime, *, plan: str = "", reported: bool = False) -> Filed:
    """Add an entry of this kind, unless it is there already. `text` is one line, already validated or masked."""
    kind, by_person = kind_of(kind, text), not (plan or reported)
    if not plan and (twin := _duplicate_of(draft, kind, text)):
        if (
            by_person
            and twin.filed
            and twin.text.startswith(f"- {twin.day}: ")
            and (twin.reported or twin.kind in OF_THE_MOMENT)
            and twin.kind != "log"
        ):
            # A person has said it too, or says that it still holds today.
            day = now.date() if twin.kind in OF_THE_MOMENT else twin.day or now.date()
            draft.rewrite({twin: stamped(twin.kind, twin.text.partition(": ")[2].partition("\n")[0], day)})
        return Filed(twin.path, False)
    path = place(draft, kind, stamped(kind, text, now.date(), plan, reported=reported))
    keep = text if by_person else ""
    return Filed(path, True, archiving.enforce_cap(draft, path, now.date(), keep=keep, plan=plan, by_person=by_person))


def kind_of(kind: str, text: str) -> str:
    """A state may say that it is the next action, and a fact that it is the goal."""
    return label if (kind, label := label_of(text)) in (("state", "next"), ("fact", "project")) else kind


def stamped(kind: str, text: str, day: date, plan: str = "", *, reported: bool = False) -> str:
    """An entry's line: its date, its text and its stamp."""
    return f"- {day}: {text} {stamp_comment(kind, plan, reported=reported)}"


def place(draft: MemoryDraft, kind: str, line: str, homes: Sequence[str] = ()) -> str:
    """Add a line under the heading that a person gave this kind, or else under a new one."""
    layout = draft.layout
    homes = homes or layout.homes(kind)
    for path in homes:
        if heading := _section(draft, path, kind):
            contents.file_under(draft, path, heading.line, line)
            return path
    path = homes[0]
    is_new = not draft.text(path)
    whole_file = layout.file(path).kind == kind and len(draft.note(path).headings) <= 1
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.rpartition("/")[2][:-3]).capitalize()
    draft.append(path, line if whole_file else f"## {HEADINGS[kind]}\n\n{line}", title=title)
    if is_new and layout.shape == "index":
        contents.list_files(draft, layout.paths if layout.file(path).role == "index" else [path])
    return path


def _section(draft: MemoryDraft, path: str, kind: str) -> Heading | None:
    """Headings that are only titles, such as "Decision: use Redis" or "Next release", are passed over."""
    headings = [h for h in draft.note(path).headings if h.kind == kind and not re.search(r"[:：]\s*\S", h.title)]
    return min(headings, key=lambda h: (h.title.lower() != HEADINGS[kind].lower(), h.level), default=None)


def _duplicate_of(draft: MemoryDraft, kind: str, text: str) -> Entry | None:
    layout, wanted = draft.layout, wording(text)
    for path in dict.fromkeys([*layout.homes(kind), *(file.path for file in layout.curated if file.always)]):
        for entry in draft.note(path).entries:
            # What is only a fact so far may still become a blocker or a constraint, which briefings favour.
            weaker = (kind in archiving.NEVER_ARCHIVED or kind == "next") and entry.kind != kind
            if wording(entry.text) == wanted and not (entry.kind == "log" or weaker or entry.plan):
                return entry
    return None
