"""What a plan has done and on what evidence, from its file and from git alone."""
