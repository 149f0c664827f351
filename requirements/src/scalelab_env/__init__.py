"""Pinned environments. Runs before any of them exists, so it needs only the standard library."""
