from collections.abc import Iterator

import click

from clew.cli.options import SHARE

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
def quotes(file: str, sources: tuple[str, ...], at_least: int) -> None:
    """Check that each quotation in FILE occurs in a SOURCE.

    A quotation is a block quotation, or three or more words in double quotation marks. If its sentence or
    paragraph names a source, the quotation must be in that one.
    """
    from clew.checks import documents

    _report(documents.quotes(file, sources, at_least))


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
