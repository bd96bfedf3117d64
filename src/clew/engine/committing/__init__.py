"""Making a commit in someone else's repository: past its hooks, and without turning its gates red."""
