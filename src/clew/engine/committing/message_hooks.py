"""Getting a commit message past the repository's own hooks."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from clew.base import config
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.process import Excerpt, Guardian, shell
from clew.base.text import one_line, printable
from clew.repo import hooks
from clew.repo.git import Repo, history, messages

_PLAIN_SUBJECT = "Record progress"
_Words = tuple[str, str, Mapping[str, object]]


class MessageRefused(ClewError):
    """The commit-msg hook accepts none of the ways in which clew can word a message."""


class MessageWriter:
    def __init__(self, repo: Repo, guardian: Guardian, emit: Events, prefix: str, *, sandboxed: bool) -> None:
        """`prefix` is the `commit_prefix` setting."""
        self._repo, self._guardian, self._emit = repo, guardian, emit
        self._prefix, self._sandboxed = prefix, sandboxed
        self.style = messages.Style.of(repo, prefix)
        self._prepare_works = True

    def write(self, subject: str, body: str, trailers: Mapping[str, object]) -> str:
        """A message as the hooks leave it. If they object, other styles are tried, and then fewer words."""
        # A spelling check may object to what an agent wrote, and that must not cost the commit.
        bare = {name: value for name, value in trailers.items() if name != "Text"}
        shorter = [(_PLAIN_SUBJECT, body, trailers), (subject, "", trailers), (_PLAIN_SUBJECT, "", bare)]
        return self._first_to_pass((subject, body, trailers), shorter)

    def first_accepted(self, wordings: Sequence[tuple[str, str]]) -> str:
        """The same for a message with no trailers. Each of the `wordings` is a subject and a body, best first."""
        best, *others = ((subject, body, dict[str, object]()) for subject, body in wordings)
        return self._first_to_pass(best, others)

    def _first_to_pass(self, best: _Words, others: Sequence[_Words]) -> str:
        if not self._has_hooks():
            return self.style.message(*best)
        tried: dict[str, messages.Style | None] = {}
        for style in (self.style, *messages.guesses(self._prefix)):
            tried.setdefault(style.message(*best), style)
        for words in others:
            tried.setdefault(self.style.message(*words), None)
        complaints = []
        for message, accepted in tried.items():
            try:
                edited = self._through_hooks(message)
            except MessageRefused as refusal:
                complaints.append(refusal.cause)
                continue
            if not accepted:
                why = one_line(complaints[0], 200) or "it gave no reason."
                self._emit("warning", f"A commit's message is shortened for its hook: {why}")
            self.style = accepted or self.style
            return edited
        fix = f'If it wants a prefix, such as a ticket, set commit_prefix = "ABC-1 " in {config.PROJECT_FILE}'
        raise MessageRefused(f"The commit-msg hook refuses clew's commit messages:\n{complaints[0]}".strip(), fix)

    def _has_hooks(self) -> bool:
        return any(hooks.command(self._repo, name) for name in ("prepare-commit-msg", "commit-msg"))

    def _through_hooks(self, message: str) -> str:
        usual = self._repo.git_dir / "COMMIT_EDITMSG"  # Some hooks read it here, whatever their argument says.
        usual.write_bytes(message.encode(errors="replace"))
        with tempfile.TemporaryDirectory(prefix="clew-message-") as folder:
            file = Path(folder, usual.name) if self._sandboxed else usual
            file.write_bytes(message.encode(errors="replace"))
            if self._prepare_works and (said := self._run("prepare-commit-msg", file, "message")) is not None:
                self._prepare_works = False  # Most often it wants a terminal, to ask a person for the message.
                self._emit("warning", f"The prepare-commit-msg hook fails, and is left out: {one_line(said, 200)}")
            if (said := self._run("commit-msg", file)) is not None:
                raise MessageRefused(said)
            edited = file.read_text("utf-8", errors="replace")
        trailers = [line for line in history.unfolded(message).split("\n") if line.startswith("Clew-")]
        return edited if set(trailers) <= set(history.unfolded(edited).split("\n")) and edited.strip() else message

    def _run(self, name: str, file: Path, *more: str) -> str | None:
        """What a hook said, if it failed."""
        if not (command := hooks.command(self._repo, name, str(file), *more)):
            return None
        said = Excerpt(500, 1_500)
        ended = self._guardian.run(
            shell(command),
            cwd=self._repo.root,
            timeout=float("inf"),
            stdout=said.write,
            env=hooks.variables(self._repo, self._guardian.path, committer=True),
            writable=[file.parent] if self._sandboxed else [],
            should_stop=self._repo.patience.timer(),
        )
        if ended.stopped:
            raise ClewError(f"The {name} hook did not finish in time.", "See whether it waits for a person's answer.")
        return printable(said.text()).strip() if ended.code else None
