"""Where an attempt is performed, if not in the run's own folder."""
