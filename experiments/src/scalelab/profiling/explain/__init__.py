"""Pure functions of what was detected: the line to change, its cause, and the fix."""
