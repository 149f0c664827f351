"""Weighs what is alive, by its path from a root, and looks closer at a path when it is told to."""
