from pathlib import Path
from typing import TYPE_CHECKING

import click

from clew.cli.options import last_plan_argument

if TYPE_CHECKING:
    from clew.report.shipping.pieces import Grouping


@click.command()
@last_plan_argument
@click.option(
    "--by",
    type=click.Choice(["action", "phase", "plan"]),
    default="action",
    help="What one commit holds. Default: an action.",
)
@click.option("--branch", metavar="NAME", help="The branch to make. Default: the plan's title.")
@click.option("--with-plan", is_flag=True, help="Ship the plan and clew's working notes too.")
@click.option("--pr", is_flag=True, help="Push the branch, and open a pull request with the report.")
def command(plan: Path | None, by: "Grouping", branch: str | None, with_plan: bool, pr: bool) -> int:
    """Make a branch to review, with the work and none of the bookkeeping.

    It starts where the job began, and has one commit for each accepted action. Your own commits stay yours, and your
    branches and files stay as they are. PLAN defaults to the one that ran last. It exits 3 if a gate fails on the
    result.
    """
    from clew.base import errors
    from clew.cli.views.shipment import show_shipment
    from clew.cli.views.watch import watching
    from clew.report.shipping.shipment import ship

    with watching() as emit:
        shipment = ship(plan, by, branch, emit, with_plan=with_plan, pr=pr)
    show_shipment(shipment, wanted_pr=pr)
    return errors.BLOCKED if shipment.red_gates else errors.DONE
