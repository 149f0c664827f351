"""Runs a script at several sizes and names the line that slows down: measure, compare, explain."""
