"""What was recorded, and what is concluded from it, as typed data."""
