"""The checks behind `clew check`, for documents. Each yields its failures, and each failure says what to fix."""

from clew.checks.documents.evidence import cites, quotes
from clew.checks.documents.reading import Unreadable
from clew.checks.documents.shape import distinct, exists, headings, length

__all__ = ["Unreadable", "cites", "distinct", "exists", "headings", "length", "quotes"]
