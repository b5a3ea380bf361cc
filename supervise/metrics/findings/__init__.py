"""What a reader should be told about a run."""
