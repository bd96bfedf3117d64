"""The one reader of git history, and the `Clew-*` trailers from which a plan's history is rebuilt."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.base.secrets import mask
from clew.base.text import one_line, printable
from clew.repo.git.repo import Repo, complaint, unlisted

AGENT_EMAIL = "agent@clew.invalid"
AGENT_IDENTITY = {"GIT_COMMITTER_NAME": "clew agent", "GIT_COMMITTER_EMAIL": AGENT_EMAIL}
"""Marks the commits that an agent makes, so that they can be told from a person's."""

_TRAILER = re.compile(r"^Clew-([\w-]+): ?(.*)$", re.M)
_COMMIT_START = "\x1e"
_FORMAT = f"--format={_COMMIT_START}%H%n%P%n%ct%n%ce%n%an%n%as%n%B"
_BLAMED_LINE = re.compile(
    r"^([\da-f]{40,64}) \d+ (\d+).*?^author-time (\d+)$.*?^committer-time (\d+)$.*?^\t([^\n]*)", re.M | re.S
)
# Each flag overrides a setting that would change what git prints, or make it fail.
_LOG = (
    "log",
    "-z",
    "--encoding=UTF-8",  # i18n.logOutputEncoding
    "--no-show-signature",  # log.showSignature
    "--no-follow",  # log.follow
    "--root",  # log.showRoot
    "--basic-regexp",  # grep.patternType
    "--no-renames",  # diff.renames
    "--no-relative",  # diff.relative
    "--ignore-submodules=none",  # diff.ignoreSubmodules
    f"-O{os.devnull}",  # diff.orderFile
)
_BLAME = (
    "blame",
    "--line-porcelain",
    "--encoding=UTF-8",  # i18n.logOutputEncoding
    "--no-ignore-revs-file",  # blame.ignoreRevsFile
)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int
    """When it was committed, in seconds since the epoch."""
    committer: str
    """An email address."""
    author: str
    """A name."""
    author_date: str
    """As YYYY-MM-DD, in the author's time zone."""
    subject: str
    body: str
    """Without clew's trailers."""
    trailers: dict[str, str]
    """By name, without `Clew-`."""
    files: list[str]

    @property
    def by_agent(self) -> bool:
        return self.committer == AGENT_EMAIL

    @property
    def by_clew(self) -> bool:
        return "Event" in self.trailers and not self.by_agent


class BlamedLine(NamedTuple):
    """A line of a file, and the commit that last changed it."""

    number: int
    text: str
    commit: str
    author_time: int
    commit_time: int


