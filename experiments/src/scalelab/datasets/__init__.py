"""Many datasets through one Kedro project: names, splitting, freshness and running."""
