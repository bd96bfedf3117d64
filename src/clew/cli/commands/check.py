from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from clew.cli.options import SHARE

if TYPE_CHECKING:
    from clew.checks.documents import Bounds

_Command = TypeVar("_Command", bound=Callable[..., Any])
_MAX_SHOWN = 30
_FAILED = 3
_NON_NEGATIVE = click.IntRange(min=0)
_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
_sources = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)


@click.group("check")
def command() -> None:
    """Check a document without writing a shell script, for use in a Verify line.

    A FILE or SOURCE is a file, a folder or a glob. A check that passes prints nothing.
    One that fails says what to fix, and exits 3.
    """


@command.command()
@_files
def exists(files: tuple[str, ...]) -> None:
    """Check that each FILE exists and is not empty."""
    from clew.checks import documents

    _report(documents.exists(files))


def _bounds_options(command: _Command) -> _Command:
    for name, words in (("at-most", "No more than"), ("at-least", "No fewer than"), ("exactly", "Exactly")):
        command = click.option(f"--{name}", type=_NON_NEGATIVE, metavar="N", help=f"{words} this many.")(command)
    return command


def _bounds(exactly: int | None, at_least: int | None, at_most: int | None) -> "Bounds":
    from clew.checks.documents import Bounds

    if exactly is not None and (at_least, at_most) != (None, None):
        raise click.UsageError("Give --exactly alone, or --at-least and --at-most.")
    if at_most is not None and (at_least or 0) > at_most:
        raise click.UsageError("--at-least is more than --at-most, so nothing could pass.")
    if exactly is not None:
        return Bounds(exactly, exactly)
    return Bounds(int(at_most is None) if at_least is None else at_least, at_most)


@command.command()
@click.argument("file", metavar="FILES")
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@_bounds_options
def contains(file: str, texts: tuple[str, ...], **limits: int | None) -> None:
    """Check that each of FILES has each TEXT, by default at least once.

    Letter case, line breaks and markdown's emphasis are ignored. With --at-most 0, no file may have it.
    """
    import os
    from itertools import takewhile

    from clew.checks import documents

    def is_another(text: str) -> bool:
        return os.path.isfile(text) and os.path.splitext(text)[1] == os.path.splitext(file)[1]

    # The shell has turned a glob without quotes into several files. If all are files, they are names to look for.
    more = list(takewhile(is_another, texts)) if os.path.isfile(file) else []
    more = more if len(more) < len(texts) else []
    if not all(map(str.strip, texts)):
        raise click.UsageError("A TEXT is empty, so every file would have it.")
    _report(documents.contains([file, *more], texts[len(more) :], _bounds(**limits)))


@command.command()
@click.argument("files", metavar="FILES...", nargs=-1, required=True)
@_bounds_options
def count(files: tuple[str, ...], **limits: int | None) -> None:
    """Check how many FILES there are, by default at least one. An empty file does not count."""
    from clew.checks import documents

    _report(documents.count_files(files, _bounds(**limits)))


@command.command()
@click.argument("file")
@click.argument("wanted", metavar="HEADING...", nargs=-1, required=True)
def headings(file: str, wanted: tuple[str, ...]) -> None:
    """Check that FILE has each HEADING, with text under it."""
    from clew.checks import documents

    _report(documents.headings(file, wanted))


@command.command()
@_files
@click.option("--min-words", type=_NON_NEGATIVE, metavar="N", help="The minimum number of words.")
@click.option("--max-words", type=_NON_NEGATIVE, metavar="N", help="The maximum number of words.")
@click.option("--max-lines", type=_NON_NEGATIVE, metavar="N", help="The maximum number of lines, wrapped at 200 bytes.")
def length(files: tuple[str, ...], min_words: int | None, max_words: int | None, max_lines: int | None) -> None:
    """Check the length of each FILE."""
    from clew.checks import documents

    if min_words is None and max_words is None and max_lines is None:
        raise click.UsageError("Give --min-words, --max-words or --max-lines.")
    if max_words is not None and (min_words or 0) > max_words:
        raise click.UsageError("--min-words is more than --max-words, so nothing could pass.")
    _report(documents.length(files, min_words, max_words, max_lines))


@command.command()
@click.argument("file")
@_sources
@click.option(
    "--at-least",
    type=_NON_NEGATIVE,
    default=1,
    show_default=True,
    metavar="N",
    help="The minimum number of quotations.",
)
@click.option("--strict", is_flag=True, help="Count single quotation marks, and let no ellipsis hide a negation.")
def quotes(file: str, sources: tuple[str, ...], at_least: int, strict: bool) -> None:
    """Check that each quotation in FILE occurs in a SOURCE.

    A quotation is a block quotation, or three or more words in double quotation marks. If its sentence or
    paragraph names a source, the quotation must be in that one.
    """
    from clew.checks import documents

    _report(documents.quotes(file, sources, at_least, strict=strict))


@command.command()
@click.argument("file")
@_sources
def cites(file: str, sources: tuple[str, ...]) -> None:
    """Check that FILE names every SOURCE."""
    from clew.checks import documents

    _report(documents.cites(file, sources))


@command.command()
@_files
@click.option(
    "--max-overlap", type=SHARE, default="60%", show_default=True, help="How much wording two files may share."
)
def distinct(files: tuple[str, ...], max_overlap: float) -> None:
    """Check that no FILE is a near-copy of another."""
    from clew.checks import documents

    _report(documents.distinct(files, max_overlap))


def _report(found: Iterator[str]) -> None:
    from clew.checks.documents import Unreadable
    from clew.cli.views.text import say

    failures: list[str] = []
    try:
        failures.extend(found)
    except Unreadable as error:
        failures.append(str(error))
    if failures:
        more = [f"And {len(failures) - _MAX_SHOWN:,} more."] if len(failures) > _MAX_SHOWN else []
        say("\n".join(failures[:_MAX_SHOWN] + more))
        raise SystemExit(_FAILED)
