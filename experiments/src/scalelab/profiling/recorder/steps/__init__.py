"""How often things run, which of them is the step, and the order of the steps."""
