"""Writing a new workspace from the files that the repository itself uses."""
