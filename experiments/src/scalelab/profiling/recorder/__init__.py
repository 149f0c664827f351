"""Runs inside the profiled interpreter, which may be the user's own.

It needs only Python 3.10 and the standard library, so its imports of itself are relative and it
imports only the guard of scalelab. The folder `torch` loads only after the script's own torch.
"""
