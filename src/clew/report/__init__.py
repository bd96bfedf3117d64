"""Reports of what a plan has done and on what evidence. They are built from its file and from git alone."""
