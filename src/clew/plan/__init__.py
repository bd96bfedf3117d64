"""Parsing, editing and linting a plan. Nothing here runs a command or touches git."""

from clew.plan.document import PlanFile
from clew.plan.fields import Check, Fields, Measure, Tolerance, texts_of
from clew.plan.model import Box, Phase, Problem

__all__ = ["Box", "Check", "Fields", "Measure", "Phase", "PlanFile", "Problem", "Tolerance", "texts_of"]
