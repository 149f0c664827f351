"""Redoing only the nodes that changed.

A node's key covers its code, inputs and parameters. A receipt under that key says what else it
looked at, and what it made.
"""
