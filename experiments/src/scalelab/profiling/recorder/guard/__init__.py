"""Keeps the user's files safe from the script: in a private view, or with a journal to undo."""
