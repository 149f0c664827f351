"""What grows with the size of the data."""
