"""Throw-away copies of a project, for agents and checks that must not change the original."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from clew.base.errors import ClewError
from clew.repo.git import Repo
from clew.repo.git.repo import listed
from clew.repo.workspace import submodules

_ALL_REFS = ("refs/heads", "refs/remotes", "refs/tags")
# What decides how git reads, stores and compares files. Remotes are left out, so a copy has nowhere to push to.
_COPIED_SETTINGS = re.compile(
    r"(?:filter|diff)\..*|core\.(?:autocrlf|eol|filemode|symlinks|attributesfile|excludesfile|sparsecheckout\w*)"
)
_OWN_SETTINGS = {
    "user.name": "clew",
    "user.email": "clew@clew.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
}
_CHUNK_BYTES = 65_536
_MAX_FILES_OUTSIDE_GIT = 20_000
_INSTALLED_FOLDERS = ("node_modules", "__pycache__", "venv")


class ThrowawayCopy:
    """A temporary folder that stands in for `original`. It starts empty, and its methods fill it."""

    def __init__(self, original: Path, root: Path, max_file_bytes: int | None = None) -> None:
        self.original = original
        self.root = root
        self._max_file_bytes = max_file_bytes

    def add_history(self, repo: Repo, refs: Iterable[str] = _ALL_REFS, *, share_lfs: bool = True) -> Repo:
        """Make it a repository with the same HEAD and these refs, but no files, no remote and no hooks.

        It reads the original's objects where they are, and writes new ones in its own folder. `git clone --shared`
        would not do that for a shallow repository, and staged files would then be missing.
        """
        git_dir = self.root / ".git"
        copy = Repo(self.root, git_dir, git_dir)
        object_format = repo.settings.get("extensions.objectformat", "sha1")
        formats = {"GIT_DEFAULT_HASH": object_format, "GIT_DEFAULT_REF_FORMAT": "files"}
        copy.git("-c", f"core.hooksPath={os.devnull}", "init", "--quiet", "--template=", env=formats)
        # Git LFS makes hard links to the files that it finds beside this folder. With `/.` added, it finds none.
        objects = f"{repo.common_dir}/objects" if share_lfs else f"{repo.common_dir}/objects/."
        (git_dir / "objects/info/alternates").write_bytes(os.fsencode(f"{objects}\n"))
        branch = repo.branch()
        wanted = [*refs, branch] if branch else refs
        (git_dir / "packed-refs").write_bytes(repo.raw("for-each-ref", "--format=%(objectname) %(refname)", *wanted))
        (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n" if branch else f"{repo.resolve('HEAD')}\n"))
        (git_dir / "info").mkdir()
        for name in ("shallow", "info/attributes", "info/exclude"):
            if (repo.common_dir / name).is_file():
                shutil.copyfile(repo.common_dir / name, git_dir / name)
        if (keys := repo.common_dir / "git-crypt").is_dir():
            shutil.copytree(keys, git_dir / "git-crypt")  # Through a link, `git-crypt lock` would delete the real keys.
        for name, value in (_settings_to_copy(repo) | _OWN_SETTINGS).items():
            copy.git("config", name, value)
        return copy

    def add_files(self, paths: Iterable[str]) -> list[str]:
        """Copy these files and links as they are on disk. Returns those that exist and could be read."""
        original, root = str(self.original.resolve()), str(self.root)

        @cache
        def make_folder(folder: str) -> bool:
            # Git still lists what a folder held after a link has replaced it. A copy would be written through the link.
            source = os.path.normpath(os.path.join(original, folder))
            if not os.path.isdir(source) or os.path.realpath(source) != source:
                return False
            os.makedirs(os.path.join(root, folder), exist_ok=True)
            return True

        present = (path for path in paths if make_folder(os.path.dirname(path)))
        return [path for path in present if self._copy_file(f"{original}/{path}", f"{root}/{path}")]

    def add_work_tree(self, repo: Repo | None) -> None:
        """Copy the project as it is now: HEAD, the index, submodules, and all files but the ignored ones.

        `repo` is None for a folder outside git. Some agents can always write, so no link leads out of the copy.
        """
        paths = project_files(self.original, repo)
        self._replace_outward_links(self._mirror(repo, paths) if repo else self.add_files(paths))

    def _mirror(self, repo: Repo, paths: list[str]) -> list[str]:
        copy = self.add_history(repo, share_lfs=False)
        for index in (*repo.git_dir.glob("index"), *repo.git_dir.glob("sharedindex.*")):
            shutil.copy2(index, copy.git_dir)
        # The copies keep their size and modification time. If git compares only those, it need not read them again.
        copy.git("config", "core.checkStat", "minimal")
        copy.git("config", "core.trustCtime", "false")
        copied = self.add_files(paths)
        for path in sorted(set(paths).difference(copied)):
            folder = self.root / path
            if (self.original / path).is_dir() and folder.parent.resolve() == folder.parent and folder.parent.is_dir():
                folder.mkdir(exist_ok=True)
                if inner := submodules.checked_out(repo, path):
                    nested = ThrowawayCopy(inner.root, folder, self._max_file_bytes)
                    copied += [f"{path}/{name}" for name in nested._mirror(inner, project_files(inner.root, inner))]
        return copied

    def _copy_file(self, source: str, target: str) -> bool:
        with suppress(FileNotFoundError, PermissionError):
            found = os.lstat(source)
            if stat.S_ISLNK(found.st_mode):
                os.symlink(os.readlink(source), target)
                return True
            if stat.S_ISREG(found.st_mode) and found.st_size <= (self._max_file_bytes or found.st_size):
                # `shutil.copy2` makes twice as many system calls, which shows on a large project.
                with open(source, "rb", buffering=0) as reader, open(target, "xb", _CHUNK_BYTES) as writer:
                    shutil.copyfileobj(reader, writer, _CHUNK_BYTES)
                os.chmod(target, found.st_mode & 0o777)
                os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
                return True
        return False

    def _replace_outward_links(self, paths: Iterable[str]) -> None:
        """A link into the original now leads to the same place here. One to a file elsewhere becomes a copy of it."""
        links = [path for path in paths if os.path.islink(f"{self.root}/{path}")]
        outward = [path for path in links if not _destination(self.root / path).is_relative_to(self.root)]
        original = self.original.resolve()
        for path in outward:
            link, destination = self.root / path, _destination(original / path)
            link.unlink()
            if destination.is_relative_to(original):
                link.symlink_to(self.root / destination.relative_to(original))
            elif os.path.isfile(destination):
                self._copy_file(str(destination), str(link))


@contextmanager
def throwaway_copy(original: Path, *, max_file_bytes: int | None = None) -> Iterator[ThrowawayCopy]:
    """An empty copy with the original's name, deleted afterwards. Files over `max_file_bytes` will be left out."""
    with tempfile.TemporaryDirectory(prefix="clew-copy-", ignore_cleanup_errors=True) as top:
        root = Path(top).resolve() / (original.name or "project")
        root.mkdir()
        yield ThrowawayCopy(original, root, max_file_bytes)


