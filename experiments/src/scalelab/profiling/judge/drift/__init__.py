"""What grows as one run goes on: leaks and slowdowns."""
