"""One run and its agents."""
