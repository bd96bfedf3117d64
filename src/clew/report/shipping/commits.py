"""Making the shipped commits: each with its author, a message that the hooks accept, and any signature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clew.engine.committing.message_hooks import MessageWriter
from clew.plan.model import Outline
from clew.repo.git import Repo, history, trees
from clew.repo.git.history import Commit
from clew.report.shipping import wording
from clew.report.shipping.contents import Built
from clew.report.shipping.pieces import Grouping


@dataclass
class CommitMaker:
    repo: Repo
    messages: MessageWriter
    by: Grouping
    plans: Mapping[str, Outline]

    def make_all(self, built: Sequence[Built], parent: str | None) -> list[str]:
        made: list[str] = []
        for piece, tree, merged in built:
            parents, source = [*filter(None, [made[-1] if made else parent]), *merged], piece.changes[-1].commit
            if piece.kind != "persons":
                files = list(trees.changes(self.repo, parents[0] if parents else self.repo.git("mktree"), tree))
                wordings = wording.for_piece(piece, files, self.by, self.plans, self.messages.style)
                made.append(self._commit(source, tree, parents, self.messages.first_accepted(wordings)))
            elif (tree, parents) == (self.repo.resolve(f"{source.id}^{{tree}}"), source.parents):
                made.append(source.id)
            else:
                made.append(self._commit(source, tree, parents, None))
        return made

    def _commit(self, source: Commit, tree: str, parents: Sequence[str], message: str | None) -> str:
        """With no `message` it keeps the source's own. It has the source's dates, so shipping twice gives the same."""
        form = "--format=%an%x00%ae%x00%ad%x00%cd%x00%B"
        asked = ("log", "-1", "-z", "--encoding=UTF-8", "--date=raw", "--no-show-signature", form, source.id, "--")
        name, email, written, committed, text = self.repo.git(*asked).split("\0")[:5]
        env = {"GIT_AUTHOR_NAME": name or email, "GIT_AUTHOR_EMAIL": email}
        env |= {"GIT_AUTHOR_DATE": f"@{written}", "GIT_COMMITTER_DATE": f"@{committed}"}
        words = (message or text).encode(errors="surrogateescape")
        return history.make_commit(self.repo, tree, parents, words, sign=self.repo.is_on("commit.gpgsign"), env=env)
