"""Messages from people to a run: notes, approvals, edits, undos and requests to stop."""
