"""Parts of a raw dataset as datasets of their own."""
