"""What runs inside a real job that is being watched. The job must never be able to tell."""
