"""One agent's conversation."""
