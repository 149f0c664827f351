"""The pip resolver experiment, and the trace of a user's own requirements."""
