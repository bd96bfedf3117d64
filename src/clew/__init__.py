"""Finish jobs too long for any agent's context."""
