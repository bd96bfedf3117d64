"""Attempts on other machines. Temporal hands them out and notices lost workers; prompts and work travel through git."""

from importlib.util import find_spec

from clew.base.errors import missing_extra

if not find_spec("temporalio"):
    raise missing_extra("Working through Temporal", "temporal")
