"""What to run next: sizes, repeats and proofs, from a request to a saved run."""
