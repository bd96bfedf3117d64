"""Commits, and the `Clew-*` trailers from which a plan's history is rebuilt."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clew.files import write_atomic
from clew.git.repo import Repo
from clew.secrets import mask
from clew.text import one_line, printable

AGENT_EMAIL = "agent@clew.invalid"
AGENT_IDENTITY = {"GIT_COMMITTER_NAME": "clew agent", "GIT_COMMITTER_EMAIL": AGENT_EMAIL}
"""Marks the commits that an agent makes, so that they can be told from a person's."""

_TRAILER = re.compile(r"^Clew-([\w-]+): ?(.*)$", re.M)
_START = "\x1e"


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int
    committer: str
    """An email address."""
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


def marking(repo: Repo) -> dict[str, str]:
    """Variables that mark commits in this repository only, so that a test suite's own repositories are unaffected."""
    if "GIT_COMMITTER_EMAIL" in os.environ:  # It would win over any setting.
        return AGENT_IDENTITY
    settings = repo.store / "committer"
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
    """`body` must indent any text from outside, so that it cannot pass for a trailer."""
    lines = [
        f"Clew-{name}: {one_line(str(value), 4_000)}" for name, value in trailers.items() if value not in (None, "")
    ]
    paragraphs = (one_line(mask(subject), 100), printable(mask(body)).strip("\n"), mask("\n".join(lines)))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def commits(repo: Repo, *selection: str, files: bool = False) -> Iterator[Commit]:
    """Newest first, read only as far as the caller goes. `selection` is passed to `git log`."""
    names = ["--name-only", "--no-renames", "--diff-merges=first-parent", "--root"] if files else []
    current = None
    for record in repo.records("log", "-z", f"--format={_START}%H%n%P%n%ct%n%ce%n%B", *names, *selection):
        if record.startswith(_START):
            if current:
                yield current
            current = _commit(record[1:])
        elif current and record.strip("\n"):
            current.files.append(record if current.files else record.removeprefix("\n"))
    if current:
        yield current


def of_plan(repo: Repo, plan: str, *selection: str, files: bool = False) -> Iterator[Commit]:
    """The commits that clew made for one plan."""
    found = commits(repo, "--fixed-strings", f"--grep=Clew-Plan: {plan}", *selection, files=files)
    return (commit for commit in found if commit.by_clew and commit.trailers.get("Plan") == plan)


def _commit(record: str) -> Commit:
    sha, parents, time, committer, subject, body = [*record.split("\n", 5), "", ""][:6]
    trailers = dict(_TRAILER.findall(body))
    return Commit(sha, parents.split(), int(time), committer, subject, _TRAILER.sub("", body).strip("\n"), trailers, [])
