"""The engine: assign, perform, judge and commit, again and again, for a plan or for a repeated prompt.

Read `engine.py` for a whole run, `iteration.py` for one iteration, and `job.py` for what the two ask of a job.
"""
