"""A project's memory: markdown notes that clew reads, searches, adds to and keeps within size limits."""

from clew.memory.iterations import (
    Filing,
    PromptMemory,
    file_report,
    files_in_use,
    for_prompt,
    has_memory,
    is_memory_file,
    refresh_state,
    refuse_unreadable_files,
    withdraw_report,
)
from clew.memory.layout import find_root
from clew.memory.memory import Memory
from clew.memory.progress import without_progress
from clew.memory.restoring import restore_logs

__all__ = [
    "Filing",
    "Memory",
    "PromptMemory",
    "file_report",
    "files_in_use",
    "find_root",
    "for_prompt",
    "has_memory",
    "is_memory_file",
    "refresh_state",
    "refuse_unreadable_files",
    "restore_logs",
    "withdraw_report",
    "without_progress",
]
