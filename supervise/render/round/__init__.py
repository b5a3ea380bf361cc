"""A round, a comparison and a history."""
