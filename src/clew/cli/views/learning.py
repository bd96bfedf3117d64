"""Rules, insights and an audit's outcome, for a person."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from clew import rules
from clew.cli.views.text import say
from clew.secrets import mask
from clew.text import count, one_line, size

if TYPE_CHECKING:
    from clew.learning.insights import Insight
    from clew.learning.reports import Report
    from clew.learning.rulebook import RuleUse


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def show_rules(uses: Sequence["RuleUse"]) -> None:
    if not uses:
        say('There are no rules. Write one with `clew rules add "TEXT"`, or have `clew audit` propose some.')
    blank = False
    for status in ("active", "proposed", "retired"):
        if chosen := [use for use in uses if use.rule.status == status]:
            say(("\n" * blank + status.capitalize(), "bold"))
            blank = True
        for use in chosen:
            say((f"  {use.rule.name}", "cyan"), (f"  for {one_line(use.rule.scope, 80)}", "dim"), _standing(use))
            say(f"    {one_line(mask(use.rule.text), 200)}")
    always = sum(size(use.rule.text) for use in uses if use.rule.status == "active" and use.rule.always)
    if always > rules.PROMPT_BYTES:
        over = f"The rules for every action have {always:,} bytes, and a prompt carries {rules.PROMPT_BYTES:,}."
        say((f"\n{over} Scope some, or retire them.", "yellow"))
    if any(use.rule.status == "proposed" for use in uses):
        say(f"\nA proposed rule's evidence is in its file, in {rules.FOLDER}. Decide: clew rules activate|retire NAME")


def _standing(use: "RuleUse") -> tuple[str, str]:
    if not use.uses:
        return ("  never used", "yellow") if use.rule.status == "active" else ("", "")
    return f"  {count(use.uses, 'use')}: " + ", ".join(f"{n:,} {result}" for result, n in use.outcomes.items()), ""


def show_insights(found: Sequence["Insight"]) -> None:
    if not found:
        say("There are no insights. `clew audit` finds them when it has an agent.")
    for insight in sorted(found, key=lambda insight: insight.status != "pending"):
        pending = insight.status == "pending"
        about = "  ".join(filter(None, (insight.date, ", ".join(insight.workstreams))))
        say(
            (insight.name, "cyan"), (f"  {insight.status}", "yellow" if pending else ""), (f"  {about}".rstrip(), "dim")
        )
        say(f"  {one_line(mask(insight.text), 1_000 if pending else 200)}")
        for quote in insight.evidence if pending else ():
            say((f"    {one_line(mask(quote), 200)}", "dim"))
    if any(insight.status == "pending" for insight in found):
        say("\nDecide: clew insights approve|dismiss NAME")


def show_audit(report: "Report") -> None:
    say(report.summary if report.path else f"Nothing is new {report.period}.")
    if report.rules:
        say(("\nProposed rules", "bold"))
    for name, finding in report.rules.items():
        say((f"  {name}", "cyan"), (f"  {count(finding.occasions, 'occasion')}", "dim"))
        say(f"    {one_line(finding.text, 300)}")
    if report.insights:
        say(("\nInsights", "bold"))
    for insight in report.insights:
        say((f"  {insight.name}", "cyan"))
        say(f"    {insight.text}")
    for title, lines in report.sections() if report.path else ():
        say((f"\n{title}", "bold"))
        for line in lines:
            say(f"  {one_line(line, 200)}")
    closing = [
        *report.remarks,
        *(["There is no new rule to propose."] if report.path and not report.rules else []),
        *([f"The report is {report.path}."] if report.path else []),
        *(["Decide: clew rules activate|retire NAME"] if report.rules else []),
        *(["Decide: clew insights approve|dismiss NAME"] if report.insights else []),
    ]
    if closing:
        say("\n" + "\n".join(closing))
