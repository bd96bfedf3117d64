"""The work tree during a run: what changed in it, saving, undoing and committing that. Start at `tree.py`."""
