"""Keeps a trial run from changing anything outside itself: files, and whatever a socket reaches.

`guard.Guard` plans each run and reads what it wrote. `entry.enter`, and all that it imports, runs
in the user's own interpreter: on Python 3.10, with the standard library and relative imports alone.
"""
