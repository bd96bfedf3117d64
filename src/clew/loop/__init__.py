"""The loop: recover, decide, iterate, emit events. Start reading at `engine.py`."""