def marking(repo: Repo) -> dict[str, str]:
    """Environment variables that give an agent's commits the agent's identity.

    They apply in this repository only, so that the repositories which a test suite makes are unaffected.
    """
    if "GIT_COMMITTER_EMAIL" in os.environ:  # This variable overrides any setting, so it has to be replaced.
        return AGENT_IDENTITY
    settings = repo.store.agent_identity
    if not settings.exists():
        write_atomic(settings, f"[committer]\nname = clew agent\nemail = {AGENT_EMAIL}\n".encode())
    folder = re.sub(r"[][*?\\]", r"\\\g<0>", str(repo.common_dir))
    first = int(count) if (count := os.environ.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    env = {"GIT_CONFIG_COUNT": str(first + 2)}
    for number, pattern in enumerate((folder, f"{folder}/"), first):
        env[f"GIT_CONFIG_KEY_{number}"] = f"includeIf.gitdir:{pattern}.path"
        env[f"GIT_CONFIG_VALUE_{number}"] = str(settings)
    return env


def message(subject: str, body: str, trailers: Mapping[str, object]) -> str:
    """A commit message with secrets masked. `body` must indent untrusted text, so that it cannot pose as a trailer."""
    lines = [
        f"Clew-{name}: {one_line(str(value), 4_000)}" for name, value in trailers.items() if value not in (None, "")
    ]
    paragraphs = (one_line(mask(subject), 100), printable(mask(body)).strip("\n"), mask("\n".join(lines)))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def make_commit(
    repo: Repo, tree: str, parents: Sequence[str], text: bytes, *, sign: bool, env: Mapping[str, str] | None = None
) -> str:
    """A commit on no branch, with `text` as its message."""
    links = [part for parent in parents for part in ("-p", parent)]
    asked = ("commit-tree", "-S" if sign else "--no-gpg-sign", *links, tree)
    if not sign:
        return repo.git(*asked, stdin=text, env=env)
    done = repo.attempt(*asked, stdin=text, env=env, give_up=repo.patience.timer())
    if done.returncode:
        fix = "Unlock the key for the length of the run, or turn signing off: git config commit.gpgsign false"
        raise ClewError(f"git could not sign a commit: {complaint(done)}", fix)
    return done.stdout.decode().strip()


def commits(repo: Repo, *selection: str, files: bool = False) -> Iterator[Commit]:
    """The commits that `git log` picks with the arguments in `selection`, newest first.

    Git is read only as far as the caller iterates. Each commit's `files` is empty unless `files` is set.
    """
    names = ["--name-only", "--diff-merges=first-parent"] if files else []
    current = None
    for record in repo.records(*_LOG, _FORMAT, *names, *selection):
        if record.startswith(_COMMIT_START):
            if current:
                yield current
            current = _parse_commit(record[1:])
        elif current and record.strip("\n"):
            current.files.append(record if current.files else record.removeprefix("\n"))
    if current:
        yield current


def of_plan(repo: Repo, plan: str, *selection: str, files: bool = False) -> Iterator[Commit]:
    """The commits that clew made for one plan."""
    start = plan.partition(" ")[0][:40] if len(plan) > 40 else plan  # A long path may be wrapped onto more lines.
    found = commits(repo, "--fixed-strings", f"--grep=Clew-Plan: {start}", *selection, files=files)
    return (commit for commit in found if commit.by_clew and commit.trailers.get("Plan") == plan)


def renamed_from(repo: Repo, path: str, revision: str) -> tuple[str, str] | None:
    """If a file came to its path by a rename: the path that it had, and the last commit in which it had that."""
    added = next(commits(repo, "-1", "--diff-filter=A", revision, "--", path), None)
    if not (added and added.parents):
        return None
    names = repo.names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", added.parents[0], added.id)
    return next(
        ((old, added.parents[0]) for old, new in zip(names[1::3], names[2::3], strict=True) if new == path), None
    )


def changed_paths(repo: Repo, depth: int | None) -> set[str]:
    """Every path under `repo.root` that the last `depth` commits changed, or that any commit did if it is None."""
    log = repo.attempt(*_LOG, "--format=", "--name-only", "--relative", f"--max-count={depth or -1}")
    return set(unlisted(log.stdout))


def blame(repo: Repo, path: str, *selection: str) -> list[BlamedLine] | None:
    """A file's committed lines, or None if git does not track it. `selection` is passed to `git blame`."""
    done = repo.attempt(*_BLAME, *selection, "--", path)
    if done.returncode:
        return None
    return [
        BlamedLine(int(number), text, commit, int(author_time), int(commit_time))
        for commit, number, author_time, commit_time, text in _BLAMED_LINE.findall(done.stdout.decode(errors="replace"))
        if commit.strip("0")  # An uncommitted line has an id of zeros.
    ]


def unfolded(text: str) -> str:
    """Rejoin the lines of a commit message that clew wrapped to satisfy a commit linter."""
    return re.sub(r"\n(?:\t|(?= \S))", "", text)


def _parse_commit(record: str) -> Commit:
    sha, parents, time, committer, author, author_date, text = record.split("\n", 6)
    subject, _, body = text.partition("\n")
    trailers = {}
    if "Clew-" in body:
        body = unfolded(body) if "Clew-Event: " in body else body
        trailers, body = dict(_TRAILER.findall(body)), _TRAILER.sub("", body)
    return Commit(
        sha, parents.split(), int(time), committer, author, author_date, subject, body.strip("\n"), trailers, []
    )
