"""Pure functions of a recording: what grows with the size, and what grows with the steps."""
