"""Whether an attempt is accepted, and on what evidence. `judge` finds the facts, and `verdicts` decides on them."""
