"""A run starts from a clean work tree, so that whatever changes later is known to be an attempt's."""

from clew.base.errors import ClewError
from clew.base.text import some
from clew.engine.committing.message_hooks import MessageRefused, MessageWriter
from clew.memory.job_memory import JobMemory
from clew.repo import crash_marker, hints
from clew.repo.workspace.index import ASSUME_UNCHANGED
from clew.repo.workspace.tree import Workspace


def require_clean(
    workspace: Workspace,
    messages: MessageWriter,
    memory: JobMemory,
    job: str,
    *,
    in_worktree: bool,
    is_plan: bool = True,
) -> None:
    """Commit a person's edits to the file `job`, to the memory and to `.clew/`. Refuse the run if there are others."""
    repo = workspace.repo
    workspace.branch.refuse_unfinished()
    if workspace.branch.name == "HEAD":
        raise ClewError("HEAD is detached, so there is no branch to commit to.", "Run: git switch -c NAME")
    workspace.require_identity()
    memory.prepare()
    scan = workspace.survey()
    if not workspace.ignored.may_commit(job):
        raise ignored_job(job, is_plan=is_plan)
    dirty = sorted({*scan.changed, *scan.staged})
    others = [path for path in dirty if path != job and not path.startswith(".clew/")]
    if others := [path for path in others if not memory.is_own_change(path, workspace.read)]:
        raise ClewError(f"There are uncommitted changes in {some(others, 10)}.", _advice(workspace, others))
    workspace.index.bring_in(memory.holds)  # Or a log would be started over.
    crash_marker.clear(repo)  # One from `clew next` may be left, for an action on which nothing has been done.
    if dirty:
        workspace.commit_for_person(scan.changed, _message(messages, f"Update {some(dirty, 3)}", in_worktree))
        workspace.emit("notice", f"Committed your changes to {some(dirty)}.")


def ignored_job(job: str, *, is_plan: bool) -> ClewError:
    fix = f"To have git track it: git add -f {hints.from_top(job)}"
    if is_plan:
        fix = f"To keep it out of your branches, run it with --worktree, and then use `clew ship`.\n{fix}"
    return ClewError(f"git ignores {job}, and clew keeps its progress in git.", fix)


def _advice(workspace: Workspace, paths: list[str]) -> str:
    marker = crash_marker.read(workspace.repo)
    by_hand = marker and marker.by_hand
    fix = "To have them judged: clew done" if by_hand else "Commit them first, or run elsewhere with --worktree."
    if assumed := [path for path in paths if path in workspace.index.flags.get(ASSUME_UNCHANGED, ())]:
        named = " ".join(hints.from_here(workspace.repo, path) for path in assumed[:10])
        command = f"git update-index --skip-worktree -- {named}"
        fix += f"\nGit hides them because of `assume-unchanged`. To keep them as edits of your own: {command}"
    return fix


def _message(messages: MessageWriter, subject: str, in_worktree: bool) -> str:
    try:
        return messages.write(subject, "", {})
    except MessageRefused:
        if not in_worktree:
            raise
        return messages.style.message(subject, "", {})  # The hook may need `Setup`, and is tried again after that.
