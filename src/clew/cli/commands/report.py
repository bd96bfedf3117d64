from pathlib import Path

import click

from clew.cli.options import FILE, json_option, last_plan_argument


@click.command()
@last_plan_argument
@json_option
@click.option("--html", metavar="FILE", type=FILE, help="Write the report as an HTML page, with plots.")
def command(plan: Path | None, as_json: bool, html: Path | None) -> None:
    """Report what changed, and on what evidence.

    It prints markdown that fits the body of a pull request. PLAN may be a loop's prompt, and defaults to the plan that
    ran last, or PRD.md. Everything comes from the plan and from git, so a fresh clone gives the same report.
    """
    import json

    from clew.cli.views.text import say
    from clew.report import building, markdown

    if as_json and html:
        raise click.UsageError("Use --json or --html, not both.")
    report = building.report_on(plan)
    if html:
        from clew.report.html import write

        write(report, html)
        say(f"Wrote {html}")
    elif as_json:
        say(json.dumps(report.to_json(), indent=2))
    else:
        click.echo(markdown.render(report).encode(), nl=False)  # Markdown is UTF-8 in any locale.
