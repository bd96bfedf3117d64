from pathlib import Path

import click

from clew.cli.options import json_option


@click.command()
@click.argument("plan", required=False, type=click.Path(dir_okay=False, path_type=Path))
@json_option
@click.option(
    "--html", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write one page, with plots."
)
def command(plan: Path | None, as_json: bool, html: Path | None) -> None:
    """Report what was done, and on what evidence.

    It prints markdown that fits the body of a pull request. PLAN is the one that ran last, or PRD.md, unless you
    name another. Everything comes from the plan and from git, so a fresh clone gives the same report.
    """
    import json

    from clew.cli.views.text import say
    from clew.report import building, markdown

    if as_json and html:
        raise click.UsageError("Choose one of --json and --html.")
    report = building.report_on(plan)
    if html:
        from clew.report.html import write

        write(report, html)
        say(f"Wrote {html}")
    elif as_json:
        say(json.dumps(report.to_json(), indent=2))
    else:
        click.echo(markdown.render(report).encode(), nl=False)  # A document, so UTF-8 whatever the locale.
