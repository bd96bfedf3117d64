"""The plan: parse, edit and lint. Text in, text out."""

from clew.plan.document import Plan
from clew.plan.fields import Check, Fields
from clew.plan.model import Box, Phase, Problem

__all__ = ["Box", "Check", "Fields", "Phase", "Plan", "Problem"]
