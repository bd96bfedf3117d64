"""What a project knows, kept as markdown that clew loads, appends to, dates and caps. Nothing here calls an agent."""

from clew.memory.iterations import (
    Filing,
    PromptMemory,
    file_report,
    for_prompt,
    has_memory,
    is_memory_file,
    refresh_state,
)
from clew.memory.layout import find_root
from clew.memory.memory import Memory
from clew.memory.mending import mend_logs

__all__ = [
    "Filing",
    "Memory",
    "PromptMemory",
    "file_report",
    "find_root",
    "for_prompt",
    "has_memory",
    "is_memory_file",
    "mend_logs",
    "refresh_state",
]
