"""Calling coding agents.

`caller` makes every call, with its budgets and outages. It finds a back end in `registry`, and `agent` says what a
back end must do. `cli_agent` is the kind that starts one process for each call. `labels` and `report` read replies.
"""

from clew.agents.agent import Agent
from clew.agents.model import Activity, AgentSession, Outage, Probe, Quota, Reply, Request
from clew.agents.registry import choose, installed, load, names, register
from clew.agents.report import Report, parse_report

__all__ = [
    "Activity",
    "Agent",
    "AgentSession",
    "Outage",
    "Probe",
    "Quota",
    "Reply",
    "Report",
    "Request",
    "choose",
    "installed",
    "load",
    "names",
    "parse_report",
    "register",
]
