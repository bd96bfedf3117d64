import re
from pathlib import Path

import click


def _range(_context: click.Context, _option: click.Parameter, value: str | None) -> range | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,6})(?:[-–](\d{1,6}))?", value.strip())):
        raise click.BadParameter(f"{value!r} is not a page or a range of pages, such as 3 or 3-7.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--pages", metavar="N[-M]", callback=_range, help="Only these pages, slides or sheets.")
def command(file: Path, pages: range | None) -> None:
    """Print the text of a PDF, Word, PowerPoint, Excel or HTML file.

    It is the text that agents are given, and that `clew check` looks for quotations in.
    """
    from clew.base.errors import ClewError
    from clew.base.text import printable
    from clew.repo import extracting, sources

    if (text := sources.read(file, as_page=True)) is None:
        raise ClewError(sources.measure_one(Path(), str(file)).problem)
    if pages is not None:
        parts = extracting.pages_of(text)
        if not (text := "".join(part for number, part in enumerate(parts, 1) if number in pages)):
            has = f"only {len(parts):,}" if parts else "no pages"
            raise ClewError(f"{file} has {has}.", "Leave out --pages to get all of it.")
    click.echo(printable(text).encode(), nl=False)
