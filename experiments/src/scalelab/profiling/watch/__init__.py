"""Stays with a real job: `starting` or `joining` brings the agent in, and `watcher` hears it."""
