"""Giving everyday, interactive agents the same memory: `install` edits their settings, and `hooks` answers them."""
