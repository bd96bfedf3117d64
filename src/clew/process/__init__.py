"""Running other programs so that they cannot hang a run, flood it or outlive it."""

from clew.process.client import Confine, Exit, Guardian, end_strays, environment, shell
from clew.process.output import Excerpt, Lines

__all__ = ["Confine", "Excerpt", "Exit", "Guardian", "Lines", "end_strays", "environment", "shell"]
