from collections.abc import Iterator

import click

from clew.cli.options import SHARE

_MAX_SHOWN = 30
_FAILED = 3
_AMOUNT = click.IntRange(min=0)
_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
_sources = click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)


@click.group("check")
def command() -> None:
    """Check a document, in a Verify line that needs no shell.

    A FILE or SOURCE is a name, a folder or a glob. A check that passes prints nothing.
    One that fails says what to mend, and exits 3.
    """


@command.command()
@_files
def exists(files: tuple[str, ...]) -> None:
    """Each FILE exists and is not empty."""
    from clew import doccheck

    _report(doccheck.exists(files))


@command.command()
@click.argument("file")
@click.argument("wanted", metavar="HEADING...", nargs=-1, required=True)
def headings(file: str, wanted: tuple[str, ...]) -> None:
    """FILE has each HEADING, with text under it."""
    from clew import doccheck

    _report(doccheck.headings(file, wanted))


@command.command()
@_files
@click.option("--min-words", type=_AMOUNT, metavar="N", help="The fewest words.")
@click.option("--max-words", type=_AMOUNT, metavar="N", help="The most words.")
@click.option("--max-lines", type=_AMOUNT, metavar="N", help="The most lines. Each started 200 bytes is a line.")
def length(files: tuple[str, ...], min_words: int | None, max_words: int | None, max_lines: int | None) -> None:
    """Each FILE is within a length."""
    from clew import doccheck

    if min_words is None and max_words is None and max_lines is None:
        raise click.UsageError("Give --min-words, --max-words or --max-lines.")
    if max_words is not None and (min_words or 0) > max_words:
        raise click.UsageError("--min-words is more than --max-words, so nothing could pass.")
    _report(doccheck.length(files, min_words, max_words, max_lines))


@command.command()
@click.argument("file")
@_sources
@click.option("--at-least", type=_AMOUNT, default=1, show_default=True, metavar="N", help="The fewest quotations.")
def quotes(file: str, sources: tuple[str, ...], at_least: int) -> None:
    """Each quotation in FILE occurs in its SOURCE.

    A quotation is a block quotation, or three or more words in double quotation marks. It must be in the source
    that its sentence or paragraph names, if that names one.
    """
    from clew import doccheck

    _report(doccheck.quotes(file, sources, at_least))


@command.command()
@click.argument("file")
@_sources
def cites(file: str, sources: tuple[str, ...]) -> None:
    """FILE names every SOURCE."""
    from clew import doccheck

    _report(doccheck.cites(file, sources))


@command.command()
@_files
@click.option("--max-overlap", type=SHARE, default="60%", show_default=True, help="The wording that two may share.")
def distinct(files: tuple[str, ...], max_overlap: float) -> None:
    """No FILE is a near-copy of another."""
    from clew import doccheck

    _report(doccheck.distinct(files, max_overlap))


def _report(found: Iterator[str]) -> None:
    from clew.cli.views.text import say
    from clew.doccheck import Unreadable

    failures: list[str] = []
    try:
        failures.extend(found)
    except Unreadable as error:
        failures.append(str(error))
    if failures:
        more = [f"And {len(failures) - _MAX_SHOWN:,} more."] if len(failures) > _MAX_SHOWN else []
        say("\n".join(failures[:_MAX_SHOWN] + more))
        raise SystemExit(_FAILED)
