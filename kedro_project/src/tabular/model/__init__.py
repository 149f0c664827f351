"""The model: an ensemble of small networks, saved with its preprocessing."""
