"""Listeners to a run's events, for people who are not at its terminal."""
