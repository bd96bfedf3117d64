"""The files that a new memory starts with. Their hints are in comments, so briefings leave them out."""

import textwrap
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.locks import locked
from clew.memory import contents
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import HEADINGS
from clew.memory.layout import LAYOUTS, Layout, find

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
        "decisions.md": _page("Decisions", _HINTS["decision"]),
    },
}


def create(root: Path, name: str | None) -> list[str]:
    """Make the files of a layout that are not there yet, under any spelling, and return their paths."""
    if name not in (None, *LAYOUTS):
        raise ClewError(f"There is no layout called `{name}`.", f"The layouts are: {', '.join(LAYOUTS)}.")
    with locked(root):
        layout = find(root) or Layout(root, name or "journal")
        if name and layout.name != name:
            cause = f"This project's memory already has the `{layout.name}` layout ({layout.paths[0]})."
            raise ClewError(cause, "Keep it, or move its files away first: with two, agents would read only one.")
        prefix = "" if layout.name == "journal" else f"{layout.folder}/"
        taken = {file.role for file in layout.curated}
        pages = {prefix + file: page for file, page in _STARTERS[layout.name].items()}
        made = [path for path in pages if layout.file(path).role not in taken and not (root / path).exists()]
        for path in made:
            write_atomic(root / path, pages[path].encode())
        if layout.name == "index":
            draft = MemoryDraft(Layout(root, layout.name, layout.folder))
            contents.list_files(draft, draft.layout.paths if draft.layout.index in made else made)
            draft.save()
    return made
