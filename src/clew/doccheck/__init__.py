"""Checks on documents, for `Verify` lines. Each yields its failures, and each failure says what to mend."""

from clew.doccheck.documents import Unreadable
from clew.doccheck.evidence import cites, quotes
from clew.doccheck.shape import distinct, exists, headings, length

__all__ = ["Unreadable", "cites", "distinct", "exists", "headings", "length", "quotes"]
