"""The run record, where it is kept, and how two records are compared."""
