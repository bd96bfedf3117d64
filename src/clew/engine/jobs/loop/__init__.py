"""A repeated prompt as a job, for `clew loop`. Start at `job.py`."""
