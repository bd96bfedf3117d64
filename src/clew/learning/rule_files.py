"""Reading and writing the rule, insight and audit files under `.clew/`.

While a run is going on, only it may write to the work tree, so changes are sent to its inbox instead.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from clew.base.errors import ClewError
from clew.base.files import read_bytes, write_atomic
from clew.base.text import one_line, slug, some
from clew.engine import inbox
from clew.repo.git import Repo

_NAME_WORDS = 6
_Parsed = TypeVar("_Parsed")


def project_root() -> Path:
    repo = Repo.find(Path.cwd())
    return repo.root if repo else Path.cwd()


def read(root: Path, folder: str) -> dict[str, bytes]:
    """A folder's markdown files by name, including the changes that are waiting in a run's inbox."""
    found = {path.stem: read_bytes(path) for path in (root / folder).glob("[!.]*.md") if path.is_file()}
    repo = Repo.find(root)
    for _, message in inbox.waiting(repo, "") if repo else ():
        for path, text in message.get("files", {}).items():
            if path.rpartition("/")[0] == folder:
                found[Path(path).stem] = inbox.unpack(text)
    return dict(sorted(found.items()))


def parse_each(
    root: Path, folder: str, parse: Callable[[str, bytes], _Parsed]
) -> tuple[list[_Parsed], list[ClewError]]:
    """What a folder's files say, and what is wrong with the rest. One mistake must not hide all the others."""
    parsed, faults = [], []
    for name, data in read(root, folder).items():
        try:
            parsed.append(parse(name, data))
        except ClewError as error:
            faults.append(error)
    return parsed, faults


def refuse(faults: Sequence[ClewError]) -> None:
    if faults:
        raise ClewError("\n".join(map(str, faults)))


def share(root: Path, files: Mapping[str, bytes], subject: str) -> str:
    """Send changed files to the runs that have a worktree of their own. Returns a sentence that says so, if any has."""
    from clew.engine.steering.control import send_to_worktrees

    branches = send_to_worktrees(repo, files, subject) if (repo := Repo.find(root)) else []
    return f" The run on {some(branches)} gets it before its next iteration." if branches else ""


def save(root: Path, files: Mapping[str, bytes], subject: str) -> str | None:
    """Write files, or send them to the run that is going on. If they were sent, returns a message that says so."""
    from clew.engine.steering.control import change_files

    repo = Repo.find(root)
    if repo and (sent := change_files(repo, files, subject)):
        return sent
    for path, data in files.items():
        write_atomic(root / path, data)
    # A run that ended before reading its inbox left older versions there, which would overwrite these later.
    waiting = inbox.waiting(repo, "") if repo else []
    if repo and (overtaken := {path for _, message in waiting for path in message.get("files", {})} & files.keys()):
        newer = {path: inbox.pack(files[path]) for path in sorted(overtaken)}
        inbox.post(repo, None, "files", files=newer, subject=subject)
    return None


def free_name(text: str, taken: Collection[str]) -> str:
    """A file name made of a text's first words, numbered if it is already `taken`."""
    stem = slug(" ".join(text.split()[:_NAME_WORDS]), 48)
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def pick(wanted: str, names: Collection[str], noun: str) -> str:
    """The one of `names` that the user means by a whole name, a file's path or the start of a name."""
    bare = wanted.rpartition("/")[2].removesuffix(".md")
    fits = [bare] if bare in names else [name for name in names if bare and name.startswith(bare)]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise ClewError(f"More than one {noun} starts with `{bare}`: {some(fits)}.")
    near = get_close_matches(bare, names, n=1)
    fix = f"Did you mean `{near[0]}`?" if near else f"`clew {noun}s` lists them."
    raise ClewError(f"There is no {noun} called `{one_line(wanted, 80)}`.", fix)
