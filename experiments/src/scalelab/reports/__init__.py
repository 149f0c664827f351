"""Terminal and HTML views. A view needs only the saved record."""
