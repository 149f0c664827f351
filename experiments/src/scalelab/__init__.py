"""Reproducible experiments on how jobs behave as their data changes."""
