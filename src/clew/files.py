"""Reading text as people save it, and writing it so that a crash leaves the old file or the new one."""

import codecs
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError, describe

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Encoding(NamedTuple):
    """How a file was saved, so that it can be saved the same way again."""

    codec: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, errors="replace")


def decode(data: bytes, name: str) -> tuple[str, Encoding]:
    """Decode UTF-8, or any Unicode encoding that a byte-order mark announces. Anything else would be a guess."""
    encoding = next((Encoding(codec, mark) for mark, codec in _MARKS if data.startswith(mark)), Encoding())
    body = data[len(encoding.mark) :]
    try:
        text = body.decode(encoding.codec)
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        cause = f"{name}:{line}: this is not valid {encoding.codec.upper()} text (byte 0x{body[error.start]:02x})."
        raise ClewError(cause, "Save the file as UTF-8.") from None
    if "\0" in text:
        cause = f"{name}: the file holds NUL bytes, so it is binary, or UTF-16 with no byte-order mark."
        raise ClewError(cause, "Save the file as UTF-8.")
    return text, encoding


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ClewError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """A user's file as text, with its line ends as they are."""
    return decode(read_bytes(path), str(path))[0]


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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock on a file or folder that exists. It is released even if the process is killed."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def user_folder(kind: str) -> Path:
    """clew's own folder for the user's `config` or `cache`."""
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / f".{kind}") / "clew"
