"""The person's repository: git, the work tree, its history, and the files and refs that clew keeps in it."""
