"""Reading and writing the files under `.clew/`, which belong to a run for as long as it is live."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path

from clew.errors import ClewError
from clew.files import read_bytes, write_atomic
from clew.git import Repo
from clew.loop import inbox
from clew.text import one_line, slug, some

_NAME_WORDS = 6


def project_root() -> Path:
    repo = Repo.find(Path.cwd())
    return repo.root if repo else Path.cwd()


def read(root: Path, folder: str) -> dict[str, bytes]:
    """A folder's markdown files by name, as they will be once a live run has taken in what waits for it."""
    found = {path.stem: read_bytes(path) for path in (root / folder).glob("[!.]*.md") if path.is_file()}
    repo = Repo.find(root)
    for _, message in inbox.waiting(repo, "") if repo else ():
        for path, text in message.get("files", {}).items():
            if path.rpartition("/")[0] == folder:
                found[Path(path).stem] = text.encode("latin-1")
    return dict(sorted(found.items()))


def save(root: Path, files: Mapping[str, bytes], subject: str) -> str | None:
    """Write files. If a live run will commit them instead, returns what to tell the person."""
    from clew.loop.control import change_files

    repo = Repo.find(root)
    if repo and (sent := change_files(repo, files, subject)):
        return sent
    for path, data in files.items():
        write_atomic(root / path, data)
    # A run that ended before its next boundary left older versions waiting, which must not come back later.
    waiting = inbox.waiting(repo, "") if repo else []
    if repo and (overtaken := {path for _, message in waiting for path in message.get("files", {})} & files.keys()):
        newer = {path: files[path].decode("latin-1") for path in sorted(overtaken)}
        inbox.post(repo, None, "files", files=newer, subject=subject)
    return None


def free_name(text: str, taken: Collection[str]) -> str:
    """A file name from a text's first words."""
    stem = slug(" ".join(text.split()[:_NAME_WORDS]), 48)
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def pick(wanted: str, names: Collection[str], noun: str) -> str:
    """A name from itself, its file's path, or a start that no other name has."""
    bare = wanted.rpartition("/")[2].removesuffix(".md")
    fits = [bare] if bare in names else [name for name in names if bare and name.startswith(bare)]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise ClewError(f"More than one {noun} starts with `{bare}`: {some(fits)}.")
    near = get_close_matches(bare, names, n=1)
    fix = f"Did you mean `{near[0]}`?" if near else f"`clew {noun}s` lists them."
    raise ClewError(f"There is no {noun} called `{one_line(wanted, 80)}`.", fix)
