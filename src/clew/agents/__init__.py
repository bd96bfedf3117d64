"""Calling a coding agent: one new process for each call, whichever CLI it is."""

from clew.agents.agent import Agent
from clew.agents.calls import ask, call
from clew.agents.choice import NAMES, choose, installed, probe
from clew.agents.model import Activity, Outage, Probe, Quota, Reply, Request, Session
from clew.agents.report import Report, parse_report

__all__ = [
    "NAMES",
    "Activity",
    "Agent",
    "Outage",
    "Probe",
    "Quota",
    "Reply",
    "Report",
    "Request",
    "Session",
    "ask",
    "call",
    "choose",
    "installed",
    "parse_report",
    "probe",
]
