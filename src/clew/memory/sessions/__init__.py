"""Giving interactive agent sessions the project's memory.

`install` edits agents' settings, and `hooks` answers the hooks.
"""
