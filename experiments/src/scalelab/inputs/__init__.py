"""What a piece of work depends on: its code and settings are frozen, and all else is noted.

`frozen`, `watching` and `startup` run in the user's own Python, before their code. So they import
next to nothing, and nothing of scalelab by its name.
"""
