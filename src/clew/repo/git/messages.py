"""Commit messages in the repository's own style: plain, or Conventional Commits as commitlint checks them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Self

from clew.base.text import one_line
from clew.repo.git import history
from clew.repo.git.repo import Repo

TYPED = re.compile(r"(?:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^()\n]+\))?!?: ")
_SETTINGS_FILES = (".commitlintrc*", "commitlint.config.*", ".config/commitlint*", "cog.toml", ".cz.*", ".czrc")
_MAY_NAME_A_LINTER = ("package.json", ".pre-commit-config.yaml", "pyproject.toml", "lefthook.yml", ".gitlint")
_LINTER = re.compile(rb"commitlint|commitizen|conventional-(?:pre-commit|commits)")
_BOT = re.compile(r"\bbot\]?$", re.I)
_SUBJECT_WIDTH, _LINE_WIDTH = 72, 100
_RECENT, _FEWEST, _SHARE = 40, 3, 0.7


class Style(NamedTuple):
    prefix: str = ""
    conventional: bool = False
    lower_case: bool = False
    """Some projects allow no capital anywhere in a subject."""
    is_set: bool = False
    """The prefix is the `commit_prefix` setting, and not clew's own choice."""
    starts_small: bool = False
    """People's plain subjects start with a small letter."""

    @classmethod
    def of(cls, repo: Repo, prefix: str = "") -> Self:
        """The style that the `commit_prefix` setting asks for, or else the one that the repository shows."""
        if _has_linter(repo) or (TYPED.match(prefix) if prefix else _has_conventional_history(repo)):
            return cls(prefix or "chore: ", conventional=True)
        return cls(prefix)

    @classmethod
    def of_people(cls, repo: Repo, prefix: str, until: str | None) -> Self:
        """The same for a commit that is to pass for a person's, judged by their own commits up to `until`."""
        recent = _without_bots(repo, until, "--") if until else ()
        subjects = list(islice((commit.subject for commit in recent if not commit.by_clew), _RECENT))
        if _has_linter(repo) or (TYPED.match(prefix) if prefix else _mostly(TYPED.match, subjects, fewest=2)):
            return cls(prefix or "chore: ", conventional=True, is_set=bool(prefix))
        return cls(prefix, starts_small=not prefix and _mostly(lambda subject: subject[:1].islower(), subjects))

    def cased(self, subject: str) -> str:
        first, space, rest = subject.partition(" ")
        return first.lower() + space + rest if self.starts_small and first[1:].islower() else subject

    def message(self, subject: str, body: str, trailers: Mapping[str, object]) -> str:
        if not self.conventional:
            return history.message(self.prefix + subject, body, trailers)
        first, *rest = history.message(subject, body, trailers).split("\n")
        typed = TYPED.match(first)  # An action may give its own type, as in "fix: the crash on empty input".
        prefix, words = (typed[0], first[typed.end() :]) if typed else (self.prefix, first)
        words = words.lower() if self.lower_case else words
        return "\n".join([prefix + _subject(words, _SUBJECT_WIDTH - len(prefix)), *map(_folded, rest)])


def guesses(prefix: str) -> list[Style]:
    """What to try on a commit-msg hook that refuses the first choice. Angular's rules have no `chore`."""
    types = [prefix] if prefix else ["chore: ", "build: "]
    return [*(Style(each, True, lower_case) for each in types for lower_case in (False, True)), Style(prefix)]


def _has_linter(repo: Repo) -> bool:
    files = (repo.root / name for name in _MAY_NAME_A_LINTER)
    named = any(file.is_file() and _LINTER.search(file.read_bytes()) for file in files)
    return named or any(any(repo.root.glob(pattern)) for pattern in _SETTINGS_FILES)


def _has_conventional_history(repo: Repo) -> bool:
    return _mostly(TYPED.match, [commit.subject for commit in islice(_without_bots(repo), _RECENT)])


def _without_bots(repo: Repo, *revisions: str) -> Iterator[history.Commit]:
    """The latest commits. In a quiet project most may be from a bot such as Dependabot, which has its own style."""
    recent = history.commits(repo, f"-{10 * _RECENT}", "--no-merges", *revisions)
    return (commit for commit in recent if not _BOT.search(commit.author))


def _mostly(fits: Callable[[str], object], subjects: Sequence[str], fewest: int = _FEWEST) -> bool:
    return sum(bool(fits(subject)) for subject in subjects) >= max(fewest, _SHARE * len(subjects))


def _subject(text: str, room: int) -> str:
    """It may not start with a capital or end with a full stop. A name such as README keeps its capitals, as code."""
    first, space, rest = text.partition(" ")
    if first[:1].isupper():
        first = first.lower() if first[1:] == first[1:].lower() else f"`{first.replace('`', '')}`"
    text = first + space + rest
    room = limit = max(room, 20)
    subject = one_line(text, limit)
    while _width(subject) > room:
        subject = one_line(text, limit := limit - 1)
    return subject.rstrip(". ") or "update"


def _folded(line: str) -> str:
    """`history.unfolded` undoes this. A line that goes on after a space starts with one, and any other with a tab."""
    return "\n".join(_pieces(line))


def _pieces(line: str) -> Iterator[str]:
    while _width(line) > _LINE_WIDTH:
        end = next(end for end in range(_LINE_WIDTH, 0, -1) if _width(line[:end]) <= _LINE_WIDTH)
        gap = max((space.start() for space in re.finditer(r"(?<=\S) (?=\S)", line[: end + 2])), default=0)
        gap = gap if gap > len(line.partition(": ")[0]) + 1 or ": " not in line[:end] else 0  # A label keeps its space.
        yield line[: gap or end]
        line = line[gap:] if gap else f"\t{line[end:]}"
    yield line


def _width(text: str) -> int:
    """As JavaScript counts."""
    return len(text.encode("utf-16-le", errors="replace")) // 2
