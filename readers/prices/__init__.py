"""Where prices come from. None needs a network."""
