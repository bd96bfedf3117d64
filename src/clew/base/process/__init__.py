"""Running other programs so that they cannot hang a run, flood it or outlive it."""

from clew.base.process.client import Confine, Exit, Guardian, end_strays, environment, has_bash, shell
from clew.base.process.output import Excerpt, Lines

__all__ = ["Confine", "Excerpt", "Exit", "Guardian", "Lines", "end_strays", "environment", "has_bash", "shell"]
