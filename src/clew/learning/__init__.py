"""Learning across plans: the audit, and the rules and insights that come of it."""
