"""Makes every commit of a run."""

from collections.abc import Callable, Mapping

from clew.checks import Checks
from clew.engine import setting_up
from clew.engine.committing.message_hooks import MessageWriter
from clew.engine.committing.own_files import Files, OwnFiles, OwnFilesGuard
from clew.repo import hooks
from clew.repo.git import packing
from clew.repo.workspace.tree import Workspace

_PACK_EVERY = 25


class Committer:
    def __init__(self, workspace: Workspace, checks: Checks, messages: MessageWriter, hook_timeout: float) -> None:
        self._workspace, self._checks, self._hook_timeout = workspace, checks, hook_timeout
        self.messages = messages
        self.guard = OwnFilesGuard(workspace, checks)
        self.commits = 0
        """How many this run has made."""

    def commit(
        self,
        own: OwnFiles,
        subject: str,
        body: str,
        trailers: Mapping[str, object],
        committed: Callable[[Files], object] = bool,
    ) -> None:
        """Commit the staged work with clew's own files. Call it with the workspace in flight.

        `committed` gets those files as soon as the branch has them, since the commit stands whatever fails later.
        """
        workspace = self._workspace
        files = self.guard.acceptable(own)
        if "Parent" in trailers:  # Someone may have committed while a gate ran.
            trailers = {**trailers, "Parent": workspace.branch.head}
        workspace.commit(files, self.messages.write(subject, body, trailers))
        self.commits += 1
        committed(files)
        self._do_as_git_would()

    def _do_as_git_would(self) -> None:
        """`git commit` goes on to run the post-commit hook, and to pack loose objects."""
        repo = self._workspace.repo
        if hooks.command(repo, "post-commit") and not self._checks.is_stopping():
            with self._workspace.in_flight():
                setting_up.run_hook(repo, self._checks, self._hook_timeout, "post-commit")
                self._workspace.tidy("The post-commit hook")
        if self.commits % _PACK_EVERY == 1:
            packing.pack_if_needed(repo)
