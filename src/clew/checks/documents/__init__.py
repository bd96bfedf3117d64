"""The checks behind `clew check`, for documents. Each yields its failures, and each failure says what to fix."""

from clew.checks.documents.evidence import cites, misquoted, quotes
from clew.checks.documents.reading import Unreadable
from clew.checks.documents.shape import distinct, exists, headings, length
from clew.checks.documents.tally import Bounds, contains, count_files

__all__ = [
    "Bounds",
    "Unreadable",
    "cites",
    "contains",
    "count_files",
    "distinct",
    "exists",
    "headings",
    "length",
    "misquoted",
    "quotes",
]
