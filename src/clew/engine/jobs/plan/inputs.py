"""What is wrong with the sources, lists and skills that a plan names. `plan/lint.py` judges its text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.text import slug, some
from clew.engine.jobs.plan import listing
from clew.engine.jobs.plan.choosing import has_work
from clew.memory import skills
from clew.plan import Box, Phase, PlanFile, Problem
from clew.repo import extracting, sources
from clew.repo.copies import project_files
from clew.repo.git import Repo
from clew.repo.store import notes_folders

_MOST_NAMED = 10
_CONTEXTS = ("direct", "extract", "map-reduce")


def of_plan_at(path: Path, plan: PlanFile) -> list[Problem]:
    """`plan` was read from `path`, which may be in any folder, and need not be in git."""
    if not any(part.fields.skill or part.fields.sources or part.fields.repeats for part in plan.keyed.values()):
        return []
    repo = Repo.find(folder := path.resolve().parent)
    root, name = (repo.root, repo.relative(path)) if repo else (folder, path.name)
    return problems(root, plan if plan.name == name else PlanFile.read(path, name), project_files(root, repo))


def problems(root: Path, plan: PlanFile, files: Sequence[str]) -> list[Problem]:
    """`files` are the project's. Each problem is about something that a person wrote, and that would go unheeded."""
    found: list[Problem] = []
    for phase in (phase for phase in plan.outline.phases if has_work(plan, phase)):
        if phase.fields.skill:
            try:
                skills.find(root, phase.fields.skill)
            except ClewError as error:
                found.append(Problem(phase.fields.lines["skill"], error.cause, error.fix, fatal=True))
        if phase.fields.sources:
            measured = measure_sources(root, plan, phase, files)
            found += [Problem(phase.fields.lines["sources"], text, "") for text in unread(measured)]
            found += too_much(plan, phase, measured)
    for box in (box for box in plan.outline.boxes if box.open and box.fields.repeats):
        found += _of_a_list(root, plan, box, files)
    return [problem._replace(unheeded=True) for problem in found]


def _of_a_list(root: Path, plan: PlanFile, box: Box, files: Sequence[str]) -> Iterator[Problem]:
    fields = box.fields
    if fields.for_each:
        texts = unread_items(root, listing.files_of(plan, box, files))
        yield from (Problem(fields.lines["for_each"], text, "") for text in texts)
    elif fields.items_from and not listing.is_settled(root, box):
        line, is_there = fields.lines["items_from"], (root / listing.file_of(box)).exists()
        try:
            yield from (Problem(line, remark, "") for remark in listing.items_of(root, box).remarks)
        except ClewError as error:
            later = "" if is_there else " If an earlier action makes it, all is well."
            yield Problem(line, error.cause, error.fix + later, fatal=is_there)


def measure_sources(
    root: Path, plan: PlanFile, phase: Phase, files: Sequence[str], repo: Repo | None = None
) -> list[sources.Source]:
    """Sources are only read, so if none of `files` matches, they may be files that git ignores."""
    own = {plan.name, *plan.state.made_later.get(phase.key, ())}
    notes = tuple(f"{folder}/{notes_name(phase)}/" for folder in notes_folders(plan.name))
    patterns, as_pages = phase.fields.sources, phase.fields.context in ("extract", "map-reduce")
    others = [path for path in files if path not in own and not path.startswith(notes)]
    if found := sources.measure(root, others, patterns, as_pages=as_pages):
        return found
    repo = repo or Repo.find(root)
    ignored = [path for path in repo.names("ls-files", "-z", "--others") if path not in own] if repo else []
    return sources.measure(root, ignored, patterns, as_pages=as_pages)


def too_much(plan: PlanFile, phase: Phase, measured: Sequence[sources.Source]) -> list[Problem]:
    """Sources that the phase's own work has made grow are let be, as they are in a run that never stops."""
    lines, context = sum(source.lines for source in measured), phase.fields.context or "direct"
    needed = sources.strategy_for(lines)
    if _CONTEXTS.index(needed) <= _CONTEXTS.index(context) or phase.key in plan.state.made_later:
        return []
    cause = f"{phase.label} reads {lines:,} lines, which is too much for `Context: {context}`."
    fix = f"Set `Context: {needed}` on the phase, or narrow its `Sources`."
    return [Problem(phase.fields.lines["sources"], cause, fix, fatal=True)]


def notes_name(phase: Phase) -> str:
    """The name of the folder that has a phase's notes."""
    return slug(f"{phase.written_number or phase.key[:4]} {phase.title}", 40)


def unread(measured: Sequence[sources.Source]) -> list[str]:
    """A sentence for each source of which some or all cannot be read, up to a limit."""
    lacking = [source for source in measured if source.problem]
    lacking.sort(key=lambda source: not extracting.is_document(source.path))
    texts, rest = [source.problem for source in lacking[:_MOST_NAMED]], lacking[_MOST_NAMED:]
    return texts + (
        [f"More cannot be read: {some([each.path for each in rest], 20)}. `clew text` says why."] if rest else []
    )


def unread_items(root: Path, paths: Sequence[str]) -> list[str]:
    """The same for the files of a `For each`. Only documents count, since a list of pictures may well be meant."""
    return unread([sources.measure_one(root, path) for path in paths if extracting.is_document(path)])
