"""A Kedro project that knows nothing of scalelab: its own layout, entries and nodes."""
