"""A plan as a job. Start at `job.py`."""
