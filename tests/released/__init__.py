"""What each release offers and stores, as that release itself wrote it down. `record.py` says how to add one."""
