"""In the command's process: choose the stale datasets, hand them to workers, keep a record."""
