"""What grows from step to step, what holds it, and which line feeds it."""
