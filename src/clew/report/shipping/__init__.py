"""`clew ship`: a job's work as a branch that a colleague would merge."""
