"""Reading text as people save it, and writing it so that a crash leaves the old file or the new one."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError, describe
from clew.base.text import split_lines

MAX_BYTES = 10_000_000
MAX_LINES = 200_000
_SAVE_AS_UTF8 = "Save the file as UTF-8."


class Encoding(NamedTuple):
    """How a file was saved, so that it can be saved the same way again."""

    codec: str = "utf-8"
    mark: bytes = b""
    """The byte-order mark, where the codec does not write one itself."""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, errors="replace")


def decode(data: bytes, name: str) -> tuple[str, Encoding]:
    """The text of a user's file, and how it was saved. `name` is for the error.

    The file must be UTF-8, or UTF-16 or UTF-32 with a byte-order mark. Reading anything else would take a guess.
    """
    codec: str = json.detect_encoding(data)  # This only looks at the first four bytes, and knows nothing of JSON.
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(codec, errors="replace")
        line, byte = len(split_lines(before + ".")), error.object[error.start]
        cause = f"{name}:{line}: this is not valid {codec.removesuffix('-sig').upper()} text (byte 0x{byte:02x})."
        raise ClewError(cause, _SAVE_AS_UTF8) from None
    # A codec's name has a byte order only where there was no mark, and NUL bytes suggested it.
    if "\0" in text or codec.endswith(("-le", "-be")):
        cause = f"{name}: the file holds NUL bytes, so it is binary, or UTF-16 with no byte-order mark."
        raise ClewError(cause, _SAVE_AS_UTF8)
    if codec in ("utf-16", "utf-32"):  # These two would save in this machine's byte order, not the file's.
        codec += "-le" if data[0] == 0xFF else "-be"
        return text, Encoding(codec, "\N{BYTE ORDER MARK}".encode(codec))
    return text, Encoding(codec)


class TooLarge(ClewError):
    """A file is so large that working with it would take minutes, or all of the machine's memory."""


def read_bytes(path: Path) -> bytes:
    """The contents of a user's file, such as a prompt, a rule or a memory file. Refuses one that is too large."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_BYTES
            data = b"" if too_large else file.read()
    except OSError as error:
        raise ClewError(f"Cannot read {path}: {error.strerror}.") from None
    if too_large or (len(data) > MAX_LINES and max(map(data.count, b"\r\n")) > MAX_LINES):
        limit = f"{MAX_BYTES // 1_000_000} MB" if too_large else f"{MAX_LINES:,} lines"
        raise TooLarge(f"{path} has more than {limit}, which is the most that clew reads.", "Split it, or shorten it.")
    return data


def read_text(path: Path) -> str:
    """A user's file as text, with its line ends as they are."""
    return decode(read_bytes(path), str(path))[0]


def as_far_as_readable(data: bytes) -> str:
    """Any file of a project as text, for searching only. It may be binary, or in any encoding."""
    return data[:MAX_BYTES].decode("utf-8-sig", errors="replace")


def peek(path: Path) -> str:
    """The same for a file on disk. It is empty if there is no such file."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with path.open("rb") as file:
        return as_far_as_readable(file.read(MAX_BYTES))


def write_atomic(path: Path, data: bytes) -> None:
    """Replace a file in one step, through any symbolic link, keeping its permissions."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(data)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        os.replace(scratch, target)
    except OSError as error:
        if os.path.lexists(scratch):
            scratch.unlink()
        error.filename = str(path)
        raise ClewError(f"Cannot write a file. {describe(error)}") from error


def work_tree_around(folder: Path) -> Path | None:
    """The nearest folder at or above this one that has a `.git`. It starts no git."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def user_folder(kind: str) -> Path:
    """clew's own folder for the user's `config` or `cache`."""
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / f".{kind}") / "clew"
