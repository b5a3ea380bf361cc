"""Where the money went, over many sessions."""
