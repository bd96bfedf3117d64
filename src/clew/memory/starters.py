"""The files that a new memory starts with. Their hints are in comments, so briefings leave them out."""

import textwrap
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.memory import contents, merging
from clew.memory.draft import MemoryDraft, lock
from clew.memory.finding import find
from clew.memory.kinds import HEADINGS
from clew.memory.layout import GSD_FOLDER, LAYOUTS, SERENA, Layout

_HINTS = {
    "project": "What this is, who it is for, and the goal, in two or three sentences.",
    "state": "What works today and what is under way. Replace it as things move.",
    "next": "The one thing to do first.",
    "blocker": "What stops the work, and who can lift it.",
    "constraint": "What must hold, whatever the task.",
    "decision": "What was chosen and why, so that nobody argues it again.",
    "lesson": "What was learned the hard way.",
    "dead-end": "What was tried, and why it failed.",
    "preference": "How the people here like work to be done.",
    "fact": "Languages, services, versions, and where things live.",
    "tool": "How to install, test, lint and run. Name a credential's variable, never its value.",
    "architecture": "The main parts, what each is for, and how they depend on each other.",
    "convention": "Naming, style and testing habits that the code follows.",
    "entity": "The main things in the domain and the code: what each is, and where it lives.",
    "log": "One entry for each piece of work, newest last.",
    "session": "Newest first.",
}


def _page(title: str, hint: str, kinds: str = "") -> str:
    sections = [f"## {HEADINGS[kind]}\n\n{_comment(_HINTS[kind])}" for kind in kinds.split()]
    return "\n\n".join([f"# {title}", _comment(hint), *sections]) + "\n"


def _comment(hint: str) -> str:
    return textwrap.fill(f"<!-- {hint} -->", width=80, break_on_hyphens=False)


_STARTERS = {
    "journal": {
        "MEMORY.md": _page(
            "Memory",
            "What stays true, in under 1,500 words. What happened goes in memory/, one file a day.",
            "project state next blocker constraint decision lesson preference",
        ),
        "TOOLS.md": _page("Tools", "What it takes to work here.", "tool"),
    },
    "bank": {
        "projectbrief.md": _page("Project brief", "The other files build on this one.", "project"),
        "productContext.md": _page("Product context", "The problem, who has it, and how the product should behave."),
        "activeContext.md": _page("Active context", "Where the work stands.", "state next blocker lesson preference"),
        "systemPatterns.md": _page("System patterns", "How it is built.", "architecture decision convention"),
        "techContext.md": _page("Technical context", "What it is built with.", "constraint fact tool"),
        "progress.md": _page("Progress", "What has been done.", "log"),
    },
    "index": {
        "INDEX.md": _page(
            "Memory index",
            "Read this first, then only the files that the task calls for.",
            "project state next blocker fact tool session",
        ).replace("## Facts", "## Quick facts"),
        "architecture.md": _page("Architecture", _HINTS["architecture"]),
        "conventions.md": _page("Conventions", _HINTS["convention"]),
        "constraints.md": _page("Constraints", _HINTS["constraint"]),
        "entities.md": _page("Entities", _HINTS["entity"]),
        "decisions.md": _page("Decisions", _HINTS["decision"]),
    },
}


def create(root: Path, name: str | None, agent: str = "") -> list[str]:
    """Make the files of a layout that are not there yet, under any spelling, and return their paths."""
    if name not in (None, *LAYOUTS):
        raise ClewError(f"There is no layout called `{name}`.", f"The layouts are: {', '.join(LAYOUTS)}.")
    with lock(root):
        layout = find(root) or Layout(root, name or "journal")
        if name and layout.name != name:
            cause = f"This project's memory already has the `{layout.name}` layout ({layout.paths[0]})."
            raise ClewError(cause, "Keep it, or move its files away first: with two, agents would read only one.")
        prefix = "" if layout.name == "journal" else f"{layout.folder}/"
        taken = {file.role for file in layout.curated if not file.is_guest}
        pages = {prefix + file: page for file, page in _STARTERS[layout.name].items()}
        wanted = [] if layout.folder in (SERENA, GSD_FOLDER) else pages  # Those tools make their own.
        made = [path for path in wanted if layout.file(path).role not in taken and not layout.on_disk(path).exists()]
        for path in made:
            write_atomic(layout.on_disk(path), pages[path].encode())
        draft = MemoryDraft(Layout(root, layout.name, layout.folder))
        if layout.name == "index":
            contents.list_files(draft, draft.layout.paths if draft.layout.index in made else made)
            draft.save()
        own = MemoryDraft(layout.seen_by(agent))
        made += add_agents_files(own)
        own.save()
        return made + [merging.FILE] * merging.arrange(layout)


def add_agents_files(draft: MemoryDraft) -> list[str]:
    """Give a named agent its identity file and its memory, if it has none yet. Returns their paths."""
    layout = draft.layout
    if not layout.agent or draft.text(f"{layout.home}/MEMORY.md"):
        return []
    pages = {
        "SOUL.md": _page(f"Who {layout.agent} is", "Its role, its voice, and what it may and may not do."),
        "MEMORY.md": _page(f"Memory of {layout.agent}", "What only this agent needs. Its log is beside this file."),
    }
    made = {path: page for name, page in pages.items() if not draft.text(path := f"{layout.home}/{name}")}
    for path, page in made.items():
        draft.put(path, page)
    return list(made)


def personal_page() -> str:
    return _page("Personal memory", "This is in the briefing of every project, and in no repository.", "preference")
