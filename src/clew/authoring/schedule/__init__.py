"""A cron line, a systemd timer or a GitHub Actions workflow that runs clew. It is printed, never installed.

`job` says what is to be run. `timers` writes it for this machine, with what `variables` can carry.
`workflow` writes it for GitHub.
"""

from clew.authoring.schedule import timers, workflow
from clew.authoring.schedule.job import ScheduledRun, job_for
from clew.authoring.schedule.timers import cron, systemd
from clew.authoring.schedule.workflow import github

__all__ = ["ScheduledRun", "advice", "cron", "github", "job_for", "systemd"]


def advice(job: ScheduledRun, form: str) -> list[str]:
    """What to do with what was printed."""
    return job.warnings + (workflow.advice(job) if form == "github" else timers.advice(job, form))
