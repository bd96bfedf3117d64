"""A run's hold on a work tree: its lock, its snapshots, its one commit point, and recovery after a crash."""
