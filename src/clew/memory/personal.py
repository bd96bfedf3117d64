"""A person's own preferences. They are kept with the person's settings, and are in every project's briefing."""

from pathlib import Path

from clew.base.files import user_folder
from clew.memory.draft import MemoryDraft
from clew.memory.layout import Layout
from clew.memory.notes import Entry

TITLE = "The person's own preferences, which stay out of the repository"


def root() -> Path:
    return user_folder("config").resolve()


def exists() -> bool:
    return (root() / "MEMORY.md").is_file()


def entries() -> tuple[list[Entry], list[str]]:
    """Its entries as a briefing shows them, and why the file cannot be read if it cannot."""
    if not exists():
        return [], []
    draft = MemoryDraft(Layout(root(), "journal"), skip_unreadable=True)
    found = [entry for path in ("MEMORY.md", "TOOLS.md") for entry in draft.note(path).entries]
    shown = [Entry(TITLE, at, at, f"- {entry.body}", (), "rule") for at, entry in enumerate(found)]
    return shown, [f"{root()}/{error.cause.rstrip('.')}" for error in draft.unreadable.values()]
