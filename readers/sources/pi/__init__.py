"""The sessions of pi, with the workers of its `subagent` extension."""
