"""What `clew rules`, `clew insights` and `clew audit` print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clew.base.secrets import mask
from clew.base.text import count, one_line
from clew.cli.views.text import say
from clew.learning.rulebook import RuleUse, left_out
from clew.memory import rules

if TYPE_CHECKING:
    from clew.learning.insights import Insight
    from clew.learning.reports import AuditReport, ReportItem

_DECIDE_RULE = "Decide with `clew rules activate NAME` or `clew rules retire NAME`."
_DECIDE_INSIGHT = "Decide with `clew insights approve NAME` or `clew insights dismiss NAME`."


def show_rules(uses: Sequence[RuleUse]) -> None:
    if not uses:
        say('There are no rules. Write one with `clew rules add "TEXT"`, or have `clew audit` propose some.')
    gap, unused = "", left_out([use.rule for use in uses])
    for status in ("active", "proposed", "retired"):
        if chosen := [use for use in uses if use.rule.status == status]:
            say((gap + status.capitalize(), "bold"))
            gap = "\n"
        for use in chosen:
            say((f"  {use.rule.name}", "cyan"), (f"  for {one_line(use.rule.scope, 80)}", "dim"), _usage(use))
            say(f"    {one_line(mask(use.rule.text), 200)}")
            if why := unused.get(use.rule.name):
                say((f"    No prompt has it. {why}", "yellow"))
    if any(use.rule.status == "proposed" for use in uses):
        say(f"\nA proposed rule's evidence is in its file, in {rules.FOLDER}. {_DECIDE_RULE}")


def _usage(use: RuleUse) -> tuple[str, str]:
    if not use.uses:
        return ("  never used", "yellow") if use.rule.status == "active" else ("", "")
    return f"  {count(use.uses, 'use')}: " + ", ".join(f"{n:,} {result}" for result, n in use.outcomes.items()), ""


def show_insights(found: Sequence["Insight"]) -> None:
    if not found:
        say("There are no insights. `clew audit` looks for them when you give it an agent.")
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
        say(f"\n{_DECIDE_INSIGHT}")


def show_audit(report: "AuditReport") -> None:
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
    for title, items in report.sections() if report.path else ():
        _show_section(title, items)
    closing = [*report.remarks]
    if report.path and not report.rules:
        closing.append("There is no new rule to propose.")
    if report.path:
        closing.append(f"The report is in {report.path}.")
    if report.rules:
        closing.append(_DECIDE_RULE)
    if report.insights:
        closing.append(_DECIDE_INSIGHT)
    if closing:
        say("\n" + "\n".join(closing))


def _show_section(title: str, items: Sequence["ReportItem"]) -> None:
    say((f"\n{title}", "bold"))
    for item in items:
        say(f"  {one_line(item.text, 200)}")
        for depth, text in item.details():
            say(f"  {'  ' * depth}{text}")
