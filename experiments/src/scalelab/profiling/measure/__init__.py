"""Starts the script: in which interpreter, on how much data, and under which guard."""