@contextmanager
def scratch_copy(repo: Repo, also: Iterable[str] = ()) -> Iterator[Repo]:
    """A copy that checks can run in: uncommitted changes are committed there, and ignored files are linked.

    The files in `also` are copied and committed even if git ignores them.
    """
    with throwaway_copy(repo.root) as folder:
        paths = folder.add_files(dict.fromkeys([*project_files(repo.root, repo), *also]))
        copy = folder.add_history(repo)
        _link_ignored(repo, copy)
        copy.git("config", "core.sparseCheckout", "false")
        copy.git("symbolic-ref", "HEAD", "refs/heads/scratch")
        if head := repo.resolve("HEAD"):
            copy.git("update-ref", "HEAD", head)
        copy.git("update-index", "--add", "-z", "--stdin", stdin=listed(paths))
        copy.attempt("commit", "--quiet", "--message", "Uncommitted changes")
        yield copy


@contextmanager
def copy_at(repo: Repo, commit: str) -> Iterator[Repo]:
    """A copy that has this commit checked out, with the original's submodules and links to its ignored files."""
    with throwaway_copy(repo.root) as folder:
        folder.add_work_tree(repo)
        copy = Repo.open(folder.root)
        copy.git("reset", "--quiet", "--hard", commit)
        copy.git("clean", "--quiet", "--force", "-d")
        _link_ignored(repo, copy)
        yield copy


def _link_ignored(repo: Repo, copy: Repo) -> None:
    ignored = (name.rstrip("/") for name in repo.ignored_files(whole_folders=True))
    links = [path for path in ignored if (copy.root / path).parent.is_dir() and not os.path.lexists(copy.root / path)]
    for path in links:
        (copy.root / path).symlink_to(repo.root / path)
    (copy.git_dir / "info/exclude").write_bytes(b"".join(os.fsencode(f"/{path}\n") for path in links))


def project_files(root: Path, repo: Repo | None) -> list[str]:
    """The paths that git tracks or would add. Outside a repository, the files that are not hidden or installed."""
    if repo:
        names = repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted({name.rstrip("/") for name in names})
    found: list[str] = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in _INSTALLED_FOLDERS]
        found += [Path(folder, name).relative_to(root).as_posix() for name in names if name[0] != "."]
        if len(found) > _MAX_FILES_OUTSIDE_GIT:
            cause = f"{root} is not a git repository, and has more than {_MAX_FILES_OUTSIDE_GIT:,} files."
            raise ClewError(cause, "Go to the project's own folder.")
    return sorted(found)


def _settings_to_copy(repo: Repo) -> dict[str, str]:
    """`Repo.settings` will not do, because it lower-cases the names of filters, which are case-sensitive."""
    entries = (entry.partition("\n") for entry in repo.names("config", "--list", "-z"))
    settings = {name: value if has_value else "true" for name, has_value, value in entries}
    return {name: value for name, value in settings.items() if _COPIED_SETTINGS.fullmatch(name)}


def _destination(link: Path) -> Path:
    """Where a link leads in the end. `Path.resolve` would raise on a loop."""
    return Path(os.path.realpath(link))
