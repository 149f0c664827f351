"""A Kedro project that cleans any table, describes it and, given a target, trains on it."""
