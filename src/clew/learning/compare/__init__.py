"""The experiment: one plan, done by the loop and by one long session, and scored by the same checks."""
