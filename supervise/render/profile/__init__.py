"""What the money bought, and what would save it."""
