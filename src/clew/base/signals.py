"""The four ways in which a run can end. A run prints its signal as its last line."""

TASK_COMPLETE = "TASK_COMPLETE"
BLOCKED_NEED_HUMAN = "BLOCKED_NEED_HUMAN"
CONTINUE = "CONTINUE"
AGENT_UNAVAILABLE = "AGENT_UNAVAILABLE"
