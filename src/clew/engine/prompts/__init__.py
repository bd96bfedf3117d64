"""Prompts: bounded, and with their stable parts first so that providers' caches hit."""

from clew.engine.prompts.budget import Part, assemble

__all__ = ["Part", "assemble"]
