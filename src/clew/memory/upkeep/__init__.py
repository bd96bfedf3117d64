"""The memory's jobs that call an agent: `curate`, `bootstrap` and `handoff`. clew checks whatever the agent says."""
