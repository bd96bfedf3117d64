"""The kinds of job that the engine runs: a plan, and a repeated prompt."""
